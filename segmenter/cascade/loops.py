"""Compiled application of fitted calibrators and ensembles. Nothing is bounds-checked."""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter._util.jit.vectors import (
    LANES,
    add,
    divide,
    exp2,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    store,
    subtract,
)

Floats = NDArray[np.float32]


@jit
def calibrate(out: Floats, scores: Floats, slopes: Floats, offsets: Floats) -> None:
    """out[i, machine] = softmax(slopes * centred scores + offsets).

    `scores` has machines * Q columns, and perhaps more that are ignored. A lane stands for a residue.
    """
    machines, classes = slopes.shape
    block = np.zeros((classes, LANES), dtype=np.float32)
    for first in range(0, len(out), LANES):
        count = min(LANES, len(out) - first)
        for machine in range(machines):
            for label in range(classes):
                for row in range(count):
                    block[label, row] = scores[np.uint64(first + row), np.uint64(machine * classes + label)]
            mean, top, total = splat(0), splat(-1e30), splat(0)
            for label in range(classes):
                mean = add(mean, load(block, label * LANES))
            mean = divide(mean, splat(classes))
            for label in range(classes):
                centred = subtract(load(block, label * LANES), mean)
                logit = multiply_add(splat(slopes[machine, label]), centred, splat(offsets[machine, label]))
                store(block, label * LANES, logit)
                top = maximum(logit, top)
            for label in range(classes):
                logit = maximum(splat(-30), subtract(load(block, label * LANES), top))
                weight = exp2(multiply(logit, splat(1 / np.log(2))))
                store(block, label * LANES, weight)
                total = add(total, weight)
            for label in range(classes):
                store(block, label * LANES, divide(load(block, label * LANES), total))
            for label in range(classes):
                for row in range(count):
                    out[np.uint64(first + row), machine, label] = block[label, row]
