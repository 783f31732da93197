"""Compiled summaries of what lies beyond a window.

The constants bring each column to roughly unit variance. They are part of the model format.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

COMPOSITION_WIDTH = 44
SURROUNDINGS_PER_CLASS = 8


@jit
def fill_composition(out: NDArray[np.float32], codes: NDArray[np.uint8]) -> None:
    """Per residue: 20 local and 20 whole-chain frequencies, log length, and 3 measures of place."""
    length = len(codes)
    change = np.zeros((21, 20), dtype=np.float32)
    chain = np.zeros(20, dtype=np.float32)
    for code in range(20):
        for letter in range(20):
            change[code, letter] = (code == letter) - 0.05
    for row in range(length):
        for letter in range(20):
            chain[letter] += change[codes[row], letter]
    log_length = np.log(min(max(length, 20), 1500) / 200)  # clipped to the lengths that training sets hold
    for row in range(length):
        for letter in range(20):
            out[row, 20 + letter] = chain[letter] * np.float32(20 / max(length, 20))
        out[row, 40] = log_length
        out[row, 41] = row / length - 0.5
    for side in range(2):
        local = np.zeros(20, dtype=np.float32)
        nearness = 1.0
        for step in range(length):
            row = length - 1 - step if side else step
            for letter in range(20):
                local[letter] += (change[codes[row], letter] - local[letter]) * np.float32(1 / 15)
                out[row, letter] += np.float32(5) * local[letter]
            out[row, 42 + side] = nearness
            nearness = 0.95 * nearness if step < 200 else 0.0


@jit
def fill_surroundings(out: NDArray[np.float32], centred: NDArray[np.float32]) -> None:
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
