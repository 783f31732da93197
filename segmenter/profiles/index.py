"""The MMseqs2 database that is made from a FASTA file, and kept in the cache under that file's checksum."""

import hashlib
import json
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from segmenter._util.checksums import crc32_of
from segmenter._util.locks import wait_for_lock
from segmenter._util.scratch import blaming_scratch, new_scratch_folder
from segmenter.apps import ProgramError, mmseqs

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
        key = hashlib.sha256(f"{_LAYOUT} {program.version()} {self._fingerprint}".encode()).hexdigest()[:32]
        folder = self._cache / key
        if _is_intact(folder):  # before any lock, so that a cache can be read-only
            return folder
        try:
            self._cache.mkdir(parents=True, exist_ok=True)
            with wait_for_lock(self._cache / f"{key}.lock"):
                if not _is_intact(folder):
                    _log.warning("indexing %s into %s; this happens once", self._name, folder)
                    with _removed_on_failure(folder):
                        self._index(program, folder)
            return folder
        except (OSError, ProgramError) as error:  # a full disk fails in mmseqs too
            _log.warning(
                "cannot keep the index in %s (%s), so every run makes one until SEGMENTER_CACHE names a "
                "writable folder with free space",
                self._cache,
                error,
            )
        self._temporary = new_scratch_folder()
        scratch = Path(self._temporary.name)
        with _removed_on_failure(scratch), blaming_scratch(scratch):
            self._index(program, scratch / key)
        return scratch / key

    def _index(self, program: mmseqs.MMseqs, folder: Path) -> None:
        """The list of checksums is written last, so what a killed run leaves counts as damaged."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        fasta = folder / "input.fasta"
        with fasta.open("wb") as stream:
            stream.writelines(self._read())
            stream.write(b"\n")
        program.create_database(fasta, _NAME)
        fasta.unlink()
        (folder / _CHECKSUMS).write_text(_checksums(folder))


@contextmanager
def _removed_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _checksums(folder: Path) -> str:
    return json.dumps({file.name: crc32_of([file]) for file in sorted(folder.glob(f"{_NAME}*"))})


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder).encode()
    except OSError:
        return False
