"""The description of a target: its classes, their looks, its grammar, and where its labels come from."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.grammar import Grammar

UNLABELLED, UNKNOWN_LABEL = -1, "?"  # as an index, and as a letter

Floats = NDArray[np.float64]
Labels = Callable[[Any], NDArray[np.integer]]


def runs_of(letters: str, states: str) -> list[tuple[int, int]]:
    """The first and last position, counted from 1, of each unbroken run of any of `letters`."""
    return [(run.start() + 1, run.end()) for run in re.finditer(f"[{re.escape(letters)}]+", states)]


@dataclass(frozen=True)
class Annotation:
    """A kind of per-residue label that files hold and targets learn from. It is letters, or else numbers."""

    name: str
    letters: str = ""
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of its numbers
    headings: tuple[str, ...] = ()  # other names of its column in a table, the best first
    synonyms: Mapping[str, str] = field(default_factory=dict, hash=False)  # a file's letter -> ours


@dataclass(frozen=True)
class State:
    """One class of a target."""

    letter: str
    name: str
    colour: str
    shortest: int = 1  # no decoded segment is shorter, unless the target's grammar says otherwise
    term: tuple[str, str] | None = None  # the type of its GFF3 features, and that type's Sequence Ontology id


@dataclass(frozen=True)
class Value:
    """A continuous value, read out as its expectation over the classes. Its annotation has the same name."""

    name: str
    title: str
    means: tuple[float, ...]  # over each class
    bounds: tuple[float, float] = (0.0, 1.0)
    circular: bool = False  # an angle in degrees
    cuts: tuple[float, ...] = ()  # if the classes are ranges of it, where each after the first begins

    def expected(self, probabilities: Floats) -> Floats:
        """From class probabilities, (L, Q), to shape (L,)."""
        if not self.circular:
            return np.einsum("iq,q->i", probabilities, self.means).clip(*self.bounds)
        angles = np.radians(self.means)
        sine, cosine = (np.einsum("iq,q->i", probabilities, part(angles)) for part in (np.sin, np.cos))
        return np.degrees(np.arctan2(sine, cosine))


def _no_facts(states: str) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Target:
    """A per-residue classification.

    Parameters
    ----------
    name, title : str
    states : tuple of State
    labels : callable, optional
        From a LabelledProtein that has the target's annotations to class indices, (L,), with UNLABELLED
        where nothing is known. By default, the first annotation's letters are the classes.
    background : str
        The class whose segments are not worth listing as features.
    annotations : tuple of Annotation
        What it learns from.
    values : tuple of Value
    grammar : Grammar, optional
        By default, any class may follow any other.
    summarise : callable
        From a chain's states to named facts about the whole chain. It gives the same names for any string.
    constrained_by, ruled_out_by : str
        The target that a recipe may let constrain this one, and those of its classes at which this one has
        only its background.
    basins : tuple of str
        Groups of classes, between which a mean of their values would be meaningless.
    subclasses : Target, optional
        Finer classes, which a recipe may have the cascade learn in the place of these.
    reduction : mapping of str to str
        The class that each finer class belongs to.
    reduction_name : str
        For secondary structure, the name of that rule: "standard", "jpred", "strict" or "none".
    decoding_score : callable, optional
        From lists of observed and decoded states to a score, which the choice of a decoder maximises.
        By default that is segment overlap, at little cost in accuracy.
    sides : str
        Two classes whose evidence says the same all along a segment, so that decoding may discount it.
    renames : mapping of str to State
        A class, and the name and term that another has in any chain that holds the first.
    """

    name: str
    title: str
    states: tuple[State, ...]
    labels: Labels | None = field(default=None, compare=False, repr=False)
    background: str = ""
    annotations: tuple[Annotation, ...] = field(default=(), compare=False, repr=False)
    values: tuple[Value, ...] = ()
    grammar: Grammar | None = field(default=None, hash=False, repr=False)
    summarise: Callable[[str], dict[str, Any]] = field(default=_no_facts, compare=False, repr=False)
    constrained_by: str = field(default="", repr=False)
    ruled_out_by: str = field(default="", repr=False)
    basins: tuple[str, ...] = field(default=(), repr=False)
    subclasses: "Target | None" = field(default=None, compare=False, repr=False)
    reduction: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    reduction_name: str = field(default="", compare=False, repr=False)
    decoding_score: Callable[[list[str], list[str]], float] | None = field(
        default=None, compare=False, repr=False
    )
    sides: str = field(default="", repr=False)
    renames: Mapping[str, State] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(state.letter for state in self.states)

    @cached_property
    def full_grammar(self) -> Grammar:
        """The grammar with every default written out."""
        return (self.grammar or Grammar()).completed({state.letter: state.shortest for state in self.states})

    def state(self, letter: str) -> State:
        return self.states[self.classes.index(letter)]

    def observe(self, chain: Any) -> NDArray[np.int8]:
        """The class index of each residue of a LabelledProtein, or UNLABELLED. Shape (L,)."""
        if all(annotation.name in chain.annotations for annotation in self.annotations):
            if self.labels:
                return self.labels(chain).astype(np.int8)
            if self.annotations:
                return self.encode(chain.annotations[self.annotations[0].name])
        return np.full(len(chain.protein.sequence), UNLABELLED, dtype=np.int8)

    def encode(self, letters: NDArray[np.str_]) -> NDArray[np.int8]:
        """Letters as class indices. Any that is not a class is UNLABELLED."""
        indices = np.full(len(letters), UNLABELLED, dtype=np.int8)
        for index, letter in enumerate(self.classes):
            indices[letters == letter] = index
        return indices

    def decode(self, labels: NDArray[np.integer]) -> str:
        """Class indices as letters."""
        letters = np.frombuffer("".join(self.classes).encode("ascii"), dtype=np.uint8)
        return letters[labels].tobytes().decode("ascii")

    def parents_of(self, finer: "Target") -> NDArray[np.int64]:
        """For each of the classes of `finer`, the index of the class here that holds it."""
        return np.array([self.classes.index(self.reduction.get(letter, letter)) for letter in finer.classes])

    def with_classes(self, classes: Sequence[str]) -> "Target":
        """This target for display alone, with only these classes and in their order."""
        if tuple(classes) == self.classes:
            return self
        kept = [self.classes.index(letter) for letter in classes]
        values = tuple(
            replace(each, means=tuple(each.means[index] for index in kept)) for each in self.values
        )
        states = tuple(self.states[index] for index in kept)
        return replace(self, states=states, values=values, labels=None, annotations=(), grammar=None)
