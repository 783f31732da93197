"""The segment-length model: how long each of a grammar's K states lasts, and which follows.

The HMM has a chain of states for each of the grammar's, and its d-th state is the d-th residue of a segment.
From there a segment ends with the probability hazard[d], so that

    P(length = n) = hazard[n] * (1 - hazard[1]) * ... * (1 - hazard[n - 1])

Where the grammar sets no longest length, the last state repeats, which gives a geometric tail.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.hmm.sparse import Trellis, trellis_of
from segmenter.targets import Target

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_LONGEST_PERIOD = 50_000


class Structure:
    """What a target's grammar allows, as arrays. D is the largest number of residues that a state counts."""

    def __init__(self, target: Target, durations: int) -> None:
        grammar = target.full_grammar
        self.names, rules = tuple(grammar.states), grammar.states.values()
        self.emits = np.array([target.classes.index(rule.emits) for rule in rules])  # (K,)
        self.depths = np.array([rule.depth(durations) for rule in rules])  # (K,)
        lengths = np.arange(1, self.depths.max() + 1)
        self.may_stop: Flags = lengths >= np.array([[rule.shortest] for rule in rules])  # (K, D)
        self.may_continue: Flags = lengths < np.array([[rule.longest or np.inf] for rule in rules])  # (K, D)
        self.may_follow = np.array([np.isin(self.names, rule.next or ()) for rule in rules])  # (K, K)
        self.may_start = np.isin(self.names, grammar.start or ())
        self.may_end = np.isin(self.names, grammar.end or ())


@dataclass(frozen=True)
class DurationModel:
    """Whatever the structure forbids has a probability of exactly zero."""

    structure: Structure
    hazards: Floats  # (K, D)
    successors: Floats  # (K, K); a row of zeros for a state that nothing may follow
    starts: Floats  # (K,)

    def check(self) -> None:
        """Raises ValueError unless its probabilities are zero just where the structure forbids."""
        structure, outcomes = self.structure, np.dstack([self.hazards, 1 - self.hazards])
        for name, probabilities, allowed in (
            ("hazards", outcomes, np.dstack([structure.may_stop, structure.may_continue])),
            ("successors", self.successors, structure.may_follow),
            ("starts", self.starts, structure.may_start),
        ):
            totals = probabilities.sum(axis=-1) - allowed.any(axis=-1)
            if (np.sign(probabilities) != allowed).any() or np.abs(totals).max() > 1e-4:
                raise ValueError(f"hmm/{name} does not follow the target's grammar")

    @cached_property
    def owners(self) -> Indices:
        """For each of the S states of the HMM, the grammar's state that it belongs to."""
        return np.repeat(np.arange(len(self.starts)), self.structure.depths)

    @cached_property
    def emits(self) -> Indices:
        """The class of each of the HMM's states."""
        return self.structure.emits[self.owners]

    @cached_property
    def _steps(self) -> Indices:
        return np.concatenate([np.arange(depth) for depth in self.structure.depths])

    @cached_property
    def initial(self) -> Floats:
        """Shape (S,)."""
        return self.starts[self.owners] * (self._steps == 0)

    @cached_property
    def is_final(self) -> Flags:
        """Whether a chain may end in each of the HMM's states."""
        return self.structure.may_end[self.owners] & self.structure.may_stop[self.owners, self._steps]

    @cached_property
    def transitions(self) -> Floats:
        """Shape (S, S). A state that nothing may follow loses the probability of its ending."""
        owners, steps, states = self.owners, self._steps, np.arange(len(self.owners))
        hazards = self.hazards[owners, steps]
        matrix = np.zeros((len(states), len(states)))
        matrix[:, steps == 0] = hazards[:, None] * self.successors[owners]
        matrix[states, states + (steps + 1 < self.structure.depths[owners])] += 1 - hazards
        return matrix

    @cached_property
    def trellis(self) -> Trellis:
        return trellis_of(self.emits, self.initial, self.is_final, self.transitions)

    def has_path(self, length: int) -> bool:
        """Whether the grammar allows any path of this many residues."""
        endings, period = self._endings
        if length > len(endings):
            length -= -(-(length - len(endings)) // period) * period
        return endings[length - 1]

    @cached_property
    def _endings(self) -> tuple[list[bool], int]:
        """Whether a path can end after 1, 2, ... residues, until that repeats, and its period."""
        reached, (sources, destinations) = self.initial > 0, np.nonzero(self.transitions)
        seen: dict[bytes, int] = {}
        endings: list[bool] = []
        while (key := np.packbits(reached).tobytes()) not in seen:
            if len(endings) == _LONGEST_PERIOD:
                raise InputError("the grammar's fixed lengths allow too irregular a set of chain lengths")
            seen[key] = len(endings)
            endings.append(bool((reached & self.is_final).any()))
            arrivals = destinations[reached[sources]]
            reached = np.bincount(arrivals, minlength=len(reached)) > 0
        return endings, len(endings) - seen[key]
