"""The ensemble's mean losses, as functions of its weights beta, shape (Q, N, Q).

For an example of class y, with the ensemble's output g and the one-hot vector t of y:

    quadratic        sum_k (g_k - t_k)^2 / 2
    cross-entropy    -ln g_y

With either, g tends to the best estimate of the class posteriors that the model can give (Guermeur 2013,
section 3.3). `derivatives` returns the loss, its gradient (Q, N, Q) and its Hessian. No term joins two
output classes, so the Hessian is a block (N Q, N Q) for each class, or one block that all of them share.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from segmenter.ensemble.polytope import Array

# The least probability that an ensemble reports, so that a log loss is always finite.
FLOOR = 1e-12

_CHUNK = 1024  # examples converted to double precision at a time


class Sample:
    """Training inputs (n, N, Q) with their labels, read class by class."""

    def __init__(self, probabilities: NDArray[np.floating], labels: NDArray[np.int64]) -> None:
        self.size, n_classifiers, n_classes = probabilities.shape
        self.shape = (n_classes, n_classifiers, n_classes)
        self.width = n_classifiers * n_classes
        self._probabilities = probabilities
        self._examples_of_class = [np.flatnonzero(labels == k) for k in range(n_classes)]

    def chunks(self) -> Iterator[tuple[int, Array]]:
        """A class, and a fresh array (rows, NQ) of some of its examples."""
        for k, examples in enumerate(self._examples_of_class):
            for start in range(0, len(examples), _CHUNK):
                rows = self._probabilities[examples[start : start + _CHUNK]]
                yield k, rows.reshape(len(rows), -1).astype(np.float64, copy=False)

    def class_sums(self) -> Array:
        """The inputs summed over each class's examples and divided by n, shape (Q, N, Q)."""
        sums = np.zeros((self.shape[0], self.width))
        for k, rows in self.chunks():
            sums[k] += rows.sum(axis=0)
        return sums.reshape(self.shape) / self.size


class Quadratic:
    """Half the squared distance to the one-hot target. One pass over the sample determines it."""

    def __init__(self, sample: Sample) -> None:
        self._class_sums = sample.class_sums()
        self._moments = np.zeros((sample.width, sample.width))
        for _, rows in sample.chunks():
            self._moments += rows.T @ rows / sample.size

    def derivatives(self, beta: Array) -> tuple[float, Array, Array]:
        gradient = (beta.reshape(len(beta), -1) @ self._moments).reshape(beta.shape) - self._class_sums
        loss = (1 + np.vdot(beta, gradient - self._class_sums)) / 2
        return max(0.0, float(loss)), gradient, self._moments[None]

    def step_length(self, beta: Array, direction: Array) -> float:
        return 1.0  # the direction leads to the minimum of a quadratic model, which is this loss itself


class CrossEntropy:
    """Minus the logarithm of the true class's probability."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def derivatives(self, beta: Array) -> tuple[float, Array, Array]:
        sample, size = self._sample, self._sample.size
        loss, gradient = 0.0, np.zeros((len(beta), sample.width))
        hessians = np.zeros((len(beta), sample.width, sample.width))
        for k, rows in sample.chunks():
            likelihoods = rows @ beta[k].ravel() + FLOOR
            loss -= np.log(likelihoods).sum()
            gradient[k] -= (1 / likelihoods) @ rows
            # The Hessian only proposes steps, so single precision is enough, and twice as fast.
            scaled = np.divide(rows, likelihoods[:, None], dtype=np.float32)
            scaled[scaled < 1e-15] = 0  # products that underflow are very slow
            hessians[k] += scaled.T @ scaled
        return max(0.0, loss / size), gradient.reshape(beta.shape) / size, hessians / size

    def step_length(self, beta: Array, direction: Array) -> float:
        """Armijo's rule, after a cut that stops any example's likelihood from falling near to zero."""
        chunks = self._sample.chunks()
        changes = np.hstack(
            [rows @ direction[k].ravel() / (rows @ beta[k].ravel() + FLOOR) for k, rows in chunks]
        )
        length = 0.9 / max(0.9, -changes.min())
        while length > 1e-10 and np.log1p(length * changes).sum() < 0.1 * length * changes.sum():
            length /= 2
        return float(length)
