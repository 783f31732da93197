"""Viterbi's algorithm over the allowed transitions alone. Nothing is bounds-checked.

hmmlearn visits every pair of states at every residue. In a grammar that counts lengths, nearly every state
has one predecessor, so this loop is linear in the states and keeps back pointers only where paths merge.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@jit
def viterbi(
    path: Indices,
    emissions: Floats,
    emits: Indices,
    initial: Floats,
    is_final: NDArray[np.bool_],
    firsts: Indices,
    sources: Indices,
    weights: Floats,
) -> None:
    """Fill `path`, (L,), with the best states for log `emissions`, (L, Q). A path must exist.

    The edges into state s are firsts[s] to firsts[s + 1], each with a source and a log weight.
    """
    states, merges = len(emits), 0
    slots = np.empty(states, dtype=np.int64)
    scores, following = np.empty(states), np.empty(states)
    for state in range(states):
        slots[state] = merges
        merges += firsts[state + 1] - firsts[state] > 1
        scores[state] = initial[state] + emissions[0, emits[state]]
    pointers = np.empty((len(path), merges), dtype=np.int16)
    for row in range(1, len(path)):
        for state in range(states):
            first, end = firsts[state], firsts[state + 1]
            best, chosen = -np.inf, 0
            for edge in range(first, end):
                score = scores[sources[edge]] + weights[edge]
                if score >= best:
                    best, chosen = score, sources[edge]
            if end - first > 1:
                pointers[row, slots[state]] = chosen
            following[state] = best + emissions[row, emits[state]]
        scores, following = following, scores
    best, last = -np.inf, 0
    for state in range(states):
        if is_final[state] and scores[state] > best:
            best, last = scores[state], state
    for row in range(len(path) - 1, 0, -1):
        path[row] = last
        is_merge = firsts[last + 1] - firsts[last] > 1
        last = pointers[row, slots[last]] if is_merge else sources[min(firsts[last], len(sources) - 1)]
    path[0] = last
