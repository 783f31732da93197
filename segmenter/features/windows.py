"""Sliding windows over tracks.

A track has one row per residue, and MARGIN rows of padding before and after each chain, so that no window
reaches another protein. The track RESIDUE_TRACK holds letter codes; all others hold float32 vectors.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import PADDING, UNKNOWN

MARGIN = 20
WIDEST_WINDOW = 2 * MARGIN + 1
RESIDUE_TRACK = "residues"

Tracks = dict[str, NDArray]

# An unknown residue is the mean of the twenty, since training sets hold too few to learn it.
ONE_HOT = np.delete(np.eye(PADDING + 1, dtype=np.float32), UNKNOWN, axis=1)
ONE_HOT[UNKNOWN] = ONE_HOT[:UNKNOWN].mean(axis=0)


def padded(values: NDArray) -> NDArray:
    """One chain's rows as a track."""
    is_codes = values.ndim == 1
    shape = (len(values) + 2 * MARGIN, *values.shape[1:])
    track = np.full(shape, PADDING, dtype=np.uint8) if is_codes else np.zeros(shape, dtype=np.float32)
    track[MARGIN:-MARGIN] = values
    return track


def gather_windows(
    tracks: Tracks,
    windows: Mapping[str, int],
    rows: NDArray[np.int64],
    letters: NDArray[np.float32] = ONE_HOT,
) -> NDArray[np.float32]:
    """The windows centred on `rows`, side by side: shape (rows, D). `letters` has a vector for each code."""
    parts = []
    for name, width in windows.items():
        part = tracks[name].take(rows[:, None] + (np.arange(width) - width // 2), axis=0)
        parts.append((letters.take(part, axis=0) if name == RESIDUE_TRACK else part).reshape(len(rows), -1))
    return parts[0] if len(parts) == 1 else np.hstack(parts)
