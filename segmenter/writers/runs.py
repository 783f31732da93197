"""An output's segments as arrays, for writers that would spend too long on a tuple for each."""

import numpy as np
from numpy.typing import NDArray

from segmenter.records import Output
from segmenter.writers import columns

Indices = NDArray[np.intp]


def run_ends(output: Output) -> tuple[Indices, Indices]:
    """The index of each segment's first residue, and of its last."""
    letters = columns.letters(output.states)
    changes = np.flatnonzero(letters[1:] != letters[:-1])
    return np.append(0, changes + 1), np.append(changes, len(letters) - 1)


def run_means(output: Output, firsts: Indices, lasts: Indices) -> NDArray[np.float64]:
    """The mean probability of each segment's own state."""
    is_own = columns.letters(output.states)[firsts] == columns.letters("".join(output.classes)).T
    return np.add.reduceat(output.probabilities, firsts)[is_own] / (lasts - firsts + 1)
