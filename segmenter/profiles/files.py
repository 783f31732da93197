"""Finding each protein's profile in a file or a folder, and making sure that it is that protein's."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError
from segmenter.io import text
from segmenter.io.entries import Skipped, errors_at, passing
from segmenter.io.fasta import split_fasta
from segmenter.io.limits import MAX_PROFILE_FILE_TEXT
from segmenter.io.text import ALIGNMENT_SUFFIXES, PROFILE_SUFFIXES, Source, source_name, split_suffix
from segmenter.profiles.alignments import ANNOTATION_ROW, Alignment, Sample, residues_of
from segmenter.profiles.reader import query_of, read_families
from segmenter.profiles.recognition import recognise
from segmenter.records import Protein

_SUFFIXES = (*PROFILE_SUFFIXES, ".fasta", ".fas", ".fa", ".txt")
_WITH_HEADERS = (*ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")

_AS_X = str.maketrans("BJOUZ*", "XXXXXX")  # as search programs write the residues that they do not know
_ROW_OVERHEAD = 200  # bytes


class ProfileSource:
    """Profiles that are in files already.

    Parameters
    ----------
    path : path
        One profile file, or a folder of them. A record's file has its id as name or as first header, or is
        an alignment that starts with its sequence.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._only = None if os.path.isdir(path) else ProfileFile(path)  # noqa: PTH112  (never raises)
        self._files = [] if self._only else _profiles_in(self.path)
        self._by_name: dict[str, list[Path]] = {}
        for file in self._files:
            self._by_name.setdefault(_loosely(_stem(file)), []).append(file)

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile, and its alignment if the file is one.

        Parameters
        ----------
        protein : Protein
        """
        if self._only:
            return self._only.attach(protein)
        mismatch = None
        for file in self._candidates(protein):
            profiles = ProfileFile(file)
            try:
                return profiles.attach(protein)
            except InputError as error:
                mismatch = mismatch or error
        stem = re.sub(r"[^\w.-]", "_", protein.id)
        raise mismatch or InputError(
            f"no profile for {protein.id}; add {stem}.pssm, {stem}.a3m or the like to the folder", self.path
        )

    def attach_many(
        self, proteins: Iterable[Protein], on_skip: Callable[[Skipped], None] | None = None
    ) -> Iterator[Protein]:
        """Each protein with its profile, lazily and in order.

        Parameters
        ----------
        proteins : iterable of Protein
        on_skip : callable, optional
            Told of each protein whose profile is missing, broken or another's. Without it, that is an error.
        """
        return passing(self.attach, proteins, on_skip)

    def _candidates(self, protein: Protein) -> Iterator[Path]:
        # Loose matching is safe, because the sequence is checked afterwards.
        names = [protein.id, *protein.id.split("|")[1:2]]
        by_name = self._named([*names, _stem(protein.source)], protein)
        keys: list[str | bytes] = [*map(_loosely, names), _sequence_key(protein.sequence)]
        by_content = (file for key in keys for file in _others(self._by_content.get(key, []), protein)[:1])
        # A numbered alignment may be that of the next record, and yet hold this one as a hit.
        if by_name and protein.id.isdecimal() and split_suffix(by_name[0].name)[1] in ALIGNMENT_SUFFIXES:
            own = self._by_content.get(keys[-1], [])
            by_name = by_name if by_name[0] in own else [*_others(own, protein)[:1], *by_name]
        return chain(by_name, by_content)

    def _named(self, names: list[str], protein: Protein) -> list[Path]:
        """The best file of the first name that has any. An empty one, as a search may leave, comes last."""
        for name in names:
            if files := _others(self._by_name.get(_loosely(name), []), protein):
                return [min(files, key=lambda file: (_is_empty(file), _stem(file) != name))]
        return []

    @cached_property
    def _by_content(self) -> dict[str | bytes, list[Path]]:
        """MMseqs2 and ColabFold name their files 0.a3m, 1.a3m, and ColabFold may call every query 101."""
        found: dict[str | bytes, list[Path]] = {}
        for file in self._files:
            if split_suffix(file.name)[1] in _WITH_HEADERS:
                with suppress(InputError):  # a broken file is reported only to a record that it is named for
                    for key in _opening_keys(file):
                        found.setdefault(key, []).append(file)
        return found


def _profiles_in(folder: Path) -> list[Path]:
    """Those of the preferred formats come first."""
    try:
        visible = [file for file in folder.iterdir() if not file.name.startswith(".")]
    except OSError as error:
        raise text.unreadable(error, source_name(folder)) from error
    files = [file for file in visible if split_suffix(file)[1] in _SUFFIXES and not file.is_dir()]
    if not files:
        raise InputError(f"the folder holds no profiles (looked for {', '.join(_SUFFIXES)})", folder)
    return sorted(files, key=lambda file: (_SUFFIXES.index(split_suffix(file)[1]), file.name))


def _stem(file: Path | str) -> str:
    return split_suffix(file)[0].name


def _opening_keys(file: Path) -> list[str | bytes]:
    """The id, accession and sequence of a file's query. FASTA is read no further than that row."""
    opened = text.open_text(file)
    if recognise(opened) in ("a3m", "aligned-fasta", "fasta"):
        rows = (row for row in split_fasta(opened.blocks) if row.header is not None)
        if not (first := next((row for row in rows if not ANNOTATION_ROW.match(row.header or "")), None)):
            return []
        name, sequence = text.split_header(first.header)[0], first.text
    else:
        query = query_of(next(read_families(file)))
        name, sequence = query.id, query.sequence
    return [*map(_loosely, [name, *name.split("|")[1:2]]), _sequence_key(sequence)]


def _sequence_key(row: str) -> bytes:
    letters = re.sub("[^A-Z*]", "", row.upper()).rstrip("*")
    return hashlib.sha256(re.sub(f"[^{AMINO_ACIDS}]", "X", letters).encode()).digest()


def _others(files: list[Path], protein: Protein) -> list[Path]:
    return [file for file in files if not _is_same(file, protein.source)]


def _is_empty(file: Path) -> bool:
    try:
        return file.stat().st_size == 0
    except OSError:
        return True


def _is_same(file: Path, source: str) -> bool:
    try:
        return file.samefile(source)
    except (OSError, ValueError):  # the source is a stream, or the protein was made in code
        return False


def _loosely(name: str) -> str:
    """Without the case and punctuation that get lost when an id becomes a file name."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


class ProfileFile:
    """One matrix, or any number of alignments, in any row of which a protein may be."""

    def __init__(self, path: Source) -> None:
        self._path = path
        self._families: list[Alignment | Protein] = []
        size = 0
        for family in read_families(path):
            self._families.append(family)
            if isinstance(family, Alignment):
                size += sum(len(row.header) + len(row.letters) + _ROW_OVERHEAD for row in family.rows)
            if size > MAX_PROFILE_FILE_TEXT:
                raise InputError(
                    f"the alignments take more than the limit of {MAX_PROFILE_FILE_TEXT:,} bytes; "
                    "give this file as the input, or one file for each protein in a folder",
                    source_name(path),
                )
        self._rows = _RowIndex(self._families)

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile. Raises InputError if the file has none for it."""
        query = self._rows.query_for(protein)
        if query is None and self._rows.is_sampled and text.regular_file(self._path):
            families = read_families(self._path, wanted=protein)
            query = next(filter(None, (_RowIndex([one]).query_for(protein) for one in families)), None)
        if query is None and (count := len(self._families)) > 1:
            reason = f"none of the {count} alignments has a row with the sequence of {protein.id}"
            raise InputError(reason, source_name(self._path))
        return with_profile(protein, query or self._first_query)

    @cached_property
    def _first_query(self) -> Protein:
        return query_of(self._families[0])


def profile_of_alignment(alignment: Any, query: Protein) -> Protein:
    """`query` with the profile of one of Biopython's alignments, in which it must be a row.

    Parameters
    ----------
    alignment : Bio.Align.MultipleSeqAlignment or Bio.Align.Alignment
    query : Protein
    """
    sample = Sample("the alignment", query)
    records = getattr(alignment, "sequences", alignment)
    with errors_at(sample.source):
        for index, record in enumerate(records):
            name = getattr(record, "id", None) or f"row_{index + 1}"
            row = alignment[index] if records is not alignment else str(record.seq)
            sample.extend(sample.offer(name, None, row), row, None)
        family = sample.finish()
    return with_profile(query, _RowIndex([family]).query_for(query) or query_of(family))


def with_profile(protein: Protein, query: Protein) -> Protein:
    """`protein` with the profile and alignment of `query`, which must have the same sequence."""
    ours, theirs, profile = protein.sequence, query.sequence, query.profile
    if len(theirs) == len(ours) + 1 and theirs[-1] == "X" and not query.alignment and profile is not None:
        theirs, profile = theirs[:-1], profile[:-1]  # the search was given the final stop
    if (index := _first_difference(ours, theirs)) is not None:
        letters = [sequence[index] if index < len(sequence) else "nothing" for sequence in (ours, theirs)]
        lengths = f" ({len(ours)} residues against {len(theirs)})" if len(ours) != len(theirs) else ""
        raise InputError(
            f"the profile does not match {protein.id}: at position {index + 1} the sequence has {letters[0]} "
            f"and the profile has {letters[1]}{lengths}; give a profile made from this sequence",
            query.source,
        )
    rows, as_read = query.alignment, query.alignment_as_read
    return replace(protein, profile=profile, alignment=rows, alignment_as_read=as_read, depth=query.depth)


class _RowIndex:
    """Rows by their residues. An alignment's own query goes before the other rows of any."""

    def __init__(self, families: list[Alignment | Protein]) -> None:
        # Backwards, so that the first of equal rows is the one that stays.
        self._alignments = [family for family in reversed(families) if isinstance(family, Alignment)]
        self._queries = {_key(each, each.query): (each, each.query) for each in self._alignments}
        self.is_sampled = any(alignment.is_sample for alignment in self._alignments)

    @cached_property
    def _others(self) -> dict[str, tuple[Alignment, int]]:
        places = ((each, row) for each in self._alignments for row in reversed(range(len(each.rows))))
        return {_key(*place): place for place in places}

    def query_for(self, protein: Protein) -> Protein | None:
        key = protein.sequence.translate(_AS_X)
        if key in self._queries:
            return query_of(*self._queries[key])
        if f"{key}X" in self._queries:  # the search was given the final stop
            return query_of(*self._queries[f"{key}X"], final_x_is_stop=True)
        return query_of(*self._others[key]) if key in self._others else None


def _key(alignment: Alignment, row: int) -> str:
    return residues_of(alignment.rows[row].text).translate(_AS_X)


def _first_difference(ours: str, theirs: str) -> int | None:
    shared = min(len(ours), len(theirs))
    for index in np.flatnonzero(encode_residues(ours[:shared]) != encode_residues(theirs[:shared])):
        # Search programs write X for the rare residues that they do not know.
        if ours[index] in AMINO_ACIDS or theirs[index] in AMINO_ACIDS:
            return int(index)
    return None if len(ours) == len(theirs) else shared
