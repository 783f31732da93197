"""The text files that a path stands for: itself, or the contents of a folder or zip archive."""

import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import Path, PurePath
from typing import BinaryIO, TypeVar, cast

from segmenter.errors import InputError
from segmenter.io.entries import errors_at
from segmenter.io.fasta import CONTENT, FastaRecord, split_fasta
from segmenter.io.limits import MAX_LABELLED_CHAINS, MAX_LABELLED_LINES, MAX_LABELLED_TEXT, MAX_RECORD_TEXT
from segmenter.io.structures.reader import first_model, is_structure
from segmenter.io.text import PROFILE_SUFFIXES, peek, read_blocks, source_name, split_suffix, unreadable

_STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif")
_DATA_SUFFIXES = (
    *_STRUCTURE_SUFFIXES,
    *(".csv", ".tsv", ".fasta", ".fa", ".faa", ".fas", ".dssp", ".ss", ".ss3", ".ss8", ".mask", ".3line"),
)
_BESIDE_A_STRUCTURE = (".dssp", ".fasta", ".fa")
_Item = TypeVar("_Item")
_ZIP_FAULTS = (
    *(OSError, EOFError, ValueError, OverflowError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


@dataclass(frozen=True, eq=False)
class Document:
    source: str
    blocks: list[tuple[int, str]]  # runs of whole lines, each with the number of its first
    is_structure: bool = False

    @property
    def base(self) -> PurePath:
        return split_suffix(self.source)[0]

    def lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines, without the empty ones."""
        for first, block in self.blocks:
            if block.strip("\n"):
                yield from ((number, text) for number, text in enumerate(block.split("\n"), first) if text)

    def records(self) -> Iterator[FastaRecord]:
        for record in split_fasta(self.blocks):
            if record.too_long:
                raise self.record_too_long(record.line)
            if record.header is not None:
                yield record

    def record_too_long(self, line: int | None = None) -> InputError:
        reason = f"the record is longer than the limit of {MAX_RECORD_TEXT:,} characters"
        return InputError(reason, self.source, line)

    def first_text(self) -> str:
        """The first line that is neither blank nor a comment."""
        return next((text.strip() for _, text in self.lines() if CONTENT.match(text)), "")

    def limited(self, chains: Iterable[_Item]) -> list[_Item]:
        """The file's chains, as long as they stay within the limit."""
        if len(kept := list(islice(chains, MAX_LABELLED_CHAINS + 1))) > MAX_LABELLED_CHAINS:
            raise _past_limit(MAX_LABELLED_CHAINS, "chains", self.source)
        return kept


def _past_limit(limit: int, unit: str, source: str) -> InputError:
    reason = f"has more than the limit of {limit:,} {unit} of labelled data; split it into several files"
    return InputError(reason, source)


class _Loader:
    """Reads a file, or the members of one archive, within the limits on their total size."""

    def __init__(self, container: str) -> None:
        self._container = container
        self._size = self._lines = 0

    def load(self, source: str | BinaryIO, name: str) -> Document:
        blocks, ahead = tee(self._counted(read_blocks(source, name)))
        if not is_structure((text := peek(ahead)).head):
            return Document(name, list(blocks))
        with errors_at(name):
            return Document(name, [(1, first_model(text))], is_structure=True)

    def _counted(self, blocks: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, text in blocks:
            # One wide character widens all.
            self._size += len(text) if text.isascii() else sys.getsizeof(text)
            self._lines += text.count("\n")
            if self._size > MAX_LABELLED_TEXT:
                raise _past_limit(MAX_LABELLED_TEXT, "characters", self._container)
            if self._lines > MAX_LABELLED_LINES:
                raise _past_limit(MAX_LABELLED_LINES, "lines", self._container)
            yield number, text


def documents_of(path: Path, *, prefer_structures: bool = False) -> list[Document]:
    """The file itself, or the data files in it if it is a zip archive."""
    if _is_zip(path):
        return _documents_of_zip(path, prefer_structures)
    return [_Loader(source_name(path)).load(str(path), source_name(path))]


def files_of_folder(folder: Path, *, prefer_structures: bool = False) -> list[Path]:
    """The data and profiles directly in a folder, or failing that in the one subfolder that has data."""
    try:
        names = [path.relative_to(folder) for path in folder.iterdir()]
        if not _data_files(names):
            names = [path.relative_to(folder) for path in folder.glob("*/*")]
    except OSError as error:
        raise unreadable(error, source_name(folder)) from error
    data = _one_set(_data_files(names), folder, "name the one you mean", prefer_structures)
    profiles = sorted(name for name in names if split_suffix(name)[1] in PROFILE_SUFFIXES)
    return [folder / name for name in (*data, *profiles)]


def template_files(path: Path) -> list[Path]:
    """The file itself, or the data files of a folder."""
    files = files_of_folder(path, prefer_structures=True) if os.path.isdir(path) else [path]  # noqa: PTH112
    return [file for file in files if file == path or split_suffix(file)[1] not in PROFILE_SUFFIXES]


def _is_zip(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as stream:
            return stream.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # reading it as text then reports why


def _documents_of_zip(path: Path, prefer_structures: bool) -> list[Document]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePath(name): name for name in archive.namelist() if not name.endswith("/")}
            if PurePath("[Content_Types].xml") in members or PurePath("content.xml") in members:
                raise InputError("is a spreadsheet or other office file; save the table as CSV", path)
            advice = "unpack it and name the one you mean"
            loader, documents = _Loader(source_name(path)), []
            for name in _one_set(_data_files(members), path, advice, prefer_structures):
                with archive.open(members[name]) as stream:
                    documents.append(loader.load(cast(BinaryIO, stream), f"{path}/{name}"))
            return documents
    except InputError:
        raise
    except _ZIP_FAULTS as error:
        raise InputError(f"cannot read the zip archive: {error}", path) from error


def _data_files(names: Iterable[PurePath]) -> list[PurePath]:
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return sorted(name for name in visible if split_suffix(name)[1] in _DATA_SUFFIXES)


def _one_set(names: list[PurePath], container: Path, advice: str, prefer_structures: bool) -> list[PurePath]:
    if not names:
        raise InputError(f"holds no labelled data (looked for {', '.join(_DATA_SUFFIXES)})", container)
    # Sibling folders are usually a training set and its test set, which must never be pooled unasked.
    folders = sorted({str(name.parent) for name in names})
    if len(folders) > 1:
        raise InputError(f"holds data in several folders ({', '.join(folders[:5])}); {advice}", container)
    # A structure and its DSSP file are the same chains. One has pLDDT, and the other needs no program.
    kept, dropped = (
        (_STRUCTURE_SUFFIXES, _BESIDE_A_STRUCTURE) if prefer_structures else ((".dssp",), _STRUCTURE_SUFFIXES)
    )
    parts = [(name, *split_suffix(name)) for name in names]
    covered = {base for _, base, suffix in parts if suffix in kept}
    return [name for name, base, suffix in parts if suffix not in dropped or base not in covered]
