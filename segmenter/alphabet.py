"""Residue letters, structural classes and the reductions from DSSP's states."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"  # PSI-BLAST's column order
RESIDUES = AMINO_ACIDS + "X"
UNKNOWN = RESIDUES.index("X")
PADDING = len(RESIDUES)  # the code of a window position beyond a chain end

# Selenocysteine and pyrrolysine are read as their parents. B, Z, J and internal stops are unknown.
_PARENT_OF = {"U": "C", "O": "K"}
_CODE_OF_BYTE = np.full(256, UNKNOWN, dtype=np.uint8)
for _letter in (*AMINO_ACIDS, *_PARENT_OF):
    _CODE_OF_BYTE[ord(_letter)] = RESIDUES.index(_PARENT_OF.get(_letter, _letter))

DSSP_STATES = "HGIEBTSC"
STATE_NAMES = {
    "H": "helix",
    "G": "3-10 helix",
    "I": "pi helix",
    "E": "strand",
    "B": "bridge",
    "T": "turn",
    "S": "bend",
    "C": "coil",
}


def encode_residues(sequence: str) -> NDArray[np.uint8]:
    """Indices into `RESIDUES` for an upper-case sequence, shape (L,)."""
    return _CODE_OF_BYTE[np.frombuffer(sequence.encode("ascii"), dtype=np.uint8)]


@dataclass(frozen=True)
class Scheme:
    """The classes that a model predicts, and how DSSP's states map on to them."""

    name: str
    classes: tuple[str, ...]
    images: str  # the class of each of DSSP_STATES, in order

    def reduce(self, states: str) -> str:
        return states.translate(str.maketrans(DSSP_STATES, self.images))

    def encode(self, states: str) -> NDArray[np.int64]:
        """Class indices of a string of DSSP states, shape (L,)."""
        index = np.full(256, -1, dtype=np.int64)
        index[[ord(state) for state in DSSP_STATES]] = [self.classes.index(image) for image in self.images]
        return index[np.frombuffer(states.encode("ascii"), dtype=np.uint8)]

    def decode(self, labels: NDArray[np.integer]) -> str:
        letters = np.frombuffer("".join(self.classes).encode("ascii"), dtype=np.uint8)
        return letters[labels].tobytes().decode("ascii")


_THREE = ("H", "E", "C")
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("standard", _THREE, "HHHEECCC"),
        Scheme("jpred", _THREE, "HCCEECCC"),
        Scheme("strict", _THREE, "HCCECCCC"),
        Scheme("none", tuple(DSSP_STATES), DSSP_STATES),
    )
}


def get_scheme(reduction: str) -> Scheme:
    if reduction not in SCHEMES:
        raise InputError(f"unknown reduction {reduction!r}; choose from {', '.join(SCHEMES)}")
    return SCHEMES[reduction]


def family_of(state: str) -> str:
    """H, E or C: the broad kind of any model's state."""
    return SCHEMES["standard"].reduce(state)
