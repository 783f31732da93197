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

    def decode(self, posteriors: Floats) -> NDArray[np.int64]:
        """From one chain's positive posteriors, (L, Q), to its class indices, (L,)."""
        hazards = self.durations.hazards
        emissions = self.posterior_exponent * (np.log(posteriors) - self.prior_exponent * np.log(self.priors))
        scores = np.repeat(emissions, hazards.shape[1], axis=1)
        # hmmlearn has no end probabilities, so the last row forbids ending inside a too-short segment.
        scores[-1, hazards.ravel() == 0] = -np.inf
        hmm = _scored_hmm()(n_components=hazards.size)
        hmm.startprob_, hmm.transmat_ = self.durations.initial, self.durations.transitions
        return hmm.best_path(scores) // hazards.shape[1]


@cache
def _scored_hmm() -> Any:
    from hmmlearn.base import BaseHMM

    class ScoredHMM(BaseHMM):
        """An HMM whose observations are already log emission scores."""

        def _compute_log_likelihood(self, scores: Floats) -> Floats:
            return scores

        def best_path(self, scores: Floats) -> NDArray[np.int64]:
            # `decode` would first validate the model and the scores, which takes longer than decoding them.
            return self._decode_viterbi(scores)[1]

    return ScoredHMM
