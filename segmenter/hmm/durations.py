"""The segment-length model: how long each of a grammar's K states lasts, and which follows.

The HMM has a chain of states for each of the grammar's, and its d-th state is the d-th residue of a segment.
From there a segment ends with the probability hazard[d], so that

    P(length = n) = hazard[n] * (1 - hazard[1]) * ... * (1 - hazard[n - 1])

Where the grammar sets no longest length, the last state repeats, which gives a geometric tail.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.hmm.sparse import Segments, Trellis, trellis_of
from segmenter.targets import Target

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_LONGEST_PERIOD = 50_000


@dataclass(frozen=True)
class GrammarArrays:
    """What a grammar allows. D is the largest number of residues that a state counts."""

    names: tuple[str, ...]
    emits: Indices  # (K,)
    depths: Indices  # (K,)
    may_stop: Flags  # (K, D)
    may_continue: Flags  # (K, D)
    may_follow: Flags  # (K, K)
    may_start: Flags  # (K,)
    may_end: Flags  # (K,)

    @classmethod
    def of(cls, target: Target, durations: int) -> "GrammarArrays":
        grammar = target.full_grammar
        names, rules = tuple(grammar.states), grammar.states.values()
        depths = np.array([rule.depth(durations) for rule in rules])
        lengths = np.arange(1, depths.max() + 1)
        return cls(
            names,
            np.array([target.classes.index(rule.emits) for rule in rules]),
            depths,
            lengths >= np.array([[rule.shortest] for rule in rules]),
            lengths < np.array([[rule.longest or np.inf] for rule in rules]),
            np.array([np.isin(names, rule.next or ()) for rule in rules]),
            np.isin(names, grammar.start or ()),
            np.isin(names, grammar.end or ()),
        )


@dataclass(frozen=True)
class DurationModel:
    """Whatever the structure forbids has a probability of exactly zero."""

    structure: GrammarArrays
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

    @cached_property
    def segments(self) -> Segments:
        firsts = np.r_[0, np.cumsum(self.structure.depths)].astype(np.uint32)
        sources, destinations = (each.astype(np.uint32) for each in np.nonzero(self.successors))
        edges = sources, destinations, self.successors[sources, destinations]
        hazards, is_final = self.hazards[self.owners, self._steps], self.is_final.astype(np.float64)
        return Segments(self.structure.emits.astype(np.uint32), firsts, *edges, hazards, is_final)

    def restricted(self, counted: int, fewest: int, never: Collection[int]) -> "DurationModel":
        """Only the paths that have `fewest` segments of the class `counted`, or more, and none of `never`.

        They keep their probabilities. Each state is copied for each count that it can be reached with.
        """
        old, size = self.structure, len(self.starts)
        counts, parents = np.divmod(np.arange((fewest + 1) * size), size)
        gains, is_allowed = old.emits[parents] == counted, ~np.isin(old.emits[parents], list(never))
        follows = old.may_follow[np.ix_(parents, parents)] & is_allowed
        follows &= counts == np.minimum(counts[:, None] + gains, fewest)
        starts = old.may_start[parents] & is_allowed & (counts == np.minimum(gains, fewest))
        ends = old.may_end[parents] & (counts == fewest)
        leads_to = np.linalg.matrix_power(follows | np.eye(len(parents), dtype=bool), len(parents))
        kept = np.flatnonzero(leads_to[starts].any(axis=0) & leads_to[:, ends].any(axis=1))
        parents, follows, starts = parents[kept], follows[np.ix_(kept, kept)], starts[kept]
        structure = GrammarArrays(
            tuple(old.names[parent] for parent in parents),
            old.emits[parents],
            old.depths[parents],
            old.may_stop[parents],
            old.may_continue[parents],
            follows,
            starts,
            ends[kept],
        )
        successors = self.successors[np.ix_(parents, parents)] * follows
        return DurationModel(structure, self.hazards[parents], successors, self.starts[parents] * starts)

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
