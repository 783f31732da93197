"""Profiles from a search of a sequence database with MMseqs2, and the index of it that the cache keeps."""

import hashlib
import os
import re
import string
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from segmenter._util.caches import cached_folder
from segmenter._util.files import scratch_folder
from segmenter.apps import mmseqs
from segmenter.errors import InputError
from segmenter.io.entries import errors_at
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.text import file_checksum, read_blocks, source_name, unreadable
from segmenter.profiles.alignments import ANNOTATION_ROW, match_columns
from segmenter.profiles.saved import SavedAlignments
from segmenter.profiles.scoring import scores_of_alignment
from segmenter.records import Protein
from segmenter.runtime import Runtime, count_threads

_HEADER_OR_COMMENT = re.compile(r"([>;#].*\n)")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))

_LAYOUT = 2  # raise it when an index is made differently
_NAME = "sequences"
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
        self._path, self._name = Path(database), source_name(database)
        self._is_fasta = not mmseqs.is_database(self._path)
        self._indices = Path(runtime.cache, "databases").absolute()
        self._index: Path | None = None  # of a FASTA file, made at first need
        try:
            with errors_at(self._name):
                (_check_fasta if self._is_fasta else _check_mmseqs)(self._path)
        except OSError as error:
            raise unreadable(error, source_name(error.filename or database)) from None
        self._program = program = mmseqs.MMseqs(count_threads(runtime.threads))
        is_padded = not self._is_fasta and mmseqs.is_padded_for_gpus(self._path)
        if is_padded and not program.reads_padded_databases():
            raise InputError(
                f"this database is padded for GPUs, and MMseqs2 {program.version()} finds nothing in it; "
                "name the database or FASTA file that it was made from, or install a newer MMseqs2",
                self._name,
            )
        self._saved = None
        if alignments is not None:
            self._saved = SavedAlignments(alignments, self.fingerprint, self.method)
        self._say = progress or (lambda message: None)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the database's content."""
        if self._is_fasta:
            return file_checksum(self._path)
        return file_checksum(*mmseqs.data_files(self._path), f"{self._path}.index")

    @property
    def method(self) -> str:
        """All that decides which relatives are found, other than the protein and the database."""
        return self._program.search_method()

    @property
    def memory(self) -> int:
        """The bytes that one search takes, without the index that all the searches on a machine share."""
        return mmseqs.search_memory(self._prepared())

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
        database = self._prepared()
        self._say(f"searching {self._path.name} for {label}")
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

    def _prepared(self) -> Path:
        """The name to give MMseqs2."""
        if self._is_fasta and not (self._index and mmseqs.is_database(self._index)):
            key = hashlib.sha256(f"{_LAYOUT} {self._program.version()} {self.fingerprint}".encode())
            folder = self._indices / key.hexdigest()[:32]
            self._index = cached_folder(folder, self._make_index, f"indexing {self._name}") / _NAME
        return self._index or self._path

    def _make_index(self, folder: Path) -> None:
        fasta = folder / "input.fasta"
        with fasta.open("wb") as stream:
            stream.writelines(_plain_fasta(block) for _, block in read_blocks(self._path))
            stream.write(b"\n")
        self._program.create_database(fasta, _NAME)
        fasta.unlink()


def _check_mmseqs(path: Path) -> None:
    if not mmseqs.holds_proteins(path):
        raise InputError("this MMseqs2 database does not hold protein sequences")
    headers = Path(f"{path}_h")
    for file in (*mmseqs.data_files(path), *mmseqs.data_files(headers), Path(f"{path}.index")):
        if not file.is_file():
            raise InputError(f"this MMseqs2 database lacks its file {file.name}")


def _check_fasta(path: Path) -> None:
    stem = path.parent / re.sub(r"(_h)?(\.(dbtype|index|lookup|source|idx))*$", "", path.name)
    if mmseqs.is_database(stem):
        raise InputError(f"this is one file of an MMseqs2 database; name it as {stem}")
    if path.is_dir():
        raise InputError("this is a folder; name a FASTA file or an MMseqs2 database in it")
    if not path.exists() and any(Path(f"{path}.{end}").exists() for end in ("pin", "pal")):
        raise InputError("this is a BLAST database; write it as FASTA with `blastdbcmd -entry all`")
    if path.exists() and not path.is_file():
        raise InputError("a database is read more than once, so it must be a file")
    blocks = (_plain_fasta(block).strip() for _, block in read_blocks(path))
    if not (opening := next(filter(None, blocks), b"")):
        raise InputError("the database is empty")
    if not opening.startswith(b">"):
        raise InputError("not a FASTA file or an MMseqs2 database")
    if looks_like_nucleotides(re.sub(rb">.*|\n", b"", opening).decode()):
        raise InputError("the database holds nucleotides; give one of proteins")


def _plain_fasta(block: str) -> bytes:
    """Headers and capitals alone: MMseqs2 reads anything else as an unknown or a masked residue."""
    pieces = [piece.encode() for piece in _HEADER_OR_COMMENT.split(block)]
    pieces[::2] = [letters.translate(None, _NOT_LETTERS).upper() for letters in pieces[::2]]
    pieces[1::2] = [b"\n" + line if line.startswith(b">") else b"" for line in pieces[1::2]]
    return b"".join(pieces)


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
