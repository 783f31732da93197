"""Nystrom's method: explicit features whose inner products approximate a kernel.

Some m examples serve as landmarks. If their kernel matrix (m, m) is U Lambda U', the features of x are

    z(x) = Lambda^(-1/2) U' kernel(landmarks, x)

so <z(x), z(x')> is close to kernel(x, x'), and equal to it if either is a landmark. A linear machine on z is
then a kernel machine whose cost is linear in the number of examples. Its duality gap refers to the
approximate kernel.
"""

import numpy as np
from scipy.linalg import eigh, get_blas_funcs
from scipy.linalg.lapack import dtrtri

from segmenter._util.memory import require_memory
from segmenter.errors import InputError
from segmenter.svm.kernels import Kernel, KernelColumns, Matrix, factorise, row_blocks
from segmenter.svm.loops import Array, Indices


def whitening(landmark_kernel: Matrix) -> Array:
    """`U Lambda^(-1/2)`, shape (m, r), for the landmarks' kernel matrix `U Lambda U'`, shape (m, m).

    The features of x are `kernel(x, landmarks) @ whitening`. Columns come largest eigenvalue first, and
    those whose eigenvalue is lost in the rounding of the matrix's dtype are dropped.
    """
    values, vectors = eigh(landmark_kernel.astype(np.float64), driver="evd", overwrite_a=True)
    if values[-1] <= 0:
        raise InputError("the kernel is zero or negative on all the landmarks")
    kept = np.flatnonzero(values > values[-1] * max(float(np.finfo(landmark_kernel.dtype).eps), 1e-10))[::-1]
    return np.ascontiguousarray(vectors[:, kept] / np.sqrt(values[kept]))


def nystrom_features(kernel: Kernel, X: Matrix, landmarks: Indices) -> tuple[Indices, Array, Matrix]:
    """The independent landmarks (r,), a whitening (r, r) for them, and the features (n, r) in X's precision.

    The features are those of `whitening`, rotated so that the matrix is triangular and costs half as much.
    """
    n_bytes = len(landmarks) * (len(X) * X.itemsize + 4 * 8 * len(landmarks))
    require_memory(n_bytes, "the Nystrom features", "lower n_landmarks, or give X as float32")
    landmark_kernel = KernelColumns(kernel, X, landmarks)(X[landmarks])
    factor, order = factorise(landmark_kernel, 0.0, max(100 * float(np.finfo(X.dtype).eps), 1e-10))
    rank = factor.shape[1]
    if rank == 0:
        raise InputError("the kernel is zero on all the landmarks")
    independent = landmarks[order[:rank]]
    inverse = np.asfortranarray(dtrtri(factor[:rank], lower=True)[0], dtype=X.dtype)

    columns = KernelColumns(kernel, X, independent, X.dtype)
    multiply_triangular = get_blas_funcs("trmm", dtype=X.dtype)
    features = np.empty((len(X), rank), dtype=X.dtype)
    for part in row_blocks(len(X), rank):
        features[part] = multiply_triangular(1.0, inverse, columns(X[part]).T, lower=True, overwrite_b=True).T
    return independent, inverse.T.astype(np.float64), features
