"""Sequences in a CSV or TSV file, as spreadsheets and databases save them."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from segmenter.errors import InputError
from segmenter.io import tables
from segmenter.io.entries import Entry, errors_at
from segmenter.io.residues import ROW_FOR_EACH_RESIDUE, is_one_residue
from segmenter.io.sequences.checking import MOLECULES
from segmenter.io.sequences.fasta import with_dots_as_stops
from segmenter.io.tables import Dialect, Headings, Lines
from segmenter.io.text import Text, as_one_word

# Most of these are made of valid letters.
_MISSING = re.compile(r"NA|N/A|n/a|#N/A|NaN|nan|None|NULL|null|TRUE|FALSE|True|False|#\w+[!?]")
_SEQUENCE = re.compile(r"[A-Z][A-Z*:/-]{11,}|[a-z][a-z*:/-]{19,}")  # longer than an unknown heading
_LONG_SEQUENCE = re.compile(r"[A-Z]{30}|[a-z]{40}")  # longer than any heading
_MOST_LETTERS_OF_A_LIGAND = 10
_ROWS_TO_JUDGE = 20


def find_table(text: Text) -> Dialect | None:
    """How to read a text, if it is a table of sequences."""
    above, *below = re.split(r"(?m)^[ \t]*>", text.head, maxsplit=1)
    splits = list(tables.split_first_lines(enumerate(above.split("\n"), text.first_line)))
    scores = {
        dialect: tables.heading_score(cells)
        for dialect, cells in splits
        if dialect.delimiter != " " and not any(map(_LONG_SEQUENCE.search, cells))
    }
    if not any(scores.values()):
        return None if below else _table_without_headings(splits)
    dialect = max(scores, key=scores.__getitem__)
    if below and above.count("\n") < tables.LINES_TO_SEARCH:
        # Under a title such as "Sequences", this is FASTA. In a table, > starts an id or is inside quotes.
        is_row = scores[dialect] > 1 and dialect.delimiter in below[0].partition("\n")[0]
        if not is_row and above.count('"') % 2 == 0:
            return None
    return dialect._replace(padded=True)


def read_table(lines: Lines, dialect: Dialect) -> Iterator[Entry]:
    rows = tables.read_rows(lines, dialect)
    line, first = next(rows)
    with errors_at("", line):
        columns = dialect.columns or tables.find_headings(first)
    opening = [(line, first)] if dialect.columns else list(islice(rows, _ROWS_TO_JUDGE))
    texts = [text for _, cells in opening if (text := "".join(cells[columns.sequence :][:1]).strip())]
    if len(texts) > 1 and all(map(is_one_residue, texts)):
        raise InputError(ROW_FOR_EACH_RESIDUE, line=line)
    for start, cells in chain(opening, rows):
        entry = _entry([cell.strip() for cell in cells], len(first), columns, start, dialect.columns is None)
        # A row of units or totals leaves both the id and the sequence empty.
        if entry.header or entry.text or entry.problem or columns.id is None:
            yield entry


def _table_without_headings(splits: list[tuple[Dialect, list[str]]]) -> Dialect | None:
    """A name and a sequence on each line, as `seqkit fx2tab` writes them."""
    splits = [split for split in splits if not "".join(split[1]).startswith(("#", ";", "```"))]
    for dialect, _ in splits[: len(tables.DELIMITERS)]:
        rows = [
            [cell.strip() for cell in row] for other, row in splits if other.delimiter == dialect.delimiter
        ]
        filled = [index for index, cell in enumerate(rows[0]) if cell]
        sequences = [index for index in filled if _SEQUENCE.fullmatch(rows[0][index])]
        if len(sequences) != 1 or len(filled) < 2 or dialect.delimiter == "|":
            continue
        columns = Headings(sequences[0], next(index for index in filled if index not in sequences))
        names = [row[columns.id or 0] for row in rows if len(row) > max(filled[1], columns.sequence)]
        # One chain may be laid out in lines with their positions, or in blocks that repeat its name.
        step = len(rows[0][columns.sequence])
        numbers = [int(name[:9]) for name in names[:2] if name.isdecimal()]
        is_numbered = len(numbers) == len(names[:2]) and numbers[1:] in ([], [numbers[0] + step])
        is_loose = dialect.delimiter == " " and (len(filled) > 2 or len(set(names)) < len(names))
        if 2 * len(names) > len(rows) and not is_numbered and not is_loose:
            return dialect._replace(padded=True, columns=columns)
    return None


def _entry(cells: list[str], width: int, headings: Headings, line: int, has_headings: bool) -> Entry:
    def cell(index: int | None) -> str:
        return cells[index] if index is not None and index < len(cells) else ""

    name = cell(headings.id).removeprefix(">")
    # Without headings, the name is a whole FASTA header.
    header = f"{as_one_word(name)} {cell(headings.description)}" if name and has_headings else name
    text = cell(headings.sequence)
    problem = ""
    if any(cells[width:]):
        advice = "quote a cell that holds the separator"
        problem = f"the row has {len(cells)} cells under {width} headings; {advice}"
    elif _MISSING.fullmatch(text):
        problem = f"the sequence is {text!r}, which marks a missing value; give such a peptide as FASTA"
    elif text.startswith(">"):
        text = text.partition("\n")[2]  # a whole FASTA record was pasted into the cell
    # A column "type" may also say what a protein binds, so it is not believed of an evident protein.
    kind = cell(headings.molecule)
    if kind and (_MISSING.fullmatch(kind) or (text.isalpha() and len(set(text)) > _MOST_LETTERS_OF_A_LIGAND)):
        kind = ""
    molecule = MOLECULES.get(kind.lower(), "")
    return Entry(header, with_dots_as_stops(text), line, problem, under_header=False, molecule=molecule)
