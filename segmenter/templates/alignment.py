"""The last steps of the search: joining matches into candidates, and aligning those within a band.

The alignment is Smith and Waterman's, with affine gaps. A row of the band belongs to one residue of the
template, and its lanes to consecutive residues of the query, so that a row's scores are one plain load.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import integers as lanes
from segmenter._util.jit import jit, jit_helper
from segmenter._util.jit.vectors import SHORT_LANES, add, load, maximum, store, subtract
from segmenter.templates.library import LONGEST_TEMPLATE, UNKNOWN_CODE, Bytes

Integers = NDArray[np.int64]
Scores = NDArray[np.int16]

GAP_OPENING, GAP_EXTENSION = 11, 1  # a gap of n residues costs 11 + n
WIDEST_BAND = 384
INSERTED = -1  # the place of a query's residue that faces a gap
TEMPLATE, START, END, SCORE, EQUAL, PAIRS, FIRST_COLUMN = range(7)  # the columns of a table of hits

_NEAR_DIAGONALS = 48  # matches that are this close belong to one alignment
_SLACK = 24  # the band is at least this much wider than its matches, on each side
_COST_OF_JOINING = 25
_LEAST_CANDIDATE_SCORE = 48
_TRIAL_REACH, _TRIAL_SCORE = 40, 62
_UNRELATED_PAIR = -0.8  # a little above the mean score of two residues that face each other by chance
_FEWEST_WANTING = 8  # residues of its matches that must still want a template, for a candidate to be aligned


@jit_helper
def _fill_band(
    table: Scores, scores: Scores, letters: Bytes, first: int, last: int, lowest: int, width: int
) -> tuple[int, int]:
    """The best score and its row. Row r, lane k pairs the place first + r - 1 with that place + lowest + k.

    The row before the first is zero. The table's end holds what a gap in the query offers the next row.
    """
    offers, zero = len(table) - width - SHORT_LANES, lanes.splat(0)
    for lane in range(0, width + 1, SHORT_LANES):
        store(table, lane, zero)
        store(table, offers + lane, zero)
    best = best_row = 0
    for row in range(1, last - first + 1):
        place = first + row - 1
        source = letters[place] * scores.shape[1] + place + lowest
        carried, highest, ramp = zero, zero, lanes.lane_numbers()
        for lane in range(0, width, SHORT_LANES):
            offer = load(table, offers + lane + 1)
            paired = add(load(table, (row - 1) * width + lane), load(scores, source + lane))
            cells = maximum(maximum(paired, zero), offer)
            # As a gap costs one for each lane, the best that ends in each is a running maximum along a ramp.
            reached = maximum(lanes.running_maximum(add(cells, ramp)), carried)
            cells = maximum(cells, subtract(reached, add(ramp, lanes.splat(GAP_OPENING))))
            store(table, row * width + lane, cells)
            offer = maximum(offer, subtract(cells, lanes.splat(GAP_OPENING)))
            store(table, offers + lane, subtract(offer, lanes.splat(GAP_EXTENSION)))
            carried, highest = lanes.splat_last(reached), maximum(highest, cells)
            ramp = add(ramp, lanes.splat(SHORT_LANES))
        top = int(lanes.largest(highest))
        best_row = row if top > best else best_row
        best = max(best, top)
    return best, best_row


@jit_helper
def _trace_back(
    path: Integers,
    table: Scores,
    scores: Scores,
    letters: Bytes,
    first: int,
    lowest: int,
    width: int,
    row: int,
    score: int,
) -> tuple[int, int]:
    """Write the place that faces each of the query's aligned residues to `path`, and return their range."""
    lane = 0
    while table[row * width + lane] != score:
        lane += 1
    end = first + row + lowest + lane
    while score > 0:
        place = first + row - 1
        at = place + lowest + lane
        if table[(row - 1) * width + lane] + scores[letters[place], at] == score:
            path[at], row = place, row - 1
        else:
            for gap in range(1, width):
                before = score + GAP_OPENING + GAP_EXTENSION * gap
                if gap <= lane and table[row * width + lane - gap] == before:
                    for skipped in range(gap):
                        path[at - skipped] = INSERTED
                    lane -= gap
                    break
                if gap < row and lane + gap < width and table[(row - gap) * width + lane + gap] == before:
                    row, lane = row - gap, lane + gap
                    break
        score = int(table[row * width + lane])
    return first + row + lowest + lane, end


@jit_helper
def _heptad_score(path: Integers, scores: Scores, letters: Bytes, start: int, end: int) -> float:
    """What an alignment keeps when it is shifted by whole heptads, as one of any two coiled coils does."""
    total = 0.0
    for shift in (-14, -7, 7, 14):
        for at in range(max(start, start - shift), min(end, end - shift)):
            if path[at] != INSERTED:
                total += scores[letters[path[at]], at + shift] - _UNRELATED_PAIR
    return max(total / 4, 0.0)


def candidates_of(matches: Integers, starts: Integers) -> Integers:
    """The best first: template, lowest and highest diagonal, start and end in the query, and score."""
    templates = starts.searchsorted(matches[:, 0], side="right") - 1
    diagonals = matches[:, 1] - matches[:, 0]
    found = _join(matches, templates, np.argsort((templates << 34) + diagonals, kind="stable"))
    found = found[found[:, 5] >= _LEAST_CANDIDATE_SCORE]
    return found[np.argsort(-found[:, 5], kind="stable")]


@jit
def _join(matches: Integers, templates: Integers, order: Integers) -> Integers:
    found, count = np.empty((len(matches), 6), dtype=np.int64), 0
    for match in order:
        start, end, score = matches[match, 1], matches[match, 2], matches[match, 3]
        diagonal, last = start - matches[match, 0], found[count - 1]
        is_near = count > 0 and last[0] == templates[match] and diagonal - last[2] <= _NEAR_DIAGONALS
        if is_near and diagonal - last[1] < WIDEST_BAND - 2 * _SLACK:
            is_apart = start >= last[4] - 8 or end <= last[3] + 8
            joined = last[5] + score - _COST_OF_JOINING if is_apart else max(last[5], score)
            last[2], last[3], last[4], last[5] = diagonal, min(last[3], start), max(last[4], end), joined
        else:
            new = found[count]
            new[0], new[1], new[2], new[3], new[4], new[5] = (
                templates[match],
                diagonal,
                diagonal,
                start,
                end,
                score,
            )
            count += 1
    return found[:count]


@jit
def align_candidates(
    candidates: Integers,
    query: Bytes,
    scores: Scores,
    letters: Bytes,
    starts: Integers,
    least_score: int,
    max_identity: float,
    depth: int,
) -> tuple[Integers, NDArray[np.int32]]:
    """Align each in turn, until `depth` hits cover every residue. Returns the hits, and their places.

    `query` and `scores` have WIDEST_BAND of padding at each end, which the positions include. The places that
    face the residues of a hit lie end to end from its FIRST_COLUMN. A template that is too close anywhere
    is hidden everywhere, or a repeat protein would find itself in another register.
    """
    hits, count = np.empty((len(candidates), 7), dtype=np.int64), 0
    columns, used = np.empty(4 * depth * len(query), dtype=np.int32), 0
    table = np.empty((LONGEST_TEMPLATE + 3) * WIDEST_BAND, dtype=np.int16)
    path, covered = np.empty(len(query), dtype=np.int64), np.zeros(len(query), dtype=np.int32)
    latest = np.zeros(len(starts), dtype=np.int32)  # of each template: one past its last hit, or -1 if hidden
    for candidate in range(len(candidates)):
        template, low, high = candidates[candidate, 0], candidates[candidate, 1], candidates[candidate, 2]
        start, end, wanting = candidates[candidate, 3], candidates[candidate, 4], 0
        for at in range(start, end):
            wanting += covered[np.uint64(at)] < depth
        if wanting < _FEWEST_WANTING or latest[template] < 0:
            continue
        # Most candidates are chance, and a narrow look around their matches shows that far sooner.
        score = row = first = lowest = width = 0
        for is_trial in range(candidates[candidate, 5] < _TRIAL_SCORE, -1, -1):
            width = (high - low + 2 * (8 if is_trial else _SLACK)) // SHORT_LANES * SHORT_LANES + SHORT_LANES
            lowest = (low + high + 1 - width) // 2
            first = max(starts[template], WIDEST_BAND - lowest - width + 1)
            last = min(starts[template + 1] - 1, len(query) - WIDEST_BAND - lowest)
            if is_trial:
                first, last = max(first, start - high - _TRIAL_REACH), min(last, end - low + _TRIAL_REACH)
            score, row = _fill_band(table, scores, letters, first, last, lowest, width)
            if score < _TRIAL_SCORE:
                break
        if score < least_score:
            continue
        start, end = _trace_back(path, table, scores, letters, first, lowest, width, row, score)
        if score - _heptad_score(path, scores, letters, start, end) < least_score:
            continue
        equal = pairs = 0
        for at in range(start, end):
            if path[at] != INSERTED and UNKNOWN_CODE not in (query[at], letters[path[at]]):
                equal, pairs = equal + (query[at] == letters[path[at]]), pairs + 1
        if equal > max_identity * pairs:
            latest[template] = -1
            continue
        earlier = hits[latest[template] - 1]
        overlap = min(end, earlier[END]) - max(start, earlier[START]) if latest[template] else 0
        if 2 * overlap > end - start or used + end - start > len(columns):
            continue
        hit = hits[count]
        hit[TEMPLATE], hit[START], hit[END], hit[SCORE] = template, start, end, score
        hit[EQUAL], hit[PAIRS], hit[FIRST_COLUMN] = equal, pairs, used
        for at in range(start, end):
            columns[used + at - start] = path[at]
            covered[at] += 1
        count, used, latest[template] = count + 1, used + end - start, count + 1
    kept = 0
    for hit_number in range(count):
        if latest[hits[hit_number, TEMPLATE]] >= 0:
            for column in range(hits.shape[1]):
                hits[kept, column] = hits[hit_number, column]
            kept += 1
    return hits[:kept], columns[:used]
