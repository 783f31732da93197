"""Alignments, whatever their layout: their rows as they are read, and as A3M on the columns of any one.

An A3M row has a capital or a dash for each match column, and its insertions in lower case.
"""

import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from segmenter.errors import InputError
from segmenter.io import limits
from segmenter.io.residues import INVISIBLE, explain_character
from segmenter.records.protein import AlignmentText, Protein

# HH-suite's rows that describe the alignment and are no part of it.
ANNOTATION_ROW = re.compile(r"\s*(ss_pred|ss_conf|ss_dssp|sa_dssp|aa_dssp|aa_pred|Consensus)(\s|$)")

_INSERTIONS = (string.ascii_lowercase + ".").encode()
_MATCH_COLUMN = re.compile(r"([A-Z*-])")
_CASE_BIT = 32

_STRAY = re.compile(r"[^A-Za-z.*~-]")
_NO_GAPS = str.maketrans("", "", "-.~ \t\n\0")
_MOST_PINNED = 5
TOO_WIDE = f"the row is longer than the limit of {limits.MAX_RECORD_TEXT:,} characters"


def match_columns(row: str) -> str:
    return row.encode("ascii").translate(None, _INSERTIONS).decode("ascii")


def all_columns(row: str) -> str:
    """For an alignment in which case means nothing, so that every column is a match column."""
    return row.upper().replace(".", "-")


def _split_at_matches(row: str) -> list[str]:
    """Insertions and match columns by turns."""
    return _MATCH_COLUMN.split(row.replace(".", ""))


def _from_columns(texts: list[str]) -> list[str]:
    """Rows of one length: whatever faces a gap in the query becomes an insertion."""
    rows = [all_columns(text) for text in texts]
    if "-" not in rows[0]:
        return rows
    is_match = np.frombuffer(rows[0].encode("ascii"), dtype=np.uint8) != ord("-")
    to_lower = np.where(is_match, 0, _CASE_BIT).astype(np.uint8)
    for index, row in enumerate(rows):
        codes = np.frombuffer(row.encode("ascii"), dtype=np.uint8)
        rows[index] = (codes | to_lower)[is_match | (codes >= ord("A"))].tobytes().decode("ascii")
    return rows


def _on_query_columns(rows: list[str]) -> list[str]:
    """Give each of the query's residues a match column, and nothing else one."""
    if "-" not in rows[0] and rows[0] == rows[0].upper():
        return rows
    query = _MATCH_COLUMN.split(rows[0])  # insertions and match columns by turns
    moved = [rows[0].upper().replace("-", "")]
    changes = [(index, ours) for index, ours in enumerate(query) if ours == "-" or ours.islower()]
    for row in rows[1:]:
        pieces = _MATCH_COLUMN.split(row)
        for index, ours in changes:
            if ours == "-":
                pieces[index] = pieces[index].strip("-*").lower()
            else:
                pieces[index] += "-" * len(ours)
        moved.append("".join(pieces))
    return moved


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


@dataclass
class Preamble:
    """What a file says above an alignment's rows."""

    comments: list[str] = field(default_factory=list)
    annotations: dict[str, tuple[str, str]] = field(default_factory=dict)  # header and row, by name
    chain_lengths: list[int] = field(default_factory=list)  # as ColabFold's first line states them


class Sample:
    """Every `stride`th row, where the stride doubles whenever too much is held.

    Rows that may be the query are always kept: the first, and those like `wanted` in name or residues.
    With `whole`, every row is kept.
    """

    def __init__(self, source: str, wanted: Protein | None = None, *, whole: bool = False) -> None:
        self.source = source
        self.preamble = Preamble()
        self._whole = whole
        self.rows: dict[int, Row] = {}  # by rank in the file
        self.depth = 0
        self.query_name = ""  # where the file itself says which row is the query
        self.stride = 1
        self._wanted = wanted
        self._pinned = {0}
        self._held = self._lines = self._characters = 0

    def offer(self, header: str, line: int | None, text: str) -> int:
        """Count a row that starts with `text`, and perhaps keep it. Its rank is returned for `extend`."""
        rank = self.depth
        self.depth += 1
        if self.depth > limits.MAX_ALIGNMENT_ROWS:
            raise _too_large(limits.MAX_ALIGNMENT_ROWS, "rows")
        if (self._wanted or self.query_name) and self._may_be_query(header, text):
            self._pinned.add(rank)
        if self._keeps(rank):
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
                raise InputError(f"{row.name} has {stray[0]!r}: {cause}", line=line)
        row.letters += text.replace("~", "-").encode("ascii")
        if len(row.letters) > limits.MAX_RECORD_TEXT:
            raise InputError(TOO_WIDE, line=line)
        self._held += len(text)
        while len(self.rows) > limits.MAX_HELD_ROWS or self._held > limits.MAX_HELD_TEXT:
            if self._whole or len(self.rows) <= len(self._pinned):
                break
            self.stride *= 2
            self.rows = {rank: row for rank, row in self.rows.items() if self._keeps(rank)}
            self._held = sum(len(row.header) + len(row.letters) for row in self.rows.values())

    def count_text(self, lines: int, characters: int) -> None:
        """Refuse an alignment that takes up too much of its file, whether or not that is kept."""
        self._lines += lines
        self._characters += characters
        if self._lines > limits.MAX_ALIGNMENT_LINES:
            raise _too_large(limits.MAX_ALIGNMENT_LINES, "lines")
        if self._characters > limits.MAX_ALIGNMENT_TEXT:
            raise _too_large(limits.MAX_ALIGNMENT_TEXT, "characters")

    def finish(self, *, is_fasta: bool = False, is_a3m: bool = False) -> "Alignment":
        """Raises InputError if the rows do not line up. `is_a3m` settles it where FASTA fits both ways."""
        rows = list(self.rows.values())
        if not rows:
            raise InputError("the alignment has no sequences")
        query = next((index for index, row in enumerate(rows) if row.name == self.query_name), 0)
        if not rows[query].letters.strip(b"-.*"):
            raise InputError(f"the query, {rows[query].name}, has no residues", line=rows[query].line)
        try:
            has_insertions = _has_insertions(rows, is_fasta, is_a3m)
        except InputError:
            # A final stop may have been given a column of its own, or have been left on after aligning.
            for row in rows:
                row.letters = row.letters.removesuffix(b"*")
            has_insertions = _has_insertions(rows, is_fasta, is_a3m)
        return Alignment(self.source, rows, self.depth, has_insertions, query, self.preamble)

    def _keeps(self, rank: int) -> bool:
        return rank % self.stride == 0 or rank in self._pinned

    def _may_be_query(self, header: str, text: str) -> bool:
        if len(self._pinned) >= _MOST_PINNED:
            return False
        name, wanted = next(iter(header.split(maxsplit=1)), None), self._wanted
        is_wanted = wanted is not None and (name == wanted.id or residues_of(text) == wanted.sequence)
        return is_wanted or name == self.query_name


def _too_large(limit: int, unit: str) -> InputError:
    advice = "thin it with hhfilter, or search with a stricter E-value"
    return InputError(f"the alignment has more than the limit of {limit:,} {unit}; {advice}")


@dataclass
class Alignment:
    """Rows that are known to line up."""

    source: str
    rows: list[Row]
    depth: int  # in the file, which is more than len(rows) for a sample
    has_insertions: bool  # lower case marks them, as in A3M; otherwise a character is a column
    query: int = 0  # the row that the file offers as its query
    preamble: Preamble = field(default_factory=Preamble)
    read_whole: "Callable[[], Alignment] | None" = None  # for a sample of a file that can be read again

    @property
    def is_sample(self) -> bool:
        return len(self.rows) < self.depth

    def as_a3m(self, query: int, *, final_x_is_stop: bool = False) -> tuple[tuple[str, str], ...]:
        """Headers and rows. Row `query` comes first, with one match column for each of its residues."""
        rows = [self.rows[query], *self.rows[:query], *self.rows[query + 1 :]]
        texts = [row.text for row in rows]
        if final_x_is_stop:
            end = len(texts[0].rstrip("-.")) - 1
            texts[0] = texts[0][:end] + ("*" if texts[0][end] == "X" else ".") + texts[0][end + 1 :]
        end = len(texts[0].rstrip("*-."))
        texts[0] = texts[0][:end] + texts[0][end:].replace("*", "-")
        moved = _on_query_columns([text.replace(".", "") for text in texts]) if self.has_insertions else None
        return tuple(zip((row.header for row in rows), moved or _from_columns(texts), strict=True))

    def as_read(self, query: int) -> AlignmentText:
        """The file's own rows, in their order, with row `query` as the protein's."""
        alignment, own = self, self.rows[query]
        if self.is_sample:
            if self.read_whole is None:
                reason = "the alignment is too large to hold, and only a file can be read again to write it"
                raise InputError(f"{reason}; save it as a file first", self.source)
            alignment = self.read_whole()
        texts = [row.text for row in alignment.rows]
        if not alignment.has_insertions:
            # HMMER's case marks insertions, as A3M's does. In other files, every column is a match column.
            widths = {len(match_columns(text)) for text in texts}
            is_marked = len(widths) == 1 and widths != {0}
            texts = [text.replace(".", "") if is_marked else all_columns(text) for text in texts]
        texts = [_without_stops(text) if "*" in text else text for text in texts]
        places = [(row.line, row.header) for row in alignment.rows]
        if (own.line, own.header) not in places:
            raise InputError("the file changed during the run; run again", self.source)
        rows = [(row.header, text) for row, text in zip(alignment.rows, texts, strict=True)]
        own_text = texts[query if alignment is self else places.index((own.line, own.header))]
        return AlignmentText(self.preamble.comments, [*self.preamble.annotations.values(), *rows], own_text)

    def padded(self) -> Iterator[str]:
        """Each row with one character for each column, insertions included."""
        if len({len(row.letters) for row in self.rows}) == 1:
            yield from (row.text for row in self.rows)
            return
        widths = np.zeros(len(match_columns(self.rows[0].text)) + 1, dtype=np.intp)
        for row in self.rows:
            np.maximum(widths, [len(piece) for piece in _split_at_matches(row.text)[::2]], out=widths)
        if widths.sum() + len(widths) > limits.MAX_RECORD_TEXT:
            limit = f"the limit of {limits.MAX_RECORD_TEXT:,} columns"
            raise InputError(f"with insertions, the alignment has over {limit}", self.source)
        for row in self.rows:
            pieces = _split_at_matches(row.text)
            pieces[::2] = map(str.ljust, pieces[::2], widths.tolist(), "-" * len(widths))
            yield "".join(pieces)


def split_complex(alignment: Alignment) -> list[Alignment]:
    """One alignment for each chain of a ColabFold complex, whose rows run through all the chains."""
    query, lengths = alignment.rows[0], alignment.preamble.chain_lengths
    widths = [len(match_columns(row.text)) for row in alignment.rows]
    _require_equal(alignment.rows, widths, "match columns")
    if sum(lengths) != (width := widths[0]) or 0 in lengths:
        reason = f"the chains of the complex should have {sum(lengths)} residues, but the query has {width}"
        raise InputError(reason, line=query.line)
    cuts = list(pairwise([0, *accumulate(2 * length for length in lengths[:-1]), None]))
    chains: list[list[Row]] = [[] for _ in lengths]
    for row in alignment.rows:
        pieces, names = _split_at_matches(row.text), row.header.split("\t")
        if len(names) != len(lengths):
            names = [f"{row.name}_{n}" if row is query else row.header for n in range(1, len(lengths) + 1)]
        for chain, name, (start, stop) in zip(chains, names, cuts, strict=True):
            letters = bytearray("".join(pieces[start:stop]), "ascii")
            # Each query comes again, unpaired.
            if row is query or (letters.strip(b"-") and letters != chain[0].letters):
                chain.append(Row(name, row.line, letters))
    if not all(chain[0].letters.strip(b"-*") for chain in chains):
        raise InputError("a chain of the complex has no residues", line=query.line)
    share = alignment.depth / len(alignment.rows)
    return [Alignment(alignment.source, chain, round(share * len(chain)), True) for chain in chains]


def _without_stops(row: str) -> str:
    """HH-suite drops a `*`, which would shift the row."""
    residues = row.rstrip("*.-")
    return residues.replace("*", "X") + row[len(residues) :].replace("*", "-")


def _has_insertions(rows: list[Row], is_fasta: bool, is_a3m: bool) -> bool:
    lengths = [len(row.letters) for row in rows]
    if not is_fasta:
        _require_equal(rows, lengths, "columns")
        return False
    widths = [len(row.letters.translate(None, _INSERTIONS)) for row in rows]
    has_plain_query = rows[0].letters == rows[0].letters.upper()
    fits_a3m = len(set(widths)) == 1 and widths[0] > 0
    # Where rows line up, the query's own lower-case residues can keep what is aligned to them.
    if len(set(lengths)) == 1 and not (has_plain_query and (fits_a3m or is_a3m)):
        return False
    if not fits_a3m and not (is_a3m and widths[0]):
        _require_equal(rows, lengths, "columns", "; a profile needs aligned sequences")
    _require_equal(rows, widths, "match columns")
    return widths != lengths


def _require_equal(rows: list[Row], sizes: list[int], unit: str, advice: str = "") -> None:
    for row, size in zip(rows, sizes, strict=True):
        if size != sizes[0]:
            if not advice and unit == "match columns" and row.letters.isalpha() and row.letters.isupper():
                advice = (
                    "; the row is damaged, or it is another protein (end each alignment with a NUL byte, "
                    "and name a file of separate proteins .fasta)"
                )
            reason = f"{row.name} has {size} {unit} but the query has {sizes[0]}"
            raise InputError(reason + advice, line=row.line)
