"""Sequences in a CSV or TSV file, as spreadsheets and databases save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.limits import MAX_LINE_LENGTH
from segmenter.io.sequences.checking import as_one_word
from segmenter.io.sequences.fasta import with_dots_as_stops
from segmenter.io.sequences.headings import Headings, find_headings, heading_score

_DELIMITERS = "\t,;|"
_LINES_ABOVE_HEADING = 50
_MISSING = re.compile(
    r"NA|N/A|n/a|#N/A|NaN|nan|None|NULL|null|TRUE|FALSE|True|False|#\w+[!?]"
)  # most are valid letters


class TableStart(NamedTuple):
    lines_above: int
    delimiter: str


def find_table(head: str) -> TableStart | None:
    """The row that reads most like a table's headings, if any names a column of sequences."""
    best, best_score = None, 0
    for index, line in enumerate(head.split("\n", _LINES_ABOVE_HEADING)[:-1]):
        if line.lstrip().startswith(">"):
            # Under a title such as "Sequences", or a comment, this is FASTA. A table's ids may keep their >.
            is_row = best is not None and best_score > 1 and best.delimiter in line
            return best if is_row else None
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter), [])
            if (score := heading_score(cells)) > best_score:
                best, best_score = TableStart(index, delimiter), score
    return best


def read_table(lines: Iterator[tuple[int, str]], name: str, start: TableStart) -> Iterator[Entry]:
    rows = _rows(islice(lines, start.lines_above, None), name, start.delimiter)
    line, titles = next(rows)
    try:
        headings = find_headings(titles)
    except InputError as error:
        raise InputError(error.reason, name, line) from None
    for line, cells in rows:
        is_comment = cells[0].startswith(("#", "```")) and not any(cells[1:])
        if cells != titles and not is_comment:  # joined files repeat the headings
            entry = _entry(cells, len(titles), headings, line)
            if entry.header or entry.text or entry.problem:  # not a row of units or totals
                yield entry


def _rows(lines: Iterator[tuple[int, str]], name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not empty, each with the line on which it starts."""
    first_line = size = 0

    def texts() -> Iterator[str]:
        nonlocal first_line, size
        for number, text in lines:
            if not (text or first_line):
                continue
            first_line = first_line or number
            size += len(text) + 1
            if size > MAX_LINE_LENGTH:
                raise csv.Error(f"the row is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            yield f"{text}\n"

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    # Tab-separated files are seldom quoted, and a quote inside a cell of theirs is only a character.
    reader = csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=delimiter != "\t")
    try:
        for row in reader:
            cells = [cell.strip("\0").strip() for cell in row]
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("a cell runs on over other rows")
            if any(cells):
                yield first_line, cells
            first_line = size = 0
    except csv.Error as error:
        raise InputError(f"cannot read the row ({error}); is a quote left open?", name, first_line) from None


def _entry(cells: list[str], width: int, headings: Headings, line: int) -> Entry:
    def cell(index: int | None) -> str:
        return cells[index] if index is not None and index < len(cells) else ""

    name = as_one_word(cell(headings.id).removeprefix(">"))
    header = f"{name} {cell(headings.description)}" if name else ""
    text = cell(headings.sequence)
    problem = ""
    if any(cells[width:]):
        problem = (
            f"the row has {len(cells)} cells under {width} headings; quote a cell that holds the separator"
        )
    elif _MISSING.fullmatch(text):
        problem = f"the sequence is {text!r}, which marks a missing value; give such a peptide as FASTA"
    elif text.startswith(">"):
        text = text.partition("\n")[2]  # a whole FASTA record was pasted into the cell
    return Entry(header, with_dots_as_stops(text), line, problem, under_header=False)
