"""The text files that a path stands for: itself, or the contents of a folder or zip archive."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from segmenter.errors import InputError
from segmenter.io.profiles.reader import split_suffix
from segmenter.io.profiles.source import PROFILE_SUFFIXES
from segmenter.io.text import read_lines, source_name, unreadable

_STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif")
_DATA_SUFFIXES = (
    *_STRUCTURE_SUFFIXES,
    *(".csv", ".tsv", ".fasta", ".fa", ".faa", ".fas", ".dssp", ".ss", ".ss3", ".ss8", ".mask"),
)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u2060\ufeff]")
_DOS_END_OF_FILE = "\x1a"
_ZIP_FAULTS = (
    *(OSError, EOFError, ValueError, OverflowError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


@dataclass(frozen=True, eq=False)
class Document:
    source: str
    lines: list[tuple[int, str]]

    @property
    def base(self) -> PurePath:
        return split_suffix(self.source)[0]

    def first_text(self) -> str:
        """The first line that is neither blank nor a comment."""
        stripped = (text.strip() for _, text in self.lines)
        return next((text for text in stripped if text and text[0] not in "#;"), "")

    def refuse_invisible_characters(self) -> None:
        """In a structure, one of these turns an atom's name into another, and its residue is lost."""
        for number, text in self.lines:
            if text != _DOS_END_OF_FILE and (found := _INVISIBLE.search(text)):
                raise InputError(f"remove the invisible character U+{ord(found[0]):04X}", self.source, number)


def documents_of(path: Path) -> list[Document]:
    """The file itself, or the data files in it if it is a zip archive."""
    if _is_zip(path):
        return _documents_of_zip(path)
    return [Document(source_name(path), list(read_lines(str(path))))]


def files_of_folder(folder: Path) -> list[Path]:
    """The data and profiles directly in a folder, or failing that in the one subfolder that has data."""
    try:
        names = [path.relative_to(folder) for path in folder.iterdir()]
        if not _data_files(names):
            names = [path.relative_to(folder) for path in folder.glob("*/*")]
    except OSError as error:
        raise unreadable(error, source_name(folder)) from error
    data = _one_set(_data_files(names), folder, "name the one you mean")
    profiles = sorted(name for name in names if split_suffix(name)[1] in PROFILE_SUFFIXES)
    return [folder / name for name in (*data, *profiles)]


def _is_zip(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as stream:
            return stream.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # reading it as text then reports why


def _documents_of_zip(path: Path) -> list[Document]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePath(name): name for name in archive.namelist() if not name.endswith("/")}
            if PurePath("[Content_Types].xml") in members or PurePath("content.xml") in members:
                raise InputError("is a spreadsheet or other office file; save the table as CSV", path)
            names = _one_set(_data_files(members), path, "unpack it and name the one you mean")
            return [_member(f"{path}/{name}", archive.read(members[name])) for name in names]
    except InputError:
        raise
    except _ZIP_FAULTS as error:
        raise InputError(f"cannot read the zip archive: {error}", path) from error


def _member(source: str, content: bytes) -> Document:
    try:
        return Document(source, list(read_lines(io.BytesIO(content))))
    except InputError as error:
        raise InputError(error.reason, source, error.line) from error


def _data_files(names: Iterable[PurePath]) -> list[PurePath]:
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return sorted(name for name in visible if split_suffix(name)[1] in _DATA_SUFFIXES)


def _one_set(names: list[PurePath], container: Path, advice: str) -> list[PurePath]:
    if not names:
        raise InputError(f"holds no labelled data (looked for {', '.join(_DATA_SUFFIXES)})", container)
    # Sibling folders are usually a training set and its test set, which must never be pooled unasked.
    folders = sorted({str(name.parent) for name in names})
    if len(folders) > 1:
        raise InputError(f"holds data in several folders ({', '.join(folders[:5])}); {advice}", container)
    # A structure and the DSSP file made from it are the same chains.
    assigned = {base for base, suffix in map(split_suffix, names) if suffix == ".dssp"}
    parts = ((name, *split_suffix(name)) for name in names)
    return [name for name, base, suffix in parts if suffix not in _STRUCTURE_SUFFIXES or base not in assigned]
