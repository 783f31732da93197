"""The database of a search: one of MMseqs2's own, or a FASTA file, whose index is kept in the cache."""

import hashlib
import os
import re
import string
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path

from segmenter._util.caches import cached_folder
from segmenter.apps import mmseqs
from segmenter.errors import InputError
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.text import read_blocks, source_name, unreadable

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
