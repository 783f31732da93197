"""Running a fitted cascade on proteins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import UNKNOWN
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Combiner, Level
from segmenter.features.encoders import Standardiser, chain_tracks, context_tracks
from segmenter.features.windows import MARGIN, RESIDUE_TRACK
from segmenter.hmm.decoder import Decoder
from segmenter.records import Protein

_UNKNOWN_WINDOW = 9


@dataclass(frozen=True)
class Cascade:
    """A recipe and everything that was fitted by it."""

    recipe: Recipe
    standardisers: dict[str, Standardiser]
    levels: tuple[Level, ...]
    combiner: Combiner
    decoder: Decoder
    provenance: dict[str, Any]  # data, seed and training figures, as JSON values

    def run(
        self, protein: Protein, embedding: NDArray | None
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Every machine's probabilities, (L, machines, Q), and the ensemble's, (L, Q)."""
        wanted, priors = self.recipe.tracks, self.combiner.priors
        tracks = chain_tracks(protein, wanted, embedding)
        for name, standardiser in self.standardisers.items():
            standardiser.apply(tracks[name][MARGIN:-MARGIN])
        rows = np.arange(MARGIN, MARGIN + len(protein.sequence))
        outputs = []
        for settings, level in zip(self.recipe.levels, self.levels, strict=True):
            outputs.append(level.probabilities(tracks, rows))
            tracks |= context_tracks(settings.name, level.consensus(outputs[-1]), priors, wanted)
        machines = np.concatenate(outputs, axis=1)
        posteriors = self.combiner.posteriors(machines)
        _fade_unknown(posteriors, tracks[RESIDUE_TRACK][MARGIN:-MARGIN] == UNKNOWN, priors)
        return machines, posteriors


def _fade_unknown(posteriors: NDArray[np.float64], unknown: NDArray[np.bool_], priors: NDArray) -> None:
    """Move unknown residues towards the priors, fully inside a run of them: training has no such runs."""
    if unknown.any():
        window, reach = np.ones(_UNKNOWN_WINDOW), _UNKNOWN_WINDOW // 2
        share = (np.convolve(unknown, window) / np.convolve(np.ones(len(unknown)), window))[reach:-reach]
        posteriors += (share * unknown)[:, None] * (priors - posteriors)
