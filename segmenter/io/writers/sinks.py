"""Where predictions go: a stream, a pipe, one file, or a folder with a file per record."""

import bz2
import gzip
import lzma
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from segmenter._util.files import atomic_write
from segmenter.errors import OutputError, SegmenterError
from segmenter.io.writers.folders import write_folder
from segmenter.io.writers.formats import DEFAULT_FORMAT, FORMATS, Format, format_of_path
from segmenter.io.writers.guard import InputGuard
from segmenter.records import Prediction

Destination = str | os.PathLike[str] | BinaryIO

_DESCRIPTOR = re.compile(r"/dev/(stdout)|/dev/(stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 3, stream, mtime=0),
    ".bz2": lambda stream: bz2.BZ2File(stream, "wb"),
    ".xz": lambda stream: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115 - the caller closes it
}


def write_predictions(
    predictions: Iterable[Prediction], destination: Destination, format: str | None = None
) -> None:
    """Stream predictions to a file, a binary stream, "-", or a folder (existing, or ending in a slash).

    Without `format`, a file's extension chooses it, and otherwise it is `fas`. A file or folder gets the
    whole result or is left as it was. Raises OutputError, also when there are no predictions.
    """
    if format is not None and format not in FORMATS:
        raise OutputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    guessed = format_of_path(destination) if isinstance(destination, str | os.PathLike) else None
    chosen = FORMATS[format] if format else guessed or DEFAULT_FORMAT
    write_output(predictions, destination, chosen, InputGuard([]))


def is_folder(path: str | os.PathLike[str]) -> bool:
    return path != "-" and (os.fspath(path).endswith(("/", os.sep)) or os.path.isdir(path))  # noqa: PTH112


def write_output(
    predictions: Iterable[Prediction], destination: Destination, output_format: Format, guard: InputGuard
) -> None:
    """Opens the destination before asking for a prediction, so that a bad path costs no work."""
    is_path = isinstance(destination, str | os.PathLike)
    try:
        if isinstance(destination, str | os.PathLike) and is_folder(destination):
            write_folder(_checked(predictions, output_format), Path(destination), output_format, guard)
            return
        with _open(destination, guard) as stream:
            checked = _checked(predictions, output_format)
            first = next(checked)
            if output_format.one_record and next(checked, None) is not None:
                raise OutputError(
                    f"{output_format.name} holds one chain, and there are several; "
                    "write to a folder, as in -o results/, to get a file for each"
                )
            output_format.write(chain([first], checked), first.classes, stream)
            stream.flush()
    except (SegmenterError, BrokenPipeError):
        raise
    except OSError as error:
        name = "standard output" if destination == "-" else destination if is_path else "the stream"
        raise OutputError(f"{name}: cannot write: {error.strerror or error}") from error


def _checked(predictions: Iterable[Prediction], output_format: Format) -> Iterator[Prediction]:
    classes = None
    for prediction in predictions:
        if classes is None:
            classes = prediction.classes
            output_format.check_classes(classes)
        elif prediction.classes != classes:
            raise OutputError(f"{prediction.id}: its classes differ from those of the predictions before it")
        yield prediction
    if classes is None:
        raise OutputError("there are no predictions to write")


def _open(destination: Destination, guard: InputGuard) -> AbstractContextManager[BinaryIO]:
    if not isinstance(destination, str | os.PathLike):
        return nullcontext(destination)
    path = os.fspath(destination)
    guard.refuse_output(path)
    if path == "-":
        if sys.stdout is None:
            raise OutputError("standard output is closed")
        sys.stdout.flush()
        return nullcontext(sys.stdout.buffer)
    if descriptor := _DESCRIPTOR.fullmatch(path):
        # Opening it by name would start again at the top of a file that the shell opened to append to.
        number = 1 if descriptor[1] else 2 if descriptor[2] else int(descriptor[3])
        return open(number, "wb", closefd=False)
    return _open_path(Path(path))


@contextmanager
def _open_path(path: Path) -> Iterator[BinaryIO]:
    is_special = path.exists() and not stat.S_ISREG(path.stat().st_mode)
    compress = _COMPRESSORS.get(path.suffix.lower(), nullcontext)
    with path.open("wb") if is_special else atomic_write(path) as stream, compress(stream) as outer:
        yield outer
