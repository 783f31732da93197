"""From a chain's hits to what the cascade reads. The columns and constants are part of the model format.

Every template votes at each residue that it labels, with a weight that grows with its identity, overall and
near that residue. The constants bring each column to roughly unit variance.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter.templates.alignment import END, EQUAL, FIRST_COLUMN, INSERTED, PAIRS, SCORE, START, WIDEST_BAND
from segmenter.templates.library import ANGLE_STEPS, NO_ANGLES, NO_RSA, NO_STATE, RSA_STEPS, Bytes

Floats = NDArray[np.float32]

# Columns 0 to 7 are the votes for the eight states. Then come the means of RSA and of the angles' sines and
# cosines, each after the trust in it, and facts about the weightiest template.
_RSA_TRUST, _RSA, _ANGLE_TRUST, _ANGLES = 8, 9, 10, 11
_IDENTITY, _LOCAL_IDENTITY, _LOCAL_SCORE, _WHOLE_SCORE, _SAME_LETTER, _GAPS = 15, 16, 17, 18, 19, 20
_COUNT, _TRUST, _AGREEMENT = 21, 22, 23

_IDENTITY_REACH, _SCORE_REACH, _GAP_REACH = 7, 4, 3
_HIGHEST_IDENTITY = 0.9  # training never sees a chain's own structure, so closer templates count as this
_SCORE_OF_A_GAP = -2
_RADIANS = np.arange(ANGLE_STEPS) * 2 * np.pi / ANGLE_STEPS
_SINES, _COSINES = np.sin(_RADIANS).astype(np.float32), np.cos(_RADIANS).astype(np.float32)


@jit
def add_votes(
    features: Floats,
    leading: NDArray[np.int32],
    highest: Floats,
    first_number: int,
    hits: NDArray[np.int64],
    columns: NDArray[np.int32],
    query: Bytes,
    scores: NDArray[np.int16],
    letters: Bytes,
    labels: Bytes,
    angles: Bytes,
) -> None:
    """Add one library's hits, which are numbered from `first_number`.

    `highest`, (L, 2), has each residue's highest weight and identity so far. The closest template is reported
    as leading, since the weightiest changes every few residues.
    """
    sums = np.zeros((3, len(query)), dtype=np.float32)  # running: equal letters, scores and gaps
    for number in range(len(hits)):
        start, end = hits[number, START], hits[number, END]
        places, length = columns[hits[number, FIRST_COLUMN] :], end - start
        closeness = hits[number, EQUAL] / max(hits[number, PAIRS], 1)
        identity = min(closeness, _HIGHEST_IDENTITY)
        whole_score = np.log(min(hits[number, SCORE], 1500) / 250)
        for at in range(length):
            place = places[at]
            is_paired = place != INSERTED
            follows = at == 0 or places[at - 1] == INSERTED or places[at - 1] == place - 1
            score = scores[letters[place], start + at] if is_paired else _SCORE_OF_A_GAP
            sums[0, at + 1] = sums[0, at] + (is_paired and letters[place] == query[start + at])
            sums[1, at + 1] = sums[1, at] + score
            sums[2, at + 1] = sums[2, at] + (not (is_paired and follows))
        for at in range(length):
            place, residue = places[at], start + at - WIDEST_BAND
            if place == INSERTED or labels[place] >> 4 == NO_STATE:
                continue
            equal = sums[0, min(at + _IDENTITY_REACH + 1, length)] - sums[0, max(at - _IDENTITY_REACH, 0)]
            score = sums[1, min(at + _SCORE_REACH + 1, length)] - sums[1, max(at - _SCORE_REACH, 0)]
            local_identity, local_score = equal / (2 * _IDENTITY_REACH + 1), score / (2 * _SCORE_REACH + 1)
            weight = np.exp(np.float32(6 * identity + 3 * local_identity + 0.4 * local_score))
            row = features[residue]
            row[labels[place] >> 4] += weight
            row[_TRUST] += weight
            row[_COUNT] += 1
            rsa, pair = labels[place] & 15, angles[place]
            if rsa != NO_RSA:
                row[_RSA_TRUST] += weight
                row[_RSA] += weight * (rsa / (RSA_STEPS - 1) - 0.25)
            if pair != NO_ANGLES:
                row[_ANGLE_TRUST] += weight
                row[_ANGLES] += weight * _SINES[pair >> 4]
                row[_ANGLES + 1] += weight * _COSINES[pair >> 4]
                row[_ANGLES + 2] += weight * _SINES[pair & 15]
                row[_ANGLES + 3] += weight * _COSINES[pair & 15]
            if np.float32(closeness) > highest[residue, 1] or leading[residue] < 0:
                highest[residue, 1], leading[residue] = closeness, first_number + number
            if weight > highest[residue, 0]:
                highest[residue, 0] = weight
                gaps = sums[2, min(at + _GAP_REACH + 1, length)] - sums[2, max(at - _GAP_REACH + 1, 0)]
                row[_IDENTITY], row[_LOCAL_IDENTITY] = 4 * (identity - 0.45), 3 * (local_identity - 0.45)
                row[_LOCAL_SCORE], row[_WHOLE_SCORE] = 0.6 * (local_score - 2), whole_score
                row[_SAME_LETTER] = (letters[place] == query[start + at]) - 0.5
                row[_GAPS] = 1.5 * (gaps > 0)


@jit
def finish_features(features: Floats) -> None:
    """Turn the weighted sums into means. Rows without a vote stay zero."""
    for row in features:
        total = row[_TRUST]
        if total:
            for state in range(NO_STATE):
                row[_AGREEMENT] += 2 * (row[state] / total) ** 2
                row[state] *= 2.5 / total
            row[_AGREEMENT] -= 1
            row[_COUNT] = np.sqrt(min(row[_COUNT], np.float32(16))) - 1.5
            for trust, last, scale in (
                (_RSA_TRUST, _RSA, 4.0),
                (_ANGLE_TRUST, _ANGLES + 3, 1.5),
                (_TRUST, _TRUST, 0.0),
            ):
                weight = row[trust]
                if weight:
                    for column in range(trust + 1, last + 1):
                        row[column] *= scale / weight
                    row[trust] = 0.3 * np.log(weight)
