"""What a structure file holds, whichever format it has, and the names that programs give residues."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from Bio.Data.PDBData import protein_letters_3to1

FARTHEST = 1e6  # angstroms; a coordinate beyond this is damage

WATERS = frozenset(("HOH", "DOD", "WAT", "SOL", "H2O", "TIP", "TIP3", "TIP4", "TIP5", "T3P", "T4P", "SPC"))
CAPS = frozenset(("ACE", "FOR", "NME", "NMA", "NAC", "NH2", "NHE"))
STANDARD = {**protein_letters_3to1, "SEC": "U", "PYL": "O", "ASX": "B", "GLX": "Z", "UNK": "X"}

_PROTONATION_STATES = {
    "C": "CYX CYM CYN CYS1 CYS2 CYSH",
    "D": "ASH AS4 ASPH ASPP ASP1",
    "E": "GLH GL4 GLUH GLUP GLU1",
    "H": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HISP HIS1 HIS2",
    "K": "LYN LYP LSN LYSH LYSN",
    "N": "ASN1",
    "Q": "QLN",
    "R": "ARN ARGN",
    "Y": "TYM",
}
_INSIDE = {name: letter for letter, names in _PROTONATION_STATES.items() for name in names.split()}
_SHORT = {name: letter for name, letter in (protein_letters_3to1 | _INSIDE).items() if len(name) == 3}
FORCE_FIELD = {end + name: letter for end in "NC" for name, letter in _SHORT.items()} | _INSIDE


class Residue(NamedTuple):
    """A residue as the file names it."""

    name: str
    chain: str
    segment: str
    number: int
    insertion: str
    is_hetero: bool
    part: int  # changes at each TER record, or with mmCIF's own chain label
    label: tuple[str, int] | None = None  # mmCIF's own chain label, and position in the full sequence


class Atom(NamedTuple):
    residue: Residue
    name: str
    location: str  # empty unless there are alternatives
    occupancy: float
    b_factor: float
    position: tuple[float, float, float]


class Contents(NamedTuple):
    """The first model's atoms in the file's order, and what the file says about them."""

    atoms: Iterable[Atom]
    sequences: dict[str, list[str]]  # residue names, by the author's chain
    parents: dict[str, str]  # of modified residues
    method: str  # of the experiment, in upper case
    is_prediction: bool
    may_be_cut_short: bool = False
    block: Any = None  # gemmi's tables of an mmCIF file
