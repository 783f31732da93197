"""The kernels, evaluated and factorised a block of rows at a time.

linear   <x, x'>
rbf      exp(-gamma ||x - x'||^2)
poly     (gamma <x, x'> + coef0)^degree
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.linalg.lapack import dpstrf

from segmenter.errors import InputError

Matrix = NDArray[np.floating]

KERNELS = ("linear", "rbf", "poly", "precomputed")

_BLOCK_ENTRIES = 2**21


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Slices small enough that a block of `width` columns takes a few megabytes."""
    height = max(1, _BLOCK_ENTRIES // max(1, width))
    return [slice(start, start + height) for start in range(0, n_rows, height)]


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    degree: int
    coef0: float


class KernelColumns:
    """The kernel between any points and the training examples `X[indices]`.

    With a precomputed kernel, a point is its row of kernel values against all the training examples.
    """

    def __init__(
        self, kernel: Kernel, X: Matrix, indices: NDArray[np.intp], dtype: DTypeLike = np.float64
    ) -> None:
        self._kernel, self._indices, self._dtype = kernel, indices, dtype
        if kernel.name == "precomputed":
            return
        self._basis = X[indices].astype(dtype, copy=False)
        if kernel.name == "rbf":
            # Distances come from inner products, which cancel badly far from the origin.
            self._origin = self._basis.sum(axis=0) / max(1, len(indices))
            self._basis -= self._origin
            self._squared_norms = np.einsum("ij,ij->i", self._basis, self._basis)

    def __call__(self, points: Matrix) -> Matrix:
        """A new array of shape (points, indices)."""
        kernel = self._kernel
        if kernel.name == "precomputed":
            return points.take(self._indices, axis=1).astype(self._dtype, copy=False)
        points = points.astype(self._dtype, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            if kernel.name == "rbf":
                points = points - self._origin
                block = (2 * kernel.gamma * points) @ self._basis.T
                block -= kernel.gamma * self._squared_norms
                block -= kernel.gamma * np.einsum("ij,ij->i", points, points)[:, None]
                # Values below exp(-40) do not matter, and denormal ones would make later products very slow.
                np.exp(np.clip(block, -40, 0, out=block), out=block)
            else:
                block = points @ self._basis.T
                if kernel.name == "poly":
                    block = (kernel.gamma * block + kernel.coef0) ** kernel.degree
            if not np.isfinite(block.sum()):
                raise InputError("the kernel overflows: scale the features, or lower gamma or degree")
        return block


def factorise(block: Matrix, magnitude: float, tol: float) -> tuple[Matrix, NDArray[np.intp]]:
    """Cholesky's method with pivoting: a lower trapezoid F and an order with `F F' = block[order][:, order]`.

    It stops at pivots below `tol` times the largest. `magnitude` is the size of the numbers that `block` was
    computed from, if they were larger than it: their rounding errors do not make the kernel indefinite.
    """
    largest = np.abs(block.diagonal()).max()
    factor, pivots, rank, _ = dpstrf(block, tol=tol * largest, lower=True)
    factor, order = np.tril(factor[:, :rank]), pivots.astype(np.intp) - 1
    residual = block[np.ix_(order[rank:], order[rank:])] - factor[rank:] @ factor[rank:].T
    if np.abs(residual).max(initial=0) > 1e-3 * max(magnitude, largest):
        raise InputError("the kernel matrix is not positive semi-definite")
    return factor, order
