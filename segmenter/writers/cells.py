"""Users' text in a cell or on a header line."""

import re
from collections.abc import Iterable

from segmenter.records import Protein

RESIDUE_NUMBER = re.compile(r"-?[0-9]+[A-Za-z]?")


def table_cell(text: str, separator: str = "\t") -> str:
    """Text for a cell that a spreadsheet will not run as a formula, quoted where CSV readers need it."""
    return quoted(f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text, separator)


def quoted(text: str, separator: str = "\t") -> str:
    """Enough for a class letter, since a lone + or = is no formula."""
    # Where the comma is the decimal sign, spreadsheets split a CSV at semicolons.
    if any(character in text for character in '"\t\r\n' + (",;" if separator == "," else "")):
        return '"' + text.replace('"', '""') + '"'
    return text


def header_row(names: Iterable[str], separator: str = "\t") -> bytes:
    return (separator.join(table_cell(name, separator) for name in names) + "\n").encode()


def number_cell(number: str, separator: str) -> str:
    """A residue's number keeps its minus sign."""
    return number if RESIDUE_NUMBER.fullmatch(number) else table_cell(number, separator)


def one_line(text: str) -> str:
    """Text without tabs or line breaks, for programs that split at them whatever the quotes."""
    return " ".join(text.splitlines()).replace("\t", " ")


def one_word(name: str) -> str:
    # Readers give ids without blanks, but a caller may build a Protein with any.
    return "_".join(name.split())


def header_line(protein: Protein) -> str:
    return " ".join([one_word(protein.id), *protein.description.splitlines()])
