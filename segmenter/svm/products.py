"""Matrix products in double precision that never copy a single-precision feature matrix."""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Array = NDArray[np.float64]


@jit
def score_rows(features: NDArray[np.floating], weights: Array) -> Array:
    """`features @ weights.T`, shape (n, Q), for weights of shape (Q, D)."""
    scores = np.empty((len(features), len(weights)))
    for i in range(len(features)):
        for k in range(len(weights)):
            product = 0.0
            for d in range(features.shape[1]):
                product += weights[k, d] * features[i, d]
            scores[i, k] = product
    return scores


@jit
def combine_rows(features: NDArray[np.floating], coefficients: Array) -> Array:
    """`coefficients.T @ features`, shape (Q, D), skipping the coefficients that are zero."""
    combined = np.zeros((coefficients.shape[1], features.shape[1]))
    for i in range(len(features)):
        for k in range(len(combined)):
            coefficient = coefficients[i, k]
            if coefficient != 0:
                for d in range(features.shape[1]):
                    combined[k, d] += coefficient * features[i, d]
    return combined
