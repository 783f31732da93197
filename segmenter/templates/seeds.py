"""The first steps of the search: spaced seeds, a count of alike letters, and ungapped extension."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit, jit_helper
from segmenter._util.jit.integers import BYTE_LANES, count_alike, prefetch
from segmenter.templates.alignment import WIDEST_BAND
from segmenter.templates.library import MARGIN, SEED_LETTERS, UNKNOWN_CODE, Bytes

Integer = int | np.int64

# A seed needs all the letters at 1, which are its key, and any one of those at ?, which are its hint. Hints
# lie in the table, so they rule out two places in three without the slow fetch of their letters.
SHAPE = "11?1?1??1"
_KEY_OFFSETS, _HINT_OFFSETS = (tuple(at for at, each in enumerate(SHAPE) if each == mark) for mark in "1?")
_KEYS = SEED_LETTERS ** len(_KEY_OFFSETS)

_MOST_PLACES = 256  # of one key; a commoner one says little, and its other places would cost much
_FEWEST_ALIKE = 15  # of the BYTE_LANES letters around a seed
_BEFORE_A_SEED = BYTE_LANES // 2 - 4
_DROP = 20  # an extension ends when its score is this far below its best
_LEAST_SCORE = 40
_BATCH, _AHEAD = 2048, 24  # places are compared in batches, and fetched this many turns early
_RECENT_DIAGONALS = 4096


class SeedTable(NamedTuple):
    """The places and hints of a key lie from `starts[key]` to `starts[key + 1]`."""

    starts: NDArray[np.uint32]
    places: NDArray[np.uint32]
    hints: NDArray[np.uint16]


def seed_table(letters: Bytes) -> SeedTable:
    starts = np.zeros(_KEYS + 2, dtype=np.uint32)
    places, hints = np.empty(len(letters), dtype=np.uint32), np.empty(len(letters), dtype=np.uint16)
    _sort_seeds(starts, places, hints, letters)
    return SeedTable(starts[:-1], places[: starts[-2]], hints[: starts[-2]])


@jit_helper
def _key(letters: Bytes, place: int) -> Integer:
    """-1 if it holds an unknown letter or a separator."""
    key = highest = np.int64(0)
    for offset in _KEY_OFFSETS:
        code = np.int64(letters[place + offset])
        key, highest = key * SEED_LETTERS + (code >> 1), max(highest, code)
    return key if highest < UNKNOWN_CODE else -1


@jit_helper
def _hint(letters: Bytes, place: int) -> Integer:
    hint = np.int64(0)
    for offset in _HINT_OFFSETS:
        hint = 16 * hint + (letters[place + offset] >> 1)
    return hint


@jit
def _sort_seeds(starts: NDArray, places: NDArray, hints: NDArray, letters: Bytes) -> None:
    """A counting sort. The counts lie one further on, so that filling the places moves them into position."""
    for place in range(MARGIN, len(letters) - MARGIN):
        key = _key(letters, place)
        if key >= 0:
            starts[key + 2] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    for place in range(MARGIN, len(letters) - MARGIN):
        key = _key(letters, place)
        if key >= 0:
            places[starts[key + 1]], hints[starts[key + 1]] = place, _hint(letters, place)
            starts[key + 1] += 1


@jit_helper
def _extend(
    scores: NDArray[np.int16], letters: Bytes, at: Integer, place: Integer, step: int
) -> tuple[int, int]:
    """The best score of a run of pairs from here in one direction, and its length."""
    best = total = length = taken = 0
    while total > best - _DROP:
        total += scores[letters[np.uint64(place + step * taken)], np.uint64(at + step * taken)]
        taken += 1
        length = taken if total > best else length
        best = max(best, total)
    return best, length


@jit
def ungapped_matches(
    query: Bytes, scores: NDArray[np.int16], letters: Bytes, starts: NDArray, places: NDArray, hints: NDArray
) -> NDArray[np.int64]:
    """A row for each match: its first place in the library, its start and end in the query, and its score.

    `query` and each row of `scores` have WIDEST_BAND of padding at each end, which the positions include.
    """
    matches, count = np.empty((1024, 4), dtype=np.int64), 0
    seeds = np.zeros((2, _BATCH + _MOST_PLACES + _AHEAD), dtype=np.uint32)
    seed_at, seed_place, waiting = seeds[0], seeds[1], np.uint64(0)
    recent = np.zeros((_RECENT_DIAGONALS, 2), dtype=np.int32)  # a diagonal, and how far it was extended
    ranges = np.zeros((len(query), 2), dtype=np.uint32)
    last = len(query) - WIDEST_BAND - 1
    for at in range(WIDEST_BAND, last + 1):
        key = _key(query, at)
        if key >= 0:
            ranges[at, 0], ranges[at, 1] = starts[key], min(starts[key + 1], starts[key] + _MOST_PLACES)
    for at in range(WIDEST_BAND, last + 1):
        for line in range(4):
            prefetch(places, ranges[at + 4, 0] + 16 * line)
            prefetch(hints, ranges[at + 4, 0] + 16 * line)
        hint = _hint(query, at)
        for entry in range(np.uint64(ranges[at, 0]), np.uint64(ranges[at, 1])):
            seed_at[waiting], seed_place[waiting] = at, places[entry]
            difference = hints[entry] ^ hint
            waiting += np.uint64((difference - 0x1111) & ~difference & 0x8888 != 0)  # if any digit is zero
        if waiting < _BATCH and at < last:
            continue
        passed = np.uint64(0)
        for seed in range(waiting):
            soon = np.int64(seed_place[seed + np.uint64(_AHEAD)]) - _BEFORE_A_SEED
            prefetch(letters, soon)
            prefetch(letters, soon + BYTE_LANES - 1)
            here, there = np.int64(seed_at[seed]), np.int64(seed_place[seed])
            seed_at[passed], seed_place[passed] = here, there
            alike = count_alike(query, here - _BEFORE_A_SEED, letters, there - _BEFORE_A_SEED)
            passed += np.uint64(alike >= _FEWEST_ALIKE)  # without a branch, which could not be predicted
        waiting = np.uint64(0)
        if count + np.int64(passed) > len(matches):
            larger = np.empty((2 * (count + np.int64(passed)), 4), dtype=np.int64)
            for row in range(count):
                for column in range(4):
                    larger[row, column] = matches[row, column]
            matches = larger
        for seed in range(passed):
            here, there = np.int64(seed_at[seed]), np.int64(seed_place[seed])
            slot = (there - here) % _RECENT_DIAGONALS
            if recent[slot, 0] == there - here and here < recent[slot, 1]:
                continue
            right, after = _extend(scores, letters, here, there, 1)
            left, before = _extend(scores, letters, here - 1, there - 1, -1)
            recent[slot, 0], recent[slot, 1] = there - here, here + max(after, 8)
            if left + right >= _LEAST_SCORE:
                matches[count, 0], matches[count, 1] = there - before, here - before
                matches[count, 2], matches[count, 3] = here + after, left + right
                count += 1
    return matches[:count]
