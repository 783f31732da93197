"""Percentile intervals from resampling whole proteins, since residues of one chain are not independent."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, Protocol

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


class Counts(Protocol):
    """Counts for each of P proteins, such as `Scores`, from which the figures of any resample follow."""

    groups: NDArray[np.intp]  # a number for each protein, shared by those that are resampled together
    observed: NDArray[np.int64]  # what was counted of the labels alone, with a row for each protein

    def figures(self, weights: NDArray | None = None) -> dict[str, Floats]:
        """The figures when each protein counts as often as `weights`, shape (..., P), says."""


def groups_of(sequences: Iterable[Hashable]) -> NDArray[np.intp]:
    """A number for each protein, shared by those with the same sequence."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(sequence, len(numbers)) for sequence in sequences])


def estimate(scores: Counts, seed: int = 0) -> dict[str, Estimate]:
    """Each of `Scores.figures`, with its interval.

    Parameters
    ----------
    scores : Scores
        Proteins with the same sequence are resampled together.
    seed : int
        Seeds the resampling.
    """
    return _bootstrap(scores.figures, scores.groups, seed)


def compare(first: Counts, second: Counts, seed: int = 0) -> dict[str, Estimate]:
    """Each figure of `first` minus that of `second`, with both scored on the same resamples.

    Parameters
    ----------
    first, second : Scores
        Two predictors' scores on the same proteins, in the same order.
    seed : int
        Seeds the resampling.
    """
    has_same_labels = np.array_equal(first.observed, second.observed)
    if not has_same_labels or first.figures().keys() != second.figures().keys():
        raise ValueError("a paired comparison needs the same proteins and labels, in the same order")

    def differences(weights: NDArray) -> dict[str, Floats]:
        subtracted = second.figures(weights)
        return {name: values - subtracted[name] for name, values in first.figures(weights).items()}

    return _bootstrap(differences, first.groups, seed)


def _bootstrap(
    figures: Callable[[NDArray], dict[str, Floats]], groups: NDArray[np.intp], seed: int
) -> dict[str, Estimate]:
    rng = np.random.default_rng(seed)
    n_groups = groups.max() + 1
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
