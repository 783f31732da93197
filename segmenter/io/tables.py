"""Cutting delimited text into rows: the one parser under tables of sequences and tables of labels.

What the columns mean is left to the caller, which picks the heading row from `split_first_lines`.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.limits import MAX_LINE_LENGTH

Lines = Iterable[tuple[int, str]]
Row = tuple[int, list[str]]  # the line on which it starts, and its cells

DELIMITERS = "\t,;| "

LINES_TO_SEARCH = 50
_LONGEST_HEADING_ROW = 10_000
_PUNCTUATION = re.compile(r"[\W_]")
_QUOTE_ADVICE = "is a quote left open? Delete it, or save the table again from a spreadsheet"


class Headings(NamedTuple):
    """Column indices."""

    sequence: int
    id: int | None
    description: int | None = None
    molecule: int | None = None


class Dialect(NamedTuple):
    """Where a table starts and how its rows are split."""

    line: int  # of the first row
    delimiter: str
    padded: bool  # blanks follow the delimiter, and are not part of the cell
    columns: Headings | None = None  # known from the cells, in a table that has no heading row


def split_first_lines(lines: Lines) -> Iterator[tuple[Dialect, list[str]]]:
    """Each of the lines that could be a table's first row, split at each delimiter in turn."""
    filled = ((line, text) for line, text in lines if text.strip(DELIMITERS))
    for line, text in islice(filled, LINES_TO_SEARCH):
        text = text[:_LONGEST_HEADING_ROW].replace("\0", "")
        for delimiter in DELIMITERS:
            padded = delimiter == " " or f"{delimiter} " in text
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=padded), [])
            yield Dialect(line, delimiter, padded), cells


def read_rows(lines: Lines, dialect: Dialect) -> Iterator[Row]:
    """The first row, then every other that is not empty, a comment or the headings again.

    Cells keep their blanks, which are coil in DSSP's states.
    """
    rows = _split(dropwhile(lambda numbered: numbered[0] < dialect.line, lines), dialect)
    for line, first in islice(rows, 1):
        yield line, first
        headings = [plain_heading(cell) for cell in first if cell.strip()] if not dialect.columns else []
        for line, cells in rows:
            filled = [cell for cell in cells if cell.strip()]
            if not filled or _is_comment(cells[0], is_alone=len(filled) == 1):
                continue
            # Files joined end to end repeat their headings. Under a lone "peptide", PEPTIDE is a sequence.
            if len(filled) == len(headings) and plain_heading(filled[0]) in headings:
                again = list(map(plain_heading, filled))
                if again == headings and (len(headings) > 1 or cells == first):
                    continue
                if again != headings and sorted(again) == sorted(headings):
                    reason = "a second table starts here, with its columns in another order; use two files"
                    raise InputError(reason, line=line)
            yield line, cells


def plain_heading(cell: str) -> str:
    """A heading without its case, blanks and punctuation."""
    return _PUNCTUATION.sub("", cell[:100].lower())


def _is_comment(cell: str, is_alone: bool) -> bool:
    """A comment or a Markdown fence. An id such as `#7` is neither."""
    return cell.startswith(("# ", "##")) or (is_alone and cell.startswith(("#", "```")))


def _split(lines: Lines, dialect: Dialect) -> Iterator[Row]:
    texts: list[str] = []  # the lines of the row that is being read
    start = size = width = 0

    def feed() -> Iterator[str]:
        nonlocal start, size
        for line, text in lines:
            if not texts:
                if not text.strip(DELIMITERS):
                    continue
                start, size = line, 0
            size += len(text) + 1
            if size > MAX_LINE_LENGTH:
                raise csv.Error(f"the row is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            texts.append(text.replace("\0", "") + "\n")
            yield texts[-1]

    reader = csv.reader(feed(), delimiter=dialect.delimiter, skipinitialspace=dialect.padded)
    try:
        while cells := _next_row(reader):
            width = width or len(cells)
            if len(texts) > 1 or cells[-1].endswith("\n"):
                _check_quotes(texts, cells, width, dialect)
            yield start, cells
            texts.clear()
    except csv.Error as error:
        raise InputError(f"cannot read the row ({error}); {_QUOTE_ADVICE}", line=start) from None


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    # The limit is the whole process's, so it is put back. Its default would stop at 131,072 characters.
    limit = csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        row = next(reader, None)
        return [""] if row == [] else row
    finally:
        csv.field_size_limit(limit)


def _check_quotes(texts: list[str], cells: list[str], width: int, dialect: Dialect) -> None:
    """Raises csv.Error unless a row of several lines is surely one row.

    Two stray quotes, such as ditto marks, make valid CSV in which one cell swallows the rows between them.
    """
    delimiter = dialect.delimiter
    is_padded = f"{delimiter} " in texts[0].partition('"')[0] + texts[-1].rpartition('"')[2]
    for cell in cells:
        if "\n" not in cell or delimiter not in cell:
            continue
        bare = cell.strip(" ") or cell
        quotes_stand_alone = {bare[0], bare[-1]} <= {delimiter, "\n"}
        is_prose = not is_padded and cell.count(f"{delimiter} ") == cell.count(delimiter)
        lines_are_rows = all(text.count(delimiter) >= width - 1 for text in (texts[0], texts[-1]))
        if delimiter == "\t" or quotes_stand_alone or (lines_are_rows and not is_prose):
            raise csv.Error("a quoted cell runs on over other rows")
    trimmed = (re.sub(r'" +(?=[\t,;|\n])', '"', text) for text in texts)
    _next_row(csv.reader(trimmed, delimiter=delimiter, skipinitialspace=dialect.padded, strict=True))


# Headings are compared without case, punctuation or a remark in brackets. An earlier pattern wins.
_SEQUENCE = (
    r"(protein|prot|aa|aminoacids?|peptide)seq(uence)?s?|seq(uence)?(aa|protein)|translation",
    r"seq(uence)?s?",
    r"peptides?|aminoacids",
    r"(?!.*(dna|rna|nt|nucleotide|cds|con))\w+seq(uence)?",
)
_ID = (
    r"ids?|identifier",
    r"(seq|sequence|protein|prot|uniprot|entry|chain)id",
    r"entry|accession|acc|uniprot",
    r"(seq|sequence|protein|entry)?name|header",
    r"protein|gene|genename|geneid|locustag|label|construct|variant|\w+(id|name)",
)
_DESCRIPTION = (r"description|desc|product|proteinnames",)
_MOLECULE = (r"(mol|molecule|entity|polymer|chain|seq|sequence)(type|kind)", r"type|kind|molecule")


def sequence_columns(headings: Sequence[str]) -> list[int]:
    """The columns whose headings say best that they hold sequences."""
    return _matching(_SEQUENCE, headings)


def heading_score(cells: Sequence[str]) -> int:
    """0 for a row that names no column of sequences, and more the less it could be a mere title."""
    if not sequence_columns(cells):
        return 0
    return 1 + (sum(map(bool, cells)) > 1) + bool(_matching(_ID, cells))


def find_headings(headings: Sequence[str]) -> Headings:
    """Raises InputError, with no place, unless exactly one column is that of the sequences."""
    sequences = sequence_columns(headings)
    if not sequences:
        listed = ", ".join(repr(heading[:30]) for heading in headings[:12])
        raise InputError(f"no column is named 'sequence' (found {listed or 'none'})")
    if len(sequences) > 1:
        first, second = (headings[index][:50] for index in sequences[:2])
        raise InputError(
            f"the sequences could be those of the column {first!r} or of {second!r}; keep one of the two"
        )
    others = ["" if index in sequences else heading for index, heading in enumerate(headings)]
    found = (next(iter(_matching(patterns, others)), None) for patterns in (_ID, _DESCRIPTION, _MOLECULE))
    return Headings(sequences[0], *found)


def _matching(patterns: tuple[str, ...], headings: Sequence[str]) -> list[int]:
    plain = [re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", heading[:100].lower()) for heading in headings]
    for pattern in patterns:
        if found := [index for index, heading in enumerate(plain) if re.fullmatch(pattern, heading)]:
            return found
    return []
