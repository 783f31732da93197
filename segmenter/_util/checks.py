"""Input checks shared by the estimators that take one column per class."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter.errors import InputError


def finite_floats(values: ArrayLike, name: str) -> NDArray[np.floating]:
    """`values` as a non-empty float32 or float64 array, not copied if it already is one."""
    try:
        array = np.asarray(values)
        if array.dtype != np.float32:
            array = array.astype(
                np.float64, casting="unsafe" if array.dtype == object else "safe", copy=False
            )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers") from error
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        raise InputError(f"{name} contains NaN or infinity")
    return array


def encode_labels(y: ArrayLike, n_examples: int, n_classes: int) -> tuple[NDArray, NDArray[np.int64]]:
    """The label of each column, and the column of each example.

    If every class occurs, any labels will do and columns follow their sorted order. Otherwise only column
    indices can say which class is missing.
    """
    labels = np.asarray(y)
    if labels.shape != (n_examples,):
        raise InputError(f"y must have shape ({n_examples},), one label per example, not {labels.shape}")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("y contains NaN or infinity")
    classes, columns = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y has only one class; fitting needs at least two")
    if len(classes) == n_classes:
        return classes, columns.astype(np.int64)
    if labels.dtype.kind in "iuf" and np.isin(classes, np.arange(n_classes)).all():
        return np.arange(n_classes), labels.astype(np.int64)
    raise InputError(
        f"y has {len(classes)} classes but the input has columns for {n_classes}; "
        f"if a class has no example, give y as column indices from 0 to {n_classes - 1}"
    )
