"""mkdssp, version 4, which assigns states and accessible areas to a structure.

Its builds differ in which files they take, and lose residues without a word. So it never sees a user's file,
only one chain of bare coordinates: it finds breaks by distance, and needs no name but proline's.
"""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from segmenter._util.files import scratch_folder
from segmenter.apps import ProgramError

Position = tuple[float, float, float]

_TIME_LIMIT = 1800  # seconds
_BACKBONE = ("N", "CA", "C", "O")
_NUMBER, _RESIDUE, _STATE, _AREA = slice(5, 10), 13, 16, slice(34, 38)
_HEADING = "  #  RESIDUE"
# Without a formula_weight, version 4.4 looks each residue up to compute one, and aborts if it cannot.
_PREAMBLE = """data_x
_entry.id x
_entity.id 1
_entity.type polymer
_entity.formula_weight 1
_entity_poly.entity_id 1
_entity_poly.type polypeptide(L)
_struct_asym.id A
_struct_asym.entity_id 1
loop_
_atom_type.symbol
C N O
loop_
_chem_comp.id
_chem_comp.type
ALA 'L-peptide linking'
PRO 'L-peptide linking'
"""


class Residue(NamedTuple):
    positions: Sequence[Position]  # of N, CA, C and O, then of the other heavy atoms
    is_proline: bool  # its nitrogen has no hydrogen to donate


class Assignment(NamedTuple):
    state: str  # one of HGIEBTSPC
    area: int  # square angstroms


def is_installed() -> bool:
    return shutil.which("mkdssp") is not None


def assign(residues: Sequence[Residue]) -> list[Assignment | None]:
    """An answer for each residue, all chains taken together. None where mkdssp gave none."""
    if not is_installed():
        raise ProgramError(
            "reading a structure needs the mkdssp program, version 4 (the package dssp in Debian and "
            "conda-forge); install it, or give DSSP's output instead"
        )
    with scratch_folder() as folder:
        path = folder / "structure.cif"
        with path.open("w", encoding="ascii") as stream:
            stream.writelines(_mmcif(residues))
        result = _run("--output-format", "dssp", path)
    if result.returncode or _HEADING not in result.stdout:
        raise ProgramError(_explain_failure(result))
    found = _assignments(result.stdout.partition(_HEADING)[2].splitlines()[1:])
    return [found.get(number) for number in range(1, len(residues) + 1)]


def _run(*arguments: str | Path) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            ["mkdssp", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ProgramError(f"cannot run mkdssp: {error}") from error


def _explain_failure(result: "subprocess.CompletedProcess[str]") -> str:
    complaint = " ".join(result.stderr.split())[-300:] or f"exit status {result.returncode}"
    version = re.search(r"(\d+)(\.\d+)+", _run("--version").stdout)
    if version and int(version[1]) < 4:
        return f"mkdssp is version {version[0]}, and version 4 is needed"
    return f"mkdssp{f' {version[0]}' if version else ''} could not assign states: {complaint}"


def _assignments(rows: list[str]) -> dict[int, Assignment]:
    try:
        return {
            int(row[_NUMBER]): Assignment(row[_STATE].strip() or "C", int(row[_AREA]))
            for row in rows
            if row.strip() and row[_RESIDUE] != "!"
        }
    except (ValueError, IndexError) as error:
        raise ProgramError(f"cannot read the output of mkdssp: {error}") from error


def _loop(category: str, columns: str) -> str:
    return "loop_\n" + "".join(f"_{category}.{column}\n" for column in columns.split())


def _mmcif(residues: Sequence[Residue]) -> Iterator[str]:
    names = list(enumerate(("PRO" if residue.is_proline else "ALA" for residue in residues), start=1))
    yield _PREAMBLE
    yield _loop("entity_poly_seq", "entity_id num mon_id hetero")
    yield from (f"1 {number} {name} n\n" for number, name in names)
    yield _loop(
        "pdbx_poly_seq_scheme",
        "asym_id entity_id seq_id mon_id ndb_seq_num pdb_seq_num auth_seq_num pdb_mon_id auth_mon_id "
        "pdb_strand_id pdb_ins_code hetero",
    )
    yield from (
        f"A 1 {number} {name} {number} {number} {number} {name} {name} A . n\n" for number, name in names
    )
    yield _loop(
        "atom_site",
        "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id "
        "label_seq_id pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id "
        "auth_comp_id auth_asym_id auth_atom_id pdbx_PDB_model_num",
    )
    serial = 0
    for (number, name), residue in zip(names, residues, strict=True):
        for index, (x, y, z) in enumerate(residue.positions):
            atom = _BACKBONE[index] if index < len(_BACKBONE) else f"C{index}"  # side chains have one radius
            serial += 1
            yield (
                f"ATOM {serial} {atom[0]} {atom} . {name} A 1 {number} ? {x:.3f} {y:.3f} {z:.3f} 1 0 "
                f"{number} {name} A {atom} 1\n"
            )
