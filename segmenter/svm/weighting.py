"""Weights of examples and of classes. An empty array of weights means that all examples count alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter.errors import InputError

Array = NDArray[np.float64]


def checked_weights(weights: ArrayLike | None, length: int, name: str = "sample_weight") -> Array:
    """A writable, contiguous copy, so that the compiled loops always see one type."""
    if weights is None:
        return np.empty(0)
    try:
        array = np.asarray(weights, dtype=np.float64).copy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.shape != (length,):
        raise InputError(f"{name} must have shape ({length},), not {array.shape}")
    if (wrong := array[~np.isfinite(array) | (array < 0)]).size:
        raise InputError(f"{name} must be finite and not negative, but holds {wrong[0]}")
    return array


def class_weights(setting: Any, classes: NDArray, labels: NDArray[np.integer], sample_weight: Array) -> Array:
    """The weight of each of `classes`, shape (Q,), from the parameter `class_weight`."""
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, Mapping):
        names = classes.tolist()
        # A fold may lack a class, so a stray label is an error only if it could be a mistyped one.
        if (stray := [key for key in setting if key not in names]) and any(
            name not in setting for name in names
        ):
            raise InputError(f"class_weight names {stray[0]!r}, which is not among the classes {names}")
        return checked_weights([setting.get(name, 1) for name in names], len(names), "class_weight")
    if not (isinstance(setting, str) and setting == "balanced"):
        raise InputError(f"class_weight must be None, 'balanced' or a dict of labels, not {setting!r}")
    totals = np.bincount(labels, sample_weight if len(sample_weight) else None)
    return np.divide(
        totals.sum(), np.count_nonzero(totals) * totals, out=np.ones(len(totals)), where=totals > 0
    )


def weighted_variance(X: NDArray[np.floating], sample_weight: Array) -> float:
    """The variance of all the entries of `X`, as if each row were repeated by its weight."""
    if not len(sample_weight):
        return float(X.var(dtype=np.float64))
    means = X.mean(axis=1, dtype=np.float64)
    variances = X.var(axis=1, dtype=np.float64) + (means - np.average(means, weights=sample_weight)) ** 2
    return float(np.average(variances, weights=sample_weight))
