"""The files that a run reads, and their checksums."""

import hashlib
import os
import stat
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from segmenter.batch.folder import LOCKS, ArgumentError, Folder
from segmenter.batch.manifest import Checksummed
from segmenter.errors import InputError, InputWarning
from segmenter.io.text import PROFILE_SUFFIXES, file_checksum, source_name, split_suffix, unreadable
from segmenter.profiles.saved import ORIGIN
from segmenter.runtime import PathLike

_FASTA_SUFFIXES = (".fa", ".faa", ".fas", ".fasta", ".fsa", ".mpfa", ".pep", ".aa", ".seq")
_FLAT_FILE_SUFFIXES = (".gb", ".gbk", ".gbff", ".genbank", ".gp", ".gpff", ".dat")
_SUFFIXES = (*_FASTA_SUFFIXES, *_FLAT_FILE_SUFFIXES, *PROFILE_SUFFIXES)
_STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif")


def list_inputs(inputs: PathLike | Iterable[PathLike], output: Folder) -> list[str]:
    """Files as they were named, with each folder replaced by the sequence files under it."""
    files = []
    for given in inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]:
        if not isinstance(given, str | os.PathLike):
            raise ArgumentError(f"inputs must be paths, not {type(given).__name__}")
        name = os.fspath(given)
        mode = stat.S_IFIFO if name == "-" else _status(name).st_mode
        if stat.S_ISDIR(mode):
            files += _sequence_files(name, output)
        elif stat.S_ISREG(mode):
            files.append(name)
        else:
            raise InputError(
                "a batch run reads its input again to resume, so it needs a file and not a pipe; "
                "save it first, or use `segmenter predict`",
                source_name(name),
            )
    if not files:
        raise InputError("no inputs were given")
    return files


def stamps(files: list[str]) -> list[tuple[int, int]]:
    """Each file's size and time of last change."""
    return [(status.st_size, status.st_mtime_ns) for status in map(_status, files)]


def require_unchanged(files: list[str], first: list[tuple[int, int]], checksums: list[Checksummed]) -> None:
    for file, before, after, recorded in zip(files, first, stamps(files), checksums, strict=True):
        if before != after and file_checksum(file) != recorded.sha256:
            raise InputError("the file changed while it was being read", recorded.name)


def checksummed(path: PathLike, output: Folder) -> Checksummed:
    """By a file's content, or by the names and contents of the files under a folder."""
    if not stat.S_ISDIR(_status(path).st_mode):
        return Checksummed(source_name(path), file_checksum(path))
    lines = (f"{file_checksum(file)} {file.relative_to(path)}\n" for file in _files_under(path, output))
    return Checksummed(source_name(path), hashlib.sha256(os.fsencode("".join(lines))).hexdigest())


def _sequence_files(folder: str, output: Folder) -> list[str]:
    suffixes = {str(file): split_suffix(file.name)[1] for file in _files_under(folder, output)}
    # Beside sequences, structures are most likely models of the same proteins.
    wanted = _STRUCTURE_SUFFIXES if set(suffixes.values()).isdisjoint(_SUFFIXES) else _SUFFIXES
    chosen = [file for file, suffix in suffixes.items() if suffix in wanted]
    others = [file for file, suffix in suffixes.items() if suffix not in wanted]
    if not chosen:
        known = ", ".join((*_SUFFIXES, *_STRUCTURE_SUFFIXES))
        raise InputError(f"the folder holds no sequence files (looked for {known})", folder)
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        warnings.warn(
            f"left out {source_name(others[0])}{more}: not the extension of a sequence file; "
            "name a file as an input to have it read",
            InputWarning,
            stacklevel=4,
        )
    return chosen


def _files_under(folder: PathLike, output: Folder) -> Iterator[Path]:
    """In order of name, without hidden files and without the folders that batch runs and searches write."""
    if Path(folder).resolve() == output.path.resolve():
        raise InputError("this is also the output folder; write the results to another", folder)
    return _walk(Path(folder), {output.path.resolve()})


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    try:
        names = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise unreadable(error, source_name(folder)) from None
    for name in names:
        path = folder / name
        mode = _status(path).st_mode
        if stat.S_ISREG(mode):
            yield path
        elif stat.S_ISDIR(mode) and path.resolve() not in visited and not _is_ours(path):
            yield from _walk(path, visited)


def _is_ours(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in (LOCKS, ORIGIN))


def _status(path: PathLike) -> os.stat_result:
    try:
        return os.stat(path)  # noqa: PTH116 - Path("") would mean the current folder
    except OSError as error:
        raise unreadable(error, source_name(path)) from None
