"""Taking turns with other processes at filling a cache."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SILENT_SECONDS = 60

_log = logging.getLogger(__name__)


@contextmanager
def wait_for_lock(path: Path) -> Iterator[None]:
    """Raises OSError if the file system cannot lock.

    Without flock, the file's existence is the lock, and a run that was killed on another machine leaves it
    behind. So a long wait is explained.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(_SILENT_SECONDS)
    except Timeout:
        _log.warning("waiting for another run that holds %s; if none is running, delete that file", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
