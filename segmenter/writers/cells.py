"""Users' text in a cell or on a header line."""

import re

from segmenter.records import Protein

RESIDUE_NUMBER = re.compile(r"-?[0-9]+[A-Za-z]?")


def table_cell(text: str, separator: str = "\t") -> str:
    """Text for a cell that a spreadsheet will not run as a formula, quoted where CSV readers need it."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    # Where the comma is the decimal sign, spreadsheets split a CSV at semicolons.
    if any(character in text for character in '"\t\r\n' + (",;" if separator == "," else "")):
        return '"' + text.replace('"', '""') + '"'
    return text


def number_cell(number: str, separator: str) -> str:
    """A residue's number keeps its minus sign."""
    return number if RESIDUE_NUMBER.fullmatch(number) else table_cell(number, separator)


def one_word(name: str) -> str:
    # Readers give ids without blanks, but a caller may build a Protein with any.
    return "_".join(name.split())


def header_line(protein: Protein) -> str:
    return " ".join([one_word(protein.id), *protein.description.splitlines()])
