"""Residue letters, structural classes and the reductions from DSSP's states."""

import numpy as np
from numpy.typing import NDArray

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
# For each reduction, the class of each of DSSP_STATES.
REDUCED_STATES = {"standard": "HHHEECCC", "jpred": "HCCEECCC", "strict": "HCCECCCC", "none": DSSP_STATES}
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


def family_of(states: str) -> str:
    """H, E or C: the broad kind of each of any model's states."""
    return states.translate(str.maketrans(DSSP_STATES, REDUCED_STATES["standard"]))
