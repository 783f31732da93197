"""A chain to predict, and the relatives of known structure that were found for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TEMPLATE_FEATURES = 24  # the columns of the track, which segmenter/templates/track.py defines


class Hit(NamedTuple):
    """One alignment to a template. Positions count from 1 and include both ends."""

    name: str
    start: int
    end: int
    identity: float  # the fraction of aligned pairs that are equal
    evalue: float


@dataclass(frozen=True, eq=False)
class Templates:
    """A chain's templates.

    Parameters
    ----------
    hits : tuple of Hit
        The best comes first.
    leading : array of shape (L,)
        The index of the hit that counts most at each residue, or -1 where there is none.
    features : array of shape (L, TEMPLATE_FEATURES), optional
        What the cascade reads. A chain without hits has none, and a prediction does not keep them.
    """

    hits: tuple[Hit, ...]
    leading: NDArray[np.int32] = field(repr=False)
    features: NDArray[np.float32] | None = field(default=None, repr=False)

    @classmethod
    def none(cls, length: int) -> "Templates":
        return cls((), np.full(length, -1, dtype=np.int32))

    @property
    def covered(self) -> NDArray[np.bool_]:
        """The residues that rest on a template. Shape (L,)."""
        return self.leading >= 0

    @property
    def coverage(self) -> float:
        return float(self.covered.mean())

    @property
    def best(self) -> Hit | None:
        """The hit that leads at the most residues."""
        return self.hits[np.bincount(self.leading + 1)[1:].argmax()] if self.hits else None

    @property
    def names(self) -> list[str]:
        """The leading template of each residue, or an empty string."""
        names = [*(hit.name for hit in self.hits), ""]
        return [names[index] for index in self.leading.tolist()]

    @property
    def identities(self) -> NDArray[np.float64]:
        """The identity of each residue's leading template, or NaN. Shape (L,)."""
        return np.array([*(hit.identity for hit in self.hits), np.nan])[self.leading]


class AlignmentText(NamedTuple):
    """An alignment in A3M, with every row and column that its file has."""

    comments: list[str]  # its opening lines, in which HH-suite keeps a family's name
    rows: list[tuple[str, str]]  # each header and row, without those of an earlier prediction
    own_row: str  # the protein's

    def track(self, letters: str, filler: str) -> str:
        """One letter for each residue, spread over the match columns. `filler` faces the protein's gaps."""
        remaining = iter(letters)
        placed = ((own, filler if own in "-." else next(remaining, filler)) for own in self.own_row)
        return "".join(letter for own, letter in placed if own == "-" or own.isupper())


@dataclass(frozen=True, eq=False)
class Protein:
    """One chain, ready to predict.

    Parameters
    ----------
    id, description : str
        The header's first word, and the rest.
    sequence : str
        Upper-case letters, and * for an internal stop.
    profile : array of shape (L, 20), optional
        Scores on PSI-BLAST's scale, in the order ARNDCQEGHILKMFPSTWYV.
    alignment : sequence of (header, A3M row)
        The rows that made the profile, on this protein's columns. Its own comes first.
    source, line
        Where it was read, for messages.
    depth : int, optional
        The number of rows that the profile was made from, where that is known.
    chain, numbers
        From a structure: the chain's name, and each residue's number with its insertion code.
    columns, width
        From a row of an alignment: each residue's column, counted from 1, and the number of columns.
    templates : Templates, optional
        A model attaches these, if any target that was asked for can use them.
    alignment_as_read : callable, optional
        Gives the `AlignmentText` of the alignment's file, which is read again if only a sample was held.
    """

    id: str
    sequence: str
    description: str = ""
    profile: NDArray[np.float32] | None = field(default=None, repr=False)
    alignment: Sequence[tuple[str, str]] = field(default=(), repr=False)
    source: str = ""
    line: int | None = None
    depth: int | None = field(default=None, repr=False)
    chain: str = field(default="", repr=False)
    numbers: tuple[str, ...] = field(default=(), repr=False)
    columns: tuple[int, ...] = field(default=(), repr=False)
    width: int = field(default=0, repr=False)
    templates: Templates | None = field(default=None, repr=False)
    alignment_as_read: Callable[[], AlignmentText] | None = field(default=None, repr=False)
