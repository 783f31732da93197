"""The tracks that a level's probabilities add: themselves, and summaries of what lies beyond a window.

The constants bring each column to roughly unit variance. They are part of the model format.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter.cascade.windows import Layout, Tracks

SURROUNDINGS = ":surroundings"
SURROUNDINGS_PER_CLASS = 8


def context_tracks(
    level: str, probabilities: NDArray, priors: NDArray, wanted: Collection[str], layout: Layout
) -> Tracks:
    """What later levels may read of one level's probabilities, shape (residues, Q)."""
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
def _fill_surroundings(out: NDArray[np.float32], centred: NDArray[np.float32]) -> None:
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
