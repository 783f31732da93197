"""Rows of a kernel matrix, computed on demand and kept within a memory bound."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from segmenter.svm.kernels import row_blocks
from segmenter.svm.products import combine_rows

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


class KernelCache:
    """The `capacity` most recently used rows of a symmetric (n, n) matrix."""

    def __init__(self, compute_rows: Callable[[Indices], Array], size: int, capacity: int) -> None:
        self._compute_rows = compute_rows
        self._rows = np.empty((capacity, size))
        self._slot_of = np.full(size, -1)
        self._owner = np.full(capacity, -1)
        self._last_use = np.zeros(capacity, dtype=np.int64)
        self._clock = 0

    def block(self, indices: Indices) -> Array:
        """The square submatrix on at most `capacity` indices."""
        return self._rows[np.ix_(self._load(indices), indices)]

    def times(self, coefficients: Array) -> Array:
        """The matrix times `coefficients` (n, Q). Only the rows with a non-zero coefficient are needed."""
        capacity = len(self._rows)
        needed = np.flatnonzero(coefficients.any(axis=1))
        needed = needed[np.argsort(self._slot_of[needed] < 0, kind="stable")]  # use rows before evicting them
        product = np.zeros(coefficients.shape[::-1])
        for start in range(0, len(needed), capacity):
            indices = needed[start : start + capacity]
            by_slot = np.zeros((capacity, coefficients.shape[1]))
            by_slot[self._load(indices)] = coefficients[indices]
            product += combine_rows(self._rows, by_slot)
        return np.ascontiguousarray(product.T)

    def _load(self, indices: Indices) -> Indices:
        self._clock += 1
        slots = self._slot_of[indices]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = indices[slots < 0]
        if len(missing):
            freed = np.argsort(self._last_use, kind="stable")[: len(missing)]
            evicted = self._owner[freed]
            self._slot_of[evicted[evicted >= 0]] = -1
            self._slot_of[missing], self._owner[freed], self._last_use[freed] = freed, missing, self._clock
            for part in row_blocks(len(missing), len(self._slot_of)):
                self._rows[freed[part]] = self._compute_rows(missing[part])
        return self._slot_of[indices]
