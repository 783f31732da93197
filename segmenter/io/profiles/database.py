"""Opening the database of a search: a FASTA file, or one of MMseqs2's own."""

import hashlib
import os
import re
import string
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from segmenter.apps import mmseqs
from segmenter.errors import InputError
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.text import read_blocks, source_name, unreadable
from segmenter.profiles.index import FastaIndex
from segmenter.profiles.search import Search
from segmenter.runtime import Runtime, count_threads

_HEADER_OR_COMMENT = re.compile(r"([>;#].*\n)")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))


class DatabaseSearch(Search):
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
    concurrent : int
        How many searches run on this machine at once. Each keeps to its share of the memory.
    """

    def __init__(
        self,
        database: str | os.PathLike[str],
        *,
        alignments: str | os.PathLike[str] | None = None,
        runtime: Runtime | None = None,
        progress: Callable[[str], None] | None = None,
        concurrent: int = 1,
    ) -> None:
        runtime = runtime or Runtime()
        files = DatabaseFiles(database, runtime.cache)
        program = mmseqs.MMseqs(count_threads(runtime.threads), concurrent)
        files.check_readable_by(program)
        super().__init__(files, program, alignments, progress)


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


class DatabaseFiles:
    """Refuses at once a path that is plainly no database of proteins. The index is made at first need."""

    def __init__(self, path: str | os.PathLike[str], cache: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._name = source_name(path)
        self._cache = cache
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
        return self._index.prepared(program) if self._is_fasta else self.path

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

    @cached_property
    def _index(self) -> FastaIndex:
        return FastaIndex(self._name, self.fingerprint, self._read_fasta, self._cache)

    def _read_fasta(self) -> Iterator[bytes]:
        return (_plain_fasta(block) for _, block in read_blocks(self.path))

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
        if looks_like_nucleotides(re.sub(rb">.*|\n", b"", opening).decode().upper()):
            raise InputError("the database holds nucleotides; give one of proteins", self._name)


def _plain_fasta(block: str) -> bytes:
    """Headers and letters alone: MMseqs2 would read anything else as an unknown residue."""
    pieces = [piece.encode() for piece in _HEADER_OR_COMMENT.split(block)]
    pieces[::2] = [letters.translate(None, _NOT_LETTERS) for letters in pieces[::2]]
    pieces[1::2] = [b"\n" + line if line.startswith(b">") else b"" for line in pieces[1::2]]
    return b"".join(pieces)
