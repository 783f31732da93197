"""Opening a stream, a pipe or a file for results."""

import bz2
import gzip
import lzma
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

from segmenter._util.files import atomic_write, named, open_named, writing_to
from segmenter.errors import OutputError
from segmenter.writers.guard import InputGuard

Destination = str | os.PathLike[str] | BinaryIO

_DESCRIPTOR = re.compile(r"/dev/(stdout)|/dev/(stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 3, stream, mtime=0),
    ".bz2": lambda stream: bz2.BZ2File(stream, "wb"),
    ".xz": lambda stream: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115 - the caller closes it
}
_OTHER_COMPRESSIONS = (".bgz", ".zst", ".zip", ".7z", ".lz4", ".tar", ".tgz")


def is_folder(destination: Destination) -> TypeGuard[str | os.PathLike[str]]:
    if not isinstance(destination, str | os.PathLike) or destination == "-":
        return False
    return os.fspath(destination).endswith(("/", os.sep)) or os.path.isdir(destination)  # noqa: PTH112


def identity(destination: Destination) -> str | int:
    """The same for two ways of naming one destination."""
    if not isinstance(destination, str | os.PathLike):
        return id(destination)
    return os.path.realpath("/dev/stdout" if destination == "-" else destination)


def open_destination(destination: Destination, guard: InputGuard) -> AbstractContextManager[BinaryIO]:
    if not isinstance(destination, str | os.PathLike):
        return nullcontext(named(destination, "the stream"))
    path = os.fspath(destination)
    guard.refuse_output(path)
    if path == "-":
        if sys.stdout is None:
            raise OutputError("standard output is closed")
        with writing_to("standard output"):
            sys.stdout.flush()
        return nullcontext(named(sys.stdout.buffer, "standard output"))
    if descriptor := _DESCRIPTOR.fullmatch(path):
        # Opening it by name would start again at the top of a file that the shell opened to append to.
        return open_named(1 if descriptor[1] else 2 if descriptor[2] else int(descriptor[3]), "wb", path)
    return _open_path(Path(path))


@contextmanager
def _open_path(path: Path) -> Iterator[BinaryIO]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_COMPRESSIONS:
        raise OutputError(f"{path}: cannot compress as {suffix}; choose from {', '.join(_COMPRESSORS)}")
    with writing_to(path):
        is_special = path.exists() and not stat.S_ISREG(path.stat().st_mode)
    with (
        open_named(path, "wb", path) if is_special else atomic_write(path) as stream,
        _COMPRESSORS.get(suffix, nullcontext)(stream) as outer,
    ):
        yield outer
