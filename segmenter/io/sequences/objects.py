"""Strings, Biopython's objects, mappings and data frames as proteins."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from segmenter.errors import InputError
from segmenter.io.entries import Entry, Note, Skipped, errors_at, warn_of
from segmenter.io.fasta import split_fasta
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.residues import ROW_FOR_EACH_RESIDUE, clean_residues, is_one_residue, looks_like_nucleotides
from segmenter.io.sequences.checking import NUCLEIC_ACID, NUCLEOTIDES, PROTEIN, check, stated_molecule
from segmenter.io.sequences.fasta import dialect_of, read_fasta, with_dots_as_stops
from segmenter.io.tables import find_headings
from segmenter.io.text import as_one_word, split_header
from segmenter.records import Protein

_CLEAN_SEQUENCE = re.compile(r"[A-Z*]*[A-Z]")
_SEQUENCE_FOR_AN_ID = re.compile(r"[ACDEFGHIKLMNPQRSTVWYX*]{20,}", re.IGNORECASE)
_FILE_NAME = re.compile(
    r".*\.(fa|faa|fas|fasta|pep|seq|txt|gb|gbk|a3m|sto|aln|pssm|csv|tsv|pdb|cif|gz|bz2|xz|zst)"
)


def as_protein(item: Any) -> Protein:
    """One chain as a normalised `Protein`. Raises InputError if it cannot be predicted.

    Parameters
    ----------
    item : str, Seq, SeqRecord or Protein
    """
    if isinstance(item, tuple | list):
        raise InputError(
            f"expected one sequence, not a {type(item).__name__}; predict_many takes several sequences, or "
            "a list of (id, sequence) pairs"
        )
    return _protein_of(item, "", "sequence")


def _protein_of(item: Any, name: str, fallback_id: str) -> Protein:
    if isinstance(item, Protein):
        item = replace(item, id=name) if name else item
        if len(item.sequence) <= MAX_RESIDUES and _CLEAN_SEQUENCE.fullmatch(item.sequence):
            return item
        sequence, remarks = clean_residues(item.sequence, None, bare=False)
        if item.profile is not None and len(sequence) != len(item.profile):
            reason = f"{item.id}: the sequence and its profile differ in length"
            raise InputError(reason, item.source, item.line)
        protein = replace(item, sequence=sequence)
    else:
        entry = _entry_of(item, fallback_id)
        own_name, description = split_header(entry.header)
        entry = entry._replace(header=f"{name} {description}") if name else entry
        with errors_at((name or own_name)[:200]):
            protein, remarks = check(entry, "", allow_nucleotides=True)
        molecule = stated_molecule(entry)
        if molecule == NUCLEIC_ACID or (molecule != PROTEIN and looks_like_nucleotides(protein.sequence)):
            raise InputError(f"{NUCLEOTIDES} pass it as a segmenter.Protein", protein.id)
        protein = replace(protein, id=protein.id or fallback_id, line=None)
    for kind, message in remarks:
        warn_of(Note(protein.id, protein.source, protein.line, kind, message))
    return protein


def as_proteins(records: Any, on_skip: Callable[[Skipped], None] | None = None) -> Iterator[Protein]:
    """Many chains as normalised `Protein`s, lazily and in order.

    Parameters
    ----------
    records : mapping, DataFrame or iterable
        A mapping or Series from ids to sequences; a DataFrame with a `sequence` column, whose ids are its
        `id` column or else its index; or an iterable of (id, sequence) pairs, or of anything that
        `as_protein` takes. A record with no id is named by its rank, as `sequence_1`.
    on_skip : callable, optional
        Given each record that cannot be predicted. Without it, such a record raises InputError.
    """
    is_text = hasattr(records, "upper")  # a string, Seq or SeqRecord would give one protein for each letter
    if is_text or isinstance(records, os.PathLike | Protein) or hasattr(records, "readline"):
        advice = "use predict for one, and io.read_proteins for a file"
        raise InputError(f"give an iterable of sequences; {advice}")
    if hasattr(records, "columns"):
        return _named_proteins(_rows_of_frame(records), on_skip)
    return _named_proteins(records.items() if hasattr(records, "items") else map(_as_pair, records), on_skip)


def _as_pair(record: Any) -> tuple[Any, Any]:
    if not (isinstance(record, tuple | list) and len(record) == 2):
        return "", record
    name, item = record
    is_record = isinstance(name, Protein) or hasattr(name, "seq")
    if is_record or (_SEQUENCE_FOR_AN_ID.fullmatch(str(name)) and str(name) != str(item)):
        raise InputError(
            "a pair is an id and its sequence, but this one holds two sequences; give each as a record of "
            "its own, or use a mapping if such ids are meant"
        )
    return name, item


def _named_proteins(
    pairs: Iterable[tuple[Any, Any]], on_skip: Callable[[Skipped], None] | None
) -> Iterator[Protein]:
    for rank, (key, item) in enumerate(pairs, 1):
        name, fallback_id = as_one_word(str(key)), f"sequence_{rank}"
        try:
            protein = _protein_of(item, name, fallback_id)
        except InputError as error:
            label = name or (item.id if isinstance(item, Protein) else error.source) or fallback_id
            if on_skip is None:
                raise InputError(error.reason, error.source or label[:200], error.line) from None
            on_skip(Skipped(label[:200], getattr(item, "source", ""), error.line, error.reason))
        else:
            yield protein


def _rows_of_frame(frame: Any) -> Iterable[tuple[Any, Any]]:
    labels = list(frame.columns)
    headings = find_headings([str(label) for label in labels])
    sequences = frame[labels[headings.sequence]]
    index = getattr(frame, "index", range(len(sequences)))
    ids = index if headings.id is None else frame[labels[headings.id]]
    # A missing cell is None or NaN.
    cells = [cell if hasattr(cell, "upper") or isinstance(cell, Protein) else "" for cell in sequences]
    if len(cells) > 1 and all(isinstance(cell, str) and is_one_residue(cell) for cell in cells):
        raise InputError(ROW_FOR_EACH_RESIDUE)
    return zip(ids, cells, strict=True)


def _entry_of(item: Any, fallback_id: str) -> Entry:
    if item is None or isinstance(item, float):  # a missing cell is None or NaN
        return Entry("", "", 0)
    if isinstance(item, str):
        if _FILE_NAME.fullmatch(item):
            raise InputError(f"{item!r} looks like a file name; read files with segmenter.io.read_proteins")
        if not item.lstrip().startswith(">"):
            return Entry("", with_dots_as_stops(item), 0)
        blocks = [(1, "\n".join(item.splitlines()) + "\n")]
        entry, *more = read_fasta(blocks, dialect_of(list(split_fasta(blocks))))
        if more:
            raise InputError(
                f"the text holds {len(more) + 1} records; read it with segmenter.io.read_proteins"
            )
        return entry

    from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError
    from Bio.SeqRecord import SeqRecord

    header = ""
    if isinstance(item, SeqRecord):
        name = "" if item.id in (None, "", "<unknown id>") else as_one_word(item.id)
        description = "" if item.description == "<unknown description>" else item.description
        header = description if description.split()[:1] == [name] else f"{name or fallback_id} {description}"
        item = Seq("") if item.seq is None else item.seq
    if not isinstance(item, Seq | MutableSeq):
        raise TypeError(f"expected a str, Seq, SeqRecord or Protein, not {type(item).__name__}")
    try:
        return Entry(header, with_dots_as_stops(str(item)), 0)
    except UndefinedSequenceError:
        return Entry(header, "", 0)
