"""Deciding what a run may replace. Every command asks here before it writes."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import IO

from segmenter.errors import OutputError

PathLike = str | os.PathLike[str]

_MOST_BYTES_COMPARED = 1 << 26


class OverwriteGuard:
    """Knows a run's files by what they are, so that no link, redirection or spelling of a path hides one.

    `inputs` are the files and folders that the run reads, with "-" for standard input. None is passed over.
    """

    def __init__(self, inputs: Iterable[PathLike | None] = ()) -> None:
        paths = list(filter(None, inputs))
        self._folders = [path for path in paths if path != "-" and os.path.isdir(path)]  # noqa: PTH112
        # An MMseqs2 database is several files, whose names begin with its own.
        for database in [Path(path) for path in paths if _identity(f"{path}.dbtype")]:
            part = re.compile(re.escape(database.name) + r"(_h)?(\.(dbtype|index|lookup|source|idx|\d+))*")
            paths += [each for each in database.parent.iterdir() if part.fullmatch(each.name)]
        self._inputs = {_identity(path, sys.stdin) for path in paths}
        self._outputs: dict[str, PathLike] = {}

    def check(self, path: PathLike, is_earlier_result: Callable[[bytes], object] | None = None) -> None:
        """Raise OutputError unless the run may write `path`.

        Where segmenter chose the name, and not the user, `is_earlier_result` must accept what is there.
        """
        if _key(path) in self._outputs:
            raise OutputError(f"{_name(path)} is named twice as an output")
        self._refuse_input(path)
        if is_earlier_result and (old := Path(path)).exists():
            if not old.is_file():
                raise OutputError(f"{path}: cannot write: a folder or a device has this name")
            with old.open("rb") as stream:
                content = stream.read(_MOST_BYTES_COMPARED)
            if content and not is_earlier_result(content):
                raise OutputError(
                    f"{path}: already exists, and replacing it would lose what segmenter did not write; "
                    "move it away, or choose another folder"
                )

    def claim(self, path: PathLike) -> None:
        """As `check`, and no other output may then be this file."""
        self.check(path)
        self._outputs[_key(path)] = path

    def protect(self, path: PathLike) -> None:
        """Add an input that became known only after the outputs were claimed."""
        self._inputs.add(_identity(path, sys.stdin))
        for output in self._outputs.values():
            self._refuse_input(output)

    def _refuse_input(self, path: PathLike) -> None:
        if (identity := _identity(path, sys.stdout)) is None:
            return
        parents = (_identity(parent) for parent in resolved(path).parents)
        if identity in self._inputs or identity in self._linked or self._inputs & set(filter(None, parents)):
            raise OutputError(
                f"{_name(path)}: this is also an input, and would be overwritten; choose another output"
            )

    @cached_property
    def _linked(self) -> set[tuple[int, int] | None]:
        """The files elsewhere that links in the input folders lead to."""
        entries = (entry for folder in self._folders for entry in Path(folder).rglob("*"))
        return {_identity(entry) for entry in entries if entry.is_symlink()}


def resolved(path: PathLike) -> Path:
    """The file that writing to `path` would reach, even by way of a folder that does not exist."""
    return Path(os.path.realpath("/dev/stdout" if path == "-" else path))


def _key(path: PathLike) -> str:
    return str(resolved(path)).casefold()  # many disks ignore case


def _name(path: PathLike) -> PathLike:
    return "standard output" if path == "-" else path


def _identity(path: PathLike, stream: IO[str] | None = None) -> tuple[int, int] | None:
    try:
        status = os.fstat(stream.fileno()) if path == "-" and stream else resolved(path).stat()
    except (OSError, ValueError):
        return None
    # A terminal or a socket can be both ends without harm.
    is_stored = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    return (status.st_dev, status.st_ino) if is_stored else None
