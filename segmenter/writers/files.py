"""Opening a stream, a pipe or a file for results, or a folder that gets a file for each protein.

Files are written aside, and take their places when the stack `renames` finishes without an error.
"""

import bz2
import csv
import gzip
import lzma
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TypeGuard

from segmenter._util.files import atomic_write, inherit_access, named, open_named, writing_to
from segmenter._util.names import NameRegistry
from segmenter.errors import OutputError
from segmenter.writers.cells import as_text, table_row
from segmenter.writers.guard import OverwriteGuard, PathLike, resolved

Place = PathLike | BinaryIO

INDEX_NAME = "file-names.txt"  # no format has this extension

_DESCRIPTOR = re.compile(r"/dev/(stdout)|/dev/(stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 3, stream, mtime=0),
    ".bz2": lambda stream: bz2.BZ2File(stream, "wb"),
    ".xz": lambda stream: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115 - the caller closes it
}
_OTHER_COMPRESSIONS = (".bgz", ".zst", ".zip", ".7z", ".lz4", ".tar", ".tgz")
_INDEX_HEADER = b"file\tid\n"
_LONGEST_STEM = 120
_UNSAFE = re.compile(r"^[.-]|[^A-Za-z0-9._-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def is_path(place: Place) -> TypeGuard[PathLike]:
    return isinstance(place, str | os.PathLike)


def is_folder(place: Place) -> TypeGuard[PathLike]:
    if not is_path(place) or place == "-":
        return False
    return os.fspath(place).endswith(("/", os.sep)) or os.path.isdir(resolved(place))  # noqa: PTH112


def open_file(place: Place, renames: ExitStack) -> AbstractContextManager[BinaryIO]:
    if not isinstance(place, str | os.PathLike):
        return nullcontext(named(place, "the stream"))
    path = os.fspath(place)
    if path == "-":
        if sys.stdout is None:
            raise OutputError("standard output is closed")
        with writing_to("standard output"):
            sys.stdout.flush()
        return nullcontext(named(sys.stdout.buffer, "standard output"))
    if descriptor := _DESCRIPTOR.fullmatch(path):
        # Opening it by name would start again at the top of a file that the shell opened to append to.
        return open_named(1 if descriptor[1] else 2 if descriptor[2] else int(descriptor[3]), "wb", path)
    return _open_path(Path(path), renames)


@contextmanager
def _open_path(path: Path, renames: ExitStack) -> Iterator[BinaryIO]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_COMPRESSIONS:
        raise OutputError(f"{path}: cannot compress as {suffix}; choose from {', '.join(_COMPRESSORS)}")
    with writing_to(path):
        is_special = any(each.exists() and not each.is_file() for each in (path, resolved(path)))
    with (
        open_named(path, "wb", path) if is_special else atomic_write(path, renames) as stream,
        _COMPRESSORS.get(suffix, nullcontext)(stream) as outer,
    ):
        yield outer


@dataclass(frozen=True)
class StagedFolder:
    """Takes files under names that are safe and distinct on any disk, in a hidden folder inside `path`."""

    path: Path
    staging: Path
    guard: OverwriteGuard
    stems: NameRegistry
    earlier_stems: dict[str, list[str]]  # by id, as the index has it
    index: BinaryIO

    def stem_for(self, protein_id: str) -> str:
        """The stem that an earlier run gave this id, or else one that no other id has."""
        if earlier := self.earlier_stems.get(as_text(protein_id)):
            return earlier.pop(0)
        stem = _UNSAFE.sub("_", protein_id[:_LONGEST_STEM])
        return self.stems.claim(f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem)

    @contextmanager
    def open(
        self, protein_id: str, name: str, replaces: Callable[[bytes, bytes], object]
    ) -> Iterator[BinaryIO]:
        """`replaces` says, from an old file and the new one, whether the old one may go."""
        staged = self.staging / name
        with open_named(staged, "xb", self.path / name) as stream:
            yield stream
        with writing_to(self.path / name):
            self.guard.check(self.path / name, lambda old: replaces(old, staged.read_bytes()))
        if staged.stem != protein_id:
            self.index.write(table_row([name, as_text(protein_id)]))


@contextmanager
def open_folder(
    place: PathLike, extensions: Collection[str], guard: OverwriteGuard, renames: ExitStack
) -> Iterator[StagedFolder]:
    folder = resolved(place) if ".." in Path(place).parts else Path(place)
    staging = renames.enter_context(_staging(folder))
    with writing_to(folder):
        guard.check(folder / INDEX_NAME, lambda old: old.startswith(_INDEX_HEADER))
        listed = _read_index(folder)
        ids = {
            path.stem: as_text(path.stem) for path in sorted(folder.iterdir()) if path.suffix in extensions
        }
    ids |= {Path(name).stem: protein_id for name, protein_id in listed.items()}
    earlier = defaultdict(list)
    with (
        closing(NameRegistry("~", ignore_case=True)) as stems,
        open_named(staging / INDEX_NAME, "wb", folder) as index,
    ):
        for stem, protein_id in ids.items():
            if not _UNSAFE.search(stem.replace("~", "")):  # no other is ever given out
                stems.claim(stem)
                earlier[protein_id].append(stem)
        index.write(_INDEX_HEADER)
        yield StagedFolder(folder, staging, guard, stems, earlier, index)
        # The files of other runs stay in the folder, and so must their rows. One may have ended meanwhile.
        with writing_to(folder):
            rows = _read_index(folder)
        for name, protein_id in rows.items():
            if not (staging / name).exists():
                index.write(table_row([name, protein_id]))
            elif listed.get(name) != protein_id:
                raise OutputError(
                    f"{folder / name}: another run has just written this; run the command again"
                )
        is_needed = (folder / INDEX_NAME).exists() or index.tell() > len(_INDEX_HEADER)
    if not is_needed:
        (staging / INDEX_NAME).unlink()


def _read_index(folder: Path) -> dict[str, str]:
    """The ids of those listed files that are still there, by name."""
    if not (folder / INDEX_NAME).exists():
        return {}
    present = {path.name for path in folder.iterdir()}
    with (folder / INDEX_NAME).open(encoding="utf-8", errors="replace", newline="") as index:
        try:
            rows = list(csv.reader(index, delimiter="\t"))[1:]
        except csv.Error as error:
            raise OutputError(f"{folder / INDEX_NAME}: damaged ({error}); choose another folder") from None
    return {row[0]: row[1] for row in rows if len(row) == 2 and row[0] in present}


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            hidden = TemporaryDirectory(".partial", ".", folder)
        with hidden as staging:
            yield Path(staging)
            with writing_to(folder):
                for name in os.listdir(staging):  # noqa: PTH208 - a list, since the folder changes meanwhile
                    inherit_access(folder / name, Path(staging, name))
                    Path(staging, name).replace(folder / name)
    except BaseException:
        with suppress(OSError):
            for path in missing:
                path.rmdir()
        raise
