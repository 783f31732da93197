"""What a model says about one chain."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import ModelError
from segmenter.records.notebook import notebook_html
from segmenter.records.protein import Protein
from segmenter.records.table import data_frame
from segmenter.targets import Target, target_of_classes

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord
    from pandas import DataFrame


class Segment(NamedTuple):
    """A run of one state. Positions count from 1 and include both ends."""

    state: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Output:
    """One target's prediction for one chain."""

    target: Target
    states: str
    probabilities: NDArray[np.float64] = field(repr=False)  # (L, Q), columns in the order of `classes`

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
    def expected(self) -> NDArray[np.float64]:
        """The expected value of the target's quantity, such as burial's RSA. Shape (L,)."""
        return np.einsum("iq,q->i", self.probabilities, [state.value for state in self.target.states])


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
        is_same_target = first is not None and first.classes == tuple(self.classes)
        target = first.target if first and is_same_target else target_of_classes(self.classes)
        outputs = [Output(target, self.states, self.probabilities), *filter(None, others)]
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
    def rsa(self) -> NDArray[np.float64]:
        """Relative solvent accessibility, 0 to 1: its expected value over the burial classes. Shape (L,)."""
        if "burial" not in self.outputs:
            raise ModelError('RSA comes with the target burial: predict with targets="all"')
        return self.outputs["burial"].expected

    def __len__(self) -> int:
        return len(self.states)

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each residue, and the columns of the TSV, unrounded.

        Raises MissingExtraError if pandas is not installed.
        """
        return data_frame(self)

    def to_seqrecord(self) -> "SeqRecord":
        """A Biopython record, with a feature for each segment, except those of coil and of order.

        The first target's letter annotations are `secondary_structure`, `confidence` and, for each class,
        such as `p_H`. Further targets have such as `disorder`, `disorder_confidence` and `disorder_p_D`.
        """
        from segmenter.records.seqrecord import seqrecord

        return seqrecord(self)

    def _repr_html_(self) -> str:
        return notebook_html(self)
