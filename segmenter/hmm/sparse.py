"""Viterbi's algorithm and the forward-backward pass, over the allowed transitions alone.

hmmlearn visits every pair of states at every residue. In a grammar that counts lengths, nearly every state
follows only the state before it. Those move on together, as vectors, and back pointers are kept only for the
others, where paths merge. Nothing is bounds-checked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Places = NDArray[np.uint32]  # unsigned, which spares each look-up a test for a negative index

_ONE = np.uint32(1)  # a signed one would make the sum signed
_LARGEST = 1e280  # a path that cannot be finished may grow without limit, and infinity times zero is NaN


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


class Segments(NamedTuple):
    """The same HMM by the K states of its grammar, with plain probabilities."""

    emits: Places  # (K,)
    firsts: Places  # (K + 1,), where each one's chain of HMM states begins
    sources: Places  # of each edge between them
    destinations: Places
    chances: Floats
    hazards: Floats  # (S,)
    is_final: Floats  # (S,), 0 or 1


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


@jit
def backward(entering: Floats, leaving: Floats, scales: Floats, emissions: Floats, model: Segments) -> None:
    """For plain `emissions`, (L, Q), fill in the weight of all the ways to finish the chain.

    `entering`, (L, K), is for a segment that begins at a residue, and `leaving` for one that has just ended
    there. To stay in range, a row is multiplied by the `scales`, (L,), of itself and of all later rows.
    """
    emits, firsts, sources, destinations, chances, hazards, is_final = model
    later, now = np.zeros(len(hazards) + 1), np.zeros(len(hazards) + 1)
    last_row, total = len(emissions) - 1, 1.0
    leaving[:] = 0
    for row in range(last_row, -1, -1):
        if row < last_row:
            for edge in range(len(chances)):
                leaving[row, sources[edge]] += chances[edge] * entering[row + 1, destinations[edge]]
        scales[row] = 1 / total if total > 0 else 1.0
        total = 0.0
        for segment in range(len(emits)):
            first, last = firsts[segment], firsts[segment + 1] - _ONE
            emitted, left = emissions[row, emits[segment]] * scales[row], leaving[row, segment]
            if emitted == 0:  # as for a signal, along most of the chain
                now[first : last + _ONE] = 0
            elif row == last_row:
                now[first : last + _ONE] = emitted * is_final[first : last + _ONE]
            else:
                for state in range(first, last):
                    onward = later[state + _ONE]
                    now[state] = emitted * (hazards[state] * left + (1 - hazards[state]) * onward)
                now[last] = emitted * (hazards[last] * left + (1 - hazards[last]) * later[last])
            entering[row, segment] = now[first]
            total += now[first] + now[last]
        later, now = now, later


@jit
def forward(
    marginals: Floats,
    starts: Floats,
    entering: Floats,
    leaving: Floats,
    scales: Floats,
    emissions: Floats,
    model: Segments,
) -> None:
    """Add each class's probability at each residue to `marginals`, (L, Q), from what `backward` filled in.

    `starts`, (K,), times the first row of `entering` is the probability of beginning in each state. The
    probability of being in a state is that of having entered it, less that of having left it.
    """
    emits, firsts, sources, destinations, chances, hazards, _ = model
    before, now = np.zeros(len(hazards)), np.zeros(len(hazards))
    arriving, ending, inside = starts.copy(), np.zeros(len(emits)), np.zeros(len(emits))
    for row in range(len(emissions)):
        for segment in range(len(emits)):
            first, last = firsts[segment], firsts[segment + 1] - _ONE
            emitted = emissions[row, emits[segment]] * scales[row]
            now[first] = min(emitted * arriving[segment], _LARGEST)
            for state in range(first, last):
                now[state + _ONE] = min(emitted * (1 - hazards[state]) * before[state], _LARGEST)
            now[last] = min(now[last] + emitted * (1 - hazards[last]) * before[last], _LARGEST)
            ended = 0.0
            for state in range(first, last + _ONE):
                ended += hazards[state] * now[state]
            ending[segment] = ended
            inside[segment] += arriving[segment] * entering[row, segment]
            marginals[row, emits[segment]] += inside[segment]
            inside[segment] -= ended * leaving[row, segment]
        arriving[:] = 0
        for edge in range(len(chances)):
            arriving[destinations[edge]] += chances[edge] * ending[sources[edge]]
        before, now = now, before
