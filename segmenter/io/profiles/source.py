"""Finding each protein's profile, and making sure that it is that protein's."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError, ModelError
from segmenter.io.entries import Skipped
from segmenter.io.profiles.alignments import ANNOTATION_ROWS
from segmenter.io.profiles.database import checksum_of
from segmenter.io.profiles.reader import ALIGNMENT_SUFFIXES, read_profile, split_suffix
from segmenter.io.profiles.search import DatabaseSearch
from segmenter.io.text import read_lines, source_name, unreadable
from segmenter.records import Protein
from segmenter.runtime import Runtime

# Where a record has several files, the earliest here wins.
PROFILE_SUFFIXES = (".pssm", ".profile", ".mtx", *ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")
_SUFFIXES = (*PROFILE_SUFFIXES, ".fasta", ".fas", ".fa", ".txt")
_WITH_HEADERS = (*ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")
_LONGEST_OPENING = 4_000_000


class AnyProfileSource(Protocol):
    """Where profiles come from: files, or a search."""

    @property
    def fingerprint(self) -> str:
        """A checksum of what the profiles are made from."""

    def attach(self, protein: Protein) -> Protein: ...

    def attach_many(
        self, proteins: Iterable[Protein], on_skip: Callable[[Skipped], None] | None = None
    ) -> Iterator[Protein]:
        """Lazily and in order. A protein that cannot have a profile goes to `on_skip`, or else raises."""


def open_profiles(
    model_name: str,
    needs_profile: bool,
    *,
    profile: str | os.PathLike[str] | None = None,
    database: str | os.PathLike[str] | None = None,
    alignments: str | os.PathLike[str] | None = None,
    runtime: Runtime | None = None,
    progress: Callable[[str], None] | None = None,
) -> AnyProfileSource | None:
    """The source that the options name, or None. Raises ModelError if the model would ignore it.

    Parameters
    ----------
    model_name : str
    needs_profile : bool
        Whether the model reads profiles.
    profile : path, optional
        As for `ProfileSource`.
    database, alignments, runtime, progress : optional
        As for `DatabaseSearch`.
    """
    if profile is not None and database is not None:
        raise InputError("give --profile or --database, not both")
    if alignments is not None and database is None:
        raise InputError("--alignments keeps what --database finds; to read a folder of them, use --profile")
    if profile is None and database is None:
        return None
    if not needs_profile:
        flag = "--profile" if database is None else "--database"
        raise ModelError(
            f"the model {model_name} reads only the sequence and would ignore {flag}; "
            f"add -m profile, or leave {flag} out"
        )
    if database is not None:
        return DatabaseSearch(database, alignments=alignments, runtime=runtime, progress=progress)
    return None if profile is None else ProfileSource(profile)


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
        self._only: Protein | None = None
        self._files: list[Path] = []
        self._by_name: dict[str, list[Path]] = {}
        if os.path.isdir(path):  # noqa: PTH112  (never raises)
            self._index()
        else:
            self._only = read_profile(path)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the file, or of the names and contents of the folder's profiles."""
        if self._only:
            return checksum_of([self.path])
        listing = "".join(f"{checksum_of([file])} {file.name}\n" for file in self._files)
        return hashlib.sha256(os.fsencode(listing)).hexdigest()

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile, and its alignment if the file is one.

        Parameters
        ----------
        protein : Protein
        """
        if self._only:
            return with_profile(protein, self._only)
        mismatch = None
        for file in self._candidates(protein):
            query = read_profile(file)
            try:
                return with_profile(protein, query)
            except InputError as error:  # 1.a3m may be the second record's, and not that of the id 1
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
        for protein in proteins:
            try:
                attached = self.attach(protein)
            except InputError as error:
                if on_skip is None:
                    raise
                reason = str(error) if error.source and error.source != protein.source else error.reason
                on_skip(Skipped(protein.id[:200], protein.source, protein.line, reason))
            else:
                yield attached

    def _index(self) -> None:
        try:
            files = [file for file in self.path.iterdir() if not file.name.startswith(".")]
        except OSError as error:
            raise unreadable(error, source_name(self.path)) from error
        ranked = []
        for file in files:
            base, suffix = split_suffix(file.name)
            if suffix in _SUFFIXES and not file.is_dir():
                ranked.append((_SUFFIXES.index(suffix), file.name, base.name))
        if not ranked:
            raise InputError(f"the folder holds no profiles (looked for {', '.join(_SUFFIXES)})", self.path)
        for _, name, stem in sorted(ranked):
            self._files.append(self.path / name)
            self._by_name.setdefault(_loosely(stem), []).append(self.path / name)

    def _candidates(self, protein: Protein) -> Iterator[Path]:
        # Loose matching is safe, because the sequence is checked afterwards.
        names = [protein.id, *protein.id.split("|")[1:2]]
        for name in (*names, split_suffix(protein.source)[0].name):
            if files := _others(self._by_name.get(_loosely(name), []), protein):
                yield next((file for file in files if split_suffix(file.name)[0].name == name), files[0])
                break
        for key in (*map(_loosely, names), _sequence_key(protein.sequence)):
            yield from _others(self._by_content.get(key, []), protein)[:1]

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


def _opening_keys(file: Path) -> list[str | bytes]:
    """The id, accession and sequence of an alignment's first row, read without the rest."""
    name, rows, length = None, [], 0
    for _, line in read_lines(file):
        text = line.strip("\0 \t")
        if text.startswith(">"):
            if name is not None and name not in ANNOTATION_ROWS:
                break
            name, rows = "".join(text[1:].split()[:1]), []
        elif text.startswith(("# STOCKHOLM", "HHsearch")):
            query = read_profile(file)
            name, rows = query.id, [query.sequence]
            break
        elif (length := length + len(line) + 1) > _LONGEST_OPENING:
            break
        else:
            rows.append(text)
    if name is None:
        return []
    return [*map(_loosely, [name, *name.split("|")[1:2]]), _sequence_key("".join(rows))]


def _sequence_key(row: str) -> bytes:
    letters = re.sub(r"[-.\s]", "", row.upper()).rstrip("*")
    return hashlib.sha256(re.sub(f"[^{AMINO_ACIDS}]", "X", letters).encode()).digest()


def _others(files: list[Path], protein: Protein) -> list[Path]:
    return [file for file in files if not _is_same(file, protein.source)]


def with_profile(protein: Protein, query: Protein) -> Protein:
    """`protein` with the profile and alignment of `query`, which must have the same sequence."""
    ours, theirs = protein.sequence, query.sequence
    if (index := _first_difference(ours, theirs)) is not None:
        letters = [sequence[index] if index < len(sequence) else "nothing" for sequence in (ours, theirs)]
        lengths = f" ({len(ours)} residues against {len(theirs)})" if len(ours) != len(theirs) else ""
        raise InputError(
            f"the profile does not match {protein.id}: at position {index + 1} the sequence has {letters[0]} "
            f"and the profile has {letters[1]}{lengths}; give a profile made from this sequence",
            query.source,
        )
    return replace(protein, profile=query.profile, alignment=query.alignment, depth=query.depth)


def _first_difference(ours: str, theirs: str) -> int | None:
    shared = min(len(ours), len(theirs))
    for index in np.flatnonzero(encode_residues(ours[:shared]) != encode_residues(theirs[:shared])):
        # Search programs write X for the rare residues that they do not know.
        if ours[index] in AMINO_ACIDS or theirs[index] in AMINO_ACIDS:
            return int(index)
    return None if len(ours) == len(theirs) else shared


def _is_same(file: Path, source: str) -> bool:
    try:
        return file.samefile(source)
    except (OSError, ValueError):  # the source is a stream, or the protein was made in code
        return False


def _loosely(name: str) -> str:
    """Without the case and punctuation that get lost when an id becomes a file name."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")
