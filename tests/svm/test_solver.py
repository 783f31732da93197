import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter.errors import InputError
from segmenter.machines import MACHINES
from segmenter.svm.nystrom import whitening
from segmenter.svm.problem import Problem
from segmenter.svm.solver import FeatureAscent, FeatureBlocks
from tests.svm.reference import blobs, optimum


def solve(
    features, labels, n_classes, machine, C, tol, max_epochs, fit_intercept=True, seed=0, sample_weight=None
):
    weights = np.ones(len(labels)) if sample_weight is None else sample_weight
    problem = Problem(machine, np.asarray(labels), n_classes, float(C), fit_intercept, weights)
    return FeatureAscent(problem, FeatureBlocks([features]), seed).run(tol, max_epochs)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3, 4, 6])
@pytest.mark.parametrize("machine", MACHINES)
def test_objective_is_that_of_a_convex_solver(machine, n_classes, fit_intercept):
    features, labels = blobs(n_classes)
    found = solve(
        features, labels, n_classes, machine, C=2, tol=5e-5, max_epochs=20_000, fit_intercept=fit_intercept
    )
    best = optimum(features, labels, n_classes, machine, 2, fit_intercept)
    assert found.converged
    assert found.primal_objective == pytest.approx(best, rel=1e-4)
    assert found.primal_objective * (1 - found.duality_gap) <= best * (1 + 1e-7)
    assert found.biases.any() == fit_intercept


@pytest.mark.parametrize("machine", MACHINES)
def test_an_early_stop_reports_its_true_objective_and_a_true_bound(machine):
    features, labels = blobs(4)
    best = optimum(features, labels, 4, machine, 5, True)
    for max_epochs in (1, 2, 5, 12):
        found = solve(features, labels, 4, machine, C=5, tol=1e-9, max_epochs=max_epochs)
        assert (found.epochs, found.converged) == (max_epochs, False)
        assert found.primal_objective * (1 - found.duality_gap) <= best <= found.primal_objective
    at_solution = optimum(features, labels, 4, machine, 5, True, at=(found.weights, found.biases))
    assert found.primal_objective == pytest.approx(at_solution, rel=1e-6)
    assert found.duality_gap < 0.9


@pytest.mark.parametrize("machine", MACHINES)
def test_a_class_without_examples_and_null_rows(machine):
    features, labels = blobs(3)
    features[:4] = 0
    for fit_intercept in (True, False):
        found = solve(
            features, labels, 4, machine, C=1, tol=5e-5, max_epochs=20_000, fit_intercept=fit_intercept
        )
        assert found.converged
        best = optimum(features, labels, 4, machine, 1, fit_intercept)
        assert found.primal_objective == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("machine", MACHINES)
def test_ten_epochs_in_single_precision_come_close_on_noisy_labels(machine):
    features, labels = blobs(3, n_examples=3000, width=8)
    labels[::3] = np.random.default_rng(0).integers(3, size=1000)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    early = solve(features.astype(np.float32), labels, 3, machine, C=1, tol=0, max_epochs=10)
    late = solve(features, labels, 3, machine, C=1, tol=1e-3, max_epochs=1000)
    assert late.converged
    assert early.primal_objective <= 1.005 * late.primal_objective


def test_features_are_not_copied_and_a_seed_repeats():
    features, labels = blobs(3, n_examples=12_000, width=200)
    features = features.astype(np.float32)
    first = solve(features, labels, 3, "ww", C=1, tol=0, max_epochs=2, seed=4)
    tracemalloc.start()
    second = solve(features, labels, 3, "ww", C=1, tol=0, max_epochs=2, seed=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes / 2
    np.testing.assert_array_equal(first.weights, second.weights)


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 7), st.sampled_from(MACHINES))
def test_repair_only_lowers_alpha_and_meets_the_bias_equalities(seed, n_classes, machine):
    random = np.random.default_rng(seed)
    labels = np.r_[0, 1, random.integers(n_classes, size=12)]
    alpha = random.uniform(size=(14, n_classes)) * (random.uniform(size=(14, n_classes)) < 0.6)
    alpha[np.arange(14), labels] = 0
    problem = Problem(machine, labels, n_classes, 1.0, True, np.ones(14))
    repaired = problem.feasible(alpha)
    assert ((repaired >= 0) & (repaired <= alpha)).all()
    np.testing.assert_allclose(problem.coefficients(repaired, labels).sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"machine": "ovo"}, "unknown machine"),
        ({"labels": [1, 1, 1]}, "two classes"),
        ({"features": np.diag([1, np.nan, 1])}, "NaN"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    good = {"features": np.eye(3), "labels": [0, 1, 2], "machine": "ww", "C": 1, "max_epochs": 5}
    with pytest.raises(InputError, match=message):
        solve(n_classes=3, tol=1e-3, **good | change)


def test_whitening_reproduces_a_singular_kernel_with_its_rank():
    points = np.random.default_rng(0).normal(size=(12, 4))
    kernel = points @ points.T
    features = kernel @ whitening(kernel)
    assert features.shape == (12, 4)
    np.testing.assert_allclose(features @ features.T, kernel, atol=1e-10)
