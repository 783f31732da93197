"""The values that pass between readers, models and writers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._display import notebook_html
from segmenter.alphabet import STATE_NAMES

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord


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

    def to_seqrecord(self) -> "SeqRecord":
        """A Biopython record, with one feature for each segment that is not coil.

        Its letter annotations are `secondary_structure`, `confidence` and, for each class, such as `p_H`.
        """
        from Bio.Seq import Seq
        from Bio.SeqFeature import SeqFeature, SimpleLocation
        from Bio.SeqRecord import SeqRecord

        columns = dict(zip(self.classes, self.probabilities.T, strict=True))
        features = [
            SeqFeature(
                SimpleLocation(start - 1, end),
                type=STATE_NAMES[state].replace(" ", "_"),
                qualifiers={
                    "state": [state],
                    "probability": [f"{columns[state][start - 1 : end].mean():.3f}"],
                },
            )
            for state, start, end in self.segments
            if state != "C"
        ]
        letters: dict[str, Sequence[Any]] = {
            "secondary_structure": self.states,
            "confidence": self.confidence.tolist(),
            **{f"p_{state}": column.tolist() for state, column in columns.items()},
        }
        return SeqRecord(
            Seq(self.sequence),
            id=self.id,
            name=self.id,
            description=self.description,
            features=features,
            annotations={"molecule_type": "protein"},
            letter_annotations=letters,
        )

    def _repr_html_(self) -> str:
        return notebook_html(
            self.id, self.sequence, self.states, self.classes, self.probabilities, self.confidence
        )
