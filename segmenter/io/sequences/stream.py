"""The stream of proteins that every command and the library read, and its policy for bad records."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from segmenter._util.names import NameRegistry
from segmenter.errors import InputError
from segmenter.io.entries import Entry, Note, Remark, Skipped
from segmenter.io.profiles.reader import remarks_on_depth, split_suffix
from segmenter.io.profiles.source import AnyProfileSource, open_profiles
from segmenter.io.residues import placeholder_warning
from segmenter.io.sequences.checking import as_one_word, check, split_header, warn_of_note, warn_of_skip
from segmenter.io.sequences.complexes import split_chains
from segmenter.io.sequences.detect import read_records
from segmenter.io.text import Source, regular_file, source_name
from segmenter.records import Protein

_NOTHING = "no sequences found: the file is empty or has only comments or headings"
_QUERY_ONLY: Remark = (
    "query only",
    "the file is an alignment or profile, read as its query (--aligned predicts every row of an alignment)",
)


def read_proteins(
    sources: Source | Iterable[Source],
    *,
    strict: bool = False,
    allow_nucleotides: bool = False,
    profile: str | os.PathLike[str] | AnyProfileSource | None = None,
    needs_profile: bool = False,
    aligned: bool = False,
    database: str | os.PathLike[str] | None = None,
    select: Callable[[Iterator[Protein]], Iterator[Protein]] | None = None,
    on_skip: Callable[[Skipped], None] = warn_of_skip,
    on_note: Callable[[Note], None] = warn_of_note,
) -> Iterator[Protein]:
    """Stream the proteins of files, in order and with distinct ids.

    Every record, or every chain where `:` or `/` joins several, becomes one protein or one call of `on_skip`.
    A broken file raises InputError.

    Parameters
    ----------
    sources : path, "-" or binary stream, or an iterable of those
        Sequences, tables, structures, alignments or profiles. An alignment is one record: its query.
    strict : bool
        Raise InputError for a bad record, instead of skipping it.
    allow_nucleotides : bool
        Take records that look like DNA or RNA for proteins.
    profile : path or profile source, optional
        A file, or a folder of files, with each protein's alignment or profile.
    needs_profile : bool
        Without `profile` or `database`, demand that each source be an alignment or a profile itself.
    aligned : bool
        Each source is an alignment, and every row is a protein with `columns` and `width`.
    database : path, optional
        A FASTA file or MMseqs2 database to search for each protein's profile.
    select : callable, optional
        Filters the stream of proteins before their profiles are looked for.
    on_skip : callable
        Given a `Skipped` for each bad record. By default, an InputWarning.
    on_note : callable
        Given a `Note` for each change or assumption. By default, an InputWarning unless it is routine.
    """
    is_one = isinstance(sources, str | os.PathLike) or hasattr(sources, "read")
    listed: list[Any] = [sources] if is_one else list(sources)  # type: ignore[arg-type]
    if profile is None or isinstance(profile, str | os.PathLike):
        profiles = open_profiles("", True, profile=profile, database=database)
    elif database is not None:
        raise InputError("give profile or database, not both")
    else:
        profiles = profile

    reading = _Reading(strict, allow_nucleotides, needs_profile, aligned, on_skip, on_note)
    proteins = reading.checked(listed, must_be_profile=needs_profile and profiles is None)
    names = [source_name(source) for source in listed]
    chosen = select or iter
    if profiles is None:
        proteins = chosen(reading.distinct(proteins, names))
    else:  # renaming comes last, because a profile is found by the id that the file gives
        proteins = reading.distinct(profiles.attach_many(chosen(proteins), reading.skip), names)
    for protein in proteins:
        if needs_profile or profiles is not None or protein.depth != 1:
            reading.note(protein, remarks_on_depth(protein))
        yield protein


@dataclass(frozen=True)
class _Reading:
    strict: bool
    allow_nucleotides: bool
    needs_profile: bool
    aligned: bool
    on_skip: Callable[[Skipped], None]
    on_note: Callable[[Note], None]

    def skip(self, skipped: Skipped) -> None:
        if self.strict:
            raise skipped.as_error() from None
        self.on_skip(skipped)

    def note(self, protein: Protein, remarks: list[Remark]) -> None:
        for kind, message in remarks:
            self.on_note(Note(protein.id, protein.source, protein.line, kind, message))

    def checked(self, sources: list[Source], must_be_profile: bool) -> Iterator[Protein]:
        count = 0
        for index, source in enumerate(sources):
            name = source_name(source)
            count_before = count
            for record in read_records(source, must_be_profile, self.aligned):
                count += 1
                fallback_id = _generated_id(record, source, count)
                for chain in split_chains(record, fallback_id) if isinstance(record, Entry) else [record]:
                    try:
                        protein, remarks = self._usable(chain, name, fallback_id)
                    except InputError as error:
                        self.skip(Skipped(_id_of(chain)[:200] or fallback_id, name, chain.line, error.reason))
                        continue
                    self.note(protein, remarks)
                    yield protein
            if count == count_before:
                if self.strict or (count == 0 and index == len(sources) - 1):
                    raise InputError(_NOTHING, name)
                self.on_note(Note("", name, None, "empty file", _NOTHING))

    def distinct(self, proteins: Iterator[Protein], sources: list[str]) -> Iterator[Protein]:
        index_of = {source: index for index, source in enumerate(sources)}
        with closing(NameRegistry("_dup")) as registry:
            for protein in proteins:
                unique = registry.claim(protein.id, index_of[protein.source], protein.line)
                if unique != protein.id:
                    index, line = registry.first_use(protein.id)
                    clash = f"the id is already used at {sources[index]}" + (f", line {line}" if line else "")
                    if self.strict:
                        self.skip(Skipped(protein.id[:200], protein.source, protein.line, clash))
                    remark: Remark = ("duplicate id", f"renamed from {protein.id}: {clash}")
                    protein = replace(protein, id=unique)
                    self.note(protein, [remark])
                yield protein

    def _usable(self, record: Entry | Protein, source: str, fallback_id: str) -> tuple[Protein, list[Remark]]:
        joined = ""
        if isinstance(record, Protein):
            entry = Entry(record.id and f"{record.id} {record.description}", record.sequence, 0)
            # A structure's residues are amino acids by name.
            checked, remarks = check(entry, source, self.allow_nucleotides or bool(record.numbers))
            protein = replace(record, id=checked.id, description=checked.description, source=source)
            if record.profile is not None and not (self.needs_profile or self.aligned):
                remarks.append(_QUERY_ONLY)
        else:
            protein, remarks = check(record, source, self.allow_nucleotides)
            if record.header is None and (lines := record.text.strip().count("\n")):
                joined = f", and its {lines + 1} lines were read as one chain"
        if warning := placeholder_warning(protein.sequence, is_structure=bool(protein.numbers)):
            remarks.append(("placeholder", warning))
        if not protein.id:
            protein = replace(protein, id=fallback_id)
            remarks.append(("generated id", f"the record has no id, so this one was generated{joined}"))
        for kind, message in remarks:
            if self.strict and kind in ("internal stop", "glued header"):
                raise InputError(message)
        return protein, remarks


def _generated_id(record: Entry | Protein, source: Source, count: int) -> str:
    """A bare sequence is named after its file, and any other record without an id by its rank in the run."""
    is_bare = isinstance(record, Entry) and record.header is None
    if is_bare and (path := regular_file(source)) and (name := as_one_word(split_suffix(path)[0].name)):
        return name
    return f"sequence_{count}"


def _id_of(record: Entry | Protein) -> str:
    return record.id if isinstance(record, Protein) else split_header(record.header)[0]
