"""What a model says about one chain, for one target."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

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
    """

    target: Target
    states: str
    probabilities: Floats = field(repr=False)
    read_out: Mapping[str, Floats] | None = field(default=None, repr=False)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.classes

    @cached_property
    def confidence(self) -> NDArray[np.uint8]:
        """PSIPRED's digit, 0 to 9: ten times the lead of the top probability over the second. Shape (L,)."""
        ranked = np.sort(self.probabilities, axis=1)
        return np.minimum(9, 10 * (ranked[:, -1] - ranked[:, -2])).astype(np.uint8)

    @cached_property
    def segments(self) -> list[Segment]:
        return [Segment(run[1], run.start() + 1, run.end()) for run in re.finditer(r"(.)\1*", self.states)]

    @cached_property
    def values(self) -> Mapping[str, Floats]:
        """The target's continuous values by name, such as burial's "rsa". Each has shape (L,)."""
        return self.read_out or {each.name: each.expected(self.probabilities) for each in self.target.values}

    @property
    def expected(self) -> Floats:
        """The first of `values`, or zeros if the target has none."""
        return next(iter(self.values.values()), np.zeros(len(self.states)))

    def hidden_at(self, residues: NDArray[np.bool_]) -> "Output":
        """This output with its background class, and no doubt of it, at these residues."""
        states = np.frombuffer(self.states.encode(), dtype=np.uint8).copy()
        states[residues] = ord(self.target.background)
        certain = np.array(self.classes) == self.target.background
        probabilities = np.where(residues[:, None], certain, self.probabilities)
        return Output(self.target, states.tobytes().decode(), probabilities, self.read_out)
