"""The folder in which a search keeps its alignments, and finds them again.

The alignments are plain A3M, for any program to read. The hidden file `.database` says which database they
come from, and the hidden folder `.checksums` has a note for each, without which it is searched for again.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from segmenter._util.files import atomic_write, writing_to
from segmenter.errors import InputError, OutputError
from segmenter.records import Protein

ORIGIN = ".database"  # holds the fingerprint of the database that was searched
_CHECKSUMS = ".checksums"
_LONGEST_STEM = 120
_LARGEST_BYTES = 100_000_000  # more than a search writes
_ADVICE = "choose another folder, or use them as they are with --profile"

_log = logging.getLogger(__name__)


class SavedAlignments:
    """`fingerprint` is the database's, and `method` holds whatever else decides what a search finds."""

    def __init__(self, folder: str | os.PathLike[str], fingerprint: str, method: str) -> None:
        if not os.fspath(folder):
            raise InputError("the path of the folder for alignments is empty")
        self._folder = Path(folder)
        self._key = f"{fingerprint} {method}\n".encode()
        self._has_warned = False
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            recorded = self._claim(fingerprint.encode())
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
            raise OutputError(f"{folder}: cannot keep alignments here: {cause}") from error
        if recorded != fingerprint.encode():
            raise InputError(f"these alignments come from another database; {_ADVICE}", folder)

    def find(self, protein: Protein, query: str) -> bytes | None:
        """The alignment under the protein's id, if it is just what this search once wrote for `query`."""
        for path in self._names(protein):
            with suppress(OSError):
                if path.stat().st_size <= _LARGEST_BYTES:
                    a3m = path.read_bytes()
                    if self._note(path).read_bytes() == self._describe(query, a3m):
                        return a3m
        return None

    def read(self, protein: Protein, query: str) -> bytes:
        """As `find`, for an alignment that was found a moment ago."""
        if (a3m := self.find(protein, query)) is None:
            raise InputError(f"the alignment of {protein.id} changed during the run; run again", self._folder)
        return a3m

    def save(self, protein: Protein, query: str, a3m: bytes) -> None:
        """Over a damaged or outdated alignment of `query`, but never over that of another sequence."""
        if self.find(protein, query):
            return
        plain, distinct = self._names(protein)
        path = plain if not os.path.lexists(plain) or self._is_for(plain, query) else distinct
        if os.path.lexists(path) and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "%s is damaged, or from another version of the search; replacing it and any like it",
                path,
            )
        with writing_to(self._folder):
            self._note(path).parent.mkdir(exist_ok=True)
        for file, content in ((self._note(path), self._describe(query, a3m)), (path, a3m)):
            with atomic_write(file) as stream:
                stream.write(content)

    def _claim(self, fingerprint: bytes) -> bytes:
        origin = self._folder / ORIGIN
        # Alignments are looked for first, since a search that starts beside this one writes them last.
        has_alignments = any(self._folder.glob("*.a3m"))
        if not origin.exists():
            if has_alignments:
                reason = f"without the hidden file {ORIGIN}, the database of these alignments is unknown"
                raise InputError(f"{reason}; {_ADVICE}", self._folder)
            with atomic_write(origin) as stream:
                stream.write(fingerprint)
        return origin.read_bytes()

    def _is_for(self, path: Path, query: str) -> bool:
        """Whether the file was written for `query`, however little is left of it."""
        with suppress(OSError):
            if self._note(path).read_bytes().startswith(_checksum(query.encode())):
                return True
        with suppress(OSError), path.open("rb") as stream:
            stream.readline(_LARGEST_BYTES)
            return stream.readline(_LARGEST_BYTES).strip() in (query.encode(), b"")
        return False

    def _describe(self, query: str, a3m: bytes) -> bytes:
        return b"%s %s\n" % (_checksum(query.encode()), _checksum(self._key + a3m))

    def _note(self, alignment: Path) -> Path:
        return self._folder / _CHECKSUMS / alignment.stem

    def _names(self, protein: Protein) -> tuple[Path, Path]:
        stem = re.sub(r"^[.-]|[^A-Za-z0-9._-]", "_", protein.id[:_LONGEST_STEM]) or "_"
        digest = hashlib.sha256(protein.sequence.encode()).hexdigest()[:12]
        return self._folder / f"{stem}.a3m", self._folder / f"{stem}.{digest}.a3m"


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
