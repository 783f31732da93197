"""Finding each protein's profile, and making sure that it is that protein's."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Protocol

from segmenter.alphabet import AMINO_ACIDS
from segmenter.errors import InputError, ModelError
from segmenter.io.entries import Skipped
from segmenter.io.fasta import split_fasta
from segmenter.io.profiles.database import DatabaseSearch, checksum_of
from segmenter.io.profiles.matching import ProfileFile
from segmenter.io.profiles.reader import query_of, read_families
from segmenter.io.profiles.recognition import ALIGNMENT_SUFFIXES, recognise, split_suffix
from segmenter.io.text import peek, read_blocks, source_name, unreadable
from segmenter.profiles.a3m import ANNOTATION_ROW
from segmenter.records import Protein
from segmenter.runtime import Runtime

# Where a record has several files, the earliest here wins.
PROFILE_SUFFIXES = (".pssm", ".profile", ".mtx", *ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")
_SUFFIXES = (*PROFILE_SUFFIXES, ".fasta", ".fas", ".fa", ".txt")
_WITH_HEADERS = (*ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")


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
    check_use_of_profiles(model_name, needs_profile, profile is not None, database is not None)
    if alignments is not None and database is None:
        raise InputError("--alignments keeps what --database finds; to read a folder of them, use --profile")
    if database is not None:
        return DatabaseSearch(database, alignments=alignments, runtime=runtime, progress=progress)
    return None if profile is None else ProfileSource(profile)


def check_use_of_profiles(
    model_name: str, needs_profile: bool, has_profile: bool, has_database: bool
) -> None:
    if has_profile and has_database:
        raise InputError("give --profile or --database, not both")
    if (has_profile or has_database) and not needs_profile:
        flag = "--profile" if has_profile else "--database"
        raise ModelError(
            f"the model {model_name} reads only the sequence and would ignore {flag}; "
            f"add -m profile, or leave {flag} out"
        )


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
        self._only: ProfileFile | None = None
        self._files: list[Path] = []
        self._by_name: dict[str, list[Path]] = {}
        if os.path.isdir(path):  # noqa: PTH112  (never raises)
            self._index()
        else:
            self._only = ProfileFile(path)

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
        by_name = self._named([*names, split_suffix(protein.source)[0].name], protein)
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
                return [
                    min(files, key=lambda file: (_is_empty(file), split_suffix(file.name)[0].name != name))
                ]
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


def _opening_keys(file: Path) -> list[str | bytes]:
    """The id, accession and sequence of a file's query. FASTA is read no further than that row."""
    head, blocks = peek(read_blocks(file))
    if recognise(head, ".a3m") == "a3m":
        rows = (row for row in split_fasta(blocks) if row.header is not None)
        first = next((row for row in rows if not ANNOTATION_ROW.match(row.header or "")), None)
        if first is None:
            return []
        name, sequence = "".join((first.header or "").split()[:1]), first.text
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
