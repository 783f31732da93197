"""What a model says about one chain."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import ModelError
from segmenter.records.notebook import notebook_html
from segmenter.records.output import Output, Segment
from segmenter.records.protein import Protein, Templates
from segmenter.records.table import data_frame
from segmenter.targets import target_of_classes
from segmenter.targets.target import runs_of
from segmenter.targets.topology import CALLS

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord
    from pandas import DataFrame

SHORTEST_DISORDERED_REGION = 10
_SHORTEST_FOLDED_REGION, _LONGEST_BRIDGED_LOOP = 30, 10
_CONFIDENT = 0.7  # the mean probability of a helix or strand that counts as folded even if it is disordered


class MissingOutputError(ModelError, KeyError):
    __str__ = ModelError.__str__  # a KeyError would put its message in quotes


class Outputs(dict[str, Output]):
    """A prediction's outputs, by target."""

    def __missing__(self, name: str) -> Output:
        raise MissingOutputError(
            f"this prediction has no {name!r}, only {', '.join(self)}: "
            'name each target that you need when you predict, or use targets="all"'
        )


class Prediction:
    """The predicted structure of one chain. You can make one of another program's result, to score it.

    Parameters
    ----------
    protein : Protein
    states, classes, probabilities
        A letter for each residue, the class letters, and an array of shape (L, Q).

    Attributes
    ----------
    outputs : mapping of str to Output
        Every target that was asked for, by name and in order. `states` and the like are the first one's.
    model : str
        The model that made it, with its version, as in "fast@2".
    """

    def __init__(
        self, protein: Protein, states: str, classes: Sequence[str], probabilities: NDArray[np.float64]
    ) -> None:
        self._hold(protein, [Output(target_of_classes(classes), states, probabilities)], "")

    @classmethod
    def of(cls, protein: Protein, outputs: Iterable[Output], model: str = "") -> "Prediction":
        """The prediction of `protein` that `model` made, with these `outputs` in order."""
        prediction = cls.__new__(cls)
        prediction._hold(protein, outputs, model)
        return prediction

    def _hold(self, protein: Protein, outputs: Iterable[Output], model: str) -> None:
        self.protein, self.model = protein, model
        self.outputs: Mapping[str, Output] = Outputs({output.target.name: output for output in outputs})

    def __repr__(self) -> str:
        return f"Prediction({self.protein!r}, states={self.states!r}, model={self.model!r})"

    @property
    def _first(self) -> Output:
        return next(iter(self.outputs.values()))

    @property
    def id(self) -> str:
        return self.protein.id

    @property
    def description(self) -> str:
        return self.protein.description

    @property
    def sequence(self) -> str:
        return self.protein.sequence

    @property
    def templates(self) -> Templates | None:
        """The relatives of known structure, or None if none of the targets can use them."""
        return self.protein.templates

    @property
    def states(self) -> str:
        """The first target's letter for each residue."""
        return self._first.states

    @property
    def classes(self) -> tuple[str, ...]:
        return self._first.classes

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """The first target's, with a column for each of `classes`. Shape (L, Q)."""
        return self._first.probabilities

    @property
    def confidence(self) -> NDArray[np.uint8]:
        """The first target's digits, 0 to 9. Shape (L,)."""
        return self._first.confidence

    @property
    def segments(self) -> list[Segment]:
        return self._first.segments

    @property
    def values(self) -> dict[str, NDArray[np.float64]]:
        """The continuous values of every output, by name. Each has shape (L,)."""
        return {name: values for output in self.outputs.values() for name, values in output.values.items()}

    @property
    def rsa(self) -> NDArray[np.float64]:
        """Relative solvent accessibility, from 0 to 1. Shape (L,)."""
        return self._value("rsa", "burial")

    @property
    def phi(self) -> NDArray[np.float64]:
        """The backbone angle phi, in degrees from -180 to 180. Shape (L,)."""
        return self._value("phi", "angles")

    @property
    def psi(self) -> NDArray[np.float64]:
        """The backbone angle psi, in degrees from -180 to 180. Shape (L,)."""
        return self._value("psi", "angles")

    def _value(self, name: str, usual_target: str) -> NDArray[np.float64]:
        for output in self.outputs.values():
            if any(value.name == name for value in output.target.values):
                return output.values[name]
        raise ModelError(f'{name} comes with the target {usual_target}: predict with targets="all"')

    @property
    def summary(self) -> dict[str, Any]:
        """What the outputs say of the whole protein, such as its "type" and its "disordered_regions"."""
        return self.summarise()

    def summarise(self, min_length: int = SHORTEST_DISORDERED_REGION) -> dict[str, Any]:
        """The `summary`, with another limit on the regions that it lists.

        Parameters
        ----------
        min_length : int
            The fewest residues in one of the "disordered_regions".
        """
        facts: dict[str, Any] = {}
        for output in self.outputs.values():
            facts |= output.target.summarise(output.states)
        if regions := facts.get("disordered_regions"):
            facts["disordered_regions"] = _at_least(min_length, regions)
        if found := self.templates:
            name, identity = (best.name, best.identity) if (best := found.best) else (None, None)
            facts |= {"template": name, "template_identity": identity, "template_coverage": found.coverage}
        if topology := self.outputs.get("topology"):
            facts |= {call: topology.calls.get(call) for call in CALLS}  # earlier models make none
        if self.outputs.keys() >= {"ss3", "disorder", "topology"}:
            facts["folded_regions"] = _folded_regions(self.outputs, self.templates)
        return facts | {"partial": missing_ends(self.protein)}

    def __len__(self) -> int:
        return len(self.states)

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each residue, and the columns of the TSV, unrounded.

        Raises MissingExtraError if pandas is not installed.
        """
        return data_frame(self.protein, list(self.outputs.values()))

    def to_seqrecord(self) -> "SeqRecord":
        """A Biopython record, with a feature for each segment, except those of coil and of order.

        The first target's letter annotations are `secondary_structure`, `confidence` and, for each class,
        such as `p_H`. Further targets have such as `disorder`, `disorder_confidence` and `disorder_p_D`.
        """
        from segmenter.records.seqrecord import seqrecord

        return seqrecord(self.protein, list(self.outputs.values()))

    def _repr_html_(self) -> str:
        return notebook_html(self.protein, list(self.outputs.values()), self.model, self.summary)


def missing_ends(protein: Protein) -> str:
    """The ends that the protein lacks if its header is right: "", "N", "C" or "both"."""
    header = protein.description
    if prodigal := re.search(r"\bpartial=([01])([01])\b", header):  # the contig's left and right
        start, end = (digit == "1" for digit in prodigal.groups())
        if re.search(r"# -1 #", header):
            start, end = end, start
    elif transdecoder := re.search(r"\btype:(5prime_partial|3prime_partial|internal)\b", header):
        start, end = transdecoder[1] != "3prime_partial", transdecoder[1] != "5prime_partial"
    elif ncbi := re.search(r"\[partial=([35',]+)\]", header):
        start, end = "5" in ncbi[1], "3" in ncbi[1]
    elif re.search(r"\(Fragments?\)|\bFlags:[\w; ]*\bFragments?\b|, partial(\s*\[|\.?\s*$)", header):
        # UniProt and NCBI's protein records do not say which end.
        end = protein.sequence.startswith("M")
        start = not end
    else:
        return ""
    return ("", "N", "C", "both")[start + 2 * end]


def _folded_regions(outputs: Mapping[str, Output], templates: Templates | None) -> list[tuple[int, int]]:
    """Stretches that may fold. A zipper counts, although it is disordered until it meets its partner."""
    structure, topology = outputs["ss3"], outputs["topology"].states
    leading = templates.leading if templates else np.full(len(topology), -1)
    marks = list(outputs["disorder"].states)
    for (state, start, end), chance in zip(structure.segments, structure.segment_probabilities, strict=True):
        span = slice(start - 1, end)
        if state != structure.target.background and (chance > _CONFIDENT or leading[span].min() >= 0):
            marks[span] = "O" * (end - start + 1)
    crossings = runs_of("MB", topology)
    for start, end in [(1, topology.rfind("S") + 1), *crossings * (len(crossings) == 1)]:
        marks[start - 1 : end] = "X" * (end - start + 1)
    for loop in re.finditer("(?<=O)D+(?=O)", "".join(marks)):
        across = leading[loop.start() - 1 : loop.end() + 1]
        if len(loop[0]) <= _LONGEST_BRIDGED_LOOP or across.min() == across.max() >= 0:
            marks[loop.start() : loop.end()] = "O" * len(loop[0])
    return _at_least(_SHORTEST_FOLDED_REGION, runs_of("O", "".join(marks)))


def _at_least(length: int, regions: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(start, end) for start, end in regions if end - start + 1 >= length]
