"""Profiles that another program has computed: PSI-BLAST's ASCII PSSM, makemat's .mtx and HH-suite's .hhm."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS
from segmenter.errors import InputError
from segmenter.io.limits import MAX_HELD_TEXT, MAX_MATRIX_LINES, MAX_PROFILE_LENGTH
from segmenter.io.text import Text, id_from_name, split_header
from segmenter.profiles.scoring import LOWEST_SCORE, log_odds, scores_of_frequencies
from segmenter.records import Protein

_Matrix = tuple[str, str, NDArray[np.float32]]  # a header, a sequence, and scores of shape (L, 20)

PSSM_TITLE = "last position-specific scoring matrix"
TOO_LONG = f"the query is longer than the limit of {MAX_PROFILE_LENGTH:,} residues for a profile"
_CUT = "is the file cut short?"
_WIDTH = len(AMINO_ACIDS)
_PSSM_ROW_WIDTHS = (_WIDTH, 2 * _WIDTH, 2 * _WIDTH + 1, 2 * _WIDTH + 2)  # percentages, information, weight
_LARGEST_SCORE = 30  # three times BLOSUM62's largest: anything above is on another scale
_RESIDUE = re.compile(r"[A-Za-z*]")
_MTX_STATISTICS_LINES = 12
_MTX_COLUMNS = ["-ABCDEFGHIKLMNPQRSTVWXY".index(letter) for letter in AMINO_ACIDS]
_MTX_UNUSED = "-32768"
_HHM_TRANSITIONS = 10  # with the three Neff


def read_matrix(text: Text, layout: str) -> Protein:
    """The protein of a "pssm", "mtx" or "hhm". A fault is reported at the last line that was read."""
    line = 0

    def filled_lines() -> Iterator[str]:
        nonlocal line
        size = 0
        for line, written in text.lines():
            size += len(written)
            if line - text.first_line >= MAX_MATRIX_LINES or size > MAX_HELD_TEXT:
                limit = f"{MAX_MATRIX_LINES:,} lines or {MAX_HELD_TEXT:,} characters"
                raise InputError(f"the profile is longer than the limit of {limit}")
            if written := written.strip():
                yield written

    try:
        header, sequence, scores = READERS[layout](filled_lines())
    except InputError as error:
        raise error if error.source else InputError(error.reason, text.name, line) from None
    if not (sequence := sequence.upper().rstrip("*")):
        raise InputError("the profile has no residues", text.name)
    name, description = split_header(header or id_from_name(text.name))
    return Protein(name, sequence, description, scores[: len(sequence)], source=text.name)


def column_order(words: list[str]) -> list[int] | None:
    """Where each of AMINO_ACIDS is, if the words start with a heading of all twenty."""
    letters = [word.upper() for word in words[:_WIDTH]]
    return [letters.index(letter) for letter in AMINO_ACIDS] if set(letters) == set(AMINO_ACIDS) else None


def _read_pssm(lines: Iterator[str]) -> _Matrix:
    has_title = has_footer = False
    for text in lines:
        has_title = has_title or PSSM_TITLE in text.lower()
        if order := column_order(text.split()):
            break
    else:
        raise InputError("the PSSM has no heading row of the 20 amino acids")

    sequence, rows, width = "", [], 0
    for text in lines:
        if text.startswith("#"):
            continue
        words = text.replace("-", " -").split()  # older writers leave no blank in -1-10-10
        if PSSM_TITLE in text.lower() or (has_footer and _is_whole_number(words[0])):
            raise InputError("a second PSSM starts here; keep one in a file")
        has_footer = has_footer or text.lower().split() == ["k", "lambda"]
        if has_footer:
            continue
        row, found = _checked_length(len(sequence) + 1), len(words) - 2
        if words[0] != str(row) or found < 0 or not _RESIDUE.fullmatch(words[1]):
            raise InputError(f"expected row {row} of the PSSM, not {text[:30]!r}")
        width = width or (found if found in _PSSM_ROW_WIDTHS else _WIDTH)
        # Only the last two numbers may come and go: they run together when one is large.
        if min(found, 2 * _WIDTH) != min(width, 2 * _WIDTH) or found > _PSSM_ROW_WIDTHS[-1]:
            raise InputError(f"row {row} of the PSSM has {found} numbers, not {width}; {_CUT}")
        sequence += words[1]
        rows.append(_scores(words[2 : 2 + _WIDTH]))
    if not rows or (has_title and not has_footer):
        raise InputError(f"the PSSM stops after {len(rows)} rows, without its 'K Lambda' footer; {_CUT}")
    return "", sequence, _without_infinities(np.array(rows)[:, order])


def _read_mtx(lines: Iterator[str]) -> _Matrix:
    length, sequence = islice(lines, 2)
    if length != str(_checked_length(len(sequence))):
        raise InputError(f"the sequence has {len(sequence)} residues, not the stated {length}")
    rows: list[list[float]] = []
    for words in map(str.split, islice(lines, _MTX_STATISTICS_LINES, None)):
        if len(words) not in (26, 28):
            raise InputError(f"the row has {len(words)} numbers, not 26 or 28; {_CUT}")
        _checked_length(len(rows) + 1)
        used = ["-inf" if words[column] == _MTX_UNUSED else words[column] for column in _MTX_COLUMNS]
        rows.append(_scores(used, scale=100))
    if len(rows) != len(sequence):
        raise InputError(f"the matrix has {len(rows)} rows for {length} residues; {_CUT}")
    return "", sequence, _without_infinities(np.array(rows) / 100)


def _read_hhm(lines: Iterator[str]) -> _Matrix:
    fields: dict[str, str] = {}
    for key, *words in map(str.split, lines):
        if key == "HMM" and (order := column_order(words)):
            break
        fields.setdefault(key, " ".join(words))
    else:
        raise InputError("the file ends before its HMM table; is it cut short?")

    residues, rows = "", []
    for text in lines:
        if text == "//":
            break
        words = text.split()
        if len(words) == _HHM_TRANSITIONS and not words[0].isalpha():
            continue
        position = _checked_length(len(residues) + 1)
        is_row = len(words) >= 2 + _WIDTH and words[1] == str(position)
        if not is_row or not (words[0] == "-" or _RESIDUE.fullmatch(words[0])):
            raise InputError(f"expected position {position} with its 20 emissions, not {text[:30]!r}")
        residues += words[0]
        rows.append([_probability(word) for word in words[2 : 2 + _WIDTH]])
    else:
        raise InputError(f"the HMM stops after {len(rows)} positions with no '//'; {_CUT}")
    if (stated := fields.get("LENG", "").partition(" ")[0]) != str(len(rows)):
        raise InputError(f"the HMM has {len(rows)} positions, but LENG is {stated or 'missing'}")
    if any(text.strip("\0 \t") for text in lines):
        raise InputError("a second HMM starts here; keep one in a file")
    if not (in_query := [row for residue, row in zip(residues, rows, strict=True) if residue != "-"]):
        raise InputError("the HMM has no residues")
    convert = log_odds if fields.get("PCT", "").lower() == "true" else scores_of_frequencies
    return fields.get("NAME", ""), residues.replace("-", ""), convert(np.array(in_query)[:, order])


READERS = {"pssm": _read_pssm, "mtx": _read_mtx, "hhm": _read_hhm}


def _checked_length(length: int) -> int:
    if length > MAX_PROFILE_LENGTH:
        raise InputError(TOO_LONG)
    return length


def _is_whole_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 10


def _scores(words: list[str], scale: int = 1) -> list[float]:
    try:
        scores = [-np.inf if word == "-I" else float(word) for word in words]
    except ValueError as error:
        raise InputError(f"a score is not a number ({str(error)[:70]})") from error
    if not all(map(float(_LARGEST_SCORE * scale).__ge__, scores)):
        raise InputError("the scores are not on PSI-BLAST's scale, where few exceed 13")
    return scores


def _without_infinities(scores: NDArray[np.float64]) -> NDArray[np.float32]:
    # A row that rules out every residue belongs to an unknown one, which BLAST scores as -1.
    scores[np.isinf(scores).all(axis=1)] = -1
    return np.maximum(scores, LOWEST_SCORE).astype(np.float32, order="C")


def _probability(word: str) -> float:
    if word != "*" and not _is_whole_number(word):
        raise InputError(f"the emission {word[:20]!r} is neither a whole number nor *")
    return 0.0 if word == "*" else 2.0 ** (-int(word) / 1000)
