"""Boltz's alignments: the rows of an A3M in a table, with a key that pairs rows across chains."""

import re
from collections.abc import Iterator
from itertools import islice

from segmenter.errors import InputError
from segmenter.io.sequences.tables import find_table
from segmenter.io.tables import Dialect, Lines, plain_heading, read_rows
from segmenter.io.text import Blocks

_ROWS_TO_JUDGE = 20
_KEY = re.compile(r"(-?\d+(\.0)?)?")
_GAP_OR_INSERTION = re.compile(r"-|[A-Z][a-z]")


def find_alignment_table(head: str, first_line: int) -> Dialect | None:
    """None also for ordinary proteins under the same headings: none has a gap, or the unpaired key -1."""
    if "key" not in head[:4096].lower() or not (table := find_table(head, first_line)):
        return None
    try:
        rows = list(islice(_rows(enumerate(head.split("\n"), first_line), table.dialect, ""), _ROWS_TO_JUDGE))
    except InputError:  # the reader of ordinary tables says what is wrong
        return None
    is_aligned = any(key.startswith("-1") or _GAP_OR_INSERTION.search(row) for _, key, row in rows)
    return table.dialect if is_aligned and all(_KEY.fullmatch(key) for _, key, _ in rows) else None


def as_a3m(lines: Lines, dialect: Dialect, source: str, query_name: str) -> Blocks:
    for rank, (line, _, row) in enumerate(_rows(lines, dialect, source)):
        yield line, f">{f'line_{line}' if rank else query_name}\n"
        yield line, f"{row}\n"


def _rows(lines: Lines, dialect: Dialect, source: str) -> Iterator[tuple[int, str, str]]:
    """Each row's line, key and letters; nothing if the table lacks those columns."""
    rows = read_rows(lines, dialect, source)
    headings = [plain_heading(cell) for cell in next(rows)[1]]
    if {"key", "sequence"} <= set(headings):
        for line, cells in rows:
            row = dict(zip(headings, cells, strict=False))
            yield line, row.get("key", "").strip(), row.get("sequence", "").strip()
