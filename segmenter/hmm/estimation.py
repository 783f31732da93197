"""Estimating the segment-length model by counting, with one pseudocount for every legal event."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from segmenter.hmm.decoder import best_states
from segmenter.hmm.durations import DurationModel, GrammarArrays
from segmenter.targets.target import UNLABELLED

Labels = NDArray[np.integer]

_MISMATCH = -20.0  # in nats: far more than any one transition costs


def estimate_durations(structure: GrammarArrays, chains: Iterable[Labels]) -> tuple[DurationModel, int]:
    """The model of these chains' class indices, and the number of chains that break the grammar.

    Labels do not say which of several states emitted a class, so each chain is first parsed: it is decoded,
    with its labels as emissions. Only residues whose label the parse keeps are counted.
    """
    blank, broken = _counted(structure, []), 0
    stretches: list[Labels] = []
    classes = np.arange(structure.emits.max() + 1)
    for labels in chains:
        if not blank.has_path(len(labels)):
            broken += 1
            continue
        is_known = labels != UNLABELLED
        states = best_states(blank, _MISMATCH * (is_known[:, None] & (labels[:, None] != classes)))
        is_kept = blank.emits[states] == labels
        broken += bool((is_kept != is_known).any())
        stretches += _stretches(blank.owners[states], is_kept)
    return _counted(structure, stretches), broken


def _stretches(states: Labels, is_kept: NDArray[np.bool_]) -> Iterator[Labels]:
    for start, end in np.flatnonzero(np.diff(np.r_[False, is_kept, False])).reshape(-1, 2):
        yield states[start:end]


def _counted(structure: GrammarArrays, stretches: Iterable[Labels]) -> DurationModel:
    ended, continued = np.ones((2, *structure.may_stop.shape))
    successors, starts = np.ones(structure.may_follow.shape), np.ones(len(structure.names))
    for states in stretches:
        changes, places = states[1:] != states[:-1], np.arange(len(states))
        segment_starts = np.maximum.accumulate(places * np.r_[True, changes])
        steps = np.minimum(places - segment_starts, structure.depths[states] - 1)[:-1]
        np.add.at(ended, (states[:-1], steps), changes)
        np.add.at(continued, (states[:-1], steps), ~changes)
        np.add.at(successors, (states[:-1], states[1:]), changes)
        starts[states[0]] += 1
    ended, continued = ended * structure.may_stop, continued * structure.may_continue
    successors, starts = successors * structure.may_follow, starts * structure.may_start
    successors /= np.maximum(successors.sum(axis=1, keepdims=True), 1)
    return DurationModel(structure, ended / (ended + continued), successors, starts / starts.sum())
