"""A query's scores against each letter, corrected for its local composition, and the statistics of scores."""

import math
import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter.alphabet import AMINO_ACIDS, RESIDUES
from segmenter.templates.alignment import WIDEST_BAND, Scores
from segmenter.templates.library import SEPARATOR, Bytes, letter_codes

Floats = NDArray[np.float32]

# Karlin and Altschul's parameters for BLOSUM62 with gaps of 11 and 1.
_LAMBDA, _K = 0.267, 0.041
_OUTSIDE = -100  # the score of padding and separators, which ends any extension
_NEIGHBOURS = 20  # on each side
_CODES = 32
# What expression vectors add, and unrelated constructs share: His, T7, FLAG and Strep tags, and the sites of
# thrombin, TEV and 3C proteases with their linkers.
_TAGS = re.compile("HHHHH+|MASMTGGQQMG|DYKDDDDK|WSHPQFEK|SSGLVPRGS|LVPRGS|SSGVDLGT|ENLYFQ|LEVLFQGP")
# The share of each of AMINO_ACIDS in Swiss-Prot.
_PERCENT = (
    8.3,
    5.5,
    4.1,
    5.5,
    1.4,
    3.9,
    6.7,
    7.1,
    2.3,
    5.9,
    9.7,
    5.8,
    2.4,
    3.9,
    4.7,
    6.6,
    5.3,
    1.1,
    2.9,
    6.9,
)
# In the order of RESIDUES. Importing Biopython for it would take longer than the search for one protein.
_BLOSUM62 = """
  4 -1 -2 -2  0 -1 -1  0 -2 -1 -1 -1 -1 -2 -1  1  0 -3 -2  0  0
 -1  5  0 -2 -3  1  0 -2  0 -3 -2  2 -1 -3 -2 -1 -1 -3 -2 -3 -1
 -2  0  6  1 -3  0  0  0  1 -3 -3  0 -2 -3 -2  1  0 -4 -2 -3 -1
 -2 -2  1  6 -3  0  2 -1 -1 -3 -4 -1 -3 -3 -1  0 -1 -4 -3 -3 -1
  0 -3 -3 -3  9 -3 -4 -3 -3 -1 -1 -3 -1 -2 -3 -1 -1 -2 -2 -1 -2
 -1  1  0  0 -3  5  2 -2  0 -3 -2  1  0 -3 -1  0 -1 -2 -1 -2 -1
 -1  0  0  2 -4  2  5 -2  0 -3 -3  1 -2 -3 -1  0 -1 -3 -2 -2 -1
  0 -2  0 -1 -3 -2 -2  6 -2 -4 -4 -2 -3 -3 -2  0 -2 -2 -3 -3 -1
 -2  0  1 -1 -3  0  0 -2  8 -3 -3 -1 -2 -1 -2 -1 -2 -2  2 -3 -1
 -1 -3 -3 -3 -1 -3 -3 -4 -3  4  2 -3  1  0 -3 -2 -1 -3 -1  3 -1
 -1 -2 -3 -4 -1 -2 -3 -4 -3  2  4 -2  2  0 -3 -2 -1 -2 -1  1 -1
 -1  2  0 -1 -3  1  1 -2 -1 -3 -2  5 -1 -3 -1  0 -1 -3 -2 -2 -1
 -1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5  0 -2 -1 -1 -1 -1  1 -1
 -2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6 -4 -2 -2  1  3 -1 -1
 -1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7 -1 -1 -4 -3 -2 -2
  1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4  1 -3 -2 -2  0
  0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5 -2 -2  0  0
 -3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11  2 -3 -2
 -2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7 -1 -1
  0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4 -1
  0 -1 -1 -1 -2 -1 -1 -1 -1 -1 -1 -1 -1 -1 -2  0  0 -2 -1 -1 -1
"""


def evalue(score: int, query_length: int, library_size: int) -> float:
    return _K * query_length * library_size * math.exp(-_LAMBDA * score)


def least_score(max_evalue: float, query_length: int, library_size: int) -> int:
    return math.ceil(math.log(_K * query_length * library_size / max_evalue) / _LAMBDA)


@cache
def blosum62() -> tuple[Floats, Floats]:
    """By letter codes; and how far each score exceeds the second letter's mean against a typical protein."""
    matrix, codes = np.zeros((_CODES, _CODES), dtype=np.float32), letter_codes(RESIDUES)
    matrix[np.ix_(codes, codes)] = np.array(_BLOSUM62.split(), dtype=int).reshape(len(codes), -1)
    typical = np.average(matrix[letter_codes(AMINO_ACIDS)], axis=0, weights=_PERCENT)
    # In sixty-fourths, so that running sums are exact, and the same on every processor.
    excess = (np.rint(64 * (matrix - typical)) / 64).astype(np.float32)
    excess[SEPARATOR:] = 0
    return matrix, excess


def query_scores(sequence: str) -> tuple[Bytes, Scores]:
    """The query's letters, and its score against each code, (codes, L), with WIDEST_BAND of padding."""
    query = np.full(len(sequence) + 2 * WIDEST_BAND, SEPARATOR + 2, dtype=np.uint8)
    query[WIDEST_BAND:-WIDEST_BAND] = letter_codes(_TAGS.sub(lambda tag: "X" * len(tag[0]), sequence))
    scores = np.full((SEPARATOR + 1, len(query)), _OUTSIDE, dtype=np.int16)
    _fill_scores(scores, query, *blosum62())
    return query, scores


@jit
def _fill_scores(scores: Scores, query: Bytes, matrix: Floats, excess: Floats) -> None:
    """A letter loses what it would gain by chance anywhere nearby, as leucine would in a membrane helix."""
    first, last = WIDEST_BAND, len(query) - WIDEST_BAND
    nearby, row = np.zeros(_CODES, dtype=np.float32), np.zeros(_CODES, dtype=np.int16)
    for at in range(first - _NEIGHBOURS, last):
        own, entering, leaving = query[at], query[at + _NEIGHBOURS], query[at - _NEIGHBOURS - 1]
        for code in range(len(row)):
            nearby[code] += excess[entering, code] - excess[leaving, code]
            by_chance = max((nearby[code] - excess[own, code]) * np.float32(0.5 / _NEIGHBOURS), np.float32(0))
            row[code] = matrix[own, code] - np.floor(by_chance + np.float32(0.5))
        if at >= first:
            for code in range(SEPARATOR):
                scores[code, at] = row[code]
