"""Temporary folders, which say so when they are full."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segmenter.errors import InputError, OutputError, SegmenterError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROBE_BYTES = 1 << 20


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for the length of the block. If the block fails on a full disk, the error says so."""
    with (
        tempfile.TemporaryDirectory(prefix="segmenter-", ignore_cleanup_errors=True) as name,
        blaming_scratch(Path(name)),
    ):
        yield Path(name)


@contextmanager
def blaming_scratch(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, SegmenterError) as error:
        if cause := _own_failure(error, folder) or _failure_to_write(folder):
            raise _no_room(cause) from error
        raise


def _own_failure(error: Exception, folder: Path) -> OSError | None:
    """A file that could not be finished is removed, so the disk may no longer look full."""
    if isinstance(error, OutputError):
        if str(folder) not in str(error):
            return None
        error = error.__cause__  # type: ignore[assignment]
    return error if isinstance(error, OSError) and error.errno in NO_ROOM else None


def _failure_to_write(folder: Path) -> OSError | None:
    """Other programs fail in many ways on a full disk, and seldom say why."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        return error
    return None


def _no_room(cause: OSError) -> OutputError:
    place = tempfile.tempdir or "any of the usual folders"
    return OutputError(
        f"cannot write temporary files in {place} ({cause.strerror or cause}); "
        "set TMPDIR to a folder with free space"
    )
