"""Viterbi's algorithm over the allowed transitions alone. Nothing is bounds-checked.

hmmlearn visits every pair of states at every residue. In a grammar that counts lengths, nearly every state
follows only the state before it. Those move on together, as vectors, and back pointers are kept only for the
others, where paths merge.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Places = NDArray[np.uint32]  # unsigned, which spares each look-up a test for a negative index


class Trellis(NamedTuple):
    """An HMM of S states, with its probabilities as logarithms."""

    emits: Places  # (S,), each state's class
    initial: Floats  # (S,)
    is_final: NDArray[np.bool_]  # (S,)
    onward: Floats  # (S - 1,), of going from a state to the next in number
    merges: Places  # the states that any other transition leads to
    slots: Indices  # (S,), each state's place among the merges, or -1
    firsts: Places  # the edges into merge m are firsts[m] to firsts[m + 1]
    sources: Places  # of each edge
    weights: Floats  # of each edge


def trellis_of(emits: Indices, initial: Floats, is_final: NDArray[np.bool_], transitions: Floats) -> Trellis:
    is_merge = np.count_nonzero(transitions, axis=0) > np.r_[False, transitions.diagonal(1) > 0]
    merges, slots = np.flatnonzero(is_merge), np.where(is_merge, is_merge.cumsum() - 1, -1)
    into, sources = np.nonzero(transitions.T[merges])
    firsts = np.searchsorted(into, np.arange(len(merges) + 1))
    with np.errstate(divide="ignore"):
        initial, onward = np.log(initial), np.log(transitions.diagonal(1))
    weights = np.log(transitions[sources, merges[into]])
    edges = firsts.astype(np.uint32), sources.astype(np.uint32), weights
    return Trellis(
        emits.astype(np.uint32), initial, is_final, onward, merges.astype(np.uint32), slots, *edges
    )


@jit
def viterbi(path: Indices, emissions: Floats, trellis: Trellis) -> None:
    """Fill `path`, (L,), with the best states for log `emissions`, (L, Q). A path must exist."""
    emits, initial, is_final, onward, merges, slots, firsts, sources, weights = trellis
    scores, arriving = np.empty(len(emits)), np.empty(len(emits))
    pointers = np.empty((len(path), len(merges)), dtype=np.int16)
    for state in range(len(emits)):
        scores[state] = initial[state] + emissions[0, emits[state]]
    arriving[0] = -np.inf
    for row in range(1, len(path)):
        for state in range(len(onward)):
            arriving[state + 1] = scores[state] + onward[state]
        for merge in range(len(merges)):
            best, chosen = -np.inf, sources[firsts[merge]]
            for edge in range(firsts[merge], firsts[merge + 1]):
                source = sources[edge]
                score = scores[source] + weights[edge]
                best, chosen = max(best, score), source if score >= best else chosen
            arriving[merges[merge]], pointers[row, merge] = best, chosen
        for state in range(len(emits)):
            scores[state] = arriving[state] + emissions[row, emits[state]]
    best, last = -np.inf, 0
    for state in range(len(emits)):
        if is_final[state] and scores[state] > best:
            best, last = scores[state], state
    for row in range(len(path) - 1, 0, -1):
        path[row] = last
        last = pointers[row, slots[last]] if slots[last] >= 0 else max(last - 1, 0)
    path[0] = last
