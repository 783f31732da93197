"""A folder with one file per record, under names that are safe and distinct on any disk."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from segmenter._util.files import inherit_access, open_named, writing_to
from segmenter._util.names import NameRegistry
from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.writers.cells import table_cell
from segmenter.writers.guard import InputGuard
from segmenter.writers.orders import Order

INDEX_NAME = "file-names.txt"  # no format has this extension

_INDEX_HEADER = b"file\tid\n"
_LONGEST_STEM = 120
_UNSAFE = re.compile(r"^[.-]|[^A-Za-z0-9._-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class StagedFolder:
    """Writes a file for each prediction and each of `orders` into a hidden folder inside `path`."""

    path: Path
    staging: Path
    guard: InputGuard
    stems: NameRegistry
    index: BinaryIO
    orders: list[Order] = field(default_factory=list)

    def append(self, prediction: Prediction) -> None:
        stem = self.stems.claim(_safe_stem(prediction.id))
        for order in self.orders:
            name = stem + order.format.extension
            _require_replaceable(self.path / name, self.guard)
            with open_named(self.staging / name, "xb", self.path / name) as stream:
                order.format.write([order.view(prediction)], order.targets_of(prediction), stream)
            if stem != prediction.id:
                self.index.write(f"{name}\t{table_cell(prediction.id)}\n".encode())


@contextmanager
def open_folder(folder: Path, guard: InputGuard) -> Iterator[StagedFolder]:
    """The files are moved into place only if the block finishes."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with ExitStack() as stack:
            with writing_to(folder):
                folder.mkdir(parents=True, exist_ok=True)
                staging = Path(stack.enter_context(TemporaryDirectory(".partial", ".", folder)))
            with closing(NameRegistry("~", ignore_case=True)) as stems, _index(staging, folder) as index:
                yield StagedFolder(folder, staging, guard, stems, index)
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


@contextmanager
def _index(staging: Path, folder: Path) -> Iterator[BinaryIO]:
    """The table of file names. The files of earlier runs stay in the folder, and so must their rows."""
    old_index = folder / INDEX_NAME
    with writing_to(old_index), suppress(FileNotFoundError), old_index.open("rb") as rows:
        if rows.readline(len(_INDEX_HEADER)) != _INDEX_HEADER:
            raise OutputError(f"{old_index}: not written by segmenter, and in the way; choose another folder")
    with open_named(staging / INDEX_NAME, "wb", folder) as index:
        index.write(_INDEX_HEADER)
        yield index
        with writing_to(old_index), suppress(FileNotFoundError), old_index.open("rb") as rows:
            for row in islice(rows, 1, None):
                if not (staging / os.fsdecode(row.partition(b"\t")[0])).exists():
                    index.write(row)
        is_needed = old_index.exists() or index.tell() > len(_INDEX_HEADER)
    if not is_needed:
        (staging / INDEX_NAME).unlink()


def _require_replaceable(path: Path, guard: InputGuard) -> None:
    guard.refuse_output(path)
    if path.is_dir():
        raise OutputError(f"{path}: cannot write: a folder has this name")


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
