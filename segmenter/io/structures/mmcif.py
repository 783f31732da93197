"""mmCIF files, through gemmi's tables.

Its structure builder is not used: that pools molecules which share a chain name, and finds no atoms in a
file without an element or alternate-location column.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import repeat

from gemmi import cif

from segmenter.errors import InputError
from segmenter.io.limits import MAX_ATOMS, MAX_CIF_VALUES
from segmenter.io.structures.atoms import FARTHEST, WATERS, Atom, Contents, Residue

_PLACE = re.compile(r"\w+:(\d+)\S* *(?:in data_\S*)?:? *")
_SLICE = 1_000_000
_COORDINATE = "_atom_site.Cartn_x"
# For each field, the columns that can give it, best first.
_RESIDUE_COLUMNS = (
    *("label_comp_id auth_comp_id", "auth_asym_id label_asym_id", "auth_seq_id", "pdbx_PDB_ins_code"),
    *("group_PDB", "label_asym_id", "label_seq_id", "label_entity_id", "pdbx_PDB_model_num"),
)
_ATOM_COLUMNS = (
    *("label_atom_id auth_atom_id", "label_alt_id", "occupancy", "B_iso_or_equiv"),
    *("Cartn_x", "Cartn_y", "Cartn_z"),
)


def parse_mmcif(text: str) -> cif.Block:
    """The first block that has atoms, or else the first."""
    values = sum(len(text[start : start + _SLICE].split()) for start in range(0, len(text), _SLICE))
    if values > MAX_CIF_VALUES:
        raise InputError(f"has more than the limit of {MAX_CIF_VALUES:,} values in an mmCIF file")
    try:
        document = cif.read_string(text.encode("ascii", "replace"), check_level=0)
    except (RuntimeError, ValueError) as error:
        message = " ".join(str(error).split())
        place = _PLACE.match(message)
        reason = f"not valid mmCIF ({message[place.end() if place else 0 :][:100]}); is the file cut short?"
        raise InputError(reason, line=int(place[1]) if place else None) from None
    return next((block for block in document if len(block.find_values(_COORDINATE))), document[0])


def column(block: cif.Block, tag: str) -> list[str]:
    """A column's values, unquoted. Those that are unknown or do not apply are empty."""
    return [cif.as_string(value) for value in block.find_values(tag)]


def rows(block: cif.Block, category: str, *names: str) -> Iterator[list[str]]:
    """The named columns row by row, or nothing if one is absent."""
    for row in block.find(f"_{category}.", list(names)):
        yield [cif.as_string(value) for value in row]


def author_chains(block: cif.Block) -> dict[str, str]:
    """The author's name for each of mmCIF's own chain labels."""
    return dict(rows(block, "pdbx_poly_seq_scheme", "asym_id", "pdb_strand_id"))


def integer(text: str) -> int | None:
    return int(text) if re.fullmatch("-?[0-9]{1,9}", text) else None


def read_mmcif(block: cif.Block) -> Contents:
    if not len(block.find_values(_COORDINATE)):
        raise InputError("the structure has no protein chain: it has no _atom_site coordinates")
    atoms, owners = _atoms(block)
    of_entity = _sequences(rows(block, "entity_poly_seq", "entity_id", "num", "mon_id"))
    of_label = _sequences(rows(block, "pdbx_poly_seq_scheme", "asym_id", "seq_id", "mon_id"))
    sequences: dict[str, list[str]] = {}
    for chain, label, entity in owners:
        if sequence := of_label.get(label) or of_entity.get(entity):
            sequences.setdefault(chain, sequence)
    has_model_tables = any(name.startswith("_ma_") for name in block.get_mmcif_category_names())
    method = "; ".join(column(block, "_exptl.method")).upper()
    is_prediction = has_model_tables or "THEORETICAL" in method
    parents = dict(rows(block, "pdbx_struct_mod_residue", "label_comp_id", "parent_comp_id"))
    return Contents(atoms, sequences, parents, "" if is_prediction else method, is_prediction, block=block)


def _sequences(table: Iterable[list[str]]) -> dict[str, list[str]]:
    found: dict[str, dict[str, str]] = {}
    for owner, position, name in table:
        found.setdefault(owner, {}).setdefault(position, name.upper())  # a site may list several types
    return {owner: list(names.values()) for owner, names in found.items()}


def _columns(block: cif.Block, fields: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    count = len(block.find_values(_COORDINATE))
    columns: list[Iterable[str]] = []
    for names in fields:
        candidates = (block.find_values(f"_atom_site.{name}") for name in names.split())
        values = next((candidate for candidate in candidates if len(candidate) == count), None)
        if values is None and names.startswith(("label_comp", "label_atom", "Cartn")):
            raise InputError(f"the atoms have no column _atom_site.{names.split()[0]}")
        columns.append(repeat("?", count) if values is None else values)
    return zip(*columns, strict=True)


def _atoms(block: cif.Block) -> tuple[list[Atom], list[tuple[str, str, str]]]:
    """The first model's atoms, and the author's chain, label and entity of each molecule."""
    authors = {} if len(block.find_values("_atom_site.auth_asym_id")) else author_chains(block)
    atoms: list[Atom] = []
    owners: dict[tuple[str, str, str], int] = {}
    previous = first_model = residue = None
    table = zip(_columns(block, _RESIDUE_COLUMNS), _columns(block, _ATOM_COLUMNS), strict=True)
    for written, (atom, location, occupancy, b_factor, *coordinates) in table:
        if written != previous:
            previous = written
            *fields, entity, model = (cif.as_string(value).strip() for value in written)
            first_model = model if first_model is None else first_model
            residue = None
            if model == first_model and fields[0] not in WATERS:
                fields[1] = authors.get(fields[1], fields[1])
                residue = _residue(fields, owners.setdefault((fields[1], fields[5], entity), len(owners)))
        if residue is None:
            continue
        x, y, z = map(cif.as_number, coordinates)
        if not math.hypot(x, y, z) < FARTHEST:
            place = f"{residue.name} {residue.number} of chain {residue.chain}"[:60]
            raise InputError(f"an atom of {place} has the coordinates {' '.join(coordinates)[:40]!r}")
        if len(atoms) == MAX_ATOMS:
            raise InputError(f"has more than the limit of {MAX_ATOMS:,} atoms, not counting water")
        names = cif.as_string(atom).upper(), cif.as_string(location).strip()
        numbers = cif.as_number(occupancy, 1), cif.as_number(b_factor, 0)
        atoms.append(Atom(residue, *names, *numbers, (x, y, z)))
    return atoms, list(owners)


def _residue(fields: list[str], part: int) -> Residue:
    name, chain, author_number, insertion, record, label, position = fields
    if max(map(len, fields)) > 100:
        raise InputError(f"{max(fields, key=len)[:20]!r}... is too long for a name in _atom_site")
    if author_number[-1:].isalpha():  # older files write the insertion code here
        author_number, insertion = author_number[:-1], author_number[-1]
    index = integer(position)
    number = integer(author_number) if author_number else index
    if number is None and (author_number or record != "HETATM"):
        raise InputError(f"{name} of chain {chain} has the residue number {author_number or '?'!r}")
    segment = label if not chain or len(label) > 2 else ""  # PyMOL keeps a segment id as the label
    place = None if index is None else (label, index)
    return Residue(name.upper(), chain, segment, number or 0, insertion, record == "HETATM", part, place)
