"""The ensemble's problems, written from their definitions for a general convex solver."""

import cvxpy as cp
import numpy as np


def assert_in_polytope(beta, convex):
    masses = beta.sum(axis=0)
    assert (beta >= 0).all()
    np.testing.assert_allclose(masses - masses[:, :1], 0, atol=1e-9)
    np.testing.assert_allclose(masses.sum(axis=0), 1, atol=1e-9)
    if convex:
        assert not (beta * (1 - np.eye(len(beta)))[:, None, :]).any()


def polytope_variable(n_classes, n_classifiers, convex):
    """Beta with shape (Q, NQ), and its constraints."""
    beta = cp.Variable((n_classes, n_classifiers * n_classes), nonneg=True)
    shares = cp.Variable(n_classifiers)
    constraints = [cp.sum(beta, axis=0) == np.repeat(np.eye(n_classifiers), n_classes, axis=0) @ shares]
    constraints.append(cp.sum(shares) == 1)
    if convex:
        constraints.append(beta[np.tile(np.eye(n_classes), n_classifiers) == 0] == 0)
    return beta, constraints


def least_loss(P, y, loss, convex):
    n_examples, n_classifiers, n_classes = P.shape
    beta, constraints = polytope_variable(n_classes, n_classifiers, convex)
    outputs, targets = P.reshape(n_examples, -1) @ beta.T, np.eye(n_classes)[y]
    total = {
        "cross-entropy": -cp.sum(cp.log(outputs[np.arange(n_examples), y])),
        "quadratic": cp.sum_squares(outputs - targets) / 2,
        "l1": cp.sum(cp.abs(outputs - targets)),
    }[loss]
    return cp.Problem(cp.Minimize(total), constraints).solve(cp.CLARABEL) / n_examples


def mean_loss(outputs, y, loss):
    errors = outputs - np.eye(outputs.shape[1])[y]
    if loss == "cross-entropy":
        return -np.log(outputs[np.arange(len(y)), y]).mean()
    return (errors**2 / 2 if loss == "quadratic" else np.abs(errors)).sum(axis=1).mean()
