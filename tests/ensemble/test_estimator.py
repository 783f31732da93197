import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr, softmax
from sklearn.exceptions import ConvergenceWarning

from segmenter.ensemble import LinearEnsemble
from segmenter.ensemble.estimator import LOSSES
from segmenter.errors import InputError
from tests.ensemble.reference import assert_in_polytope, least_loss, mean_loss

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def draw_labels(posteriors, random):
    return (np.log(posteriors) + random.gumbel(size=posteriors.shape)).argmax(axis=1)


def noisy_classifiers(n_examples, n_classifiers, n_classes, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(n_examples, n_classes))
    errors = noise * random.normal(size=(n_examples, n_classifiers, n_classes))
    y = draw_labels(softmax(logits, axis=1), random)
    y[:2] = 0, 1
    return softmax(logits[:, None] + errors, axis=2), y


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize("n_classes", [3, 4, 6])
@pytest.mark.parametrize("loss", LOSSES)
def test_default_settings_reach_a_convex_solvers_objective(loss, n_classes, convex):
    P, y = noisy_classifiers(80, 4, n_classes)
    P[:, 0] = np.roll(P[:, 0], 1, axis=1)  # useful only to an ensemble that can reassign outputs
    model = LinearEnsemble(loss, convex).fit(P, y)
    best = least_loss(P, y, loss, convex)
    assert model.objective_ == pytest.approx(best, rel=1e-4)
    assert model.objective_ - model.gap_ <= best * (1 + 1e-7)
    assert mean_loss(model.predict_proba(P), y, loss) == pytest.approx(model.objective_)


@pytest.mark.parametrize("loss", ["cross-entropy", "quadratic"])
def test_nearly_identical_classifiers_in_single_precision(loss):
    P, y = noisy_classifiers(150, 8, 3, noise=0.02)
    model = LinearEnsemble(loss).fit(P.astype(np.float32), y)
    assert model.objective_ == pytest.approx(least_loss(P, y, loss, False), rel=2e-5)


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 4), st.sampled_from(LOSSES), st.booleans())
def test_any_input_is_mapped_into_the_simplex(seed, n_classes, n_classifiers, loss, convex):
    model = LinearEnsemble(loss, convex).fit(*noisy_classifiers(20, n_classifiers, n_classes, seed))
    assert_in_polytope(model.coef_, convex)
    np.testing.assert_allclose(
        model.classifier_weights_[:, None] * model.class_weights_, model.coef_, atol=1e-9
    )
    extreme = np.eye(n_classes)[np.random.default_rng(seed).integers(n_classes, size=(30, n_classifiers))]
    linear = np.einsum("kjl,ijl->ik", model.coef_, extreme)
    np.testing.assert_allclose(linear.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(extreme), linear, atol=1e-9)
    assert model.predict_proba(extreme).min() > 0
    if loss == "l1":  # the vertices are the points of the polytope that hold only zeros and ones
        assert set(model.coef_.ravel()) == {0, 1}


def test_l1_selects_the_best_classifier():
    P, y = noisy_classifiers(500, 3, 3, noise=3)
    P[:, 1] = 0.1 + 0.7 * np.eye(3)[y]
    model = LinearEnsemble("l1").fit(P, np.array(["a", "b", "c"])[y])
    np.testing.assert_allclose(model.predict_proba(P), P[:, 1])
    assert model.predict(P[:2]).tolist() == ["a", "b"]


@pytest.mark.parametrize("loss", ["cross-entropy", "quadratic"])
def test_it_approaches_known_posteriors_as_the_sample_grows(loss):
    random = np.random.default_rng(0)
    theta = random.dirichlet(np.full(3, 0.5), size=(3, 3)).transpose(2, 0, 1)
    beta = np.array([0.6, 0.3, 0.1])[:, None] * theta
    P = random.dirichlet(np.full(3, 0.3), size=(42_000, 3))
    posteriors = np.einsum("kjl,ijl->ik", beta, P)
    y = draw_labels(posteriors, random)
    divergences = [
        rel_entr(posteriors[-2000:], LinearEnsemble(loss).fit(P[:n], y[:n]).predict_proba(P[-2000:])).sum()
        / 2000
        for n in (100, 2000, 40_000)
    ]
    assert divergences[0] > 3 * divergences[1] > 9 * divergences[2]
    assert divergences[2] < 5e-4


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_hard_votes_and_an_absent_class(loss, convex):
    y = np.arange(60) % 3
    P = np.eye(4)[np.column_stack([y, np.where(np.arange(60) < 20, 0, y)])]
    assert LinearEnsemble(loss, convex).fit(P, y).objective_ < 1e-8
    P[1] = np.eye(4)[[2, 2]]  # no classifier gives the truth any probability
    model = LinearEnsemble(loss, convex).fit(P, y)
    assert np.isfinite(model.objective_)
    assert (model.predict(P) != y).sum() == 1


def test_it_warns_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="gap"):
        LinearEnsemble(max_iter=1).fit(*noisy_classifiers(100, 4, 3))


@pytest.mark.parametrize(
    ("P", "y", "message"),
    [
        ([[[0.5, np.nan]], [[0.5, 0.5]]], [0, 1], "NaN"),
        ([[[0.5, 0.5]], [[0.5, 0.6]]], [0, 1], r"P\[1, 0\].*not a row of probabilities"),
        ([[[1.5, -0.5]], [[0.5, 0.5]]], [0, 1], r"P\[0, 0\].*not a row of probabilities"),
        ([[0.5, 0.5], [0.5, 0.5]], [0, 1], "must have shape"),
        ([[[0.5, 0.5]], [[1.0]]], [0, 1], "rectangular"),
        ([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1, 1], "one label per example"),
        ([[[0.5, 0.5]], [[0.5, 0.5]]], [1, 1], "one class"),
        ([[[0.5, 0.5, 0]], [[0.5, 0.5, 0]]], ["a", "b"], "columns for 3"),
    ],
)
def test_bad_input_is_refused(P, y, message):
    with pytest.raises(InputError, match=message):
        LinearEnsemble().fit(P, y)


def test_unknown_loss_and_changed_shape_are_refused():
    P, y = noisy_classifiers(20, 2, 3)
    with pytest.raises(InputError, match="unknown loss"):
        LinearEnsemble("hinge").fit(P, y)
    with pytest.raises(InputError, match="in fit"):
        LinearEnsemble().fit(P, y).predict_proba(P[:, :1])
