"""Decoding posteriors into a legal path of classes. The one place that imports hmmlearn.

A hybrid HMM takes a classifier's posteriors, divided by the priors, in the place of emission probabilities:

    log emission(k) = a * (log p(k | residue) - b * log prior(k) + bonus(k))

Bayes' rule asks for a = b = 1. But the posteriors already reflect their neighbours, so that the transitions
would count the same evidence twice. Training therefore chooses a and b, or else the bonuses.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.hmm.durations import DurationModel
from segmenter.hmm.sparse import viterbi

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

MOST_DENSE_STATES = 24  # hmmlearn's time grows with their square
RULED_OUT = -1e12  # hmmlearn refuses infinite observations


@dataclass(frozen=True)
class Decoder:
    durations: DurationModel
    priors: Floats  # (Q,)
    posterior_exponent: float  # a
    prior_exponent: float  # b
    # Every residue of a loop repeats the same evidence for one side of the membrane, and the sum would
    # overrule the helices. So the log ratio of these two classes counts with this weight.
    sides: tuple[int, ...] = ()
    side_weight: float = 1.0
    bonuses: tuple[float, ...] = ()  # in nats, for each class
    # Even so, a long domain could pay for an invented helix. So the weight is multiplied by the highest
    # probability of being on neither side within this many residues. With 0, it is the same everywhere.
    side_reach: int = 0

    def decode(
        self, posteriors: Floats, lengths: Indices | None = None, allowed: NDArray[np.bool_] | None = None
    ) -> Indices:
        """From positive posteriors, (n, Q), to class indices, (n,), for one chain or several of `lengths`.

        Each length must have a path. `allowed`, (n, Q), may rule out classes at single residues.
        """
        emissions = self.emissions(posteriors, lengths)
        if allowed is not None:
            emissions[~allowed] = RULED_OUT
        return self.durations.emits[best_states(self.durations, emissions, lengths)]

    def emissions(self, posteriors: Floats, lengths: Indices | None = None) -> Floats:
        """Their logarithms, (n, Q)."""
        emissions = self._logarithms(posteriors, self._side_weights(posteriors, lengths))
        emissions -= self.prior_exponent * self._logarithms(self.priors, self.side_weight)
        if self.bonuses:
            emissions += self.bonuses
        return emissions * self.posterior_exponent

    def _side_weights(self, posteriors: Floats, lengths: Indices | None) -> Floats | float:
        if not self.side_reach:
            return self.side_weight
        from scipy.ndimage import maximum_filter1d  # slow to import, and only topology needs it

        neither = 1 - posteriors[:, list(self.sides)].sum(axis=1)
        chains = [neither] if lengths is None else np.split(neither, np.cumsum(lengths)[:-1])
        nearby = [maximum_filter1d(each, 2 * self.side_reach + 1, mode="constant") for each in chains]
        return self.side_weight * np.concatenate(nearby)[:, None]

    def _logarithms(self, probabilities: Floats, side_weight: Floats | float) -> Floats:
        logarithms = np.log(probabilities)
        if sides := list(self.sides):
            either = np.log(probabilities[..., sides].sum(axis=-1, keepdims=True))
            logarithms[..., sides] = either + side_weight * (logarithms[..., sides] - either)
        return logarithms


def best_states(durations: DurationModel, emissions: Floats, lengths: Indices | None = None) -> Indices:
    """The Viterbi path through the HMM's states, (n,), for log emissions by class, (n, Q)."""
    search = dense_search if len(durations.emits) <= MOST_DENSE_STATES else sparse_search
    return search(durations, emissions, np.array([len(emissions)]) if lengths is None else lengths)


def dense_search(durations: DurationModel, emissions: Floats, lengths: Indices) -> Indices:
    """All chains go in one call, since hmmlearn's check of its model costs as much as a short chain."""
    initial, transitions = durations.initial, durations.transitions
    emits, is_final = durations.emits, durations.is_final
    if (lost := 1 - transitions.sum(axis=1)).max() > 1e-9:
        # hmmlearn wants rows that sum to one, so the rest goes to a state that no path can leave or end in.
        initial, emits, is_final = np.pad(initial, (0, 1)), np.pad(emits, (0, 1)), np.pad(is_final, (0, 1))
        transitions = np.pad(transitions, (0, 1))
        transitions[:, -1] = np.r_[lost.clip(0), 1]
    hmm = _scored_hmm()(n_components=len(emits))
    hmm.startprob_, hmm.transmat_, hmm.emits, hmm.cannot_end = initial, transitions, emits, ~is_final
    return hmm.decode(emissions, lengths)[1]


def sparse_search(durations: DurationModel, emissions: Floats, lengths: Indices) -> Indices:
    path, emissions = np.empty(len(emissions), dtype=np.int64), np.ascontiguousarray(emissions)
    for start, end in pairwise([0, *np.cumsum(lengths).tolist()]):
        viterbi(path[start:end], emissions[start:end], durations.trellis)
    return path


@cache
def _scored_hmm() -> Any:
    from hmmlearn.base import BaseHMM

    class ScoredHMM(BaseHMM):
        """An HMM whose observations are already log emission scores, one for all the states of a class."""

        emits: Indices  # the class of each state

        # The method that hmmlearn documents for subclasses to give their emissions.
        def _compute_log_likelihood(self, emissions: Floats) -> Floats:
            scores = emissions.take(self.emits, axis=1)
            scores[-1, self.cannot_end] = -np.inf  # hmmlearn has no end probabilities
            return scores

    return ScoredHMM
