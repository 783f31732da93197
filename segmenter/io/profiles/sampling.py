"""An alignment's rows as they are read: all of them, or an even sample of those too many to hold."""

import re
from dataclasses import dataclass, field

from segmenter.errors import InputError
from segmenter.io import limits
from segmenter.io.residues import INVISIBLE, explain_character
from segmenter.records import Protein

_STRAY = re.compile(r"[^A-Za-z.*~-]")
_NO_GAPS = str.maketrans("", "", "-.~ \t\n\0")
_MOST_PINNED = 5


def residues_of(text: str) -> str:
    return text.translate(_NO_GAPS).upper().rstrip("*")


@dataclass(slots=True)
class Row:
    header: str
    line: int | None
    letters: bytearray = field(default_factory=bytearray)

    @property
    def name(self) -> str:
        return next(iter(self.header.split(maxsplit=1)), "the row")[:200]

    @property
    def text(self) -> str:
        return self.letters.decode("ascii")


class Sample:
    """Every `stride`th row, where the stride doubles whenever too much is held.

    Rows that may be the query are always kept: the first, and those like `wanted` in name or residues.
    """

    def __init__(self, source: str, wanted: Protein | None = None) -> None:
        self.source = source
        self.rows: dict[int, Row] = {}  # by rank in the file
        self.depth = 0
        self.query_name = ""  # where the file itself says which row is the query
        self.stride = 1
        self._wanted = wanted
        self._pinned = {0}
        self._held = 0

    def offer(self, header: str, line: int | None, text: str) -> int | None:
        """Count a row that starts with `text`. If it is kept, its rank is returned for `extend`."""
        rank = self.depth
        self.depth += 1
        if rank >= limits.MAX_ALIGNMENT_ROWS:
            raise self._too_large(f"{limits.MAX_ALIGNMENT_ROWS:,} rows")
        if (self._wanted or self.query_name) and self._may_be_query(header, text):
            self._pinned.add(rank)
        elif rank % self.stride:
            return None
        self.rows[rank] = Row(header, line)
        self._held += len(header)
        return rank

    def extend(self, rank: int, text: str, line: int | None) -> None:
        if (row := self.rows.get(rank)) is None:
            return
        if _STRAY.search(text):
            text = INVISIBLE.sub("", "".join(text.split()))
            if stray := _STRAY.search(text):
                cause = explain_character(stray[0], "") if stray[0] in ":/" else "it is no residue or gap"
                raise InputError(f"{row.name} has {stray[0]!r}: {cause}", self.source, line)
        row.letters += text.replace("~", "-").encode("ascii")
        if len(row.letters) > limits.MAX_RECORD_TEXT:
            raise self.too_wide(line)
        self._held += len(text)
        while len(self.rows) > limits.MAX_HELD_ROWS or self._held > limits.MAX_HELD_TEXT:
            if len(self.rows) <= len(self._pinned):
                break
            self.stride *= 2
            self.rows = {n: row for n, row in self.rows.items() if n % self.stride == 0 or n in self._pinned}
            self._held = sum(len(row.header) + len(row.letters) for row in self.rows.values())

    def require_within(self, lines: int, characters: int) -> None:
        """Refuse an alignment that has taken up this much of its file, if that is too much."""
        if lines > limits.MAX_ALIGNMENT_LINES:
            raise self._too_large(f"{limits.MAX_ALIGNMENT_LINES:,} lines")
        if characters > limits.MAX_ALIGNMENT_TEXT:
            raise self._too_large(f"{limits.MAX_ALIGNMENT_TEXT:,} characters")

    def too_wide(self, line: int | None) -> InputError:
        reason = f"the row is longer than the limit of {limits.MAX_RECORD_TEXT:,} characters"
        return InputError(reason, self.source, line)

    def _may_be_query(self, header: str, text: str) -> bool:
        if len(self._pinned) >= _MOST_PINNED:
            return False
        name = next(iter(header.split(maxsplit=1)), None)
        if self._wanted is None:
            return name == self.query_name
        return name in (self.query_name, self._wanted.id) or residues_of(text) == self._wanted.sequence

    def _too_large(self, limit: str) -> InputError:
        advice = "thin it with hhfilter, or search with a stricter E-value"
        return InputError(f"the alignment has more than the limit of {limit}; {advice}", self.source)
