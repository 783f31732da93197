"""What a model says about one chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import ModelError
from segmenter.records.notebook import notebook_html
from segmenter.records.output import Output, Segment
from segmenter.records.protein import Protein
from segmenter.records.table import data_frame
from segmenter.targets import known_targets, target_of_classes

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predicted structure of one chain.

    Parameters
    ----------
    protein : Protein
    states, classes, probabilities
        Those of the first target: a letter for each residue, the class letters, and shape (L, Q).
    outputs : mapping of str to Output
        Every target that was asked for, by name and in order. By default, the first alone.
    model : str
        The model that made it, with its version, as in "fast@2".
    """

    protein: Protein
    states: str
    classes: tuple[str, ...]
    probabilities: NDArray[np.float64] = field(repr=False)
    outputs: Mapping[str, Output] = field(default_factory=dict, repr=False)
    model: str = ""

    def __post_init__(self) -> None:
        # The first output follows the plain fields, also when `dataclasses.replace` changes them.
        first, *others = self.outputs.values() or [None]
        if first is None or first.classes != tuple(self.classes):
            first = Output(target_of_classes(self.classes), self.states, self.probabilities)
        elif first.states is not self.states or first.probabilities is not self.probabilities:
            first = Output(first.target, self.states, self.probabilities)
        outputs = [first, *filter(None, others)]
        object.__setattr__(self, "outputs", {output.target.name: output for output in outputs})

    @classmethod
    def of(cls, protein: Protein, outputs: Sequence[Output], model: str = "") -> "Prediction":
        """The prediction of `protein` that `model` made, with these `outputs` in order."""
        first, named = outputs[0], {output.target.name: output for output in outputs}
        return cls(protein, first.states, first.classes, first.probabilities, named, model)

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
        return self._value("rsa")

    @property
    def phi(self) -> NDArray[np.float64]:
        """The backbone angle phi, in degrees from -180 to 180. Shape (L,)."""
        return self._value("phi")

    @property
    def psi(self) -> NDArray[np.float64]:
        """The backbone angle psi, in degrees from -180 to 180. Shape (L,)."""
        return self._value("psi")

    def _value(self, name: str) -> NDArray[np.float64]:
        for output in self.outputs.values():
            if any(value.name == name for value in output.target.values):
                return output.values[name]
        values = [(target.name, value) for target in known_targets().values() for value in target.values]
        owner, title = next((owner, value.title) for owner, value in values if value.name == name)
        raise ModelError(f'{title} comes with the target {owner}: predict with targets="all"')

    def shown(self, name: str) -> Output:
        """One target's output as pictures and summaries show it: a signal peptide is not disorder.

        Parameters
        ----------
        name : str
            The target, which must be among `outputs`.
        """
        output = self.outputs[name]
        for other in self.outputs.values():
            for letter in other.target.hides.get(name, ""):
                if letter in other.states:
                    output = output.hidden_at(np.frombuffer(other.states.encode(), np.uint8) == ord(letter))
        return output

    @property
    def summary(self) -> dict[str, Any]:
        """What the outputs say of the whole protein, such as its "type" and its "disordered_regions"."""
        shown = map(self.shown, self.outputs)
        return {name: fact for each in shown for name, fact in each.target.summarise(each.states).items()}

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
        return notebook_html(self.protein, list(self.outputs.values()), self.model)
