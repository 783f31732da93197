"""The Lagrange multipliers of the max-norm machine, one for each pair of classes.

That machine is Problem 4 of Guermeur et al. (2005). It penalises the quantity that bounds its capacity:

    minimise  t^2 / 2 + C sum_ik slack_ik    subject to  ||w_k - w_l|| <= t  and Weston and Watkins's margins

The multipliers of the pairs, shape (Q, Q), form a weighted graph with Laplacian L. The weights W (Q, D) solve
L W = V, where V is the dual's expansion. A class that lies between the others loses all its edges, which
would make the ascent on V arbitrarily ill-conditioned. So L's eigenvalues are raised to a floor, and the
difference becomes a proximal term, which has the same fixed points:

    W = inverse_laplacian (V + proximal_matrix W_previous)
"""

import numpy as np

from segmenter.svm.loops import Array
from segmenter.svm.problem import pair_distances

_EIGENVALUE_FLOOR = 0.3  # as a share of the eigenvalue of uniform multipliers


class PairMultipliers:
    def __init__(self, n_classes: int) -> None:
        self._set(_normalised(np.ones((n_classes, n_classes))))
        self._rate, self._last_move = 0.5, np.zeros((n_classes, n_classes))

    def update(self, gram: Array) -> None:
        """A projected gradient step towards the pairs furthest apart, given the weights' inner products."""
        squares = pair_distances(gram) ** 2
        if not squares.any():
            return
        # Steps in proportion to the multipliers alone would take for ever to bring one to zero, or back.
        steps = self._weights + 1
        targets = self._weights + steps * self._rate * squares / squares.max()
        is_pair = is_positive = ~np.eye(len(gram), dtype=bool)
        while True:
            level = (targets[is_positive].sum() - is_pair.sum()) / steps[is_positive].sum()
            projected = targets - level * steps
            if (projected[is_positive] > 0).all():
                break
            is_positive = is_positive & (projected > 0)
        move = np.maximum(projected, 0) * is_pair - self._weights
        has_overshot = np.vdot(move, self._last_move) < 0
        self._rate, self._last_move = min(max(self._rate * (0.7 if has_overshot else 1.1), 0.02), 2.0), move
        self._set(_normalised(projected))

    def least_penalty(self, gram: Array) -> float:
        """The dual's `trace(V' L^+ V)` for the inner products of V. Any multipliers give a valid bound."""
        weights, least = self._weights, np.inf
        for _ in range(10):
            values, vectors = _spectrum(weights)
            inverse = (vectors / values) @ vectors.T
            least = min(least, float(np.vdot(gram, inverse)))
            weights = _normalised(weights * pair_distances(inverse @ gram @ inverse))
        return least

    def _set(self, weights: Array) -> None:
        self._weights = weights
        values, vectors = _spectrum(weights)
        raised = np.maximum(values, _EIGENVALUE_FLOOR * 2 / (len(weights) - 1))
        self.inverse_laplacian = (vectors / raised) @ vectors.T
        self.proximal_matrix = (vectors * (raised - values)) @ vectors.T


def _normalised(weights: Array) -> Array:
    """Multipliers with a mean of 1 and a zero diagonal, all just positive so that the graph is connected."""
    is_pair = ~np.eye(len(weights), dtype=bool)
    positive = np.maximum(weights, 1e-8 * weights.max() or 1.0) * is_pair
    return positive / positive[is_pair].mean()


def _spectrum(weights: Array) -> tuple[Array, Array]:
    """The eigenpairs, but the constant one, of the Laplacian whose edges are `weights` scaled to sum to 1."""
    edges = 2 * weights / weights.sum()
    values, vectors = np.linalg.eigh(np.diag(edges.sum(axis=1)) - edges)
    return values[1:], vectors[:, 1:]
