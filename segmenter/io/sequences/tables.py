"""Sequences in a CSV or TSV file, as spreadsheets and databases save them."""

import re
from collections.abc import Iterator

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.sequences.checking import as_one_word
from segmenter.io.sequences.fasta import with_dots_as_stops
from segmenter.io.sequences.headings import Headings, find_headings, heading_score
from segmenter.io.tables import Dialect, Lines, read_rows, split_first_lines

_MISSING = re.compile(
    r"NA|N/A|n/a|#N/A|NaN|nan|None|NULL|null|TRUE|FALSE|True|False|#\w+[!?]"
)  # most are valid letters


def find_table(head: str, first_line: int) -> Dialect | None:
    """The row that reads most like a table's headings, if any names a column of sequences."""
    above, *below = re.split(r"(?m)^[ \t]*>", head, maxsplit=1)
    splits = split_first_lines(enumerate(above.split("\n"), first_line), "\t,;|")
    dialect, cells = max(splits, key=lambda split: heading_score(split[1]), default=(None, []))
    score = heading_score(cells)
    if dialect is None or not score:
        return None
    if below and above.count("\n") < 50:
        # Under a title such as "Sequences", this is FASTA. In a table, > starts an id or is inside quotes.
        is_row = score > 1 and dialect.delimiter in below[0].partition("\n")[0]
        if not is_row and above.count('"') % 2 == 0:
            return None
    return dialect


def read_table(lines: Lines, name: str, dialect: Dialect) -> Iterator[Entry]:
    rows = read_rows(lines, dialect._replace(padded=True), name)
    line, titles = next(rows)
    try:
        headings = find_headings(titles)
    except InputError as error:
        raise InputError(error.reason, name, line) from None
    for line, cells in rows:
        entry = _entry([cell.strip() for cell in cells], len(titles), headings, line)
        if entry.header or entry.text or entry.problem:  # not a row of units or totals
            yield entry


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
