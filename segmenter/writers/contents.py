"""What a file holds of each prediction: which targets, which further columns and which segments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import OutputError
from segmenter.records import Output, Prediction, Protein, Templates
from segmenter.records.prediction import SHORTEST_DISORDERED_REGION
from segmenter.records.table import is_secondary
from segmenter.targets import Target

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Contents:
    """Parts that were written with the same contents can be joined under one header."""

    targets: tuple[Target, ...]
    aligned: bool = False  # some records are rows of an alignment
    numbered: bool = False  # some records are chains of a structure
    profiled: bool = False  # some records have a profile, and so perhaps a depth
    templated: bool = False  # the model reads templates, whether or not it finds any
    states: tuple[str, ...] = ()  # if given, a list of segments has only these; see `choose_states`
    min_length: int | None = None  # of a listed segment, or of a summary's disordered region

    @property
    def names_targets(self) -> bool:
        """Secondary structure alone goes without saying, as programs that read it expect."""
        return len(self.targets) > 1 or not is_secondary(self.targets[0])

    def outputs(self, prediction: Prediction) -> list[Output]:
        return [prediction.outputs[target.name] for target in self.targets]

    def listed_runs(self, output: Output) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """The first and last index of each segment to list, and the mean probability of its own state."""
        firsts, lasts = output.runs
        kept = lasts - firsts + 1 >= (self.min_length or 1)
        if self.states:
            chosen = self._chosen.get(output.target.name, ())
            kept &= [output.states[first] in chosen for first in firsts.tolist()]
        return firsts[kept], lasts[kept], output.segment_probabilities[kept]

    @cached_property
    def _chosen(self) -> dict[str, set[str]]:
        return choose_states(self.states, self.targets)

    @cached_property
    def example(self) -> Prediction:
        """One residue that has every column. A header is the names of its cells, so it must fit the rows."""
        templates = Templates.none(1) if self.templated else None
        columns, numbers = (1,) * self.aligned, ("1",) * self.numbered
        protein = Protein("", "X", columns=columns, numbers=numbers, templates=templates)
        # The target with most to say leads the summary, which then does not change with their order.
        targets = sorted(self.targets, key=lambda target: (-len(fact_names(target)), target.name))
        outputs = [Output(each, each.classes[0], np.eye(1, len(each.classes))) for each in targets]
        return Prediction.of(protein, outputs)

    @cached_property
    def _fact_columns(self) -> list[str]:
        return list(self.example.summary)

    def facts(self, prediction: Prediction) -> dict[str, Any]:
        """The part of the prediction's summary that comes from these targets."""
        summary = prediction.summarise(self.min_length or SHORTEST_DISORDERED_REGION)
        return {name: summary.get(name) for name in self._fact_columns}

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


def fact_names(target: Target) -> list[str]:
    """What this target says about a whole protein, such as "signal_end"."""
    return list(target.summarise(""))


def room_for(proteins: Sequence[Protein]) -> dict[str, bool]:
    """The fields of Contents that must be true to hold these proteins."""
    needs = {
        "aligned": any(protein.columns for protein in proteins),
        "numbered": any(protein.numbers for protein in proteins),
        "profiled": any(protein.profile is not None or protein.depth is not None for protein in proteins),
        "templated": any(protein.templates for protein in proteins),
    }
    return {name: True for name, is_needed in needs.items() if is_needed}


def choose_states(requests: Iterable[str], targets: Sequence[Target]) -> dict[str, set[str]]:
    """The chosen class letters, by the name of their target.

    A request is a list joined by commas, such as "H,E" or "topology:SM". Each item is a state's name or some
    letters, after an optional "TARGET:". Without that, it belongs to the target that was named last, or else
    to the first, or else to the only one that has it.
    """
    chosen: dict[str, set[str]] = {}
    for request in requests:
        likeliest = targets[0]
        for item in _items(request, targets):
            named = next((each for each in targets if item.lower().startswith(f"{each.name.lower()}:")), None)
            if named:
                likeliest, item = named, item[len(named.name) + 1 :]
            owner = (
                likeliest if _letters(item, likeliest) else _only_owner(item, [named] if named else targets)
            )
            chosen.setdefault(owner.name, set()).update(_letters(item, owner))
    return chosen


def _items(request: str, targets: Sequence[Target]) -> list[str]:
    if any("," in target.classes for target in targets):
        return [request]
    return [item.strip() or item for item in request.split(",") if item] or [""]


def _letters(item: str, target: Target) -> set[str]:
    """The classes of `target` that `item` stands for, which are none unless all of it fits."""
    if item in target.classes:
        return {item}
    named = {state.letter for state in target.states if _words(state.name) == _words(item)}
    return named or (set(item) if set(item) <= set(target.classes) else set())


def _words(name: str) -> list[str]:
    return name.lower().replace("_", " ").split()


def _only_owner(item: str, targets: Sequence[Target]) -> Target:
    owners = [target for target in targets if _letters(item, target)]
    if len(owners) == 1:
        return owners[0]
    if owners:
        choices = " or ".join(f"{target.name}:{item}" for target in owners)
        raise OutputError(f"several targets have the state {item!r}; write {choices}")
    known = ", ".join(f"{target.name}:{''.join(target.classes)}" for target in targets)
    raise OutputError(f"{item!r} is not among the predicted states, which are {known}")
