"""Explicit features whose inner products approximate a kernel."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from segmenter.errors import InputError


def whitening(landmark_kernel: NDArray[np.floating]) -> NDArray[np.float64]:
    """`U Lambda^(-1/2)`, shape (m, r), for the landmarks' kernel matrix `U Lambda U'`, shape (m, m).

    The features of x are `kernel(x, landmarks) @ whitening`. Columns come largest eigenvalue first, and
    those whose eigenvalue is lost in the rounding of the matrix's dtype are dropped.
    """
    values, vectors = eigh(landmark_kernel.astype(np.float64), driver="evd", overwrite_a=True)
    if values[-1] <= 0:
        raise InputError("the kernel is zero or negative on all the landmarks")
    kept = np.flatnonzero(values > values[-1] * max(float(np.finfo(landmark_kernel.dtype).eps), 1e-10))[::-1]
    return np.ascontiguousarray(vectors[:, kept] / np.sqrt(values[kept]))
