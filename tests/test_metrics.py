from itertools import groupby

import numpy as np
import pytest
from sklearn import metrics as reference

from segmenter import metrics


def labels(states):
    return np.array(["HEC".index(state) for state in states])


def naive_sov(observed, predicted, mask):
    """The definition, with segments as sets of positions."""

    def segments(states):
        runs = groupby(range(len(states)), key=lambda i: (states[i], mask[i]))
        return [(state, set(run)) for (state, scored), run in runs if scored]

    total = normaliser = 0
    for state, first in segments(observed):
        partners = [second for other, second in segments(predicted) if other == state and first & second]
        normaliser += len(first) * max(1, len(partners))
        for second in partners:
            least, most = len(first & second), len(first | second)
            allowance = min(most - least, least, len(first) // 2, len(second) // 2)
            total += (least + allowance) / most * len(first)
    return 100 * total / normaliser


@pytest.mark.parametrize(
    ("predicted", "sov", "q3"),
    [
        ("CHCHCHCHCHCC", 12.5, 58.3),
        ("CCCHHHHHCCCC", 63.2, 58.3),
        ("CHHHCHHHCHHC", 40.6, 83.3),
        ("CHHCCHHHHHCC", 52.3, 75.0),
        ("CCCHHHHHHCCC", 80.6, 66.7),
    ],
)
def test_worked_examples_of_zemla_1999(predicted, sov, q3):
    pair = labels("CHHHHHHHHHHC"), labels(predicted)
    assert metrics.sov(*pair) == pytest.approx(sov, abs=0.05)
    assert metrics.accuracy(metrics.confusion_matrix(*pair, 3)) == pytest.approx(q3, abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 3, 8])
def test_sov_agrees_with_its_definition(n_classes):
    rng = np.random.default_rng(n_classes)
    for _ in range(150):
        length = rng.integers(1, 60)
        observed, predicted = (
            np.repeat(rng.integers(n_classes, size=length), rng.integers(1, 7, length))[:length] for _ in "op"
        )
        mask = rng.random(length) < rng.choice([0.5, 0.9, 1.0])
        mask[rng.integers(length)] = True
        assert metrics.sov(observed, predicted, mask) == pytest.approx(naive_sov(observed, predicted, mask))
        assert metrics.sov(observed, observed, mask) == pytest.approx(100)


def test_no_segment_spans_masked_residues():
    mask = np.array([1, 1, 1, 1, 0, 1, 1, 1, 1], dtype=bool)
    # Joined into one helix of eight, the half that was found would earn an allowance and score 75.
    assert metrics.sov(labels("HHHHCHHHH"), labels("HHHHHCCCC"), mask) == 50


def test_sov_of_nothing_is_undefined():
    assert np.isnan(metrics.sov(labels("HH"), labels("HH"), np.zeros(2, dtype=bool)))


@pytest.mark.parametrize("n_classes", [3, 8])
def test_residue_measures_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(n_classes), 600)
    predicted = probabilities.argmax(axis=1)
    observed = np.where(rng.random(600) < 0.5, predicted, rng.integers(n_classes, size=600))
    confusion = metrics.confusion_matrix(observed, predicted, n_classes)
    precision, recall, *_ = reference.precision_recall_fscore_support(observed, predicted)
    mcc = [reference.matthews_corrcoef(observed == k, predicted == k) for k in range(n_classes)]

    assert (confusion == reference.confusion_matrix(observed, predicted)).all()
    assert metrics.precision(confusion) == pytest.approx(precision)
    assert metrics.recall(confusion) == pytest.approx(recall)
    assert metrics.mcc(confusion) == pytest.approx(mcc)
    assert metrics.mcc(np.stack([confusion, confusion * 10**6]))[1] == pytest.approx(mcc)
    assert metrics.log_loss(observed, probabilities) == pytest.approx(
        reference.log_loss(observed, probabilities)
    )


def test_a_class_never_predicted_has_no_precision():
    confusion = metrics.confusion_matrix(labels("HEC"), labels("HCC"), 3)
    np.testing.assert_array_equal(metrics.precision(confusion), [1, np.nan, 0.5])


def test_calibration_error_of_a_worked_example():
    probabilities = np.array([[1.0, 0, 0], [0.9, 0.1, 0], [0.2, 0.65, 0.15], [0.3, 0.25, 0.45]])
    expected = (abs(1.9 - 1) + abs(0.65 - 1) + abs(0.45 - 0)) / 4
    bins = metrics.reliability_bins(labels("HEEH"), probabilities)
    assert metrics.calibration_error(bins) == pytest.approx(expected)


def test_a_confident_mistake_leaves_the_log_loss_finite():
    assert 30 < metrics.log_loss(labels("E"), np.array([[1.0, 0, 0]])) < 40


@pytest.mark.parametrize("n_classes", [2, 3, 8])
def test_overall_mcc_agrees_with_scikit_learn(n_classes):
    rng = np.random.default_rng(n_classes)
    observed = rng.integers(n_classes, size=500)
    predicted = np.where(rng.random(500) < 0.6, observed, rng.integers(n_classes, size=500))
    found = metrics.overall_mcc(metrics.confusion_matrix(observed, predicted, n_classes))
    assert found == pytest.approx(reference.matthews_corrcoef(observed, predicted))


def test_auc_and_correlation_are_undefined_without_variety():
    values = np.linspace(0, 1, 77)
    assert np.isnan(metrics.Ranking([values], [values[:0]]).auc(np.ones(1)))
    assert np.isnan(metrics.correlation(metrics.moments(values, np.full(77, 0.37))))
