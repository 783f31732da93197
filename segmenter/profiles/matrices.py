"""Profiles that another program has computed: PSI-BLAST's ASCII PSSM, makemat's .mtx and HH-suite's .hhm."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS
from segmenter.errors import InputError
from segmenter.io.limits import MAX_PROFILE_LENGTH
from segmenter.profiles.scoring import LOWEST_SCORE, log_odds, scores_of_frequencies

Lines = Iterator[tuple[int, str]]

PSSM_TITLE = "last position-specific scoring matrix"
TOO_LONG = f"the query is longer than the limit of {MAX_PROFILE_LENGTH:,} residues for a profile"
_WIDTH = len(AMINO_ACIDS)
_PSSM_ROW_WIDTHS = (_WIDTH, 2 * _WIDTH, 2 * _WIDTH + 1, 2 * _WIDTH + 2)  # percentages, information, weight
_LARGEST_SCORE = 30  # three times BLOSUM62's largest: anything above is on another scale
_RESIDUE = re.compile(r"[A-Za-z*]")
_MTX_STATISTICS_LINES = 12
_MTX_COLUMNS = ["-ABCDEFGHIKLMNPQRSTVWXY".index(letter) for letter in AMINO_ACIDS]
_MTX_UNUSED = -32768
_HHM_TRANSITIONS = 10  # with the three Neff


class Matrix(NamedTuple):
    sequence: str
    scores: NDArray[np.float32]  # (L, 20)
    header: str = ""


class Emissions(NamedTuple):
    """What an .hhm file states."""

    header: str
    sequence: str
    probabilities: NDArray[np.float64]  # (L, 20)
    has_pseudocounts: bool


def column_order(words: list[str]) -> list[int] | None:
    """Where each of AMINO_ACIDS is, if the words start with a heading of all twenty."""
    letters = [word.upper() for word in words[:_WIDTH]]
    return [letters.index(letter) for letter in AMINO_ACIDS] if set(letters) == set(AMINO_ACIDS) else None


def read_pssm(lines: Lines, source: str) -> Matrix:
    has_title = False
    order = None
    line = 0
    for line, text in lines:  # noqa: B007
        has_title = has_title or PSSM_TITLE in text.lower()
        if order := column_order(text.split()):
            break
    if order is None:
        raise InputError("the PSSM has no heading row of the 20 amino acids", source, line)

    residues: list[str] = []
    rows: list[list[float]] = []
    width = 0
    has_footer = False
    for line, text in lines:
        words = text.replace("-", " -").split()  # older writers leave no blank in -1-10-10
        if not words or words[0].startswith("#"):
            continue
        if PSSM_TITLE in text.lower() or (has_footer and _is_whole_number(words[0])):
            raise InputError("a second PSSM starts here; keep one in a file", source, line)
        has_footer = has_footer or [word.lower() for word in words] == ["k", "lambda"]
        if has_footer:
            continue
        position = _next_position(rows, source, line)
        if words[0] != str(position) or len(words) < 2 or not _RESIDUE.fullmatch(words[1]):
            raise InputError(f"expected row {position} of the PSSM, not {text.strip()[:30]!r}", source, line)
        found = len(words) - 2
        width = width or (found if found in _PSSM_ROW_WIDTHS else _WIDTH)
        # Only the last two numbers may come and go: they run together when one is large.
        if min(found, 2 * _WIDTH) != min(width, 2 * _WIDTH) or found > _PSSM_ROW_WIDTHS[-1]:
            reason = f"row {position} of the PSSM has {found} numbers, not {width}; is the file cut short?"
            raise InputError(reason, source, line)
        residues.append(words[1])
        rows.append(_scores(words[2 : 2 + _WIDTH], source, line))
    if not rows or (has_title and not has_footer):
        reason = (
            f"the PSSM stops after {len(rows)} rows, without its 'K Lambda' footer; is the file cut short?"
        )
        raise InputError(reason, source, line)
    return Matrix("".join(residues).upper(), _without_infinities(np.array(rows)[:, order]))


def read_mtx(lines: Lines, source: str) -> Matrix:
    filled = [(line, text.strip()) for line, text in lines if text.strip()]
    (_, length), (line, sequence) = filled[:2]
    if int(length) != len(sequence):
        raise InputError(f"the sequence has {len(sequence)} residues, not the stated {length}", source, line)
    if len(sequence) > MAX_PROFILE_LENGTH:
        raise InputError(TOO_LONG, source, line)
    body = filled[2 + _MTX_STATISTICS_LINES :]
    if len(body) != len(sequence):
        reason = f"the matrix has {len(body)} rows for {length} residues; is the file cut short?"
        raise InputError(reason, source, filled[-1][0])
    rows: list[list[float]] = []
    for line, text in body:
        words = text.split()
        if len(words) not in (26, 28):
            raise InputError(f"the row has {len(words)} numbers, not 26 or 28", source, line)
        used = ["-inf" if words[column] == str(_MTX_UNUSED) else words[column] for column in _MTX_COLUMNS]
        rows.append(_scores(used, source, line, scale=100))
    return Matrix(sequence.upper(), _without_infinities(np.array(rows) / 100))


def read_hhm(lines: Lines, source: str) -> Matrix:
    header, sequence, probabilities, has_pseudocounts = parse_hhm(lines, source)
    convert = log_odds if has_pseudocounts else scores_of_frequencies
    return Matrix(sequence, convert(probabilities), header)


def parse_hhm(lines: Lines, source: str) -> Emissions:
    fields: dict[str, str] = {}
    order = None
    line = 0
    for line, text in lines:  # noqa: B007
        key, *words = text.split() or [""]
        if key == "HMM" and (order := column_order(words)):
            break
        fields.setdefault(key, " ".join(words))
    if order is None:
        raise InputError("the file ends before its HMM table; is it cut short?", source, line)

    residues: list[str] = []
    rows: list[list[float]] = []
    for line, text in lines:
        words = text.split()
        if words == ["//"]:
            break
        if not words or (len(words) == _HHM_TRANSITIONS and not words[0].isalpha()):
            continue
        position = _next_position(rows, source, line)
        is_row = len(words) >= 2 + _WIDTH and words[1] == str(position)
        if not is_row or not (words[0] == "-" or _RESIDUE.fullmatch(words[0])):
            reason = f"expected position {position} with its 20 emissions, not {text.strip()[:30]!r}"
            raise InputError(reason, source, line)
        residues.append(words[0].upper())
        rows.append(_probabilities(words[2 : 2 + _WIDTH], source, line))
    else:
        raise InputError(
            f"the HMM stops after {len(rows)} positions with no '//'; is it cut short?", source, line
        )
    stated = fields.get("LENG", "").partition(" ")[0]
    if stated != str(len(rows)):
        raise InputError(
            f"the HMM has {len(rows)} positions, but LENG is {stated or 'missing'}", source, line
        )
    for line, text in lines:
        if text.strip("\0 \t"):
            raise InputError("a second HMM starts here; keep one in a file", source, line)

    in_query = [index for index, residue in enumerate(residues) if residue != "-"]
    if not in_query:
        raise InputError("the HMM has no residues", source, line)
    sequence = "".join(residues).replace("-", "")
    probabilities = np.array(rows)[in_query][:, order]
    return Emissions(fields.get("NAME", ""), sequence, probabilities, fields.get("PCT", "").lower() == "true")


def _next_position(rows: list[list[float]], source: str, line: int) -> int:
    if len(rows) >= MAX_PROFILE_LENGTH:
        raise InputError(TOO_LONG, source, line)
    return len(rows) + 1


def _is_whole_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 10


def _scores(words: list[str], source: str, line: int, scale: int = 1) -> list[float]:
    try:
        scores = [-np.inf if word == "-I" else float(word) for word in words]
    except ValueError as error:
        raise InputError(f"a score is not a number ({str(error)[:70]})", source, line) from error
    if not all(map(float(_LARGEST_SCORE * scale).__ge__, scores)):
        raise InputError("the scores are not on PSI-BLAST's scale, where few exceed 13", source, line)
    return scores


def _without_infinities(scores: NDArray[np.float64]) -> NDArray[np.float32]:
    # A row that rules out every residue belongs to an unknown one, which BLAST scores as -1.
    scores[np.isinf(scores).all(axis=1)] = -1
    return np.maximum(scores, LOWEST_SCORE).astype(np.float32, order="C")


def _probabilities(words: list[str], source: str, line: int) -> list[float]:
    for word in words:
        if word != "*" and not _is_whole_number(word):
            raise InputError(f"the emission {word[:20]!r} is neither a whole number nor *", source, line)
    return [0.0 if word == "*" else 2.0 ** (-int(word) / 1000) for word in words]
