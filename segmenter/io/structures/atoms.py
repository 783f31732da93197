"""What a structure file holds, whichever format it has, and the names that programs give its parts."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from Bio.Data.PDBData import protein_letters_3to1, protein_letters_3to1_extended

FARTHEST = 1e6  # angstroms; a coordinate beyond this is damage

BACKBONE = ("N", "CA", "C", "O")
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
_AT_AN_END = {
    end + name: letter
    for end in "NC"
    for name, letter in (protein_letters_3to1 | _INSIDE).items()
    if len(name) == 3
}
FORCE_FIELD = _AT_AN_END | _INSIDE

# The two oxygens of a chain's last residue.
_ATOM_NAMES = {
    **dict.fromkeys(("OT1", "OC1", "O1", "OCT1", "OT", "O'"), "O"),
    **dict.fromkeys(("OT2", "OC2", "O2", "OCT2", "O''"), "OXT"),
}
_NOT_HEAVY = tuple("HDQML")  # hydrogen, deuterium or Drude particle, NMR pseudo-atom, virtual site, lone pair

SIDE_CHAINS = {
    "G": "",
    "A": "CB",
    "C": "CB SG",
    "D": "CB CG OD1 OD2",
    "E": "CB CG CD OE1 OE2",
    "F": "CB CG CD1 CD2 CE1 CE2 CZ",
    "H": "CB CG ND1 CD2 CE1 NE2",
    "I": "CB CG1 CG2 CD1",
    "K": "CB CG CD CE NZ",
    "L": "CB CG CD1 CD2",
    "M": "CB CG SD CE",
    "N": "CB CG OD1 ND2",
    "P": "CB CG CD",
    "Q": "CB CG CD OE1 NE2",
    "R": "CB CG CD NE CZ NH1 NH2",
    "S": "CB OG",
    "T": "CB OG1 CG2",
    "V": "CB CG1 CG2",
    "W": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "Y": "CB CG CD1 CD2 CE1 CE2 CZ OH",
}
# The atoms of glycine, alanine and proline are also what is left of a larger side chain.
_LETTER_OF_ATOMS = {
    frozenset(atoms.split()): letter for letter, atoms in SIDE_CHAINS.items() if letter not in "GAP"
}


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


@dataclass
class Contents:
    """The first model's atoms in the file's order, and what the file says about them."""

    atoms: Iterable[Atom]
    sequences: dict[str, list[str]] = field(default_factory=dict)  # residue names, by the author's chain
    parents: dict[str, str] = field(default_factory=dict)  # of modified residues
    method: str = ""  # of the experiment, in upper case
    is_prediction: bool = False
    may_be_cut_short: bool = False


def is_heavy(atom: str) -> bool:
    """Judged by name, since many programs write no element, or a wrong one."""
    return not atom.lstrip("0123456789").startswith(_NOT_HEAVY)


def standard_atom_name(atom: str, others: Set[str]) -> str:
    name = _ATOM_NAMES.get(atom, atom)
    return atom if name in others else name


def letter_of(name: str, parents: dict[str, str], atoms: Set[str] = frozenset()) -> str:
    """A residue's letter, or that of the residue it was made from. X if nothing tells."""
    if name in STANDARD:
        return STANDARD[name]
    is_homoserine = name == "HSE" and "OG" in atoms  # the PDB's meaning of CHARMM's histidine
    if name in FORCE_FIELD and not is_homoserine:
        return FORCE_FIELD[name]
    return (
        STANDARD.get(parents.get(name, ""))
        or _LETTER_OF_ATOMS.get(frozenset(atoms - {*BACKBONE, "OXT"}))
        or protein_letters_3to1_extended.get(name, "X")
    )
