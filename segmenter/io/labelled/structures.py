"""PDB and mmCIF structures, whose states the mkdssp program assigns."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from segmenter.errors import InputError
from segmenter.io.labelled import mmcif
from segmenter.io.labelled.documents import Document
from segmenter.records import LabelledProtein

_TIME_LIMIT = 900  # seconds; enough for a ribosome
_COORDINATES = ("ATOM  ", "HETATM")
_CELL = "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1"
_RESIDUE, _CHAIN = slice(17, 20), 21


def is_pdb(document: Document) -> bool:
    return any(text.startswith(_COORDINATES) and len(text) >= 54 for _, text in document.lines)


def read_pdb(document: Document) -> list[LabelledProtein]:
    document.refuse_invisible_characters()
    return _assign(document, "structure.pdb", _strict_pdb(document))


def read_mmcif(document: Document) -> list[LabelledProtein]:
    document.refuse_invisible_characters()
    items = mmcif.parse_mmcif(document)
    if mmcif.has_dssp_states(items):
        return mmcif.chains_of_mmcif(items, document)
    return _assign(document, "structure.cif", [text for _, text in document.lines])


def _strict_pdb(document: Document) -> list[str]:
    """The first model, as mkdssp demands it and modelling programs seldom write it."""
    sequence: list[str] = []
    atoms: list[str] = []
    for _, text in document.lines:
        if text.startswith("ENDMDL") and atoms:
            break
        text = text.ljust(80)  # mkdssp loses the atom that follows a short TER
        if text.startswith(("SEQRES", "MODRES")):
            sequence.append(text)
        elif text.startswith(_COORDINATES):
            atoms.append(text[:_CHAIN] + (text[_CHAIN].strip() or "A") + text[_CHAIN + 1 :])
        elif text.startswith("TER "):
            atoms.append(text)
    if not any(text.startswith("SEQRES") for text in sequence):
        sequence, atoms = [], _with_parent_residues(atoms)
    return ["HEADER".ljust(80), *sequence, _CELL.ljust(80), *atoms, "END".ljust(80)]


def _with_parent_residues(atoms: list[str]) -> list[str]:
    """Without SEQRES, mkdssp takes a modified residue such as selenomethionine for a ligand."""
    from Bio.Data.PDBData import protein_letters_1to3, protein_letters_3to1_extended

    chain_end = {text[_CHAIN]: index for index, text in enumerate(atoms) if text.startswith("ATOM")}
    renamed = []
    for index, text in enumerate(atoms):
        parent = protein_letters_1to3.get(protein_letters_3to1_extended.get(text[_RESIDUE], ""))
        if parent and text.startswith(_COORDINATES) and index <= chain_end.get(text[_CHAIN], -1):
            text = "ATOM  " + text[6 : _RESIDUE.start] + parent + text[_RESIDUE.stop :]
        renamed.append(text)
    return renamed


def _assign(document: Document, name: str, lines: list[str]) -> list[LabelledProtein]:
    program = shutil.which("mkdssp")
    if program is None:
        raise InputError(
            "reading a structure needs the mkdssp program, version 4 (the package dssp in Debian and "
            "conda-forge); install it, or give DSSP's output instead",
            document.source,
        )
    try:
        with tempfile.TemporaryDirectory() as folder:
            structure = Path(folder, name)
            structure.write_text("\n".join(lines) + "\n", encoding="ascii", errors="replace")
            result = _run(program, "--output-format", "mmcif", *_summary_option(program), str(structure))
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"cannot run mkdssp: {error}", document.source) from error
    if result.returncode or not result.stdout.strip():
        complaint = " ".join(result.stderr.split())[-300:] or f"exit status {result.returncode}"
        raise InputError(f"mkdssp could not assign states: {complaint}", document.source)
    output = Document(document.source, list(enumerate(result.stdout.split("\n"), start=1)))
    return mmcif.chains_of_mmcif(mmcif.parse_mmcif(output), document)


@cache
def _summary_option(program: str) -> list[str]:
    """Early releases of version 4 write the table that tells bridges from strands only on request."""
    usage = _run(program, "--help")
    return [option for option in ["--write-experimental"] if option in usage.stdout + usage.stderr]


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_TIME_LIMIT,
        check=False,
    )
