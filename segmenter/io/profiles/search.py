"""Profiles from a search of a sequence database, with one run of MMseqs2 for many proteins."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from segmenter.apps import mmseqs
from segmenter.errors import InputError, OutputError, SegmenterError
from segmenter.io.entries import Skipped
from segmenter.io.profiles.database import Database
from segmenter.io.profiles.layouts import ANNOTATION_ROW
from segmenter.io.profiles.reader import profile_of_a3m
from segmenter.io.profiles.saved import SavedAlignments
from segmenter.io.profiles.scoring import scores_of_alignment
from segmenter.io.text import unreadable
from segmenter.records import Protein
from segmenter.runtime import Runtime, count_threads

# A group is minutes of searching, against seconds for starting MMseqs2.
_GROUP_RESIDUES = 1_000_000
_GROUP_PROTEINS = 10_000
_GROUP_BYTES = 100_000_000
_SECONDS_BETWEEN_MESSAGES = 30


class DatabaseSearch:
    """Gives each protein the profile of its homologues in a database. Needs the program `mmseqs`.

    Parameters
    ----------
    database : path
        A FASTA file, compressed or not, or an MMseqs2 database.
    alignments : path, optional
        A folder in which to keep each alignment as ID.a3m. Those already there are not searched again.
    runtime : Runtime, optional
        Gives the number of threads, and the cache for the index of a FASTA file.
    progress : callable, optional
        Called with a line of text now and then.
    """

    def __init__(
        self,
        database: str | os.PathLike[str],
        *,
        alignments: str | os.PathLike[str] | None = None,
        runtime: Runtime | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        runtime = runtime or Runtime()
        self._database = Database(database, runtime.cache)
        self._program = mmseqs.MMseqs(count_threads(runtime.threads))
        self._saved = None if alignments is None else SavedAlignments(alignments, self.fingerprint)
        self._say = progress or (lambda message: None)

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the database's content."""
        return self._database.fingerprint

    @property
    def seconds_in_mmseqs(self) -> float:
        """The time on the clock that MMseqs2 has taken so far, indexing included."""
        return self._program.seconds

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile, alignment and depth. For many, `attach_many` is far quicker.

        Parameters
        ----------
        protein : Protein
        """
        (attached,) = self.attach_many([protein])
        return attached

    def attach_many(
        self, proteins: Iterable[Protein], on_skip: Callable[[Skipped], None] | None = None
    ) -> Iterator[Protein]:
        """Each protein with its profile, alignment and depth, in order. With no hit, the depth is 1.

        Parameters
        ----------
        proteins : iterable of Protein
            Read a group at a time. A result does not depend on the rest of its group.
        on_skip : callable, optional
            Never called, since every protein gets a profile.
        """
        done = 0
        for group in _groups(proteins):
            try:
                yield from self._attach_group(group, done)
            except SegmenterError:
                raise
            except OSError as error:
                advice = "set TMPDIR to a folder with free space"
                raise OutputError(f"cannot keep the files of a search ({error}); {advice}") from error
            done += len(group)

    def _attach_group(self, group: list[Protein], done: int) -> Iterator[Protein]:
        queries = [re.sub("[^A-Z]", "X", protein.sequence.upper()) for protein in group]
        pairs = zip(group, queries, strict=True)
        files = [self._saved.find(*pair) if self._saved else None for pair in pairs]
        unsaved = [query for query, file in zip(queries, files, strict=True) if not file]
        with ExitStack() as stack:
            hits = self._search(unsaved, f"proteins {done + 1:,} to {done + len(group):,}", stack)
            if self._saved:  # all of them first, so that a failure further on does not waste the search
                for protein, query, file in zip(group, queries, files, strict=True):
                    if not file:
                        self._saved.save(protein, _a3m(protein, query, hits(query)))
            for protein, query, file in zip(group, queries, files, strict=True):
                if file:
                    yield _with_saved(protein, query, file)
                else:
                    yield _with_alignment(protein, query, _a3m(protein, query, hits(query)), protein.id)

    def _search(self, queries: list[str], label: str, stack: ExitStack) -> Callable[[str], bytes]:
        """From a query to the A3M rows of its hits, for as long as `stack` is open."""
        distinct = dict.fromkeys(query for query in queries if 0 < len(query) <= mmseqs.LONGEST_QUERY)
        if too_long := sum(len(query) > mmseqs.LONGEST_QUERY for query in queries):
            self._say(f"not searching for {too_long:,} of {label}: over {mmseqs.LONGEST_QUERY:,} residues")
        if not distinct:
            return lambda query: b""
        database = self._database.prepared(self._program)
        self._say(f"searching {self._database.path.name} for {label}")
        last_message = time.monotonic()

        def report(round_number: int, share: float) -> None:
            nonlocal last_message
            if time.monotonic() - last_message >= _SECONDS_BETWEEN_MESSAGES:
                last_message = time.monotonic()
                self._say(f"searching for {label}: round {round_number} of {mmseqs.ROUNDS}, {share:.0%}")

        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="segmenter-")))
        hits = self._program.search(list(distinct), database, scratch, report)
        indices = {query: index for index, query in enumerate(distinct)}
        return lambda query: hits(indices[query]) if query in indices else b""


def _groups(proteins: Iterable[Protein]) -> Iterator[list[Protein]]:
    group: list[Protein] = []
    residues = size = 0
    for protein in proteins:
        group.append(replace(protein, profile=None, alignment=()))
        residues += len(protein.sequence)
        size += len(protein.id) + len(protein.description) + 8 * len(protein.columns)
        if residues >= _GROUP_RESIDUES or len(group) >= _GROUP_PROTEINS or size >= _GROUP_BYTES:
            yield group
            group, residues, size = [], 0, 0
    if group:
        yield group


def _a3m(protein: Protein, query: str, hits: bytes) -> bytes:
    header = " ".join(f"{protein.id} {protein.description}".split())
    if ANNOTATION_ROW.match(header):  # a protein called Consensus would not be read as the query
        header = f"query {header}"
    return f">{header}\n{query}\n".encode(errors="replace") + hits


def _with_alignment(protein: Protein, query: str, a3m: bytes, source: str) -> Protein:
    text = a3m.decode(errors="replace")
    if text.count("\n") == 2:  # the query alone, which may be longer than an alignment is allowed to be
        rows = ((text[1 : text.index("\n")], query),)
        return replace(protein, profile=scores_of_alignment([query]), alignment=rows, depth=1)
    found = profile_of_a3m(text, source)
    return replace(protein, profile=found.profile, alignment=found.alignment, depth=found.depth)


def _with_saved(protein: Protein, query: str, file: Path) -> Protein:
    try:
        return _with_alignment(protein, query, file.read_bytes(), str(file))
    except OSError as error:
        raise unreadable(error, str(file)) from None
    except InputError as error:
        raise InputError(f"{error.reason}; delete the file to search again", file, error.line) from None
