"""The stream of proteins that every command and the library read, and its policy for bad records."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from segmenter.errors import InputError
from segmenter.io.compression import SUFFIXES
from segmenter.io.entries import Entry, Note, NoteKind, Skipped
from segmenter.io.names import NameRegistry
from segmenter.io.profiles import ProfileSource
from segmenter.io.sequences.checking import as_one_word, check, split_header, warn_of_note, warn_of_skip
from segmenter.io.sequences.detect import read_records, regular_file
from segmenter.io.text import Source, source_name
from segmenter.records import Protein

Remarks = list[tuple[NoteKind, str]]

_NOTHING = "no sequences found: the file is empty or has only comments"


def read_proteins(
    sources: Source | Iterable[Source],
    *,
    strict: bool = False,
    allow_nucleotides: bool = False,
    profile: str | os.PathLike[str] | None = None,
    needs_profile: bool = False,
    on_skip: Callable[[Skipped], None] = warn_of_skip,
    on_note: Callable[[Note], None] = warn_of_note,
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
        if name := as_one_word(stem):
            return name
    return f"sequence_{count}"


def _id_of(record: Entry | Protein) -> str:
    return record.id if isinstance(record, Protein) else split_header(record.header)[0]


def _usable(
    record: Entry | Protein, source: str, fallback_id: str, allow_nucleotides: bool, strict: bool
) -> tuple[Protein, Remarks]:
    if isinstance(record, Protein):
        entry = Entry(f"{record.id or fallback_id} {record.description}", record.sequence, 0)
        checked, remarks = check(entry, source, allow_nucleotides)
        protein = replace(record, id=checked.id, description=checked.description)
    else:
        protein, remarks = check(record, source, allow_nucleotides)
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


def _with_profile(protein: Protein, profiles: ProfileSource) -> Protein:
    try:
        return profiles.attach(protein)
    except InputError as error:
        elsewhere = error.source and error.source != protein.source
        raise InputError(str(error) if elsewhere else error.reason) from None


def _place(source: str, line: int | None) -> str:
    return f"{source}, line {line}" if line else source
