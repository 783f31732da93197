"""Strings, Biopython's objects, mappings and data frames as proteins."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from segmenter.errors import InputError
from segmenter.io.entries import Entry, Note
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.sequences.checking import NUCLEOTIDES, as_one_word, check, split_header, warn_of_note
from segmenter.io.sequences.complexes import NUCLEIC_ACID, PROTEIN, stated_molecule
from segmenter.io.sequences.fasta import entries_of_text, with_dots_as_stops
from segmenter.io.sequences.headings import find_headings
from segmenter.records import Protein

_CLEAN_SEQUENCE = re.compile(r"[A-Z*]*[A-Z]")
_FILE_NAME = re.compile(
    r".*\.(fa|faa|fas|fasta|pep|seq|txt|gb|gbk|a3m|sto|aln|pssm|csv|tsv|pdb|cif|gz|bz2|xz)"
)


def as_protein(item: Any) -> Protein:
    """One chain as a normalised `Protein`. Raises InputError if it cannot be predicted.

    Parameters
    ----------
    item : str, Seq, SeqRecord or Protein, or a pair of an id and one of those
    """
    name = ""
    if isinstance(item, tuple | list) and len(item) == 2:
        name, item = as_one_word(str(item[0])), item[1]
    if isinstance(item, Protein):
        item = replace(item, id=name) if name else item
        if len(item.sequence) <= MAX_RESIDUES and _CLEAN_SEQUENCE.fullmatch(item.sequence):
            return item
        protein, remarks = check(Entry("", item.sequence, 0), "", allow_nucleotides=True)
        if item.profile is not None and len(protein.sequence) != len(item.profile):
            raise InputError(
                f"{item.id}: the sequence and its profile differ in length", item.source, item.line
            )
        protein = replace(item, sequence=protein.sequence)
    else:
        try:
            entry = _entry_of(item)
            if name:
                entry = entry._replace(header=f"{name} {split_header(entry.header)[1]}")
            protein, remarks = check(entry, "", allow_nucleotides=True)
        except InputError as error:
            raise InputError(error.reason, name[:200]) from None
        molecule = stated_molecule(entry)
        if molecule == NUCLEIC_ACID or (molecule != PROTEIN and looks_like_nucleotides(protein.sequence)):
            raise InputError(f"{NUCLEOTIDES} pass it as a segmenter.Protein", protein.id)
        protein = replace(protein, id=protein.id or "sequence", line=None)
    for kind, message in remarks:
        warn_of_note(Note(protein.id, protein.source, protein.line, kind, message))
    return protein


def as_proteins(records: Any) -> Iterator[Protein]:
    """Many chains as normalised `Protein`s, lazily and in order.

    Parameters
    ----------
    records : mapping, DataFrame or iterable
        A mapping or Series from ids to sequences; a DataFrame with a `sequence` column, whose ids are its
        `id` column or else its index; or an iterable of anything that `as_protein` takes.
    """
    if isinstance(records, os.PathLike) or hasattr(records, "readline"):
        raise TypeError("expected proteins, not a file; read it with segmenter.io.read_proteins")
    # A string, Seq or SeqRecord would give one protein for each letter.
    if isinstance(records, Protein) or hasattr(records, "upper"):
        raise TypeError(
            f"expected many proteins, not one {type(records).__name__}; use predict for one sequence, "
            "and segmenter.io.read_proteins for a file"
        )
    if hasattr(records, "columns"):
        records = _rows_of_frame(records)
    elif hasattr(records, "items"):
        records = records.items()
    return map(as_protein, records)


def _rows_of_frame(frame: Any) -> Iterable[tuple[Any, Any]]:
    labels = list(frame.columns)
    headings = find_headings([str(label) for label in labels])
    sequences = frame[labels[headings.sequence]]
    ids = (
        getattr(frame, "index", range(len(sequences))) if headings.id is None else frame[labels[headings.id]]
    )
    # A missing cell is None or NaN.
    cells = (cell if hasattr(cell, "upper") or isinstance(cell, Protein) else "" for cell in sequences)
    return zip(ids, cells, strict=True)


def _entry_of(item: Any) -> Entry:
    if isinstance(item, str):
        if _FILE_NAME.fullmatch(item):
            raise InputError(f"{item!r} looks like a file name; read files with segmenter.io.read_proteins")
        if not item.lstrip().startswith(">"):
            return Entry("", with_dots_as_stops(item), 0)
        entries = entries_of_text("\n".join(item.splitlines()) + "\n")
        if len(entries) > 1:
            raise InputError(
                f"the text holds {len(entries)} records; read it with segmenter.io.read_proteins"
            )
        return entries[0]

    from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError
    from Bio.SeqRecord import SeqRecord

    header = ""
    if isinstance(item, SeqRecord):
        name = "sequence" if item.id in (None, "", "<unknown id>") else as_one_word(item.id)
        description = "" if item.description == "<unknown description>" else item.description
        header = description if description.split()[:1] == [name] else f"{name} {description}"
        item = Seq("") if item.seq is None else item.seq
    if not isinstance(item, Seq | MutableSeq):
        raise TypeError(f"expected a str, Seq, SeqRecord or Protein, not {type(item).__name__}")
    try:
        return Entry(header, with_dots_as_stops(str(item)), 0)
    except UndefinedSequenceError:
        return Entry(header, "", 0)
