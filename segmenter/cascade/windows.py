"""Sliding windows over tracks.

A track has one row per residue, and MARGIN rows of padding before and after each chain, so that no window
reaches another protein. The track RESIDUE_TRACK holds letter codes; all others hold float32 vectors.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter.alphabet import PADDING, UNKNOWN
from segmenter.records.protein import TEMPLATE_FEATURES, Protein

MARGIN = 20
WIDEST_WINDOW = 2 * MARGIN + 1
RESIDUE_TRACK = "residues"
TEMPLATE_TRACK, POSTERIOR_TRACK = "templates", "posteriors"  # only the template stage reads these two
SURROUNDINGS = ":surroundings"
SURROUNDINGS_PER_CLASS = 8

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]  # places in a track
Tracks = dict[str, NDArray]

# An unknown residue is the mean of the twenty, since training sets hold too few to learn it.
ONE_HOT = np.delete(np.eye(PADDING + 1, dtype=np.float32), UNKNOWN, axis=1)
ONE_HOT[UNKNOWN] = ONE_HOT[:UNKNOWN].mean(axis=0)


class Layout:
    """Where the residues of some chains, given end to end, lie in a track."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = np.array(lengths, dtype=np.int64)
        self._ends = np.cumsum(self.lengths).tolist()
        chains = np.repeat(np.arange(len(lengths)), lengths)
        self.rows = np.arange(len(chains)) + MARGIN * (chains + 1)
        self.size = len(chains) + MARGIN * (len(lengths) + 1)
        self.spans = [
            slice(MARGIN * number + end - length, MARGIN * number + end)
            for number, (end, length) in enumerate(zip(self._ends, lengths, strict=True), 1)
        ]

    def track(self, values: NDArray, padding: NDArray | None = None) -> NDArray:
        """One value for each residue as a track. Letter codes stay codes; vectors are padded with zeros."""
        if values.ndim == 1:
            track = np.full(self.size, PADDING, dtype=np.uint8)
        else:
            track = np.zeros((self.size, *values.shape[1:]), dtype=np.float32)
        if padding is not None:
            track[:] = padding
        for span, chain in zip(self.spans, self.split(values), strict=True):
            track[span] = chain
        return track

    def split(self, values: NDArray) -> list[NDArray]:
        """One value for each residue as a view for each chain."""
        return [values[start:end] for start, end in pairwise([0, *self._ends])]


def template_track(proteins: Sequence[Protein], layout: Layout) -> tuple[Tracks, NDArray[np.bool_]]:
    """The features of the proteins' templates, and which of the layout's residues they cover."""
    track = np.zeros((layout.size, TEMPLATE_FEATURES), dtype=np.float32)
    covered = np.zeros(layout.size, dtype=bool)
    for protein, span in zip(proteins, layout.spans, strict=True):
        if protein.templates and protein.templates.hits:
            track[span], covered[span] = protein.templates.features, protein.templates.covered
    return {TEMPLATE_TRACK: track}, covered[layout.rows]


def gather_windows(
    tracks: Tracks, windows: Mapping[str, int], rows: Rows, letters: Floats = ONE_HOT
) -> Floats:
    """The windows centred on `rows`, side by side: shape (rows, D). `letters` has a vector for each code."""
    parts = []
    for name, width in windows.items():
        part = tracks[name].take(rows[:, None] + (np.arange(width) - width // 2), axis=0)
        parts.append((letters.take(part, axis=0) if name == RESIDUE_TRACK else part).reshape(len(rows), -1))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def context_tracks(
    level: str, probabilities: NDArray, priors: NDArray, wanted: Collection[str], layout: Layout
) -> Tracks:
    """What later levels may read of one level's probabilities, shape (residues, Q).

    The constants bring each column to roughly unit variance. They are part of the model format.
    """
    if level not in wanted and level + SURROUNDINGS not in wanted:
        return {}
    centred = layout.track(3 * (probabilities - priors.astype(np.float32)))
    tracks = {level: centred}
    if level + SURROUNDINGS in wanted:
        surroundings = np.zeros((len(centred), SURROUNDINGS_PER_CLASS * len(priors)), dtype=np.float32)
        for span in layout.spans:
            _fill_surroundings(surroundings[span], centred[span])
        tracks[level + SURROUNDINGS] = surroundings
    return tracks


@jit
def _fill_surroundings(out: Floats, centred: Floats) -> None:
    """Per class: running means from each end at three ranges, and two means over the chain.

    One running mean and one chain mean count only the excess of confident residues.
    """
    length, classes = centred.shape
    for label in range(classes):
        column = SURROUNDINGS_PER_CLASS * label
        total = total_excess = 0.0
        for side in range(2):
            near = far = confident = 0.0
            for step in range(length):
                row = length - 1 - step if side else step
                value = centred[row, label]
                excess = max(value - 0.5, 0.0)
                near = near * 0.9 + value * 0.1
                far = far * 0.975 + value * 0.025
                confident = confident * 0.96 + excess * 0.04 + 1e-12  # never decays to a subnormal
                out[row, column + side] = 3 * near
                out[row, column + 2 + side] = 3 * far
                out[row, column + 4 + side] = 4 * confident
                total += value
                total_excess += excess
        for row in range(length):
            out[row, column + 6] = 2 * total / length
            out[row, column + 7] = 3 * total_excess / length
