"""Profiles from a search of a sequence database with MMseqs2, and the index of it that the cache keeps."""

import hashlib
import os
import re
import string
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from segmenter._util.caches import cached_folder
from segmenter._util.files import scratch_folder
from segmenter.apps import mmseqs
from segmenter.errors import InputError
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.text import read_blocks, source_name, unreadable
from segmenter.profiles.alignments import ANNOTATION_ROW, match_columns
from segmenter.profiles.saved import SavedAlignments
from segmenter.profiles.scoring import scores_of_alignment
from segmenter.records import Protein
from segmenter.runtime import Runtime, count_threads

_HEADER_OR_COMMENT = re.compile(r"([>;#].*\n)")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))

_LAYOUT = 2  # raise it when an index is made differently
_NAME = "sequences"


def checksum_of(files: Iterable[str | os.PathLike[str]]) -> str:
    """The SHA-256 of the files' contents, one after another."""
    digest = hashlib.sha256()
    for file in files:
        try:
            with open(file, "rb") as stream:  # noqa: PTH123 - Path("") would mean the current folder
                hashlib.file_digest(stream, lambda: digest)
        except OSError as error:
            raise unreadable(error, source_name(file)) from None
    return digest.hexdigest()


class Database:
    """Refuses at once a path that is plainly no database of proteins. The index is made at first need."""

    def __init__(self, path: str | os.PathLike[str], cache: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._name = source_name(path)
        self._cache = Path(cache, "databases").absolute()
        self._prepared: Path | None = None
        self._is_fasta = not mmseqs.is_database(self.path)
        try:
            self._check_fasta() if self._is_fasta else self._check_mmseqs()
        except OSError as error:
            raise unreadable(error, source_name(error.filename or path)) from None

    @cached_property
    def fingerprint(self) -> str:
        if self._is_fasta:
            return checksum_of([self.path])
        return checksum_of([*mmseqs.data_files(self.path), f"{self.path}.index"])

    def prepared(self, program: mmseqs.MMseqs) -> Path:
        """The name to give MMseqs2."""
        if not self._is_fasta:
            return self.path
        if self._prepared is None or not mmseqs.is_database(self._prepared):
            key = hashlib.sha256(f"{_LAYOUT} {program.version()} {self.fingerprint}".encode()).hexdigest()[
                :32
            ]
            folder = cached_folder(self._cache / key, partial(self._index, program), f"indexing {self._name}")
            self._prepared = folder / _NAME
        return self._prepared

    def check_readable_by(self, program: mmseqs.MMseqs) -> None:
        if (
            not self._is_fasta
            and mmseqs.is_padded_for_gpus(self.path)
            and not program.reads_padded_databases()
        ):
            raise InputError(
                f"this database is padded for GPUs, and MMseqs2 {program.version()} finds nothing in it; "
                "name the database or FASTA file that it was made from, or install a newer MMseqs2",
                self._name,
            )

    def _index(self, program: mmseqs.MMseqs, folder: Path) -> None:
        fasta = folder / "input.fasta"
        with fasta.open("wb") as stream:
            stream.writelines(_plain_fasta(block) for _, block in read_blocks(self.path))
            stream.write(b"\n")
        program.create_database(fasta, _NAME)
        fasta.unlink()

    def _check_mmseqs(self) -> None:
        if not mmseqs.holds_proteins(self.path):
            raise InputError("this MMseqs2 database does not hold protein sequences", self._name)
        headers = Path(f"{self.path}_h")
        for file in (*mmseqs.data_files(self.path), *mmseqs.data_files(headers), Path(f"{self.path}.index")):
            if not file.is_file():
                raise InputError(f"this MMseqs2 database lacks its file {file.name}", self._name)

    def _check_fasta(self) -> None:
        stem = self.path.parent / re.sub(r"(_h)?(\.(dbtype|index|lookup|source|idx))*$", "", self.path.name)
        if mmseqs.is_database(stem):
            raise InputError(f"this is one file of an MMseqs2 database; name it as {stem}", self._name)
        if self.path.is_dir():
            raise InputError("this is a folder; name a FASTA file or an MMseqs2 database in it", self._name)
        if not self.path.exists() and any(Path(f"{self.path}.{end}").exists() for end in ("pin", "pal")):
            advice = "write it as FASTA with `blastdbcmd -entry all`"
            raise InputError(f"this is a BLAST database; {advice}", self._name)
        if self.path.exists() and not self.path.is_file():
            raise InputError("a database is read more than once, so it must be a file", self._name)
        opening = b""
        for _, block in read_blocks(self.path):
            if opening := _plain_fasta(block).strip():
                break
        if not opening:
            raise InputError("the database is empty", self._name)
        if not opening.startswith(b">"):
            raise InputError("not a FASTA file or an MMseqs2 database", self._name)
        if looks_like_nucleotides(re.sub(rb">.*|\n", b"", opening).decode()):
            raise InputError("the database holds nucleotides; give one of proteins", self._name)


def _plain_fasta(block: str) -> bytes:
    """Headers and capitals alone: MMseqs2 reads anything else as an unknown or a masked residue."""
    pieces = [piece.encode() for piece in _HEADER_OR_COMMENT.split(block)]
    pieces[::2] = [letters.translate(None, _NOT_LETTERS).upper() for letters in pieces[::2]]
    pieces[1::2] = [b"\n" + line if line.startswith(b">") else b"" for line in pieces[1::2]]
    return b"".join(pieces)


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
        self._database.check_readable_by(self._program)
        self._saved = None
        if alignments is not None:
            self._saved = SavedAlignments(alignments, self.fingerprint, self.method)
        self._say = progress or (lambda message: None)

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the database's content."""
        return self._database.fingerprint

    @property
    def method(self) -> str:
        """All that decides which relatives are found, other than the protein and the database."""
        return self._program.search_method()

    @property
    def memory(self) -> int:
        """The bytes that one search takes, without the index that all the searches on a machine share."""
        return mmseqs.search_memory(self._database.prepared(self._program))

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile, alignment and depth. For many, `attach_many` is far quicker.

        Parameters
        ----------
        protein : Protein
        """
        (attached,) = self.attach_many([protein])
        return attached

    def attach_many(
        self, proteins: Iterable[Protein], on_skip: Callable[..., None] | None = None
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
            yield from self._attach_group(group, done)
            done += len(group)

    def _attach_group(self, group: list[Protein], done: int) -> Iterator[Protein]:
        queries = [re.sub("[^A-Z]", "X", protein.sequence.upper()) for protein in group]
        saved = self._saved
        chains = list(zip(group, queries, strict=True))
        unsaved = [query for protein, query in chains if not (saved and saved.find(protein, query))]
        with ExitStack() as stack:
            hits = self._search(unsaved, f"proteins {done + 1:,} to {done + len(group):,}", stack)
            searched = set(unsaved)
            if saved:  # all of them first, so that a failure further on does not waste the search
                for protein, query in chains:
                    if query in searched:
                        saved.save(protein, query, _a3m(protein, query, hits(query)))
            for protein, query in chains:
                if saved and query not in searched:
                    yield _with_alignment(protein, saved.read(protein, query))
                else:
                    yield _with_alignment(protein, _a3m(protein, query, hits(query)))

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

        scratch = stack.enter_context(scratch_folder())
        hits = self._program.search(list(distinct), database, scratch, report)
        indices = {query: index for index, query in enumerate(distinct)}
        return lambda query: hits(indices[query]) if query in indices else b""


def _groups(proteins: Iterable[Protein]) -> Iterator[list[Protein]]:
    group: list[Protein] = []
    residues = size = 0
    for protein in proteins:
        group.append(replace(protein, profile=None, alignment=(), alignment_as_read=None))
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


def _with_alignment(protein: Protein, a3m: bytes) -> Protein:
    """`a3m` has two lines for each row, as MMseqs2 writes it."""
    lines = a3m.decode(errors="replace").split("\n")[:-1]
    rows = tuple((header[1:].strip(), row) for header, row in zip(lines[::2], lines[1::2], strict=True))
    profile = scores_of_alignment(match_columns(row) for _, row in rows)
    return replace(protein, profile=profile, alignment=rows, depth=len(rows))
