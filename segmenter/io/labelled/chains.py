"""Turning one chain's text into residues and annotations, whichever layout it came from."""

import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.io.limits import MAX_ID_LENGTH
from segmenter.io.residues import MAX_RESIDUES, TOO_LONG
from segmenter.io.tables import plain_heading
from segmenter.records import LabelledProtein, Protein
from segmenter.records.labelled import as_array
from segmenter.targets import UNKNOWN_LABEL, Annotation, known_annotations
from segmenter.targets.secondary import STATES

NAME_THEM = "name them with --labels NAME"
_ANY_LETTER = (string.digits + string.ascii_letters + string.punctuation).replace(UNKNOWN_LABEL, "")

_MASK = Annotation("mask", "01")
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*]")

_LIST_PUNCTUATION = re.compile(r"[\s\[\],;'\"]+")
Lengths = tuple[int, int]  # of the chain without and with a final stop, which may have a label of its own

_UNKNOWN_WORD = re.compile(r"n/?a|nan|none|null|[-?]", re.I)
_DIGIT_WORD = re.compile(r"(\d|-1)(?:[.,]0+)?")
_TRUTHS = {"true": "1", "false": "0"}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.I)  # what a spreadsheet makes of a long run of digits
_DEGREES, _NO_ANGLE = (-180, 180), 360  # DSSP writes the latter at the ends of a chain
_ANGLES_TO_JUDGE = 10
_POSITIONS = re.compile(
    r"""[\s\[('"]*+(?:[A-Za-z]{0,3}(?:0|[1-9][0-9]{0,5})(?:[\s,;+()\]'"]++|-|\.\.|$))++"""
)
_UNIPROT_FEATURE = re.compile(r"\s*[A-Z_]{3,20} [<?]?[0-9]+(\.\.[>?]?[0-9]+)?(;|$)")
_SIGNALP_SIGNAL = re.compile(r"^([LTP])\1*+(?=O)")  # of a lipoprotein, the Tat pathway or a pilin
_TMBED_DOTS = re.compile(r"S*+[HhBb.]*+")
_SIDE_BEFORE, _SIDE_AFTER = dict(zip("HBhb", "IIOO", strict=True)), dict(zip("HBhb", "OOII", strict=True))


class Field(NamedTuple):
    """Text as it was written, and where."""

    text: str
    source: str
    line: int | None = None

    def error(self, reason: str) -> InputError:
        return InputError(reason, self.source, self.line)


class Request(NamedTuple):
    named: Annotation | None  # what the line under a sequence holds; None if its letters must tell
    columns: tuple[Annotation, ...]  # those that a table may hold, with the named one first
    expects_disorder: bool = False  # so that 0 and 1 under a sequence need no name
    min_plddt: float | None = None  # residues of a structure that are under it get no labels
    if_predicted: bool = False  # a structure that has no pLDDT is then read whole, and not refused


def request_for(labels: str | Annotation | None, others: Iterable[Annotation] | None = None) -> Request:
    """`others` are the annotations to take from tables as well. By default, the built-in ones."""
    if isinstance(labels, str):
        if not plain_heading(labels):
            raise InputError(f"the name of the labels needs a letter or digit, and is {labels!r}")
        labels = known_annotations().get(labels) or Annotation(labels, _ANY_LETTER)
    if others is None:
        # Beside labels that were named, a column such as `target` or `structure` could be anything.
        others = (replace(each, headings=()) if labels else each for each in known_annotations().values())
    if labels is None:
        return Request(None, tuple(others))
    return Request(labels, (labels, *(each for each in others if each.name != labels.name)))


def labelled_chain(
    name: str,
    sequence: Field,
    labels: Mapping[Annotation, Field],
    mask: Field | None = None,
    description: str = "",
    cluster: str = "",
    masks_all: bool = False,
) -> LabelledProtein:
    """Unless `masks_all`, the mask applies only to states and a user's own labels, as in a table."""
    if len(name) > MAX_ID_LENGTH:
        reason = f"the id {name[:20]}... is longer than the limit of {MAX_ID_LENGTH:,} characters"
        raise sequence.error(reason)
    written = _LIST_PUNCTUATION.sub("", sequence.text)
    if stray := _NOT_A_RESIDUE.search(written):
        raise sequence.error(f"{name} has {stray[0]!r} at position {stray.end()}, which is not a residue")
    residues = written.upper().removesuffix("*")
    if not residues:
        raise sequence.error(f"{name} has no residues")
    if len(residues) > MAX_RESIDUES:
        raise sequence.error(f"{name} is {TOO_LONG}")
    lengths = (len(residues), len(written))

    annotations: dict[str, NDArray] = {}
    scored = True if mask is None else _read_letters(name, _MASK, mask, lengths) == "1"
    for annotation, field in labels.items():
        read, unknown = (_read_letters, UNKNOWN_LABEL) if annotation.letters else (_read_numbers, np.nan)
        values = read(name, annotation, field, lengths)
        is_masked = masks_all or annotation.name == STATES.name or annotation.name not in known_annotations()
        annotations[annotation.name] = np.where(scored, values, unknown) if mask and is_masked else values
    protein = Protein(name, residues, description, source=sequence.source, line=sequence.line)
    return LabelledProtein(protein, cluster=cluster, annotations=annotations)


@cache
def spellings(annotation: Annotation) -> dict[str, str]:
    """The letter that each character stands for. A built-in annotation is also read in lower case."""
    letters = {letter: letter for letter in annotation.letters + UNKNOWN_LABEL} | dict(annotation.synonyms)
    if annotation.name not in known_annotations():
        return letters
    return {written.lower(): letter for written, letter in letters.items()} | letters


def _read_letters(name: str, annotation: Annotation, field: Field, lengths: Lengths) -> NDArray:
    letter_of = spellings(annotation)
    if _ROUNDED.fullmatch(field.text.strip()):
        raise field.error(
            f"the {annotation.name} of {name} became the number {field.text.strip()[:20]}; "
            "in a spreadsheet, format the column as text"
        )
    if _lists_positions(field.text, lengths[0]):
        raise field.error(
            f"the {annotation.name} of {name}, {field.text.strip()[:20]!r}, looks like a list of positions; "
            "write one character for each residue instead, such as 1 at those positions and 0 elsewhere"
        )
    text = _plain_topology(field.text.strip()) if annotation.name == "topology" else field.text
    written = _split_letters(text, letter_of, lengths)
    if strays := set(written).difference(letter_of):
        position, stray = next((n, each) for n, each in enumerate(written, start=1) if each in strays)
        allowed = f"one of {annotation.letters}" if len(annotation.letters) < 30 else "one ASCII character"
        advice = "" if len(annotation.letters) >= 30 else f"; if these labels are something else, {NAME_THEM}"
        raise field.error(
            f"{name} has {stray[:20]!r} at position {position} of its {annotation.name}, "
            f"where each label is {allowed}, or ? for unknown{advice}"
        )
    _check_count(name, annotation, field, len(written), lengths)
    return as_array("".join(written).translate(str.maketrans(letter_of))[: lengths[0]])


def _read_numbers(name: str, annotation: Annotation, field: Field, lengths: Lengths) -> NDArray:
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


def _lists_positions(text: str, length: int) -> bool:
    """Rising numbers within the chain, but not one for each residue, or a feature as UniProt writes it."""
    if not _POSITIONS.fullmatch(text):
        return bool(_UNIPROT_FEATURE.match(text))
    positions = [int(number) for number in re.findall("[0-9]+", text)]
    is_one_a_residue = length in (len(positions), len(text.strip()), len(_LIST_PUNCTUATION.sub("", text)))
    return not is_one_a_residue and positions == sorted(set(positions)) and 0 < positions[-1] <= length


def has_tmbeds_dots(text: str) -> bool:
    return "." in text and bool(_TMBED_DOTS.fullmatch(text))


def _plain_topology(text: str) -> str:
    """SignalP's kinds of signal become S. TMbed's dots get their side from the segments around them."""
    if not has_tmbeds_dots(text):
        return _SIGNALP_SIGNAL.sub(lambda signal: "S" * len(signal[0]), text)

    def side(loop: re.Match[str]) -> str:
        before, after = text[loop.start() - 1 : loop.start()], text[loop.end() : loop.end() + 1]
        sides = {_SIDE_AFTER.get(before, ""), _SIDE_BEFORE.get(after, "")} - {""} or {"O" if before else "I"}
        return (sides.pop() if len(sides) == 1 else UNKNOWN_LABEL) * len(loop[0])

    return re.sub(r"\.+", side, text)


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
    if " " in letter_of and len(text) in lengths and not (is_list and len(words) in lengths):
        return text
    if len(words) in lengths or is_list:
        return words
    return compact if "," in letter_of else _LIST_PUNCTUATION.sub("", text)


def _letter_of_word(word: str, letter_of: dict[str, str]) -> str:
    if len(word) == 1:
        return word
    if digit := _DIGIT_WORD.fullmatch(word):
        return UNKNOWN_LABEL if digit[1] == "-1" and letter_of.get("-") == UNKNOWN_LABEL else digit[1]
    return UNKNOWN_LABEL if _UNKNOWN_WORD.fullmatch(word) else _TRUTHS.get(word.lower(), word)


def _words(text: str, lengths: Lengths) -> list[str]:
    """The items of a list. A comma is a decimal mark if only that gives each residue one item."""
    words = _LIST_PUNCTUATION.sub(" ", text).split()
    if len(words) in lengths:
        return words
    decimal = _LIST_PUNCTUATION.sub(" ", re.sub(r"(?<=\d),(?=\d)", ".", text)).split()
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
