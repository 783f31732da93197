"""A chain to predict, and a chain with what was observed of it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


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
    alignment : tuple of (header, A3M row)
        The query comes first.
    source, line
        Where it was read, for messages.
    depth : int, optional
        The number of rows that the profile was made from, where that is known.
    chain, numbers
        From a structure: the chain's name, and each residue's number with its insertion code.
    columns, width
        From a row of an alignment: each residue's column, counted from 1, and the number of columns.
    """

    id: str
    sequence: str
    description: str = ""
    profile: NDArray[np.float32] | None = field(default=None, repr=False)
    alignment: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    source: str = ""
    line: int | None = None
    depth: int | None = field(default=None, repr=False)
    chain: str = field(default="", repr=False)
    numbers: tuple[str, ...] = field(default=(), repr=False)
    columns: tuple[int, ...] = field(default=(), repr=False)
    width: int = field(default=0, repr=False)


@dataclass(frozen=True, eq=False)
class LabelledProtein:
    """A chain with its observed structure. Every array has shape (L,).

    Parameters
    ----------
    protein : Protein
    states : str
        DSSP's letters, not yet reduced. Coil stands in where `mask` is false.
    mask : array of bool
        True where the state is known and scored.
    rsa : array of float32, optional
        Relative solvent accessibility from 0 to 1; NaN where unknown.
    disorder : array of int8, optional
        1 disordered, 0 ordered, -1 unknown.
    cluster : str
        Chains with the same name here are relatives, and share a fold in training.
    """

    protein: Protein
    states: str
    mask: NDArray[np.bool_]
    rsa: NDArray[np.float32] | None = field(default=None, repr=False)
    disorder: NDArray[np.int8] | None = field(default=None, repr=False)
    cluster: str = ""
