"""What a model says about one chain, for one target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.targets import Target

Floats = NDArray[np.float64]


class Segment(NamedTuple):
    """A run of one state. Positions count from 1 and include both ends."""

    state: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Output:
    """One target's prediction for one chain.

    Parameters
    ----------
    target : Target
    states : str
        A class letter for each residue.
    probabilities : array of shape (L, Q)
        Its columns are in the order of `classes`.
    read_out : mapping of str to array of shape (L,), optional
        Continuous values that the model read from finer classes. See `values`.
    calls : mapping, optional
        What the decoder found about the whole chain, such as topology's "type_probability".
    """

    target: Target
    states: str
    probabilities: Floats = field(repr=False)
    read_out: Mapping[str, Floats] | None = field(default=None, repr=False)
    calls: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.classes

    @cached_property
    def confidence(self) -> NDArray[np.uint8]:
        """From 0 to 9: ten times the state's lead over the next class, and 0 if another leads. Shape (L,)."""
        is_shown = _codes(self.states)[:, None] == _codes("".join(self.classes))
        own = np.where(is_shown, self.probabilities, 0).max(axis=1)
        rival = np.where(is_shown, 0, self.probabilities).max(axis=1)
        return (10 * (own - rival)).clip(0, 9).astype(np.uint8)

    @cached_property
    def runs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The first and the last index of each of the `segments`, counted from 0."""
        changes = np.flatnonzero(np.diff(_codes(self.states)))
        return np.append(0, changes + 1), np.append(changes, len(self.states) - 1)

    @cached_property
    def segments(self) -> list[Segment]:
        firsts, lasts = (each.tolist() for each in self.runs)
        return [Segment(self.states[a], a + 1, b + 1) for a, b in zip(firsts, lasts, strict=True)]

    @cached_property
    def segment_probabilities(self) -> Floats:
        """For each of the `segments`, the mean probability of its own state."""
        firsts, lasts = self.runs
        is_own = _codes(self.states)[firsts, None] == _codes("".join(self.classes))
        return np.add.reduceat(self.probabilities, firsts)[is_own] / (lasts - firsts + 1)

    @cached_property
    def values(self) -> Mapping[str, Floats]:
        """The target's continuous values by name, such as burial's "rsa". Each has shape (L,)."""
        return self.read_out or {each.name: each.expected(self.probabilities) for each in self.target.values}


def _codes(letters: str) -> NDArray[np.uint8]:
    return np.frombuffer(letters.encode(), dtype=np.uint8)
