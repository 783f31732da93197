"""Users' text in a cell or on a header line."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

import numpy as np

from segmenter.records import Protein

RESIDUE_NUMBER = re.compile(r"-?[0-9]+[A-Za-z]?")
PLACES = 4  # the decimals of a number in a table


def as_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def table_row(cells: Sequence[str], separator: str = "\t") -> bytes:
    """A line of a table. Cells that come from a user must have been through `as_text`."""
    line = StringIO()
    # Where the comma is the decimal sign, spreadsheets split a CSV at semicolons or tabs.
    may_split = separator == "," and any(";" in cell or "\t" in cell for cell in cells)
    quoting: Any = csv.QUOTE_ALL if may_split else csv.QUOTE_MINIMAL
    # Only with its own line end does the writer quote both \r and \n.
    csv.writer(line, delimiter=separator, quoting=quoting).writerow(cells)
    return line.getvalue()[:-2].encode() + b"\n"


def quoted(text: str, separator: str = "\t") -> str:
    """One cell, for a row that is built from arrays. Enough for a class letter: a lone + is no formula."""
    return text and table_row([text], separator)[:-1].decode()


def table_cell(text: str, separator: str = "\t") -> str:
    return quoted(as_text(text), separator)


def header_row(names: Iterable[str], separator: str = "\t") -> bytes:
    return table_row(list(map(as_text, names)), separator)


def number_cell(number: str, separator: str) -> str:
    """A residue's number keeps its minus sign."""
    return number if RESIDUE_NUMBER.fullmatch(number) else table_cell(number, separator)


def fact_cell(fact: Any) -> str:
    """Nothing for None, and "4..26,40..62" for a list of segments. A spreadsheet takes 4-26 for a date."""
    if isinstance(fact, list):
        fact = ",".join("..".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in fact)
    if isinstance(fact, float | np.floating):
        return f"{fact:.{PLACES}f}"
    return as_text(one_line(fact)) if isinstance(fact, str) else "" if fact is None else str(fact)


def one_line(text: str) -> str:
    """Text without tabs or line breaks, for programs that split at them whatever the quotes."""
    return " ".join(text.splitlines()).replace("\t", " ")


def one_word(name: str) -> str:
    # Readers give ids without blanks, but a caller may build a Protein with any.
    return "_".join(name.split())


def header_line(protein: Protein) -> str:
    return " ".join([one_word(protein.id), *protein.description.splitlines()])
