"""The folder in which a search keeps its alignments, and finds them again.

The alignments are plain A3M, for any program to read. The hidden file `.database` says which database they
come from, and the hidden folder `.checksums` has a note for each, without which it is searched for again.
A file that no longer fits its note may have been edited, so it is never replaced.
"""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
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
            a3m, note = self._stored(path)
            if note == self._describe(query, a3m):
                return a3m
            # Notes once had two checksums. A search of that time may have found nothing for lower case alone.
            if note == self._describe(query, a3m)[:2] and a3m.count(b"\n>"):
                return a3m
            is_for_query = note[:1] in ([], [_checksum(query.encode())])
            if is_for_query and not (self._has_warned or self._may_replace(path, query)):
                self._has_warned = True
                _log.warning(
                    "%s is not as this search wrote it, so it is kept but not used, as is any like it; "
                    "to predict from edited alignments, name their folder with --profile",
                    path,
                )
        return None

    def read(self, protein: Protein, query: str) -> bytes:
        """As `find`, for an alignment that was found a moment ago."""
        if (a3m := self.find(protein, query)) is None:
            raise InputError(f"the alignment of {protein.id} changed during the run; run again", self._folder)
        return a3m

    def save(self, protein: Protein, query: str, a3m: bytes) -> None:
        """Over an outdated alignment of `query` that is as it was written, but never over any other file."""
        if self.find(protein, query):
            return
        path = next(name for name in self._names(protein) if self._may_replace(name, query))
        with writing_to(self._folder):
            self._note(path).parent.mkdir(exist_ok=True)
        for file, content in ((self._note(path), b" ".join(self._describe(query, a3m)) + b"\n"), (path, a3m)):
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

    def _stored(self, path: Path) -> tuple[bytes, list[bytes]]:
        """A file's content and the checksums in its note, or nothing if either cannot be read."""
        with suppress(OSError):
            if path.stat().st_size <= _LARGEST_BYTES:
                return path.read_bytes(), self._note(path).read_bytes().split()
        return b"", []

    def _may_replace(self, path: Path, query: str) -> bool:
        a3m, note = self._stored(path)
        of_query, of_search, of_content = self._describe(query, a3m)
        is_untouched = note[:1] == [of_query] and (of_search in note or of_content in note)
        return is_untouched or not os.path.lexists(path)

    def _describe(self, query: str, a3m: bytes) -> list[bytes]:
        return [_checksum(query.encode()), _checksum(self._key + a3m), _checksum(a3m)]

    def _note(self, alignment: Path) -> Path:
        return self._folder / _CHECKSUMS / alignment.stem

    def _names(self, protein: Protein) -> Iterator[Path]:
        """ID.a3m, and then others for when it is taken, up to the first of those that is free."""
        stem = re.sub(r"^[.-]|[^A-Za-z0-9._-]", "_", protein.id[:_LONGEST_STEM]) or "_"
        digest = hashlib.sha256(protein.sequence.encode()).hexdigest()[:12]
        yield self._folder / f"{stem}.a3m"
        for number in count(1):
            yield (path := self._folder / f"{stem}.{digest}{f'.{number}' * (number > 1)}.a3m")
            if not os.path.lexists(path):
                return


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
