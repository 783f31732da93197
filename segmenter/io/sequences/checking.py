"""From an unchecked record to a protein, with remarks on what was assumed."""

import re
import warnings

from segmenter.errors import InputError, InputWarning
from segmenter.io.entries import ROUTINE_NOTES, Entry, Note, Remark, Skipped
from segmenter.io.limits import MAX_DESCRIPTION_LENGTH, MAX_ID_LENGTH
from segmenter.io.residues import clean_residues, looks_like_nucleotides
from segmenter.io.sequences.complexes import LIGAND, NUCLEIC_ACID, PROTEIN, stated_molecule
from segmenter.records import Protein

NUCLEOTIDES = "the sequence looks like nucleotides (DNA or RNA); translate it, or if it is a protein"

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def check(entry: Entry, source: str, allow_nucleotides: bool) -> tuple[Protein, list[Remark]]:
    """Raises InputError with a reason and no place."""
    molecule = stated_molecule(entry)
    if molecule == LIGAND or (molecule == NUCLEIC_ACID and not allow_nucleotides):
        raise InputError(f"its header or label says that it is {molecule}, not a protein")
    if entry.problem:
        raise InputError(entry.problem)
    name, description = split_header(entry.header)
    if len(name) > MAX_ID_LENGTH:
        raise InputError(f"the id is longer than the limit of {MAX_ID_LENGTH:,} characters")
    if len(description) > MAX_DESCRIPTION_LENGTH:
        raise InputError(f"the description is longer than the limit of {MAX_DESCRIPTION_LENGTH:,} characters")
    bare = entry.header is None
    first_line = entry.line and entry.line + (not bare and entry.under_header)
    sequence, remarks = clean_residues(entry.text, first_line=first_line, bare=bare)
    if not allow_nucleotides and molecule != PROTEIN and looks_like_nucleotides(sequence):
        raise InputError(f"{NUCLEOTIDES} use --allow-nucleotides")
    return Protein(name, sequence, description, source=source, line=entry.line), [*remarks, *entry.remarks]


def split_header(header: str | None) -> tuple[str, str]:
    header = header or ""
    words = (header if header.isprintable() else _CONTROL.sub(" ", header)).split(maxsplit=1)
    return (words[0], words[1].rstrip()) if len(words) == 2 else ("".join(words), "")


def as_one_word(name: str) -> str:
    """Most formats end an id at its first blank."""
    return "_".join(_CONTROL.sub(" ", name).split())


def warn_of_skip(skipped: Skipped) -> None:
    warnings.warn(str(skipped), InputWarning, stacklevel=3)


def warn_of_note(note: Note) -> None:
    if note.kind not in ROUTINE_NOTES:
        warnings.warn(str(note), InputWarning, stacklevel=3)
