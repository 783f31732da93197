"""Turning the text of one annotation into a letter or a number for each residue."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.io.labelled.request import NAME_THEM
from segmenter.targets import UNKNOWN_LABEL, Annotation, known_annotations

LIST_PUNCTUATION = re.compile(r"[\s\[\],;'\"]+")
Lengths = tuple[int, int]  # of the chain without and with a final stop, which may have a label of its own

_UNKNOWN_WORD = re.compile(r"n/?a|nan|none|null|[-?]", re.I)
_DIGIT_WORD = re.compile(r"(\d|-1)(?:[.,]0+)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.I)  # what a spreadsheet makes of a long run of digits
_DEGREES, _NO_ANGLE = (-180, 180), 360  # DSSP writes the latter at the ends of a chain
_ANGLES_TO_JUDGE = 10


class Field(NamedTuple):
    """Text as it was written, and where."""

    text: str
    source: str
    line: int | None = None

    def error(self, reason: str) -> InputError:
        return InputError(reason, self.source, self.line)


@cache
def spellings(annotation: Annotation) -> dict[str, str]:
    """The letter that each character stands for. A built-in annotation is also read in lower case."""
    letters = {letter: letter for letter in annotation.letters + UNKNOWN_LABEL} | dict(annotation.synonyms)
    if annotation.name not in known_annotations():
        return letters
    return {written.lower(): letter for written, letter in letters.items()} | letters


def read_letters(name: str, annotation: Annotation, field: Field, lengths: Lengths) -> str:
    letter_of = spellings(annotation)
    if _ROUNDED.fullmatch(field.text.strip()):
        raise field.error(
            f"the {annotation.name} of {name} became the number {field.text.strip()[:20]}; "
            "in a spreadsheet, format the column as text"
        )
    written = _split_letters(field.text, letter_of, lengths)
    if strays := set(written).difference(letter_of):
        position, stray = next((n, each) for n, each in enumerate(written, start=1) if each in strays)
        allowed = f"one of {annotation.letters}" if len(annotation.letters) < 30 else "one ASCII character"
        advice = "" if len(annotation.letters) >= 30 else f"; if these labels are something else, {NAME_THEM}"
        raise field.error(
            f"{name} has {stray[:20]!r} at position {position} of its {annotation.name}, "
            f"where each label is {allowed}, or ? for unknown{advice}"
        )
    _check_count(name, annotation, field, len(written), lengths)
    return "".join(written).translate(str.maketrans(letter_of))[: lengths[0]]


def read_numbers(name: str, annotation: Annotation, field: Field, lengths: Lengths) -> NDArray[np.float32]:
    try:
        values = np.array(field.text.split(","), dtype=np.float64)  # the commonest layout, quickly
    except ValueError:
        values = np.empty(0)
    if len(values) not in lengths:
        values = np.array([_number(name, annotation, word, field) for word in _words(field.text, lengths)])
    _check_count(name, annotation, field, len(values), lengths)
    if annotation.bounds == _DEGREES:
        values[values == _NO_ANGLE] = np.nan
        known = np.abs(values[~np.isnan(values)])
        if len(known) >= _ANGLES_TO_JUDGE and known.max() <= 2 * np.pi:
            raise field.error(f"the {annotation.name} of {name} seems to be in radians; give degrees")
    low, high = annotation.bounds
    if (outside := np.flatnonzero((values < low) | (values > high))).size:
        raise field.error(
            f"{name} has the {annotation.name} {values[outside[0]]:g} at position {outside[0] + 1}; "
            f"{annotation.name} runs from {low:g} to {high:g}, with nan for unknown"
        )
    return values[: lengths[0]].astype(np.float32)


def _split_letters(text: str, letter_of: dict[str, str], lengths: Lengths) -> str | list[str]:
    """Blanks and commas may be labels or separators, and only the chain's length tells which."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    compact = "".join(text.replace(".0 ", " ").removesuffix(".0").split()) if ".0 " in text else ""
    if len(compact) in lengths and compact.isdigit():  # spares NetSurfP's masks the slow way below
        return compact
    compact = "".join(text.split())
    if len(compact) in lengths and letter_of.keys() >= set(compact):
        return compact
    words = [_letter_of_word(word, letter_of) for word in _words(text, lengths)]
    is_list = len(words) > 1 and all(len(word) == 1 for word in words)
    if len(words) in lengths and is_list:
        return words
    if " " in letter_of and len(text) in lengths:
        return text
    if len(words) in lengths or is_list:
        return words
    return compact if "," in letter_of else LIST_PUNCTUATION.sub("", text)


def _letter_of_word(word: str, letter_of: dict[str, str]) -> str:
    if len(word) == 1:
        return word
    if digit := _DIGIT_WORD.fullmatch(word):
        return UNKNOWN_LABEL if digit[1] == "-1" and letter_of.get("-") == UNKNOWN_LABEL else digit[1]
    return (
        UNKNOWN_LABEL
        if _UNKNOWN_WORD.fullmatch(word)
        else {"true": "1", "false": "0"}.get(word.lower(), word)
    )


def _words(text: str, lengths: Lengths) -> list[str]:
    """The items of a list. A comma is a decimal mark if only that gives each residue one item."""
    words = LIST_PUNCTUATION.sub(" ", text).split()
    if len(words) in lengths:
        return words
    decimal = LIST_PUNCTUATION.sub(" ", re.sub(r"(?<=\d),(?=\d)", ".", text)).split()
    return decimal if len(decimal) in lengths else words


def _number(name: str, annotation: Annotation, word: str, field: Field) -> float:
    try:
        return np.nan if _UNKNOWN_WORD.fullmatch(word) else float(word.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        reason = f"{name} has the {annotation.name} {word[:20]!r}; write a number, or nan if unknown"
        raise field.error(reason) from None


def _check_count(name: str, annotation: Annotation, field: Field, count: int, lengths: Lengths) -> None:
    if count not in lengths:
        unit = annotation.name if annotation.name.endswith("s") else f"{annotation.name} values"
        raise field.error(f"{name} has {lengths[0]} residues but {count} {unit}")
