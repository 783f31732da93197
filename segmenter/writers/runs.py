"""An output's segments as arrays, for writers that would spend too long on a tuple for each."""

import numpy as np
from numpy.typing import NDArray

from segmenter.records import Output
from segmenter.writers import columns
from segmenter.writers.layout import Layout

Indices = NDArray[np.intp]


def run_ends(output: Output) -> tuple[Indices, Indices]:
    """The index of each segment's first residue, and of its last."""
    letters = columns.letters(output.states)
    changes = np.flatnonzero(letters[1:] != letters[:-1])
    return np.append(0, changes + 1), np.append(changes, len(letters) - 1)


def listed_runs(output: Output, layout: Layout) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """The ends of the segments that `layout` lists, and the mean probability of each one's own state."""
    firsts, lasts = run_ends(output)
    lengths = lasts - firsts + 1
    is_own = columns.letters(output.states)[firsts] == columns.letters("".join(output.classes)).T
    means = np.add.reduceat(output.probabilities, firsts)[is_own] / lengths
    listed = layout.listed_classes.get(output.target.name, set())
    kept = (is_own @ np.array([letter in listed for letter in output.classes])) & (
        lengths >= layout.min_length
    )
    return firsts[kept], lasts[kept], means[kept]
