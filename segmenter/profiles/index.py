"""The MMseqs2 database that is made from a FASTA file, and kept in the cache under that file's checksum."""

import hashlib
import json
import logging
import os
import shutil
import threading
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from segmenter.apps import ProgramError, mmseqs
from segmenter.errors import OutputError

_LAYOUT = 1  # raise it when an index is made differently
_NAME = "sequences"
_CHECKSUMS = "checksums.json"

_log = logging.getLogger(__name__)


class FastaIndex:
    """`read` gives the sequences as plain FASTA. `name` is what messages call them."""

    def __init__(
        self, name: str, fingerprint: str, read: Callable[[], Iterable[bytes]], cache: str | os.PathLike[str]
    ) -> None:
        self._name, self._fingerprint, self._read = name, fingerprint, read
        self._cache = Path(cache, "databases").absolute()
        self._prepared: Path | None = None
        self._temporary: TemporaryDirectory[str] | None = None
        self._preparing = threading.Lock()

    def prepared(self, program: mmseqs.MMseqs) -> Path:
        """The name to give MMseqs2. The index is made at first need."""
        with self._preparing:
            if self._prepared is None or not mmseqs.is_database(self._prepared):
                self._prepared = self._index_somewhere(program) / _NAME
            return self._prepared

    def _index_somewhere(self, program: mmseqs.MMseqs) -> Path:
        from filelock import FileLock

        key = hashlib.sha256(f"{_LAYOUT} {program.version()} {self._fingerprint}".encode()).hexdigest()[:32]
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
                stream.writelines(self._read())
                stream.write(b"\n")
            program.create_database(fasta, _NAME)
            fasta.unlink()
            (folder / _CHECKSUMS).write_text(_checksums(folder))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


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
