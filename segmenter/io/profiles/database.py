"""The database of a search: one of MMseqs2's own, or a FASTA file whose index is cached by its content."""

import hashlib
import json
import logging
import os
import re
import shutil
import string
import threading
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from segmenter.apps import ProgramError, mmseqs
from segmenter.errors import InputError, OutputError
from segmenter.io.residues import looks_like_nucleotides
from segmenter.io.text import read_blocks, source_name, unreadable

_LAYOUT = 1  # raise it when an index is made differently
_NAME = "sequences"
_CHECKSUMS = "checksums.json"
_HEADER_OR_COMMENT = re.compile(r"([>;#].*\n)")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))

_log = logging.getLogger(__name__)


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
        self._is_fasta = not mmseqs.is_database(self.path)
        self._prepared: Path | None = None
        self._temporary: TemporaryDirectory[str] | None = None
        self._preparing = threading.Lock()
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
        with self._preparing:
            if self._prepared is None or not mmseqs.is_database(self._prepared):
                self._prepared = self._index_somewhere(program) / _NAME
            return self._prepared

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

    def _index_somewhere(self, program: mmseqs.MMseqs) -> Path:
        from filelock import FileLock

        key = hashlib.sha256(f"{_LAYOUT} {program.version()} {self.fingerprint}".encode()).hexdigest()[:32]
        folder = self._cache / key
        if _is_intact(folder):  # before any lock, so that a cache can be read-only
            return folder
        try:
            self._cache.mkdir(parents=True, exist_ok=True)
            with FileLock(self._cache / f"{key}.lock"):
                if not _is_intact(folder):
                    _log.warning("indexing %s into %s; this happens once", self._name, folder)
                    self._index(program, folder)
            return folder
        except (OSError, NotImplementedError, ProgramError) as error:  # a full disk fails in mmseqs too
            _log.warning("cannot keep the index in %s (%s); making one for this run", self._cache, error)
        try:
            self._temporary = TemporaryDirectory(prefix="segmenter-")
            self._index(program, folder := Path(self._temporary.name, key))
        except OSError as error:
            raise OutputError(
                f"cannot index {self._name} ({error.strerror or error}); "
                "set SEGMENTER_CACHE to a folder with free space"
            ) from error
        return folder

    def _index(self, program: mmseqs.MMseqs, folder: Path) -> None:
        """The list of checksums is written last, so what a killed run leaves counts as damaged."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            fasta = folder / "input.fasta"
            with fasta.open("wb") as stream:
                stream.writelines(_plain_fasta(block) for _, block in read_blocks(self.path))
                stream.write(b"\n")
            program.create_database(fasta, _NAME)
            fasta.unlink()
            (folder / _CHECKSUMS).write_text(_checksums(folder))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _plain_fasta(block: str) -> bytes:
    """Headers and letters alone: MMseqs2 would read anything else as an unknown residue."""
    pieces = [piece.encode() for piece in _HEADER_OR_COMMENT.split(block)]
    pieces[::2] = [letters.translate(None, _NOT_LETTERS) for letters in pieces[::2]]
    pieces[1::2] = [b"\n" + line if line.startswith(b">") else b"" for line in pieces[1::2]]
    return b"".join(pieces)


def _checksums(folder: Path) -> str:
    """CRC-32, because gigabytes are checked at every start, and only against accidents."""
    sums = {}
    for file in sorted(folder.glob(f"{_NAME}*")):
        crc = 0
        with file.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                crc = zlib.crc32(chunk, crc)
        sums[file.name] = crc
    return json.dumps(sums)


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder).encode()
    except OSError:
        return False
