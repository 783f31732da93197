"""A chain to predict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.records.templates import Templates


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
