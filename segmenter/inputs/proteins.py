"""The stream of proteins that every command and the library read, and its policy for bad records."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from segmenter._util.names import NameRegistry
from segmenter.errors import InputError
from segmenter.io.entries import AlignmentNote, Entry, Note, NoteKind, Remark, Skipped, errors_at, warn_of
from segmenter.io.residues import placeholder_warning
from segmenter.io.sequences.checking import check, entry_of, split_chains
from segmenter.io.sequences.detect import read_sequences
from segmenter.io.text import Source, Text, id_from_name, open_text, source_name, split_header, split_suffix
from segmenter.profiles import AnyProfileSource, open_profiles, recognition
from segmenter.profiles.reader import EMPTY, families_in, query_of, remarks_on_depth, rows_as_proteins
from segmenter.records import Protein

_NOTHING = "no sequences found: the file is empty or has only comments or headings"
_ONLY_SEQUENCES = (
    "the model needs a profile, and this file holds only sequences; add --database, or --profile with an "
    "alignment, a PSSM or a folder of them, or choose a sequence-only model"
)
_IF_ALIGNED = "; if its rows are one alignment, save it under a name that ends in .a3m or .afa"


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
    on_skip: Callable[[Skipped], None] = warn_of,
    on_note: Callable[[Note], None] = warn_of,
) -> Iterator[Protein]:
    """Stream the proteins of files, in order and with distinct ids.

    Every record, or every chain where `:` or `/` joins several, becomes one protein or one call of `on_skip`.
    An alignment becomes its query, and a note counts its other rows. A broken file raises InputError.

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
    profiles = open_profiles("", True, profile=profile, database=database)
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
            text, count_before = open_text(source), count
            name = text.name
            # A bare sequence is named after its file, and any other record without an id by its rank.
            file_id = text.file and id_from_name(name)
            for record in self._records(text, must_be_profile):
                count += 1
                fallback_id = (record.header is None and file_id) or f"sequence_{count}"
                for chain in split_chains(record, fallback_id):
                    try:
                        protein, remarks = self._usable(chain, name, fallback_id)
                    except InputError as error:
                        label = split_header(chain.header)[0][:200] or fallback_id
                        self.skip(Skipped(label, name, chain.line, error.reason))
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

    def _records(self, text: Text, must_be_profile: bool) -> Iterator[Entry]:
        """Unchecked records of sequences, or the proteins of a structure, an alignment or a profile."""
        name = text.name
        stem, suffix = split_suffix(name)
        if not text.head:
            if suffix in (".pssm", ".mtx", ".hhm", ".a3m", ".sto"):
                yield Entry(stem.name, "", 0, EMPTY)
            return
        found = recognition.recognise(text)
        if found == "table" and not self.aligned:
            doubt = "the rows could be separate proteins or Boltz's alignment"
            raise InputError(f"{doubt}; for proteins, rename the column 'key' to 'id'{_IF_ALIGNED}", name)
        # Gaps show a family only to a model that needs one. Any other model can predict every row.
        rows = recognition.first_rows(text.head) if must_be_profile else []
        if found is None or (found == "fasta" and not self.aligned and not recognition.are_gapped(rows)):
            with errors_at(name):
                records = read_sequences(text)
                if self.aligned:
                    raise InputError("--aligned needs aligned FASTA, A2M, A3M, Stockholm or Clustal")
                if must_be_profile:
                    raise InputError(_ONLY_SEQUENCES + _IF_ALIGNED * recognition.line_up(rows))
                yield from records
            return
        for family in families_in(text, found):
            if not self.aligned:
                self._note_other_rows(query := query_of(family))
                yield entry_of(query)
            elif isinstance(family, Protein):
                raise InputError("this is a profile, which has no rows; leave --aligned out", name)
            else:
                yield from map(entry_of, rows_as_proteins(family, must_be_profile))

    def _note_other_rows(self, query: Protein) -> None:
        others = (query.depth or 1) - 1
        message = "the file is an alignment or profile, read as its query"
        if others:
            rows = "rows" if others > 1 else "row"
            message += f", and not its {others:,} other {rows} (--aligned predicts every row)"
        if others or not self.needs_profile:
            kind: NoteKind = "family" if self.needs_profile else "query only"
            note = AlignmentNote(query.id, query.source, query.line, kind, message)
            note.other_rows = others
            self.on_note(note)

    def _usable(self, record: Entry, source: str, fallback_id: str) -> tuple[Protein, list[Remark]]:
        protein, remarks = check(record, source, self.allow_nucleotides)
        if warning := placeholder_warning(protein.sequence, is_structure=bool(protein.numbers)):
            remarks.append(("placeholder", warning))
        if not protein.id:
            lines = record.text.strip().count("\n") + 1 if record.header is None else 1
            joined = f", and its {lines} lines were read as one chain" if lines > 1 else ""
            protein = replace(protein, id=fallback_id)
            remarks.append(("generated id", f"the record has no id, so this one was generated{joined}"))
        for kind, message in remarks:
            if self.strict and kind in ("internal stop", "glued header"):
                raise InputError(message)
        return protein, remarks
