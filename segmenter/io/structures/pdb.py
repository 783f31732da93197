"""PDB files: mending what gemmi would misread without a word, then reading them with it."""

import re
from collections.abc import Iterator

import gemmi
import numpy as np
from Bio.Data.PDBData import protein_letters_1to3

from segmenter.errors import InputError
from segmenter.io.limits import MAX_ATOMS
from segmenter.io.structures.atoms import FARTHEST, FORCE_FIELD, STANDARD, WATERS, Atom, Contents, Residue

_RECORD = re.compile(r"^ *+((?:ATOM|HETATM|TER|END|SEQRES|MODRES|EXPDTA|TITLE).*)", re.M | re.I)
_RESIDUE_NUMBER = re.compile(r" *-?[0-9]+ *|[A-Z][0-9A-Z]{3}")  # the second is hybrid-36
_PREDICTORS = re.compile("ALPHAFOLD|ESMFOLD|COLABFOLD|THEORETICAL MODEL")
_NAME, _WIDE_NAME, _WIDE_CHAIN, _NUMBER = slice(17, 20), slice(17, 21), slice(20, 22), slice(22, 26)
_USED_COLUMNS = 76  # elements and charges are not needed
# It follows the entry's id, which is no segment.
_OLD_LINE_NUMBER = re.compile(r".{72}[0-9][0-9A-Z]{3}[ 0-9]{3}[0-9]")
_HYBRID_36_OFFSET = 10 * 36**4 - 100_000


def read_pdb(text: str) -> Contents:
    header, coordinates = _records(text)
    mended = "\n".join([*header, *_mended(coordinates), ""])
    try:
        structure = gemmi.read_pdb_string(mended, split_chain_on_ter=True)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"not valid PDB: {' '.join(str(error).split())[:100]}") from None
    info = dict(structure.info.items())
    method = info.get("_exptl.method", "")
    is_prediction = bool(_PREDICTORS.search(method or info.get("_struct.title", "")))
    return Contents(
        _atoms(structure),
        dict(_sequences(structure, header)),
        {modified.res_id.name: modified.parent_comp_id for modified in structure.mod_residues},
        "" if is_prediction else method,
        is_prediction,
        may_be_cut_short=bool(coordinates) and coordinates[-1] != "TER",
    )


def _sequences(structure: gemmi.Structure, header: list[str]) -> Iterator[tuple[str, list[str]]]:
    stated = {line[10:12].strip(): line[13:17].strip() for line in header if line.startswith("SEQRES")}
    for entity in structure.entities:
        count, written = len(entity.full_sequence), stated.get(entity.name, "")
        promised = (written.isdigit() and int(written)) or count
        if count != promised:  # lines were lost, or two files that both have this chain were joined
            reason = f"SEQRES lists {count} residues for chain {entity.name} but states {promised}"
            raise InputError(f"{reason}; mend or remove those records")
        yield entity.name, list(entity.full_sequence)


def _records(text: str) -> tuple[list[str], list[str]]:
    """The header records that matter, and the atoms other than water, with TER where a molecule ends."""
    header: dict[str, None] = {}  # files joined end to end repeat theirs
    coordinates: list[str] = []
    count = 0
    for found in _RECORD.finditer(text):
        line = found[1][: 72 if _OLD_LINE_NUMBER.match(found[1]) else _USED_COLUMNS]
        record = line[:3].upper()
        is_atom = record in ("ATO", "HET")
        if record in ("TER", "END") or (is_atom and line[_WIDE_NAME].strip() in WATERS):
            if coordinates and coordinates[-1] != "TER":
                coordinates.append("TER")
            continue
        if (count := count + 1) > MAX_ATOMS:
            raise InputError(f"has more than the limit of {MAX_ATOMS:,} atoms, not counting water")
        if not is_atom:
            header[line.encode("ascii", "replace").decode().upper()] = None
        elif fault := _fault_of(line):
            raise InputError(fault, line=text.count("\n", 0, found.start()) + 1)
        elif _RESIDUE_NUMBER.fullmatch(line[_NUMBER]):
            coordinates.append(line.ljust(_USED_COLUMNS))
    return list(header), coordinates


def _fault_of(line: str) -> str:
    if not line.isascii():
        return f"an atom's record cannot hold {next(mark for mark in line if not mark.isascii())!r}"
    if len(line) < 54:
        return "the atom's record ends before column 54; is the file cut short, or were its blanks changed?"
    try:
        is_placed = all(abs(float(line[start : start + 8])) < FARTHEST for start in (30, 38, 46))
    except ValueError:
        is_placed = False
    if not is_placed:
        return f"columns 31 to 54 must hold an atom's coordinates, not {line[30:54]!r}"
    # Simulations run out of numbers in their lipids and ions, which are of no concern here.
    name = line[_WIDE_NAME].strip().upper()
    if not _RESIDUE_NUMBER.fullmatch(line[_NUMBER]) and (name[:3] in STANDARD or name in FORCE_FIELD):
        return f"{line[_NUMBER]!r} is not a residue number; renumber the residues, or save as mmCIF"
    return ""


def _mended(coordinates: list[str]) -> Iterator[str]:
    """Atoms with three-letter residue names and serial numbers that count up."""
    # Column 21 ends a force field's residue name or starts a chain's. Only a chain's follows any residue.
    wide_chains = {
        line[_WIDE_CHAIN]
        for line in coordinates
        if line[_NAME] in STANDARD and line[_WIDE_NAME] not in FORCE_FIELD and line[21] != " "
    }
    for serial, line in enumerate(coordinates):
        if line == "TER":
            yield line
            continue
        name = line[_WIDE_NAME].upper()
        if name[3] != " " and line[_WIDE_CHAIN] not in wide_chains:
            letter = FORCE_FIELD.get(name.strip(), "")
            name = f"{protein_letters_1to3.get(letter, name.strip()[:3]):>3} "
        else:
            name = name[:3] + line[20]
        digits = str(serial) if serial < 100_000 else np.base_repr(serial + _HYBRID_36_OFFSET, 36)
        yield f"{'HETATM' if line[0] in 'Hh' else 'ATOM  '}{digits:>5}{line[11:17]}{name}{line[21:]}"


def _atoms(structure: gemmi.Structure) -> Iterator[Atom]:
    for part, chain in enumerate(structure[0]):
        atoms = []
        for found in chain:
            number, insertion = found.seqid.num or 0, found.seqid.icode.strip()
            if insertion.isdigit():  # CHARMM lets a fifth digit run into the next column
                number, insertion = 10 * number + int(insertion), ""
            is_hetero = found.het_flag == "H"
            residue = Residue(found.name, chain.name, found.segment, number, insertion, is_hetero, part)
            for atom in found:
                x, y, z = atom.pos.tolist()
                name, location = atom.name.upper(), atom.altloc.strip("\0")
                atoms.append((atom.serial, Atom(residue, name, location, atom.occ, atom.b_iso, (x, y, z))))
        # gemmi pools residues of the same name and number, although they may be of different molecules.
        yield from (atom for _, atom in sorted(atoms))
