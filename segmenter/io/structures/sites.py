"""From atoms to amino acids: one residue type and one conformation at each site."""

import math
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from statistics import fmean

from Bio.Data.PDBData import protein_letters_3to1_extended

from segmenter.io.structures.atoms import CAPS, FORCE_FIELD, STANDARD, Atom, Contents, Residue

BACKBONE = ("N", "CA", "C", "O")
_SAME_PLACE = 2.0  # angstroms; the same atom of the next residue is farther
LONGEST_BOND = 2.5  # DSSP's limit for a peptide bond
_LONGEST_STEP = 4.5  # between the alpha carbons of neighbours

# The two oxygens of a chain's last residue.
_ATOM_NAMES = {
    **dict.fromkeys(("OT1", "OC1", "O1", "OCT1", "OT", "O'"), "O"),
    **dict.fromkeys(("OT2", "OC2", "O2", "OCT2", "O''"), "OXT"),
}
_NOT_HEAVY = tuple("HDQML")  # hydrogen, deuterium or Drude particle, NMR pseudo-atom, virtual site, lone pair

_SIDE_CHAINS = {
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
    frozenset(atoms.split()): letter for letter, atoms in _SIDE_CHAINS.items() if letter not in "GAP"
}


@dataclass(frozen=True, eq=False, slots=True)
class Site:
    """One place in a chain, with its heavy atoms under their standard names."""

    residue: Residue
    letter: str
    alternatives: str  # the letter of each residue type that shares the site, this one included
    atoms: dict[str, Atom]
    is_amino_acid: bool  # otherwise it is here because the full sequence lists it, as a chromophore is

    @property
    def number(self) -> str:
        return f"{self.residue.number}{self.residue.insertion}"

    @property
    def has_backbone(self) -> bool:
        return all(name in self.atoms for name in BACKBONE)

    @property
    def has_side_chain(self) -> bool:
        found = self.atoms.keys() - {*BACKBONE, "OXT"}
        return len(found) >= len(_SIDE_CHAINS.get(self.letter, "").split())

    def precedes(self, other: "Site") -> bool:
        """Whether the two are bonded. Numbers decide only where atoms are lacking."""
        is_next = other.residue.number - self.residue.number in (0, 1) and other.number != self.number
        bond, step = self.distance("C", other, "N"), self.distance("CA", other, "CA")
        if bond is not None and bond <= LONGEST_BOND:
            return True
        if step is not None:
            return step <= _LONGEST_STEP and (is_next or bond is None)
        return is_next and bond is None

    def distance(self, name: str, other: "Site", other_name: str) -> float | None:
        if name in self.atoms and other_name in other.atoms:
            return math.dist(self.atoms[name].position, other.atoms[other_name].position)
        return None


def sites_of(contents: Contents) -> Iterator[Site]:
    """Amino acids in the file's order. Waters, caps and other molecules are left out."""
    listed = {chain: set(names) - CAPS for chain, names in contents.sequences.items()}
    for atoms in _grouped(contents.atoms):
        types: dict[str, list[Atom]] = {}
        for atom in atoms:
            types.setdefault(atom.residue.name, []).append(atom)
        names = {atom.name for atom in atoms}
        amino = {name: found for name, found in types.items() if _is_amino_acid(name, found, names)}
        in_chain = listed.get(atoms[0].residue.chain, ())
        if kept := amino or {name: found for name, found in types.items() if name in in_chain}:
            yield _site(kept, contents.parents, bool(amino))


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


def _grouped(atoms: Iterable[Atom]) -> list[list[Atom]]:
    """The heavy atoms of each site. A number that comes again with the same atoms is another molecule's."""
    groups: list[list[Atom]] = []
    open_sites: dict[tuple[str, str, int, str], tuple[list[Atom], dict[str, dict[str, Atom]]]] = {}
    latest = None
    for atom in atoms:
        # Judged by name, since many programs write no element, or a wrong one.
        if atom.name.lstrip("0123456789").startswith(_NOT_HEAVY):
            continue
        key = atom.residue[1:5]
        if key in open_sites and (twin := _twin(atom, open_sites[key][1].get(atom.name, {}))):
            is_far = math.dist(twin.position, atom.position) > _SAME_PLACE
            if key != latest or (is_far and atom.name in ("N", "CA")):
                open_sites.clear()
        if key not in open_sites:
            open_sites[key] = [], {}
            groups.append(open_sites[key][0])
        group, by_name = open_sites[key]
        group.append(atom)
        by_name.setdefault(atom.name, {}).setdefault(atom.location, atom)
        latest = key
    return groups


def _twin(atom: Atom, namesakes: dict[str, Atom]) -> Atom | None:
    """An earlier atom of the same name to which this is not an alternative."""
    if atom.location:
        return namesakes.get(atom.location) or namesakes.get("")
    return next(iter(namesakes.values()), None)


def _is_amino_acid(name: str, atoms: list[Atom], names_at_site: set[str]) -> bool:
    if name in STANDARD:
        return True
    if name in CAPS:
        return False
    # An alternative type may share the backbone of the first.
    names = names_at_site if atoms[0].location else {atom.name for atom in atoms}
    if "CA" not in names:
        return name in FORCE_FIELD and not atoms[0].residue.is_hetero
    return names >= {"N", "C"} or (len(names) == 1 and letter_of(name, {}) != "X" and name != "CAL")


def _site(types: dict[str, list[Atom]], parents: dict[str, str], is_amino_acid: bool) -> Site:
    name = max(types, key=lambda name: _occupancy(types[name])) if len(types) > 1 else next(iter(types))
    locations: dict[str, list[float]] = {}
    for atom in types[name]:
        locations.setdefault(atom.location, []).append(atom.occupancy)
    # Ties go by letter, so that the order in which a program wrote the atoms does not matter.
    rank = {location: (-round(fmean(values), 3), location) for location, values in locations.items()}
    shared = (atom for atoms in types.values() for atom in atoms if atom.name in BACKBONE)
    chosen: dict[str, Atom] = {}
    for atom in (*sorted(types[name], key=lambda atom: rank[atom.location]), *shared):
        chosen.setdefault(atom.name, atom)
    atoms: dict[str, Atom] = {}
    for written, atom in chosen.items():
        standard = _ATOM_NAMES.get(written, written)
        atoms.setdefault(written if standard in chosen else standard, atom)
    letter = letter_of(name, parents, atoms.keys())
    alternatives = letter + "".join(letter_of(other, parents) for other in types if other != name)
    return Site(types[name][0].residue, letter, alternatives, atoms, is_amino_acid)


def _occupancy(atoms: list[Atom]) -> float:
    """A residue type's share of its site, summed over its conformations."""
    shares = {atom.location: atom.occupancy for atom in atoms}
    return round(sum(share for location, share in shares.items() if location) or shares.get("", 0), 3)
