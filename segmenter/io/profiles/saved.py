"""The folder in which a search keeps its alignments, and finds them again."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from segmenter._util.files import atomic_write
from segmenter.errors import InputError, OutputError
from segmenter.records import Protein

ORIGIN = ".database"  # holds the fingerprint of the database that was searched
_LONGEST_STEM = 120
_LARGEST_BYTES = 100_000_000  # more than a search writes


class SavedAlignments:
    def __init__(self, folder: str | os.PathLike[str], fingerprint: str) -> None:
        if not os.fspath(folder):
            raise InputError("the path of the folder for alignments is empty")
        self._folder = Path(folder)
        origin = self._folder / ORIGIN
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not origin.exists():
                with atomic_write(origin) as stream:
                    stream.write(fingerprint.encode())
            recorded = origin.read_bytes()
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
            raise OutputError(f"{folder}: cannot keep alignments here: {cause}") from error
        if recorded != fingerprint.encode():
            raise InputError(
                "these alignments come from another database; choose another folder, "
                "or use them as they are with --profile",
                folder,
            )

    def find(self, protein: Protein, query: str) -> Path | None:
        """The file under the protein's id whose first row is `query`."""
        return next((path for path in self._names(protein) if _first_row(path) == query.encode()), None)

    def save(self, protein: Protein, a3m: bytes) -> None:
        """Never over the file of another sequence with the same id."""
        plain, distinct = self._names(protein)
        with atomic_write(distinct if os.path.lexists(plain) else plain) as stream:
            stream.write(a3m)

    def _names(self, protein: Protein) -> tuple[Path, Path]:
        stem = re.sub(r"^[.-]|[^A-Za-z0-9._-]", "_", protein.id[:_LONGEST_STEM]) or "_"
        digest = hashlib.sha256(protein.sequence.encode()).hexdigest()[:12]
        return self._folder / f"{stem}.a3m", self._folder / f"{stem}.{digest}.a3m"


def _first_row(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb") as stream:
        if path.stat().st_size <= _LARGEST_BYTES:
            stream.readline()
            return stream.readline().strip()
    return None
