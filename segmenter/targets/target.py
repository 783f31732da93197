"""The description of a target: its classes, their looks, and where its labels come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

UNLABELLED = -1


@dataclass(frozen=True)
class State:
    """One class of a target."""

    letter: str
    name: str
    colour: str
    shortest: int = 1  # no decoded segment is shorter
    value: float = 0.0  # the mean of the target's quantity over this class


@dataclass(frozen=True)
class Target:
    """A per-residue classification."""

    name: str
    title: str
    states: tuple[State, ...]
    # From a LabelledProtein to class indices, (L,), with UNLABELLED where nothing is known.
    labels: Callable[[Any], NDArray[np.integer]] | None = field(default=None, compare=False, repr=False)
    background: str = ""  # the class whose segments are not worth listing as features
    quantity: str = ""  # if the classes are ranges of a number, its name; a LabelledProtein has it too

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(state.letter for state in self.states)

    def state(self, letter: str) -> State:
        return self.states[self.classes.index(letter)]

    def observe(self, chain: Any) -> NDArray[np.int8]:
        """The class index of each residue of a LabelledProtein, or UNLABELLED. Shape (L,)."""
        if self.labels is None:
            return np.full(len(chain.protein.sequence), UNLABELLED, dtype=np.int8)
        return self.labels(chain).astype(np.int8)

    def decode(self, labels: NDArray[np.integer]) -> str:
        """Class indices as letters."""
        letters = np.frombuffer("".join(self.classes).encode("ascii"), dtype=np.uint8)
        return letters[labels].tobytes().decode("ascii")

    def with_classes(self, classes: Sequence[str]) -> "Target":
        """This target for display alone, with only these classes and in their order."""
        if tuple(classes) == self.classes:
            return self
        return replace(self, states=tuple(map(self.state, classes)), labels=None)
