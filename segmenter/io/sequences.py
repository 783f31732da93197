"""The stream of proteins that every command and the library read, and its policy for bad records."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from segmenter.errors import InputError, InputWarning
from segmenter.io.compression import SUFFIXES
from segmenter.io.detect import read_records, regular_file
from segmenter.io.entries import ROUTINE_NOTES, Entry, Note, NoteKind, Skipped
from segmenter.io.fasta import read_fasta
from segmenter.io.names import NameRegistry
from segmenter.io.profiles import ProfileSource
from segmenter.io.residues import MAX_RESIDUES, clean_residues, looks_like_nucleotides
from segmenter.io.text import Source, source_name
from segmenter.records import Protein

Remarks = list[tuple[NoteKind, str]]

_MAX_ID_LENGTH = 10_000  # tables repeat the id on every row
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_CLEAN_SEQUENCE = re.compile(r"[A-Z*]*[A-Z]")
_FILE_NAME = re.compile(r".*\.(fa|faa|fas|fasta|pep|seq|txt|gb|gbk|a3m|sto|pssm|gz|bz2|xz)")
_NUCLEOTIDES = "the sequence looks like nucleotides (DNA or RNA); translate it, or if it is a protein"
_NOTHING = "no sequences found: the file is empty or has only comments"


def as_protein(item: Any) -> Protein:
    """A string, `Seq`, `SeqRecord` or `Protein` as a normalised `Protein`."""
    if isinstance(item, Protein):
        if len(item.sequence) <= MAX_RESIDUES and _CLEAN_SEQUENCE.fullmatch(item.sequence):
            return item
        protein, remarks = _check(Entry("", item.sequence, 0), "", allow_nucleotides=True)
        if item.profile is not None and len(protein.sequence) != len(item.profile):
            raise InputError(
                f"{item.id}: the sequence and its profile differ in length", item.source, item.line
            )
        protein = replace(item, sequence=protein.sequence)
    else:
        protein, remarks = _check(_entry_of(item), "", allow_nucleotides=True)
        if looks_like_nucleotides(protein.sequence):
            raise InputError(f"{_NUCLEOTIDES} pass it as a segmenter.Protein", protein.id)
        protein = replace(protein, id=protein.id or "sequence", line=None)
    for kind, message in remarks:
        _warn_of_note(Note(protein.id, protein.source, protein.line, kind, message))
    return protein


def _entry_of(item: Any) -> Entry:
    if isinstance(item, str):
        if _FILE_NAME.fullmatch(item):
            raise InputError(f"{item!r} looks like a file name; read files with segmenter.io.read_proteins")
        if not item.lstrip().startswith(">"):
            return Entry("", item, 0)
        entries = list(read_fasta([(1, "\n".join(item.splitlines()) + "\n")], ""))
        if len(entries) > 1:
            raise InputError(
                f"the text holds {len(entries)} records; read it with segmenter.io.read_proteins"
            )
        return entries[0]

    from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError
    from Bio.SeqRecord import SeqRecord

    header = ""
    if isinstance(item, SeqRecord):
        name = "sequence" if item.id in (None, "", "<unknown id>") else "_".join(item.id.split())
        description = "" if item.description == "<unknown description>" else item.description
        header = description if description.split()[:1] == [name] else f"{name} {description}"
        item = Seq("") if item.seq is None else item.seq
    if not isinstance(item, Seq | MutableSeq):
        raise TypeError(f"expected a str, Seq, SeqRecord or Protein, not {type(item).__name__}")
    try:
        return Entry(header, str(item), 0)
    except UndefinedSequenceError:
        return Entry(header, "", 0)


def _warn_of_skip(skipped: Skipped) -> None:
    warnings.warn(str(skipped), InputWarning, stacklevel=3)


def _warn_of_note(note: Note) -> None:
    if note.kind not in ROUTINE_NOTES:
        warnings.warn(str(note), InputWarning, stacklevel=3)


def read_proteins(
    sources: Source | Iterable[Source],
    *,
    strict: bool = False,
    allow_nucleotides: bool = False,
    profile: str | os.PathLike[str] | None = None,
    needs_profile: bool = False,
    on_skip: Callable[[Skipped], None] = _warn_of_skip,
    on_note: Callable[[Note], None] = _warn_of_note,
) -> Iterator[Protein]:
    """Stream the proteins of paths, "-" or binary streams, in order and with distinct ids.

    Every record becomes one protein or one call of `on_skip`; with `strict`, a bad record raises InputError
    instead, as a broken file always does. A file that is an alignment or a profile is one record: its query.
    `profile` is a file, or a folder of files named by id. Without it, `needs_profile` demands that each
    source be an alignment or a profile itself.
    """
    if isinstance(sources, str | os.PathLike) or hasattr(sources, "read"):
        listed: list[Any] = [sources]
    else:
        listed = list(sources)
    names = [source_name(source) for source in listed]
    profiles = None if profile is None else ProfileSource(profile)
    count = 0
    with closing(NameRegistry("_dup")) as registry:
        for index, (source, name) in enumerate(zip(listed, names, strict=True)):
            count_before = count
            for record in read_records(source, needs_profile and profiles is None):
                count += 1
                fallback_id = _generated_id(record, source, count)
                try:
                    protein, remarks = _usable(record, name, fallback_id, allow_nucleotides, strict)
                    if profiles is not None:
                        protein = _with_profile(protein, profiles)
                    unique = registry.claim(protein.id, index, protein.line)
                    if unique != protein.id:
                        first_source, first_line = registry.first_use(protein.id)
                        clash = f"the id is already used at {_place(names[first_source], first_line)}"
                        if strict:
                            raise InputError(clash)
                        remarks.append(("duplicate id", f"renamed from {protein.id}: {clash}"))
                        protein = replace(protein, id=unique)
                except InputError as error:
                    skipped = Skipped(_id_of(record)[:200] or fallback_id, name, record.line, error.reason)
                    if strict:
                        raise skipped.as_error() from None
                    on_skip(skipped)
                    continue
                if isinstance(record, Protein) and not needs_profile:
                    remarks.append(
                        ("query only", "the file is an alignment or profile, read as this one query")
                    )
                for kind, message in remarks:
                    on_note(Note(protein.id, name, protein.line, kind, message))
                yield protein
            if count == count_before:
                if strict or (count == 0 and index == len(listed) - 1):
                    raise InputError(_NOTHING, name)
                on_note(Note("", name, None, "empty file", _NOTHING))


def _generated_id(record: Entry | Protein, source: Source, count: int) -> str:
    """A bare sequence is named after its file, and any other record without an id by its rank in the run."""
    if isinstance(record, Entry) and record.header is None and (path := regular_file(source)):
        stem = Path(path.stem).stem if path.suffix in SUFFIXES else path.stem
        if words := _CONTROL.sub(" ", stem).split():
            return "_".join(words)
    return f"sequence_{count}"


def _split_header(header: str | None) -> tuple[str, str]:
    name, description, *_ = [*_CONTROL.sub(" ", header or "").split(maxsplit=1), "", ""]
    return name, description.rstrip()


def _id_of(record: Entry | Protein) -> str:
    return record.id if isinstance(record, Protein) else _split_header(record.header)[0]


def _usable(
    record: Entry | Protein, source: str, fallback_id: str, allow_nucleotides: bool, strict: bool
) -> tuple[Protein, Remarks]:
    if isinstance(record, Protein):
        entry = Entry(f"{record.id or fallback_id} {record.description}", record.sequence, 0)
        checked, remarks = _check(entry, source, allow_nucleotides)
        protein = replace(record, id=checked.id, description=checked.description)
    else:
        protein, remarks = _check(record, source, allow_nucleotides)
        if not protein.id:
            protein = replace(protein, id=fallback_id)
            lines = record.text.strip().count("\n") + 1
            joined = (
                f", and its {lines} lines were read as one chain"
                if record.header is None and lines > 1
                else ""
            )
            remarks.append(("generated id", f"the record has no id, so this one was generated{joined}"))
    for kind, message in remarks:
        if strict and kind in ("internal stop", "glued header"):
            raise InputError(message)
    return protein, remarks


def _check(entry: Entry, source: str, allow_nucleotides: bool) -> tuple[Protein, Remarks]:
    if entry.problem:
        raise InputError(entry.problem)
    name, description = _split_header(entry.header)
    if len(name) > _MAX_ID_LENGTH:
        raise InputError(f"the id is longer than the limit of {_MAX_ID_LENGTH:,} characters")
    bare = entry.header is None
    first_line = entry.line and entry.line + (not bare)
    sequence, remarks = clean_residues(entry.text, first_line=first_line, bare=bare)
    if not allow_nucleotides and looks_like_nucleotides(sequence):
        raise InputError(f"{_NUCLEOTIDES} use --allow-nucleotides")
    if entry.glued:
        remarks.append(("glued header", "the header starts in the middle of a line"))
    if entry.had_states:
        remarks.append(("states line", "ignored the line of states under the sequence"))
    return Protein(name, sequence, description, source=source, line=entry.line), remarks


def _with_profile(protein: Protein, profiles: ProfileSource) -> Protein:
    try:
        return profiles.attach(protein)
    except InputError as error:
        elsewhere = error.source and error.source != protein.source
        raise InputError(str(error) if elsewhere else error.reason) from None


def _place(source: str, line: int | None) -> str:
    return f"{source}, line {line}" if line else source
