import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from segmenter.errors import InputError
from segmenter.machines import MACHINES
from segmenter.svm import MSVC
from tests.svm.reference import blobs, optimum
from tests.svm.test_solver import solve

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def uneven_weights(n_examples):
    """Over two orders of magnitude, with some zeros and one that is nearly zero."""
    weights = 10 ** np.random.default_rng(1).uniform(-1.3, 0.7, n_examples)
    weights[6::7], weights[8] = 0, 1e-9
    return weights


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
@pytest.mark.parametrize("machine", MACHINES)
def test_both_solvers_reach_the_weighted_optimum_of_a_convex_solver(machine, kernel, fit_intercept):
    X, y = blobs(4)
    weights, by_class = uneven_weights(len(y)), {0: 0.5, 2: 3}
    # The cache holds half of the rows, so that working sets differ from one step to the next.
    settings = {"fit_intercept": fit_intercept, "cache_size": 24 * 48 * 8 / 2**20, "tol": 5e-5}
    model = MSVC(machine, C=2, kernel=kernel, class_weight=by_class, **settings)
    model.fit(X if kernel == "linear" else X @ X.T, y, weights)
    combined = weights * np.array([0.5, 1, 3, 1])[y]
    best = optimum(X, y, 4, machine, 2, fit_intercept, sample_weight=combined)
    assert model.primal_objective_ == pytest.approx(best, rel=1e-4)
    assert model.primal_objective_ * (1 - model.duality_gap_) <= best * (1 + 1e-7)
    assert weights[model.support_].all()


@pytest.mark.parametrize("machine", MACHINES)
def test_an_early_stop_reports_its_true_weighted_objective(machine):
    X, y = blobs(3)
    weights = uneven_weights(len(y))
    found = solve(X, y, 3, machine, C=5, tol=0, max_epochs=3, sample_weight=weights)
    reached = optimum(X, y, 3, machine, 5, True, at=(found.weights, found.biases), sample_weight=weights)
    assert found.primal_objective == pytest.approx(reached, rel=1e-6)


@pytest.mark.parametrize("settings", [{}, {"n_landmarks": 100}, {"class_weight": "balanced"}], ids=str)
def test_whole_weights_are_repeats(settings):
    X, y = blobs(3, n_examples=30)
    counts = np.random.default_rng(0).integers(4, size=30)
    weighted = MSVC("msvm2", tol=1e-11, **settings).fit(X, y, counts)
    repeated = MSVC("msvm2", tol=1e-11, **settings).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-4)


def test_two_weighted_classes_give_the_ordinary_svm():
    X, y = blobs(2, n_examples=80)
    names, weights = np.array(["no", "yes"])[y], uneven_weights(80) + 0.1
    matrix, shared = rbf_kernel(X), {"kernel": "precomputed", "class_weight": {"yes": 4}, "tol": 1e-8}
    ours, theirs = (model.fit(matrix, names, weights) for model in (MSVC(C=0.5, **shared), SVC(**shared)))
    np.testing.assert_allclose(ours.decision_function(matrix), theirs.decision_function(matrix), atol=1e-3)


def test_balanced_is_as_in_scikit_learn():
    X, y = blobs(3)
    expected = compute_class_weight("balanced", classes=np.arange(3), y=y)
    np.testing.assert_allclose(MSVC(class_weight="balanced").fit(X, y).class_weight_, expected)


def test_landmarks_have_weight_and_a_weightless_class_is_not_predicted():
    X, y = blobs(3)
    model = MSVC(n_landmarks=10, class_weight="balanced").fit(X, y, y != 1)
    assert 1 not in y[model.basis_]
    assert set(model.predict(X)) == {0, 2}


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, 1], r"shape \(3,\)"),
        (None, [], r"shape \(3,\)"),
        (None, [1, -1, 1], "not negative"),
        (None, [1, np.nan, 1], "finite"),
        (None, ["a", 1, 1], "numbers"),
        (None, [0, 0, 1], "two classes"),
        ("balanced", [0, 0, 0], "two classes"),
        ({0: -1}, None, "class_weight must be finite and not negative"),
        ({"0": 2}, None, "names '0'"),
        ("even", None, "class_weight must be"),
    ],
)
def test_bad_weights_are_refused(class_weight, sample_weight, message):
    with pytest.raises(InputError, match=message):
        MSVC(class_weight=class_weight).fit(np.eye(3), [0, 1, 2], sample_weight)
