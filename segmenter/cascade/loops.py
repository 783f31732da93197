"""Compiled application of fitted calibrators and ensembles. Nothing is bounds-checked."""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Floats = NDArray[np.float32]


@jit
def calibrate(out: Floats, scores: Floats, slopes: Floats, offsets: Floats) -> None:
    """out[i, machine] = softmax(slopes * centred scores + offsets). `scores` is (L, machines * Q)."""
    machines, classes = slopes.shape
    for row in range(len(out)):
        for machine in range(machines):
            mean, top, total = np.float32(0), np.float32(-1e30), np.float32(0)
            for label in range(classes):
                mean += scores[row, machine * classes + label]
            mean /= np.float32(classes)
            for label in range(classes):
                centred = scores[row, machine * classes + label] - mean
                out[row, machine, label] = slopes[machine, label] * centred + offsets[machine, label]
                top = max(top, out[row, machine, label])
            for label in range(classes):
                out[row, machine, label] = np.exp(max(out[row, machine, label] - top, np.float32(-30)))
                total += out[row, machine, label]
            for label in range(classes):
                out[row, machine, label] /= total
