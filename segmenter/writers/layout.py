"""What a file's header promises about all of its records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from segmenter.errors import OutputError
from segmenter.records import Output, Prediction, Protein
from segmenter.targets import Target
from segmenter.targets.secondary import EIGHT_STATES, THREE_STATES
from segmenter.writers.selection import choose_states


def is_secondary(target: Target) -> bool:
    return target.name in (THREE_STATES.name, EIGHT_STATES.name)


def require_distinct(columns: Sequence[str]) -> None:
    """A user's target may be called anything, and a reader would take one of two such columns at random."""
    name, count = Counter(columns).most_common(1)[0]
    if count > 1:
        raise OutputError(
            f"the table would have two columns named {name!r}; put the target of that name first, "
            "or choose a format such as jsonl"
        )


@dataclass(frozen=True)
class Layout:
    """Parts that were written with the same layout can be joined under one header."""

    targets: tuple[Target, ...]
    aligned: bool = False  # some records are rows of an alignment
    numbered: bool = False  # some records are chains of a structure
    profiled: bool = False  # some records have a profile, and so perhaps a depth
    named: bool = True  # Parquet has a column for the model, as it had not in the first release
    described: bool = True  # a summary has the description and the targets' facts, as it had not in two
    states: tuple[str, ...] = ()  # if given, a list of segments has only these; see `choose_states`
    min_length: int = 1  # nor has it any shorter segment

    @property
    def names_targets(self) -> bool:
        """Secondary structure alone goes without saying, as programs that read it expect."""
        return len(self.targets) > 1 or not is_secondary(self.targets[0])

    @cached_property
    def listed_classes(self) -> dict[str, set[str]]:
        """The classes whose segments are listed, by the name of their target."""
        if self.states:
            return choose_states(self.states, self.targets)
        return {target.name: set(target.classes) for target in self.targets}

    def outputs(self, prediction: Prediction) -> list[Output]:
        return [prediction.outputs[target.name] for target in self.targets]

    def with_room_for(self, protein: Protein) -> Self:
        return replace(
            self,
            aligned=self.aligned or bool(protein.columns),
            numbered=self.numbered or bool(protein.numbers),
            profiled=self.profiled or protein.profile is not None or protein.depth is not None,
        )

    def require_room(self, protein: Protein) -> None:
        """For formats whose columns are fixed by their header."""
        if protein.numbers and not self.numbered:
            lacking, kind = "chain and number", "structures"
        elif protein.columns and not self.aligned:
            lacking, kind = "column", "alignments"
        else:
            return
        raise OutputError(
            f"{protein.id}: the table was begun without {lacking}; "
            f"put the {kind} first, or write them to another file"
        )
