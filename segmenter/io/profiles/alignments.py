"""One alignment, whatever its layout: on the columns of any of its rows as A3M, or with all its columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segmenter.errors import InputError
from segmenter.io.limits import MAX_RECORD_TEXT
from segmenter.io.profiles.sampling import Row, Sample
from segmenter.profiles.a3m import (
    A3M,
    INSERTIONS,
    from_columns,
    match_columns,
    on_query_columns,
    split_at_matches,
)


@dataclass(frozen=True)
class Alignment:
    """Rows that are known to line up."""

    source: str
    rows: list[Row]
    depth: int  # in the file, which is more than len(rows) for a sample
    has_insertions: bool  # lower case marks them, as in A3M; otherwise a character is a column
    query: int = 0  # the row that the file offers as its query

    @classmethod
    def of(cls, sample: Sample, *, is_a3m: bool = False, is_fasta: bool = False) -> "Alignment":
        """Raises InputError if the rows do not line up. `is_a3m` settles it where they fit both ways."""
        rows = list(sample.rows.values())
        if not rows:
            raise InputError("the alignment has no sequences", sample.source)
        query = next((index for index, row in enumerate(rows) if row.name == sample.query_name), 0)
        if not rows[query].letters.strip(b"-.*"):
            reason = f"the query, {rows[query].name}, has no residues"
            raise InputError(reason, sample.source, rows[query].line)
        try:
            has_insertions = _has_insertions(rows, sample.source, is_a3m, is_fasta)
        except InputError:
            # A final stop may have been given a column of its own, or have been left on after aligning.
            for row in rows:
                row.letters = row.letters.removesuffix(b"*")
            has_insertions = _has_insertions(rows, sample.source, is_a3m, is_fasta)
        return cls(sample.source, rows, sample.depth, has_insertions, query)

    @property
    def size(self) -> int:
        return sum(len(row.header) + len(row.letters) for row in self.rows)

    def as_a3m(self, query: int, *, final_x_is_stop: bool = False) -> A3M:
        """Row `query` comes first, with one match column for each of its residues."""
        rows = [self.rows[query], *self.rows[:query], *self.rows[query + 1 :]]
        texts = [row.text for row in rows]
        if final_x_is_stop:
            end = len(texts[0].rstrip("-.")) - 1
            texts[0] = texts[0][:end] + ("*" if texts[0][end] == "X" else ".") + texts[0][end + 1 :]
        end = len(texts[0].rstrip("*-."))
        texts[0] = texts[0][:end] + texts[0][end:].replace("*", "-")
        moved = on_query_columns([text.replace(".", "") for text in texts]) if self.has_insertions else None
        return tuple(zip((row.header for row in rows), moved or from_columns(texts), strict=True))

    def padded(self) -> Iterator[str]:
        """Each row with one character for each column, insertions included."""
        if len({len(row.letters) for row in self.rows}) == 1:
            yield from (row.text for row in self.rows)
            return
        widths = np.zeros(len(match_columns(self.rows[0].text)) + 1, dtype=np.intp)
        for row in self.rows:
            np.maximum(widths, [len(piece) for piece in split_at_matches(row.text)[::2]], out=widths)
        if widths.sum() + len(widths) > MAX_RECORD_TEXT:
            reason = f"with its insertions, the alignment has over the limit of {MAX_RECORD_TEXT:,} columns"
            raise InputError(reason, self.source)
        for row in self.rows:
            pieces = split_at_matches(row.text)
            pieces[::2] = map(str.ljust, pieces[::2], widths.tolist(), "-" * len(widths))
            yield "".join(pieces)


def split_complex(alignment: Alignment, lengths: list[int]) -> list[Alignment]:
    """One alignment for each chain of a ColabFold complex, whose rows run through all the chains."""
    query = alignment.rows[0]
    widths = [len(match_columns(row.text)) for row in alignment.rows]
    _require_equal(alignment.rows, widths, "match columns", alignment.source)
    width = widths[0]
    if sum(lengths) != width or 0 in lengths:
        reason = f"the chains of the complex should have {sum(lengths)} residues, but the query has {width}"
        raise InputError(reason, alignment.source, query.line)
    chains: list[list[Row]] = [[] for _ in lengths]
    for row in alignment.rows:
        pieces = split_at_matches(row.text)
        names = row.header.split("\t")
        start = 0
        for index, (chain, length) in enumerate(zip(chains, lengths, strict=True)):
            stop = start + 2 * length
            letters = bytearray("".join(pieces[start : stop if stop < 2 * width else None]), "ascii")
            start = stop
            if row is query:
                name = names[index] if len(names) == len(lengths) else f"{query.name}_{index + 1}"
                chain.append(Row(name, row.line, letters))
            elif letters.strip(b"-") and letters != chain[0].letters:  # each query comes again, unpaired
                name = names[index] if len(names) == len(lengths) else row.header
                chain.append(Row(name, row.line, letters))
    if not all(chain[0].letters.strip(b"-*") for chain in chains):
        raise InputError("a chain of the complex has no residues", alignment.source, query.line)
    share = alignment.depth / len(alignment.rows)
    return [Alignment(alignment.source, chain, round(share * len(chain)), True) for chain in chains]


def _has_insertions(rows: list[Row], source: str, is_a3m: bool, is_fasta: bool) -> bool:
    lengths = [len(row.letters) for row in rows]
    if not is_fasta:
        _require_equal(rows, lengths, "columns", source)
        return False
    widths = [len(row.letters.translate(None, INSERTIONS)) for row in rows]
    has_plain_query = rows[0].letters == rows[0].letters.upper()
    fits_a3m = len(set(widths)) == 1 and widths[0] > 0
    # Where rows line up, the query's own lower-case residues can keep what is aligned to them.
    if len(set(lengths)) == 1 and not (has_plain_query and (fits_a3m or is_a3m)):
        return False
    if not fits_a3m and not (is_a3m and widths[0]):
        _require_equal(rows, lengths, "columns", source, "; a profile needs aligned sequences")
    _require_equal(rows, widths, "match columns", source)
    return widths != lengths


def _require_equal(rows: list[Row], sizes: list[int], unit: str, source: str, advice: str = "") -> None:
    for row, size in zip(rows, sizes, strict=True):
        if size != sizes[0]:
            if not advice and unit == "match columns" and row.letters.isalpha() and row.letters.isupper():
                advice = (
                    "; the row is damaged, or it is another protein (end each alignment with a NUL byte, "
                    "and name a file of separate proteins .fasta)"
                )
            raise InputError(
                f"{row.name} has {size} {unit} but the query has {sizes[0]}{advice}", source, row.line
            )
