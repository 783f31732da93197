"""Files that one run keeps for the next: noticing damage to them, and taking turns at making them."""

import atexit
import hashlib
import logging
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from segmenter._util.files import atomic_write, blaming_scratch
from segmenter.errors import InputError, ModelError, SegmenterError

_SEAL, _LOCK = "crc32", "lock"
_SILENT_SECONDS = 60

_log = logging.getLogger(__name__)


def digest_of(*parts: object) -> str:
    """A name for a cached file, from all that its content depends on."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def stamp_of(file: Path) -> tuple[object, ...]:
    """It changes with the file. Copying can keep the size and the time of modification, but not of change."""
    status = file.stat()
    return str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remember(record: Path, content: bytes) -> None:
    """Keep a small file behind its checksum. If that fails, the next run only repeats the work."""
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(record) as stream:
            stream.writelines([zlib.crc32(content).to_bytes(4), content])


def recall(record: Path) -> bytes:
    """What `remember` kept, or nothing if it is missing or damaged."""
    with suppress(OSError):
        stored = record.read_bytes()
        if stored[:4] == zlib.crc32(content := stored[4:]).to_bytes(4):
            return content
    return b""


def crc32_of(files: Iterable[Path], key: str = "") -> int:
    """Of `key` and then the files' contents. A CRC, because gigabytes are checked at every start."""
    checksum = zlib.crc32(key.encode())
    for file in files:
        with file.open("rb", buffering=0) as stream:
            while block := stream.read(1 << 18):
                checksum = zlib.crc32(block, checksum)
    return checksum


def seal(record: Path, files: Iterable[Path], key: str = "") -> None:
    """Keep the checksum of `files` in `record`. Done last, so what a killed run leaves counts as damaged."""
    record.write_text(str(crc32_of(files, key)))


def is_sealed(record: Path, files: Iterable[Path], key: str = "") -> bool:
    """Whether the files and the key are as `seal` found them."""
    with suppress(OSError, ValueError):
        return int(record.read_text()) == crc32_of(files, key)
    return False


def wait_for_lock(path: Path) -> AbstractContextManager[object]:
    """Take the lock, for a `with` block to release. Raises OSError if the file system cannot lock.

    Without flock, the file's existence is the lock, and a run that was killed on another machine leaves it
    behind. So a long wait is explained.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        return lock.acquire(_SILENT_SECONDS)
    except Timeout:
        _log.warning("waiting for another run that holds %s; if none is running, delete that file", path)
        return lock.acquire()


def cached_folder(folder: Path, fill: Callable[[Path], object], doing: str = "") -> Path:
    """A folder that holds, undamaged, the files that `fill` writes into an empty one.

    Parameters
    ----------
    folder : Path
        Its name must change with anything that would change the files. If it cannot be written, a temporary
        folder stands in for it until the process ends.
    fill : callable
        Of several processes that start together, one calls it and the others wait.
    doing : str
        What to tell the user when `fill` is called, such as "indexing uniref50.fasta".
    """
    if _is_whole(folder):  # before any lock, so that a cache can be read-only
        return folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with wait_for_lock(folder / _LOCK):
            if not _is_whole(folder):
                if doing:
                    _log.warning("%s for this and later runs, in %s", doing, folder)
                _refill(folder, fill)
        return folder
    except (InputError, ModelError):
        raise
    except (OSError, SegmenterError) as error:  # on a full disk, an outside program fails too
        _log.warning(
            "cannot use the cache %s (%s), so every run repeats this work until SEGMENTER_CACHE names a "
            "writable folder with free space",
            folder.parent,
            error,
        )
    scratch = Path(tempfile.mkdtemp(prefix="segmenter-"))
    try:
        with blaming_scratch(scratch):
            fill(scratch)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return scratch


def _contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.name not in (_SEAL, _LOCK) and not path.is_dir())


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return is_sealed(folder / _SEAL, _contents(folder), folder.name)
    return False


def _refill(folder: Path, fill: Callable[[Path], object]) -> None:
    def empty() -> None:
        for path in (folder / _SEAL, *_contents(folder)):
            path.unlink(missing_ok=True)  # not truncated, since another process may have it mapped

    empty()
    try:
        fill(folder)
        seal(folder / _SEAL, _contents(folder), folder.name)
    except BaseException:
        empty()
        raise
