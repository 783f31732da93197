"""The segment-length model: how long each class runs, and which class follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class DurationModel:
    """State (class, d) is the d-th residue of a segment. The last d repeats, giving a geometric tail."""

    hazards: Floats  # (Q, D): the chance that a segment ends at its d-th residue; 0 below the shortest length
    successors: Floats  # (Q, Q), zero on the diagonal
    starts: Floats  # (Q,)

    @cached_property
    def transitions(self) -> Floats:
        """Shape (Q * D, Q * D); state (class, d) has index class * D + d."""
        classes, depth = self.hazards.shape
        matrix = np.zeros((classes, depth, classes, depth))
        matrix[:, :, :, 0] = self.hazards[:, :, None] * self.successors[:, None, :]
        for label, step in np.ndindex(classes, depth):
            matrix[label, step, label, min(step + 1, depth - 1)] = 1 - self.hazards[label, step]
        return matrix.reshape(classes * depth, -1)

    @cached_property
    def initial(self) -> Floats:
        initial = np.zeros(self.hazards.shape)
        initial[:, 0] = self.starts
        return initial.ravel()


def estimate_durations(
    runs: Iterable[NDArray[np.int64]], shortest: Sequence[int], depth: int
) -> DurationModel:
    """Count segments in unbroken stretches of labels, with one pseudocount for every legal event."""
    classes = len(shortest)
    ended, continued = np.ones((2, classes, depth))
    successors = 1 - np.eye(classes)
    starts = np.ones(classes)
    for labels in runs:
        changes = labels[1:] != labels[:-1]
        places = np.arange(len(labels))
        segment_starts = np.maximum.accumulate(places * np.r_[True, changes])
        steps = np.minimum(places - segment_starts, depth - 1)[:-1]
        np.add.at(ended, (labels[:-1], steps), changes)
        np.add.at(continued, (labels[:-1], steps), ~changes)
        np.add.at(successors, (labels[:-1], labels[1:]), changes)
        starts[labels[0]] += 1
    ended[np.arange(1, depth + 1) < np.array(shortest)[:, None]] = 0
    return DurationModel(
        ended / (ended + continued), successors / successors.sum(axis=1, keepdims=True), starts / starts.sum()
    )
