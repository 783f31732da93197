"""Writing files whole or not at all, temporary ones too, and saying where a failed write was to."""

import errno
import os
import secrets
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from segmenter.errors import InputError, OutputError, SegmenterError


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Blame `name` for an OSError in the block, which must therefore do nothing but write there."""
    try:
        yield
    except (SegmenterError, BrokenPipeError):
        raise
    except OSError as error:
        raise OutputError(f"{name}: cannot write: {error.strerror or error}") from error


class _NamedStream:
    def __init__(self, stream: BinaryIO, name: object) -> None:
        self._stream = stream
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._stream, attribute)

    def write(self, content: bytes) -> int:
        with writing_to(self._name):
            return self._stream.write(content)

    def writelines(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self.write(piece)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.flush()
        return self._stream.seek(offset, whence)

    def flush(self) -> None:
        with writing_to(self._name):
            self._stream.flush()


def named(stream: BinaryIO, name: object) -> BinaryIO:
    """`stream`, with its own failures, and no others, raised as an OutputError about `name`."""
    return cast(BinaryIO, _NamedStream(stream, name))


@contextmanager
def open_named(file: Path | int, mode: str, name: object) -> Iterator[BinaryIO]:
    """Open a path for `named` writing, or a descriptor, which stays open."""
    with writing_to(name):
        stream = cast(BinaryIO, open(file, mode, closefd=not isinstance(file, int)))  # noqa: SIM115
    try:
        yield named(stream, name)
        with writing_to(name):
            stream.close()
    finally:
        # After a failure, closing would try the same write again and hide the first error.
        with suppress(OSError):
            stream.close()


def inherit_access(old: Path, new: Path) -> None:
    """Give `new` the mode, group and owner of the file that it will replace, as far as is allowed."""
    # There may be no such file, and some file systems have no modes.
    with suppress(OSError):
        status = old.stat()
        for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
        new.chmod(stat.S_IMODE(status.st_mode) & 0o777)


@contextmanager
def atomic_write(path: str | os.PathLike[str], renames: ExitStack | None = None) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes replace `path` only if the block finishes. The file keeps its mode.

    With `renames`, the closed file waits for that stack to finish, so that several are replaced or none.
    """
    with ExitStack() as own:
        target = Path(os.path.realpath(path))
        temporary = (renames or own).enter_context(_replacing(target, path))
        with open_named(temporary, "xb", path) as stream:
            inherit_access(target, temporary)
            yield stream
            with writing_to(path):
                stream.flush()
                os.fsync(stream.fileno())


@contextmanager
def _replacing(target: Path, name: object) -> Iterator[Path]:
    # Not from `tempfile`, whose files ignore the user's umask.
    temporary = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield temporary
        with writing_to(name):
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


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
            raise OutputError(
                f"cannot write temporary files in {folder.parent} ({cause.strerror or cause}); "
                "set TMPDIR to a folder with free space"
            ) from error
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
