import itertools

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter.ensemble.polytope import best_vertex, project, split_weights
from tests.ensemble.reference import assert_in_polytope, polytope_variable

seeded = settings(max_examples=50, derandomize=True, deadline=None)
cases = given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 5), st.booleans())


@seeded
@cases
def test_projection_is_feasible_idempotent_and_beats_every_vertex(seed, n_classes, n_classifiers, convex):
    random = np.random.default_rng(seed)
    shape = (n_classes, n_classifiers, n_classes)
    point = np.round(random.normal(size=shape), seed % 3) * 10.0 ** random.integers(-3, 3)  # with ties
    scales = np.exp(random.normal(size=shape) * (seed % 2))
    beta = project(point, scales, convex)
    assert_in_polytope(beta, convex)
    np.testing.assert_allclose(project(beta, scales, convex), beta, atol=1e-10)
    gradient = (beta - point) / scales
    assert np.vdot(gradient, beta - best_vertex(gradient, convex)) <= 1e-9


@pytest.mark.parametrize("convex", [False, True])
def test_projection_is_that_of_a_convex_solver(convex):
    point = np.random.default_rng(0).normal(size=(4, 3, 4)) / 5
    beta, constraints = polytope_variable(4, 3, convex)
    cp.Problem(cp.Minimize(cp.sum_squares(beta - point.reshape(4, -1))), constraints).solve(cp.CLARABEL)
    np.testing.assert_allclose(
        project(point, np.ones_like(point), convex).reshape(4, -1), beta.value, atol=1e-4
    )


def test_best_vertex_is_the_best_of_all_vertices():
    gradient = np.random.default_rng(1).normal(size=(3, 4, 3))
    maps = itertools.product(range(4), itertools.product(range(3), repeat=3))
    least = min(gradient[list(targets), j, range(3)].sum() for j, targets in maps)
    assert np.vdot(gradient, best_vertex(gradient, False)) == pytest.approx(least)


@seeded
@cases
def test_two_level_weights_round_trip(seed, n_classes, n_classifiers, drop_one):
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.ones(n_classifiers))
    theta = random.dirichlet(np.ones(n_classes), size=(n_classifiers, n_classes)).transpose(2, 0, 1)
    if drop_one and n_classifiers > 1:
        shares[0], theta[:, 0] = 0, 1 / n_classes
        shares /= shares.sum()
    beta = shares[:, None] * theta
    assert_in_polytope(beta, False)
    found_shares, found_theta = split_weights(beta)
    np.testing.assert_allclose(found_shares, shares)
    np.testing.assert_allclose(found_theta, theta)
