"""Refusing to write over a file that the run reads."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from segmenter.errors import OutputError


class InputGuard:
    """Knows input files, and folders of them, by identity: a link or a redirection is the same file."""

    def __init__(self, inputs: Iterable[str | os.PathLike[str]]) -> None:
        self._identities = {_identity(path, sys.stdin) for path in inputs} - {None}

    def refuse_output(self, path: str | os.PathLike[str]) -> None:
        identity = _identity(path, sys.stdout)
        if identity is None:
            return
        if identity in self._identities or (
            path != "-" and _identity(Path(path).parent, None) in self._identities
        ):
            name = "standard output" if path == "-" else path
            raise OutputError(
                f"{name}: this is also an input, and would be overwritten; choose another output"
            )


def _identity(path: str | os.PathLike[str], standard_stream: IO[str] | None) -> tuple[int, int] | None:
    try:
        status = os.fstat(standard_stream.fileno()) if path == "-" and standard_stream else Path(path).stat()
    except (OSError, ValueError):
        return None
    # A terminal or a socket can be both ends without harm.
    return (
        (status.st_dev, status.st_ino)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
        else None
    )
