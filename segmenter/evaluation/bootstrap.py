"""Percentile intervals from resampling whole proteins, since residues of one chain are not independent."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.metrics import Floats

LEVEL = 0.95
RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 100  # bounds the memory that large sets take


class Estimate(NamedTuple):
    """A figure and its 95% interval. NaN stands for undefined, as is any interval from one protein."""

    value: float
    low: float
    high: float


def bootstrap(
    figures: Callable[[NDArray], dict[str, Floats]], keys: Iterable[Hashable], seed: int
) -> dict[str, Estimate]:
    """`figures` is told how often each protein counts, shape (..., P). Those with one key go together."""
    numbers: dict[Hashable, int] = {}
    groups = [numbers.setdefault(key, len(numbers)) for key in keys]
    rng, n_groups = np.random.default_rng(seed), len(numbers)
    chances = np.full(n_groups, 1 / n_groups)
    batches = [
        figures(rng.multinomial(n_groups, chances, size=_RESAMPLES_AT_ONCE)[:, groups])
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE)
    ]
    estimates = {}
    for name, value in figures(np.ones(len(groups))).items():
        resampled = np.concatenate([batch[name] for batch in batches])
        resampled = resampled[~np.isnan(resampled)]  # a rare class is absent from some resamples
        low = high = math.nan
        if n_groups > 1 and len(resampled):
            low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        estimates[name] = Estimate(float(value), low, high)
    return estimates
