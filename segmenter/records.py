"""The values that pass between readers, models and writers."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Protein:
    """One chain, ready to predict."""

    id: str
    sequence: str  # upper-case letters, and * for an internal stop
    description: str = ""  # the header after the id
    profile: NDArray[np.float32] | None = field(default=None, repr=False)  # (L, 20), PSI-BLAST's scale
    alignment: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # (header, A3M row), query first
    source: str = ""
    line: int | None = None


@dataclass(frozen=True, eq=False)
class LabelledProtein:
    """A chain with its observed structure."""

    protein: Protein
    states: str  # letters of DSSP_STATES, not yet reduced
    mask: NDArray[np.bool_]  # (L,), true where the state is known and scored


class Segment(NamedTuple):
    """A run of one state. Positions count from 1 and include both ends."""

    state: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predicted structure of one chain."""

    protein: Protein
    states: str
    classes: tuple[str, ...]
    probabilities: NDArray[np.float64] = field(repr=False)  # (L, Q), columns in the order of `classes`

    @property
    def id(self) -> str:
        return self.protein.id

    @property
    def description(self) -> str:
        return self.protein.description

    @property
    def sequence(self) -> str:
        return self.protein.sequence

    @cached_property
    def confidence(self) -> NDArray[np.uint8]:
        """PSIPRED's digit, 0 to 9: ten times the lead of the top probability over the second. Shape (L,)."""
        ranked = np.sort(self.probabilities, axis=1)
        return np.minimum(9, 10 * (ranked[:, -1] - ranked[:, -2])).astype(np.uint8)

    @cached_property
    def segments(self) -> list[Segment]:
        segments = []
        end = 0
        for state, run in groupby(self.states):
            start, end = end + 1, end + len(list(run))
            segments.append(Segment(state, start, end))
        return segments

    def __len__(self) -> int:
        return len(self.states)
