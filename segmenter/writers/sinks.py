"""Where predictions go: a stream, a pipe, one file, or a folder with a file per record."""

import bz2
import gzip
import lzma
import os
import re
import stat
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from segmenter._util.files import atomic_write, named, open_named, writing_to
from segmenter.errors import OutputError, SegmenterError
from segmenter.records import Prediction
from segmenter.writers.folders import write_folder
from segmenter.writers.formats import DEFAULT_FORMAT, FORMATS, format_for_path
from segmenter.writers.guard import InputGuard
from segmenter.writers.kinds import Format, PartedFormat

Destination = str | os.PathLike[str] | BinaryIO

_DESCRIPTOR = re.compile(r"/dev/(stdout)|/dev/(stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 3, stream, mtime=0),
    ".bz2": lambda stream: bz2.BZ2File(stream, "wb"),
    ".xz": lambda stream: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115 - the caller closes it
}
_OTHER_COMPRESSIONS = (".bgz", ".zst", ".zip", ".7z", ".lz4", ".tar", ".tgz")


def write_predictions(
    predictions: Iterable[Prediction], destination: Destination, format: str | None = None
) -> None:
    """Stream predictions in any output format, with as many of their targets as it holds.

    A file or folder gets the whole result or is left as it was.

    Parameters
    ----------
    predictions : iterable of Prediction
        All with the same targets.
    destination : path or binary stream
        A file, "-" for standard output, or a folder (existing, or ending in a slash) for a file each.
    format : str, optional
        Such as "tsv", "html" or "svg". By default a file's extension chooses it, and otherwise it is
        "fas", with a warning if the extension is not known.

    Raises
    ------
    OutputError
        If the write fails, the format cannot hold the predictions, or there are none.
    """
    if format is not None:
        if format not in FORMATS:
            raise OutputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
        chosen = FORMATS[format]
    elif isinstance(destination, str | os.PathLike) and not is_folder(destination):
        chosen = format_for_path(destination, lambda message: warnings.warn(message, stacklevel=4))
    else:
        chosen = DEFAULT_FORMAT
    if isinstance(chosen, PartedFormat) and isinstance(predictions, Collection):
        chosen = chosen.with_options(
            aligned=any(prediction.protein.columns for prediction in predictions),
            numbered=any(prediction.protein.numbers for prediction in predictions),
            profiled=any(prediction.protein.depth is not None for prediction in predictions),
        )
    write_output(predictions, destination, chosen, InputGuard([]))


def is_folder(path: str | os.PathLike[str]) -> bool:
    return path != "-" and (os.fspath(path).endswith(("/", os.sep)) or os.path.isdir(path))  # noqa: PTH112


def write_output(
    predictions: Iterable[Prediction], destination: Destination, output_format: Format, guard: InputGuard
) -> None:
    """Opens the destination before asking for a prediction, so that a bad path costs no work."""
    checked = _checked(predictions)
    if isinstance(destination, str | os.PathLike) and is_folder(destination):
        write_folder(checked, Path(destination), output_format, guard)
        return
    with _open(destination, guard) as stream:
        first = next(checked)
        targets = output_format.targets_of(first)
        if output_format.one_record and next(checked, None) is not None:
            raise OutputError(
                f"{output_format.name} holds one chain, and there are several; "
                "write to a folder, as in -o results/, to get a file for each"
            )
        output_format.write(chain([first], checked), targets, stream)
        stream.flush()


def _checked(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    expected = None
    try:
        for prediction in predictions:
            classes = [(name, output.classes) for name, output in prediction.outputs.items()]
            if expected not in (None, classes):
                raise OutputError(
                    f"{prediction.id}: its targets or classes differ from those of the predictions before it"
                )
            expected = classes
            yield prediction
    except BrokenPipeError as error:
        # Callers take a broken pipe to mean that the output's reader has had enough.
        raise SegmenterError(f"a pipe broke while predicting, and not the output's: {error}") from error
    if expected is None:
        raise OutputError("there are no predictions to write")


def _open(destination: Destination, guard: InputGuard) -> AbstractContextManager[BinaryIO]:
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
