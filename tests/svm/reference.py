"""The machines' primal problems, written from their definitions for a general convex solver."""

import cvxpy as cp
import numpy as np


def blobs(n_classes, n_examples=48, width=5, seed=0):
    """Overlapping classes of unequal sizes, away from the origin so that biases matter."""
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), random.integers(n_classes, size=n_examples - n_classes)])
    labels[-n_examples // 6 :] = 0
    points = random.normal(size=(n_classes, width))[labels] + random.normal(size=(n_examples, width)) + 0.5
    return points / np.sqrt(width), labels


def optimum(features, labels, n_classes, machine, C, fit_intercept, at=None, sample_weight=None):
    """The least objective, or with `at=(weights, biases)` the objective of that point."""
    n_examples, n_others = len(labels), n_classes - 1
    weights, biases = cp.Variable((features.shape[1], n_classes)), cp.Variable((1, n_classes))
    slacks = cp.Variable((n_examples, n_others))
    scores = features @ weights + np.ones((n_examples, 1)) @ biases
    rows = np.repeat(np.arange(n_examples), n_others)
    others = np.array([k for label in labels for k in range(n_classes) if k != label])
    if machine in ("llw", "msvm2"):
        violations = 1 / n_others + scores[rows, others]
    else:
        violations = 1 - scores[rows, labels[rows]] + scores[rows, others]
    constraints = [cp.vec(slacks, order="C") >= violations, cp.sum(weights, axis=1) == 0, cp.sum(biases) == 0]
    if not fit_intercept:
        constraints.append(biases == 0)
    if at is not None:
        constraints += [weights == at[0], biases == at[1][None]]

    if machine == "msvm2":
        losses = cp.sum(cp.square(slacks @ (np.eye(n_others) + 1 / (np.sqrt(n_classes) + 1))), axis=1)
    else:
        constraints.append(slacks >= 0)
        losses = cp.max(slacks, axis=1) if machine == "cs" else cp.sum(slacks, axis=1)
    loss = cp.sum(losses) if sample_weight is None else sample_weight @ losses
    if machine == "maxnorm":
        widest = cp.Variable()
        pairs = zip(*np.triu_indices(n_classes, 1), strict=True)
        constraints += [cp.norm(weights[:, first] - weights[:, second]) <= widest for first, second in pairs]
        penalty = cp.square(widest)
    else:
        penalty = cp.sum_squares(weights)
    return cp.Problem(cp.Minimize(penalty / 2 + C * loss), constraints).solve(solver=cp.CLARABEL)
