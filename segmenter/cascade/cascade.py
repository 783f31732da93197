"""One target's fitted stages, joined: tracks -> levels of M-SVMs -> LEM -> posteriors, which the HMM decodes.

Each level may read the probabilities of the levels before it. The LEM reads every machine of every level.
Residues that a template covers then pass through machines and an LEM of their own, because an LEM has fixed
weights, and could not trust a template more when it is closer.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.recipe import Plan
from segmenter.cascade.stages import Lem, Level
from segmenter.cascade.windows import POSTERIOR_TRACK, SURROUNDINGS, Layout, Tracks, context_tracks
from segmenter.hmm.decoder import Decoder

Machines = NDArray[np.float32]  # (n, machines, Q)
Posteriors = NDArray[np.float64]  # (n, Q)

_UNKNOWN_WINDOW = 9


@dataclass(frozen=True)
class TemplateStage:
    """The machines that read the templates beside the posteriors from the sequence, and their LEM."""

    plan: Plan
    levels: tuple[Level, ...]
    lem: Lem
    record: dict[str, Any]

    def run(
        self, tracks: Tracks, layout: Layout, covered: NDArray[np.bool_], posteriors: Posteriors
    ) -> tuple[Machines, Posteriors]:
        """Residues that are not `covered` keep their `posteriors`, which also stand in for each machine."""
        machines = np.repeat(posteriors[:, None].astype(np.float32), len(self.plan.machine_names), axis=1)
        if not covered.any():
            return machines, posteriors
        priors, rows = self.lem.priors, layout.rows[covered]
        tracks = tracks | context_tracks(POSTERIOR_TRACK, posteriors, priors, self.plan.tracks, layout)
        machines[covered] = np.hstack([level.probabilities(tracks, rows) for level in self.levels])
        return machines, np.where(covered[:, None], self.lem.posteriors(machines, layout), posteriors)


@dataclass(frozen=True)
class Cascade:
    plan: Plan
    levels: tuple[Level, ...]
    lem: Lem
    decoder: Decoder
    record: dict[str, Any]  # the labelled residues and each stage's held-out figures, as JSON values
    template_stage: TemplateStage | None = None

    def run(self, tracks: Tracks, layout: Layout, unknown: NDArray[np.bool_]) -> tuple[Machines, Posteriors]:
        """For the n residues of `layout`: every machine's probabilities, (n, machines, Q), and the LEM's.

        `unknown`, (n,), marks the residues that are not one of the twenty.
        """
        priors, outputs = self.lem.priors, []
        for settings, level in zip(self.plan.levels, self.levels, strict=True):
            outputs.append(level.probabilities(tracks, layout.rows))
            if not self.plan.tracks.isdisjoint((settings.name, settings.name + SURROUNDINGS)):
                consensus = level.consensus(outputs[-1])
                tracks = tracks | context_tracks(settings.name, consensus, priors, self.plan.tracks, layout)
        machines = np.concatenate(outputs, axis=1)
        posteriors = self.lem.posteriors(machines, layout)
        if unknown.any():
            for chain, places in zip(layout.split(posteriors), layout.split(unknown), strict=True):
                _fade_unknown(chain, places, priors)
        return machines, posteriors


def _fade_unknown(posteriors: NDArray[np.float64], unknown: NDArray[np.bool_], priors: NDArray) -> None:
    """Move unknown residues towards the priors, fully inside a run of them: training has no such runs."""
    if unknown.any():
        window, reach = np.ones(_UNKNOWN_WINDOW), _UNKNOWN_WINDOW // 2
        share = (np.convolve(unknown, window) / np.convolve(np.ones(len(unknown)), window))[reach:-reach]
        posteriors += (share * unknown)[:, None] * (priors - posteriors)
