"""Log-odds scores on PSI-BLAST's scale, from aligned rows or from residue frequencies.

Sequence weights follow Henikoff and Henikoff (1994). The number of independent observations and of
pseudocounts in a column follow Altschul et al. (2009), as PSI-BLAST's do.
"""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS, UNKNOWN, encode_residues

Floats = NDArray[np.float64]

LAMBDA = 0.3176  # nats to one unit of score: ungapped BLOSUM62
LOWEST_SCORE = -16.0  # stands for a probability of zero
# Robinson and Robinson (1991), in the order of AMINO_ACIDS.
BACKGROUND = 1e-5 * np.array([
    7805, 5129, 4487, 5364, 1925, 4264, 6295, 7377, 2199, 5142,
    9019, 5744, 2243, 3856, 5203, 7120, 5841, 1330, 3216, 6441,
])  # fmt: skip

_GAP = len(AMINO_ACIDS)
_ABSENT = _GAP + 1  # the row does not reach this column, or its residue is unknown
_UNALIGNED = re.compile(r"-{10,}")  # too long to be a deletion
DRAWS = np.arange(1, 401)  # the numbers of observations that a column may count as
EXPECTED_VARIETY = (1 - (1 - BACKGROUND) ** DRAWS[:, None]).sum(axis=1)
NEIGHBOURS = 10  # on each side, for judging a column's diversity


class Family:
    """The weighted residues in each column of an alignment. Rows are in upper case, with `-` for a gap."""

    def __init__(self, rows: Iterable[str]) -> None:
        columns = _encode(list(dict.fromkeys(rows)))
        counts = _tally(columns)
        weighted = _tally(columns, _sequence_weights(columns, counts))
        # A gap says nothing for any residue, so its weight goes to the background.
        self._frequencies = weighted[:, :_GAP] + weighted[:, _GAP, None] * BACKGROUND
        self._distinct = np.count_nonzero(counts[:, :_GAP], axis=1)
        self._depths = counts.sum(axis=1)

    def scores(self) -> NDArray[np.float32]:
        """Shape (columns, 20)."""
        return _with_pseudocounts(self._frequencies, np.minimum(_observations(self._distinct), self._depths))

    def scores_of_member(self, sequence: str, columns: NDArray[np.intp]) -> NDArray[np.float32]:
        """Shape (L, 20), given each residue's column. An insertion has -1, and is scored as if alone."""
        is_aligned = columns >= 0
        alone = encode_residues(sequence)[:, None] == np.arange(len(AMINO_ACIDS))
        frequencies = np.where(is_aligned[:, None], self._frequencies[columns], alone)
        distinct, depths = (np.where(is_aligned, each[columns], 1) for each in (self._distinct, self._depths))
        return _with_pseudocounts(frequencies, np.minimum(_observations(distinct), depths))


def scores_of_alignment(rows: Iterable[str]) -> NDArray[np.float32]:
    """Scores, shape (L, 20), of upper-case rows with one letter or `-` for each of the query's residues."""
    return Family(rows).scores()


def scores_of_frequencies(frequencies: Floats) -> NDArray[np.float32]:
    """Scores of weighted residue frequencies, shape (L, 20), that hold no pseudocounts yet."""
    return _with_pseudocounts(frequencies, _observations(np.count_nonzero(frequencies, axis=1)))


def log_odds(probabilities: Floats) -> NDArray[np.float32]:
    odds = np.maximum(probabilities / BACKGROUND, np.exp(LAMBDA * LOWEST_SCORE))
    return (np.log(odds) / LAMBDA).astype(np.float32)


def _encode(rows: list[str]) -> NDArray[np.uint8]:
    """Shape (L, rows)."""
    table = encode_residues("".join(map(chr, range(128))))
    table[table == UNKNOWN] = _ABSENT
    table[ord("-")] = _GAP
    columns = np.empty((len(rows[0]), len(rows)), dtype=np.uint8)
    for index, row in enumerate(rows):
        row = row.rstrip("-").ljust(len(row)).lstrip("-").rjust(len(row))
        row = _UNALIGNED.sub(lambda gap: " " * len(gap[0]), row)
        columns[:, index] = table[np.frombuffer(row.encode("ascii"), dtype=np.uint8)]
    return columns


def _tally(columns: NDArray[np.uint8], weights: Floats | None = None) -> Floats:
    """The weight of each residue and of the gap in each column, shape (L, 21)."""
    return np.array([np.bincount(column, weights, _ABSENT + 1)[:_ABSENT] for column in columns], dtype=float)


def _sequence_weights(columns: NDArray[np.uint8], counts: Floats) -> Floats:
    # Each column's shares average 1 and a row takes the mean of its own, so that a fragment
    # weighs as much as a whole sequence does in the columns that it covers.
    kinds = np.count_nonzero(counts, axis=1)[:, None]
    shares = np.zeros((len(columns), _ABSENT + 1))
    shares[:, :_ABSENT] = counts.sum(axis=1, keepdims=True) / np.maximum(kinds * counts, 1)
    total = np.zeros(columns.shape[1])
    covered = np.zeros(columns.shape[1])
    for share, column in zip(shares, columns, strict=True):
        total += share[column]
        covered += column != _ABSENT
    return total / np.maximum(covered, 1)


def _observations(distinct: NDArray[np.intp]) -> Floats:
    """How many random draws would show as many kinds of residue as the more varied columns nearby."""
    reach = min(NEIGHBOURS, len(distinct) - 1)
    windows = sliding_window_view(np.pad(distinct, reach, mode="reflect"), 2 * reach + 1)
    variety = np.sort(windows, axis=1)[:, reach:].mean(axis=1)
    return np.interp(variety, EXPECTED_VARIETY, DRAWS)


def _with_pseudocounts(frequencies: Floats, observations: Floats) -> NDArray[np.float32]:
    totals = frequencies.sum(axis=1, keepdims=True)
    observed = np.where(totals > 0, frequencies / np.where(totals > 0, totals, 1), BACKGROUND)
    evidence = np.maximum(observations - 1, 0)[:, None]  # the query alone gives plain BLOSUM62

    # The more conserved the column, the fewer its pseudocounts. The constants are the paper's.
    smoothed = (evidence * observed + 5.5 * BACKGROUND) / (evidence + 5.5)
    entropy = np.maximum((smoothed * np.log(smoothed / BACKGROUND)).sum(axis=1, keepdims=True), 1e-9)
    share = np.minimum(0.0457 / entropy**0.8, 1 - 1e-6)
    pseudocounts = 500 * share / (1 - share)

    expected = observed @ substitution_probabilities()
    return log_odds((evidence * observed + pseudocounts * expected) / (evidence + pseudocounts))


@cache
def substitution_probabilities() -> Floats:
    """Row a is the distribution of the residues that BLOSUM62 aligns with a."""
    from Bio.Align import substitution_matrices

    blosum = substitution_matrices.load("BLOSUM62")
    scores = np.array([[blosum[a][b] for b in AMINO_ACIDS] for a in AMINO_ACIDS])
    joint = BACKGROUND * np.exp(LAMBDA * scores)
    return joint / joint.sum(axis=1, keepdims=True)
