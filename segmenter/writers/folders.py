"""A folder with one file per record, under names that are safe and distinct on any disk."""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from segmenter._util.files import inherit_access, open_named, writing_to
from segmenter._util.names import NameRegistry
from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.writers.cells import table_cell
from segmenter.writers.guard import InputGuard
from segmenter.writers.kinds import Format

INDEX_NAME = "file-names.txt"  # no format has this extension

_INDEX_HEADER = b"file\tid\n"
_LONGEST_STEM = 120
_UNSAFE = re.compile(r"^[.-]|[^A-Za-z0-9._-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def write_folder(
    predictions: Iterable[Prediction], folder: Path, output_format: Format, guard: InputGuard
) -> None:
    """Files are written to a hidden folder, and moved into place only when all of them are complete."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with ExitStack() as stack:
            with writing_to(folder):
                folder.mkdir(parents=True, exist_ok=True)
                staging = Path(stack.enter_context(TemporaryDirectory(".partial", ".", folder)))
            _stage(predictions, staging, folder, output_format, guard)
            with writing_to(folder):
                _publish(staging, folder)
    except BaseException:
        with suppress(OSError):
            for path in missing:
                path.rmdir()
        raise


def _safe_stem(name: str) -> str:
    stem = _UNSAFE.sub("_", name[:_LONGEST_STEM])
    return f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem


def _stage(
    predictions: Iterable[Prediction], staging: Path, folder: Path, output_format: Format, guard: InputGuard
) -> None:
    with (
        closing(NameRegistry("~", ignore_case=True)) as stems,
        open_named(staging / INDEX_NAME, "wb", folder) as index,
    ):
        index.write(_INDEX_HEADER)
        for prediction in predictions:
            stem = stems.claim(_safe_stem(prediction.id))
            name = stem + output_format.extension
            _require_replaceable(folder / name, guard)
            with open_named(staging / name, "xb", folder / name) as stream:
                output_format.write([prediction], output_format.targets_of(prediction), stream)
            if stem != prediction.id:
                index.write(f"{name}\t{table_cell(prediction.id)}\n".encode())
        has_old_index = (folder / INDEX_NAME).exists()
        if has_old_index:
            with writing_to(folder / INDEX_NAME):
                _keep_old_rows(folder / INDEX_NAME, staging, index)
        is_needed = has_old_index or index.tell() > len(_INDEX_HEADER)
    if not is_needed:
        (staging / INDEX_NAME).unlink()


def _require_replaceable(path: Path, guard: InputGuard) -> None:
    guard.refuse_output(path)
    if path.is_dir():
        raise OutputError(f"{path}: cannot write: a folder has this name")


def _keep_old_rows(old_index: Path, staging: Path, index: BinaryIO) -> None:
    """The files of earlier runs stay in the folder, and so must their rows."""
    with old_index.open("rb") as rows:
        if rows.readline(len(_INDEX_HEADER)) != _INDEX_HEADER:
            raise OutputError(f"{old_index}: not written by segmenter, and in the way; choose another folder")
        for row in rows:
            if not (staging / os.fsdecode(row.partition(b"\t")[0])).exists():
                index.write(row)


def _publish(staging: Path, folder: Path) -> None:
    # Some file systems skip entries when a folder changes while it is listed, so go on until it is empty.
    moved = True
    while moved:
        moved = False
        with os.scandir(staging) as entries:
            for entry in entries:
                inherit_access(folder / entry.name, Path(entry.path))
                Path(entry.path).replace(folder / entry.name)
                moved = True
