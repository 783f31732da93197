"""Rounding a network's matrices to int8."""

import numpy as np
from numpy.typing import NDArray

# Without VNNI, a CPU adds two products of a byte and a weight in 16 bits. Larger weights could saturate that.
LARGEST_WEIGHT = 64


def quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and a scale for each column, whose product is close to `matrix`."""
    scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / np.float32(LARGEST_WEIGHT)
    return np.rint(matrix / scales).astype(np.int8), scales
