"""Decoding posteriors into a legal path of states. The one place that imports hmmlearn."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.hmm.durations import DurationModel

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Decoder:
    """Viterbi decoding with emissions (posterior / prior^prior_exponent)^posterior_exponent.

    Bayes' rule asks for exponents of 1. But the posteriors already reflect their neighbours, so the
    transitions would count that evidence twice; larger emissions make up for it.
    """

    durations: DurationModel
    priors: Floats
    posterior_exponent: float
    prior_exponent: float

    def decode(self, posteriors: Floats, lengths: NDArray[np.int64] | None = None) -> NDArray[np.int64]:
        """From positive posteriors, (n, Q), to class indices, (n,), for one chain or several of `lengths`.

        hmmlearn checks its model on every call, which costs as much as decoding a short chain.
        """
        hazards = self.durations.hazards
        emissions = self.posterior_exponent * (np.log(posteriors) - self.prior_exponent * np.log(self.priors))
        hmm = _scored_hmm()(n_components=hazards.size)
        hmm.startprob_, hmm.transmat_ = self.durations.initial, self.durations.transitions
        hmm.cannot_end = hazards.ravel() == 0
        return hmm.decode(emissions, lengths)[1] // hazards.shape[1]


@cache
def _scored_hmm() -> Any:
    from hmmlearn.base import BaseHMM

    class ScoredHMM(BaseHMM):
        """An HMM whose observations are already log emission scores, one for all the states of a class."""

        # The method that hmmlearn documents for subclasses to give their emissions.
        def _compute_log_likelihood(self, emissions: Floats) -> Floats:
            scores = np.repeat(emissions, self.n_components // emissions.shape[1], axis=1)
            # hmmlearn has no end probabilities, so the last row forbids ending inside a too-short segment.
            scores[-1, self.cannot_end] = -np.inf
            return scores

    return ScoredHMM
