"""The primal and dual objectives of the five machines.

Example i, of class y, violates its margin against another class k by

    r_ik = K2 - K1 h_y(x_i) + h_k(x_i)

which is the first constraint of Problem 1 in Guermeur (2013). With C = 1 / (2 lambda), that problem is

    minimise  P = sum_k ||w_k||^2 / 2 + C sum_i loss_i

    machine                  K1   K2        loss_i
    ww     Weston-Watkins    1    1         sum_k max(0, r_ik)
    cs     Crammer-Singer    1    1         max_k max(0, r_ik)
    llw    Lee-Lin-Wahba     0    1/(Q-1)   sum_k max(0, r_ik)
    msvm2  M-SVM2            0    1/(Q-1)   the least sum_k s_k^2 + (sum_k s_k)^2 with slacks s_k >= r_ik

"maxnorm" has the loss of "ww", and penalises max ||w_k - w_l||^2 / 2 instead (see `pairs`).

The dual has a variable alpha_ik >= 0 for each violation: shape (n, Q), with a zero at each example's own
class. It gives the expansion coefficients c, shape (n, Q), and so the weights w_k = sum_i c_ik phi(x_i):

    maximise  D = K2 sum alpha - sum_k ||w_k||^2 / 2

M-SVM2 subtracts a further sum c^2 / (4 C). Biases add the equalities sum_i c_ik = 0. For any feasible alpha,
D <= optimum <= P, so the duality gap P - D says how far training is from done.

Weights enter here only through their scores (n, Q) and their Gram matrix <w_k, w_l>, `gram` (Q, Q).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from segmenter.errors import InputError
from segmenter.machines import MACHINES
from segmenter.svm.loops import Array, Indices, total_loss


def pair_distances(gram: Array) -> Array:
    """`||w_k - w_l||`, shape (Q, Q)."""
    squares = np.diag(gram)
    return np.sqrt(np.maximum(squares[:, None] + squares - gram - gram.T, 0))


@dataclass(frozen=True, eq=False)
class Problem:
    """One machine on one list of labels."""

    machine: str
    labels: Indices
    n_classes: int
    C: float
    fit_intercept: bool
    weights: Array  # by which each example's loss is multiplied

    def __post_init__(self) -> None:
        if self.machine not in MACHINES:
            raise InputError(f"unknown machine {self.machine!r}; choose from {', '.join(MACHINES)}")
        if len(self.labels) == 0 or self.labels.min() == self.labels.max():
            raise InputError("training needs examples of at least two classes, but got one class or none")
        if not np.isfinite(self.C * self.total_weight):
            raise InputError("the weights are too large: their sum times C is not finite")
        if np.count_nonzero(np.bincount(self.labels, self.C * self.weights)) < 2:
            raise InputError("training needs at least two classes with a weight above zero")

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def code(self) -> int:
        return MACHINES.index(self.machine)

    @property
    def compares_scores(self) -> bool:
        """K1 of the generic model: whether a violation is measured from the true class's score."""
        return self.machine not in ("llw", "msvm2")

    @property
    def functional_margin(self) -> float:
        """The least lead of the true class's score over any other, for an example that incurs no loss."""
        return 1.0 if self.compares_scores else self.n_classes / (self.n_classes - 1)

    def coefficients(self, alpha: Array, labels: Indices) -> Array:
        """The expansion coefficients of the dual variables of examples with these labels, shape (n, Q)."""
        totals = alpha @ np.ones(self.n_classes)
        if not self.compares_scores:
            return totals[:, None] / self.n_classes - alpha
        coefficients = -alpha
        coefficients[np.arange(len(alpha)), labels] = totals
        return coefficients

    def primal(self, scores: Array, biases: Array, gram: Array) -> float:
        penalty = pair_distances(gram).max() ** 2 if self.machine == "maxnorm" else np.trace(gram)
        return float(penalty / 2 + self.C * self._loss(scores, biases)[0])

    def dual(self, alpha: Array, penalty: float) -> float:
        """The dual objective, given the squared norm of the expansion of `alpha`."""
        value = alpha.sum() / (1 if self.compares_scores else self.n_classes - 1) - penalty / 2
        if self.machine == "msvm2":
            alpha = alpha / np.sqrt(np.where(self.weights > 0, self.weights, 1))[:, None]
            totals = alpha @ np.ones(self.n_classes)
            value -= (np.vdot(alpha, alpha) - totals @ totals / self.n_classes) / (4 * self.C)
        return float(value)

    def feasible(self, alpha: Array) -> Array:
        """`alpha`, scaled down to meet the equalities that biases add, so that it bounds the optimum."""
        if not self.fit_intercept:
            return alpha
        if not self.compares_scores:
            totals = alpha.sum(axis=0)
            return alpha * _ratio(totals.min(), totals)
        sums = [np.bincount(self.labels, column, self.n_classes) for column in alpha.T]
        flows = np.array(sums, dtype=np.float64).T
        return alpha * _ratio(_circulation_within(flows), flows)[self.labels]

    def best_biases(self, scores: Array, start: Array) -> Array:
        """Biases that lower the loss of fixed weights as far as a short search can."""

        def mean_loss(biases: Array) -> tuple[float, Array]:
            loss, gradient = self._loss(scores, biases - biases.mean())
            return loss / self.total_weight, (gradient - gradient.mean()) / self.total_weight

        found = minimize(mean_loss, start, jac=True, method="L-BFGS-B", options={"maxfun": 15, "maxls": 8}).x
        return found - found.mean()

    def _loss(self, scores: Array, biases: Array) -> tuple[float, Array]:
        return total_loss(self.code, scores, biases, self.labels, self.weights)


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros_like(whole), where=whole > 0)


def _circulation_within(flows: Array) -> Array:
    """Reduce `flows` (Q, Q) along short paths until as much enters each class as leaves it.

    Scaling whole classes would do too, but then a rare class's imbalance would scale down all the others.
    """
    flows = flows.copy()
    surplus = flows.sum(axis=1) - flows.sum(axis=0)
    for source in np.flatnonzero(surplus > 0).tolist():
        while surplus[source] > 0 and (path := _path_to_deficit(flows, surplus, source)):
            edges = (path[:-1], path[1:])
            amount = min(surplus[source], -surplus[path[-1]], flows[edges].min())
            flows[edges] -= amount
            surplus[source] -= amount
            surplus[path[-1]] += amount
    return flows


def _path_to_deficit(flows: Array, surplus: Array, source: int) -> list[int]:
    """Breadth-first search. It finds nothing only when the surplus is a rounding error."""
    paths, unseen = [[source]], np.arange(len(flows)) != source
    for path in paths:
        if surplus[path[-1]] < 0:
            return path
        reached = np.flatnonzero(unseen & (flows[path[-1]] > 0))
        unseen[reached] = False
        paths.extend([*path, int(node)] for node in reached)
    return []
