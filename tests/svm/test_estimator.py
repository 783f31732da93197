import tracemalloc
import warnings

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from segmenter.errors import InputError
from segmenter.machines import MACHINES
from segmenter.svm import MSVC
from tests.svm.reference import blobs, optimum

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def explicit_features(kernel_matrix):
    values, vectors = np.linalg.eigh(kernel_matrix)
    return vectors[:, values > 1e-10] * np.sqrt(values[values > 1e-10])


@pytest.mark.slow
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [3, 4, 6])
@pytest.mark.parametrize("machine", MACHINES)
def test_exact_kernel_objective_is_that_of_a_convex_solver(machine, n_classes, fit_intercept):
    X, y = blobs(n_classes, n_examples=24)
    model = MSVC(machine, C=2, gamma=0.7, fit_intercept=fit_intercept, tol=1e-5).fit(X, y)
    best = optimum(explicit_features(rbf_kernel(X, gamma=0.7)), y, n_classes, machine, 2, fit_intercept)
    assert model.primal_objective_ == pytest.approx(best, rel=1e-4)
    assert model.primal_objective_ * (1 - model.duality_gap_) <= best * (1 + 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("n_landmarks", [None, 1000])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
def test_predictions_have_the_reported_objective(kernel, n_landmarks):
    X, y = blobs(3, n_examples=30)
    settings = {"gamma": 0.5, "degree": 2, "coef0": 1}
    matrix = pairwise_kernels(X, metric=kernel.replace("precomputed", "rbf"), filter_params=True, **settings)
    inputs = matrix if kernel == "precomputed" else X
    model = MSVC(kernel=kernel, n_landmarks=n_landmarks, tol=1e-6, **settings).fit(inputs, y)
    features = explicit_features(matrix)
    weights = np.linalg.lstsq(features, model.decision_function(inputs) - model.intercept_, rcond=None)[0]
    reached = optimum(features, y, 3, "ww", 1, True, at=(weights, model.intercept_))
    assert reached == pytest.approx(model.primal_objective_, rel=1e-6)
    assert reached == pytest.approx(optimum(features, y, 3, "ww", 1, True), rel=1e-5)
    distances = np.linalg.norm(weights[:, :, None] - weights[:, None, :], axis=0)
    np.testing.assert_allclose(model.weight_distances_, distances, atol=1e-6)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_cache_of_a_few_rows_reaches_the_same_optimum_on_a_singular_kernel(machine):
    X, y = blobs(4, n_examples=90, width=3)
    model = MSVC(machine, kernel="precomputed", cache_size=30 * 90 * 8 / 2**20, tol=1e-4).fit(X @ X.T, y)
    assert model.primal_objective_ == pytest.approx(optimum(X, y, 4, machine, 1, True), rel=1e-4)


def test_the_exact_solver_keeps_far_less_than_the_kernel_matrix():
    X, y = blobs(3, n_examples=2500)
    MSVC().fit(X[:50], y[:50])
    tracemalloc.start()
    MSVC(cache_size=2, tol=0.1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nystrom_solves_the_problem_of_the_approximate_kernel(dtype):
    X, y = blobs(3)
    X += 100  # far from the origin, where single-precision distances are at risk
    model = MSVC("cs", gamma=0.5, n_landmarks=10, tol=1e-5).fit(X.astype(dtype), y)
    columns = rbf_kernel(X, X[model.basis_], gamma=0.5)
    features = explicit_features(columns @ np.linalg.solve(columns[model.basis_], columns.T))
    assert len(model.basis_) == 10
    assert model.primal_objective_ == pytest.approx(optimum(features, y, 3, "cs", 1, True), rel=1e-4)


@pytest.mark.parametrize("n_classes", [3, 4, 6])
def test_crammer_singer_agrees_with_liblinear(n_classes):
    X, y = blobs(n_classes, n_examples=120)
    ours = MSVC("cs", kernel="linear", fit_intercept=False, tol=1e-9).fit(X, y)
    theirs = LinearSVC(
        multi_class="crammer_singer", fit_intercept=False, tol=1e-8, max_iter=10**5, random_state=0
    )
    np.testing.assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-3)


def test_two_classes_give_the_ordinary_svm():
    X, y = blobs(2, n_examples=300)
    names = np.array(["no", "yes"])[y]
    ours, theirs = MSVC(C=0.5, tol=1e-8).fit(X, names), SVC(C=1, tol=1e-8).fit(X, names)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_array_equal(ours.support_, np.sort(theirs.support_))
    np.testing.assert_array_equal(ours.basis_, ours.support_)
    np.testing.assert_array_equal(ours.support_vectors_, X[ours.support_])


@pytest.mark.parametrize("machine", MACHINES)
def test_margins_and_distances_of_an_equilateral_triangle(machine):
    angles = 2 * np.pi * np.arange(3) / 3
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) + 3
    model = MSVC(machine, kernel="linear", C=1e5, tol=1e-7).fit(corners, [0, 1, 2])
    half_side = np.sqrt(3) / 2
    np.testing.assert_allclose(model.margins_, np.where(np.eye(3), np.inf, half_side), rtol=1e-3)
    expected = half_side * np.array([[0, 1, 1], [-1, 0, 0], [-1, 0, 0]])
    np.testing.assert_allclose(model.hyperplane_distances(corners)[0], expected, atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_warns_when_it_stops_short(kernel):
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = MSVC(kernel=kernel, C=100, tol=1e-9, max_iter=1).fit(*blobs(3))
    assert model.duality_gap_ > 1e-9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model", [MSVC(), MSVC("cs", kernel="linear"), MSVC("maxnorm", n_landmarks=20)], ids=repr
)
def test_scikit_learn_conventions(model):
    # One check allows only 1,000 epochs, with class weights that are ten million times apart.
    warnings.filterwarnings("ignore", "the duality gap is .* after 1000 epochs")
    reason = "it asks for 1e-7 at the default tol; test_weights.py checks this at a tight one"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(model, expected_failed_checks=expected)
    assert any(result["status"] == "passed" for result in results)


def test_pipeline_and_grid_search():
    X, y = load_wine(return_X_y=True)
    grid = {"msvc__machine": ["ww", "msvm2"], "msvc__C": [1e-4, 1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), MSVC()), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["msvc__C"] == 1
    assert search.best_score_ > 0.95
    matrix = rbf_kernel(StandardScaler().fit_transform(X))
    assert cross_val_score(MSVC(kernel="precomputed"), matrix, y, cv=3).mean() > 0.95


def test_refitting_with_another_kernel_forgets_the_first():
    X, y = blobs(3)
    refitted = MSVC(kernel="linear").fit(X, y).set_params(kernel="rbf").fit(X, y)
    np.testing.assert_array_equal(refitted.decision_function(X), MSVC().fit(X, y).decision_function(X))


@pytest.mark.parametrize("machine", MACHINES)
def test_identical_points_get_the_commonest_class(machine):
    model = MSVC(machine).fit(np.ones((7, 2)), [0, 1, 1, 1, 1, 2, 2])
    assert model.predict([[1, 1]]) == [1]


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, [[0], [np.nan]], [0, 1], "NaN"),
        ({}, [[0], [np.inf]], [0, 1], "infinity"),
        ({}, [[0], [1]], [1, 1], "one class"),
        ({}, [[0], [1]], [0, 1, 1], "inconsistent numbers"),
        ({"machine": "ovo"}, [[0], [1]], [0, 1], "unknown machine"),
        ({"kernel": "sigmoid"}, [[0], [1]], [0, 1], "kernel must be one of"),
        ({"C": 0}, [[0], [1]], [0, 1], "C must be a positive"),
        ({"max_iter": 0}, [[0], [1]], [0, 1], "max_iter must be"),
        ({"gamma": -1}, [[0], [1]], [0, 1], "gamma must be"),
        ({"n_landmarks": 0}, [[0], [1]], [0, 1], "n_landmarks must be"),
        ({"kernel": "poly", "gamma": 1e200}, [[0], [1]], [0, 1], "overflows"),
        ({"kernel": "precomputed"}, [[0], [1]], [0, 1], "square"),
        ({"kernel": "precomputed"}, [[1, 0], [1, 1]], [0, 1], "symmetric"),
        ({"kernel": "precomputed"}, [[1, 3], [3, 1]], [0, 1], "positive semi-definite"),
    ],
)
def test_bad_input_is_refused(settings, X, y, message):
    with pytest.raises(ValueError, match=message):
        MSVC(**settings).fit(X, y)


@pytest.mark.parametrize("settings", [{}, {"cache_size": 1e9}, {"n_landmarks": 10**6}])
def test_a_problem_too_large_for_memory_is_refused(settings):
    with pytest.raises(InputError, match=r"memory.*n_landmarks") as caught:
        MSVC(**settings).fit(np.zeros((10**6, 1)), np.arange(10**6) % 3)
    assert isinstance(caught.value, MemoryError)
