"""Checking one chain's residues, states and mask, whichever layout they came from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import DSSP_STATES, encode_residues
from segmenter.errors import InputError
from segmenter.io.limits import MAX_ID_LENGTH
from segmenter.io.residues import MAX_RESIDUES, TOO_LONG
from segmenter.records import LabelledProtein, Protein

COIL_SPELLINGS = "LP-.~_ "  # P is DSSP 4's polyproline helix
UNKNOWN_STATES = "X?"

# Theoretical maxima in square angstroms (Tien et al. 2013), in the order of RESIDUES.
_MAX_AREAS = np.array(
    [129, 274, 195, 193, 167, 225, 223, 104, 224, 197, 201, 236, 224,
     240, 159, 155, 172, 285, 263, 174, np.nan]
)  # fmt: skip

_TO_COIL = str.maketrans(dict.fromkeys(COIL_SPELLINGS + UNKNOWN_STATES, "C"))
_NOT_A_STATE = re.compile(f"[^{re.escape(DSSP_STATES + COIL_SPELLINGS + UNKNOWN_STATES)}]", re.I | re.A)
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*]")
_LIST_PUNCTUATION = re.compile(r"[\s\[\],;'\"]+")
_MASK_WORD = re.compile(r"(true|1(?:[.,]0+)?)|(false|0(?:[.,]0+)?)", re.I)
_UNKNOWN_NUMBER = re.compile(r"n/?a|none|null|[-?]", re.I)
_DISORDER_WORD = re.compile(r"(-1(?:\.0+)?|nan?|none)|(true|1(?:\.0+)?)|(false|0(?:\.0+)?)", re.I)
_DISORDER_OF_BYTE = np.full(256, -1, dtype=np.int8)
_DISORDER_OF_BYTE[list(b"0Oo1Dd")] = 0, 0, 0, 1, 1, 1
_NOT_DISORDER = re.compile(r"[^01DOdo?Xx-]")


class Field(NamedTuple):
    """Text as it was written, and where."""

    text: str
    source: str
    line: int | None = None

    def error(self, reason: str) -> InputError:
        return InputError(reason, self.source, self.line)


def labelled_chain(
    name: str,
    sequence: Field,
    states: Field | None,
    mask: Field | None = None,
    description: str = "",
    *,
    rsa: Field | None = None,
    disorder: Field | None = None,
    cluster: str = "",
) -> LabelledProtein:
    if len(name) > MAX_ID_LENGTH:
        raise sequence.error(
            f"the id {name[:20]}... is longer than the limit of {MAX_ID_LENGTH:,} characters"
        )
    residues = _residues(name, sequence)
    written_length = len(residues)
    residues = residues.removesuffix("*")
    length = len(residues)
    if not length:
        raise sequence.error(f"{name} has no residues")
    if length > MAX_RESIDUES:
        raise sequence.error(f"{name} is {TOO_LONG}")
    lengths = (length, written_length)  # a final stop may or may not have a label of its own

    letters = "?" * length if states is None else _states(name, states, lengths)[:length]
    known, scored = scored_states(letters)
    if mask is not None:
        scored &= _mask(name, mask, lengths)[:length]
    protein = Protein(name, residues, description, source=sequence.source, line=sequence.line)
    return LabelledProtein(
        protein,
        known,
        scored,
        rsa=None if rsa is None else _rsa(name, rsa, lengths)[:length],
        disorder=None if disorder is None else _disorder(name, disorder, lengths)[:length],
        cluster=cluster,
    )


def scored_states(letters: str) -> tuple[str, NDArray[np.bool_]]:
    """DSSP's eight letters, with coil where the state is unknown, and where it is known."""
    codes = np.frombuffer(letters.encode("ascii"), dtype=np.uint8)
    scored = np.ones(len(letters), dtype=bool)
    for unknown in UNKNOWN_STATES:
        scored &= codes != ord(unknown)
    return letters.translate(_TO_COIL), scored


def relative_areas(sequence: str, areas: Sequence[float]) -> NDArray[np.float32] | None:
    """RSA from accessible areas, or None if none is known."""
    rsa = np.clip(np.array(areas) / _MAX_AREAS[encode_residues(sequence)], 0, 1).astype(np.float32)
    return None if np.isnan(rsa).all() else rsa


def _residues(name: str, field: Field) -> str:
    residues = _LIST_PUNCTUATION.sub("", field.text)
    if stray := _NOT_A_RESIDUE.search(residues):
        raise field.error(f"{name} has {stray[0]!r} at position {stray.end()}, which is not a residue")
    return residues.upper()


def _states(name: str, field: Field, lengths: tuple[int, int]) -> str:
    # A blank is either DSSP's coil or a separator, and only the chain's length tells which.
    written = field.text.replace("\N{NO-BREAK SPACE}", " ")
    letters = _LIST_PUNCTUATION.sub("", written)
    if len(letters) not in lengths and len(written) in lengths:
        letters = written
    if stray := _NOT_A_STATE.search(letters):
        raise field.error(
            f"{name} has the state {stray[0]!r} at position {stray.end()}; "
            f"states are letters of {DSSP_STATES}, with X for unknown"
        )
    if len(letters) not in lengths:
        raise field.error(f"{name} has {lengths[0]} residues but {len(letters)} states")
    return letters.upper()


def _mask(name: str, field: Field, lengths: tuple[int, int]) -> NDArray[np.bool_]:
    digits = field.text.replace(".0 ", " ").removesuffix(".0")  # spares the commonest layout the regex
    digits = "".join(digits.split())
    if digits.strip("01"):
        words = _MASK_WORD.sub(lambda word: "1" if word[1] else "0", field.text)
        digits = _LIST_PUNCTUATION.sub("", words)
    if digits.strip("01"):
        raise field.error(
            f"the mask of {name} must be a 0 or 1 for each residue, not {field.text[:20]!r}; "
            "in a spreadsheet, format the column as text"
        )
    if len(digits) not in lengths:
        raise field.error(f"{name} has {lengths[0]} residues but {len(digits)} mask values")
    return np.frombuffer(digits.encode("ascii"), dtype=np.uint8) == ord("1")


def _rsa(name: str, field: Field, lengths: tuple[int, int]) -> NDArray[np.float32]:
    try:
        values = np.array(field.text.split(","), dtype=np.float64)  # the commonest layout, quickly
    except ValueError:
        values = np.empty(0)
    if len(values) not in lengths:
        values = np.array([_rsa_value(name, word, field) for word in _words(field.text, lengths)])
    if len(values) not in lengths:
        raise field.error(f"{name} has {lengths[0]} residues but {len(values)} RSA values")
    if (outside := np.flatnonzero((values < 0) | (values > 1))).size:
        raise field.error(
            f"{name} has the RSA {values[outside[0]]:g} at position {outside[0] + 1}; "
            "RSA runs from 0 to 1 (not a percentage or an area), with nan for unknown"
        )
    return values.astype(np.float32)


def _words(text: str, lengths: tuple[int, int]) -> list[str]:
    """The items of a list. A comma is a decimal mark if only that gives each residue one item."""
    words = _LIST_PUNCTUATION.sub(" ", text).split()
    if len(words) in lengths:
        return words
    decimal = _LIST_PUNCTUATION.sub(" ", re.sub(r"(?<=\d),(?=\d)", ".", text)).split()
    return decimal if len(decimal) in lengths else words


def _rsa_value(name: str, word: str, field: Field) -> float:
    try:
        return np.nan if _UNKNOWN_NUMBER.fullmatch(word) else float(word)
    except ValueError:
        raise field.error(f"{name} has the RSA {word[:20]!r}; write a number, or nan if unknown") from None


def _disorder(name: str, field: Field, lengths: tuple[int, int]) -> NDArray[np.int8]:
    marks = field.text.strip()
    if len(marks) not in lengths or _NOT_DISORDER.search(marks):
        words = _words(marks, lengths)
        if len(words) in lengths:  # only in a list is -1 one value
            words = [_disorder_mark(word) for word in words]
        marks = "".join(words)
    if _NOT_DISORDER.search(marks):
        raise field.error(
            f"the disorder of {name} must be 1 (disordered), 0 (ordered) or - (unknown) for each residue, "
            f"not {field.text[:20]!r}; in a spreadsheet, format the column as text"
        )
    if len(marks) not in lengths:
        raise field.error(f"{name} has {lengths[0]} residues but {len(marks)} disorder values")
    return _DISORDER_OF_BYTE[np.frombuffer(marks.encode("ascii"), dtype=np.uint8)]


def _disorder_mark(word: str) -> str:
    found = _DISORDER_WORD.fullmatch(word)
    return word if found is None else "-" if found[1] else "1" if found[2] else "0"
