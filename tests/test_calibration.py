import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from segmenter.calibration import PolytomousCalibrator
from segmenter.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def simulate(n_examples, slopes, offsets):
    random = np.random.default_rng(0)
    scores = random.normal(size=(n_examples, len(slopes)))
    scores -= scores.mean(axis=1, keepdims=True)
    return scores, (scores * slopes + offsets + random.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("n_classes", [3, 4, 6])
def test_likelihood_is_that_of_a_convex_solver(n_classes):
    scores, y = simulate(120, np.linspace(1, 2, n_classes), np.linspace(1, 0, n_classes))
    slopes, offsets = cp.Variable(n_classes), cp.Variable((1, n_classes))
    logits = scores @ cp.diag(slopes) + np.ones((120, 1)) @ offsets
    loss = cp.sum(cp.log_sum_exp(logits, axis=1) - logits[np.arange(120), y])
    best = cp.Problem(cp.Minimize(loss)).solve(cp.CLARABEL) / 120
    probabilities = PolytomousCalibrator().fit(scores, y).predict_proba(scores)
    assert log_loss(y, probabilities) == pytest.approx(best, rel=1e-6)


def test_a_large_sample_recovers_the_parameters():
    scores, y = simulate(70_000, [1, 2, 3], [0.5, -1, 0])
    model = PolytomousCalibrator().fit(scores.astype(np.float32), y)
    np.testing.assert_allclose(model.slopes_, [1, 2, 3], atol=0.06)
    np.testing.assert_allclose(model.offsets_, [0.5, -1, 0], atol=0.06)


def test_neither_the_unit_nor_a_common_shift_of_the_scores_matters():
    scores, y = simulate(200, [1, 2, 3], [0.5, -1, 0])
    moved = 1e-6 * (scores + np.arange(200)[:, None])
    first, second = (PolytomousCalibrator().fit(each, y).predict_proba(each) for each in (scores, moved))
    np.testing.assert_allclose(first, second, atol=1e-8)


def test_two_classes_give_logistic_regression():
    scores, y = simulate(300, [2, 2], [1, 0])
    lead, names = scores[:, 1] - scores[:, 0], np.array(["no", "yes"])[y]
    ours = PolytomousCalibrator().fit(lead, names)
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(lead[:, None], names)
    np.testing.assert_allclose(ours.predict_proba(lead), theirs.predict_proba(lead[:, None]), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(lead), theirs.predict(lead[:, None]))


def test_separable_scores_and_an_absent_class_stay_finite():
    y = np.array([0, 1, 3] * 20)
    probabilities = PolytomousCalibrator().fit(np.eye(4)[y], y).predict_proba(np.eye(4)[y])
    assert probabilities[np.arange(60), y].min() > 0.99
    assert 0 < probabilities[:, 2].min() <= probabilities[:, 2].max() < 1e-3


def test_constant_scores_give_the_class_frequencies():
    model = PolytomousCalibrator().fit(np.zeros((10, 3)), [0] * 5 + [1] * 3 + [2] * 2)
    np.testing.assert_allclose(model.predict_proba(np.zeros((1, 3))), [[0.5, 0.3, 0.2]], atol=1e-3)


def test_it_warns_when_it_stops_short():
    with pytest.warns(ConvergenceWarning):
        PolytomousCalibrator(max_iter=1).fit(*simulate(100, [1, 2, 3], [0, 0, 0]))


@pytest.mark.parametrize(
    ("scores", "y", "message"),
    [
        ([[0, np.inf], [0, 1]], [0, 1], "infinity"),
        ([[0, 1], [0, 1]], [0, np.nan], "NaN"),
        ([[0, 1], [0, 1]], [0, 0], "one class"),
        ([[0, 1], [0, 1]], [0], "one label per example"),
        ([[0, 1], [0, 1], [1, 0]], [0, 1, 2], "3 classes"),
        ([[0], [1]], [0, 1], "must have shape"),
        (np.empty((0, 3)), [], "empty"),
    ],
)
def test_bad_input_is_refused(scores, y, message):
    with pytest.raises(InputError, match=message):
        PolytomousCalibrator().fit(scores, y)


def test_a_changed_number_of_columns_is_refused():
    with pytest.raises(InputError, match="had 3 in fit"):
        PolytomousCalibrator().fit(np.eye(3), [0, 1, 2]).predict_proba(np.eye(4))
