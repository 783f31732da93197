"""Compiled kernel expansions and calibration. A row's result never depends on the rows beside it.

Matrices on the right of a product come as panels: shape (columns / LANES, rows, LANES). Outputs have a whole
number of TILE rows. Nothing is bounds-checked.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter._util.jit.vectors import (
    LANES,
    add,
    aligned,
    aligned_empty,
    broadcast,
    divide,
    exp2,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    store,
    subtract,
    totals,
)
from segmenter.cascade.windows import Floats, Rows

TILE = 4  # rows held in registers
_BLOCK = 32  # rows whose kernel values are held in cache


def to_panels(matrix: NDArray[np.floating]) -> Floats:
    rows, columns = matrix.shape
    padded = np.pad(matrix, ((0, 0), (0, -columns % LANES)))
    return aligned(padded.reshape(rows, -1, LANES).transpose(1, 0, 2).astype(np.float32))


def new_output(rows: int, panels: Floats) -> Floats:
    out = aligned_empty((rows + -rows % TILE, len(panels) * LANES))
    out.fill(0)
    return out


@jit
def add_products(out: Floats, source: Floats, rows: Rows, reach: int | np.int64, panels: Floats) -> None:
    """out[i] += (the numbers of `source` from row rows[i] - reach onwards) @ panels."""
    width, stride, depth, last = out.shape[1], source.shape[1], panels.shape[1], len(rows) - 1
    for panel in range(len(panels)):
        for row in range(0, len(rows), TILE):
            start0 = (rows[row] - reach) * stride
            start1 = (rows[min(row + 1, last)] - reach) * stride
            start2 = (rows[min(row + 2, last)] - reach) * stride
            start3 = (rows[min(row + 3, last)] - reach) * stride
            corner = row * width + panel * LANES
            sum0, sum1 = load(out, corner), load(out, corner + width)
            sum2, sum3 = load(out, corner + 2 * width), load(out, corner + 3 * width)
            for step in range(depth):
                weights = load(panels, (panel * depth + step) * LANES)
                sum0 = multiply_add(broadcast(source, start0 + step), weights, sum0)
                sum1 = multiply_add(broadcast(source, start1 + step), weights, sum1)
                sum2 = multiply_add(broadcast(source, start2 + step), weights, sum2)
                sum3 = multiply_add(broadcast(source, start3 + step), weights, sum3)
            store(out, corner, sum0)
            store(out, corner + width, sum1)
            store(out, corner + 2 * width, sum2)
            store(out, corner + 3 * width, sum3)


@jit
def add_lookups(
    out: Floats, codes: NDArray[np.uint8], rows: Rows, reach: int | np.int64, table: Floats
) -> None:
    """`add_products` for one-hot windows: `table` has a row for each (position, letter)."""
    positions = 2 * reach + 1
    letters = table.shape[1] // positions
    for panel in range(len(table)):
        for row in range(len(rows)):
            window = codes[rows[row] - reach :]
            place = row * out.shape[1] + panel * LANES
            total = load(out, place)
            for position in range(positions):
                entry = (panel * positions + position) * letters + window[position]
                total = add(total, load(table, entry * LANES))
            store(out, place, total)


@jit
def expand_product(
    out: Floats, codes: NDArray[np.uint8], rows: Rows, reach: int, table: Floats, coefficients: Floats
) -> None:
    """out += kernel @ coefficients, for a kernel that is a product of one `table` entry per position."""
    positions = 2 * reach + 1
    letters = table.shape[1] // positions
    width = len(table) * LANES
    values = np.empty((_BLOCK, width), dtype=np.float32)
    local = np.arange(_BLOCK)
    entries = np.zeros((_BLOCK // TILE, positions, TILE), dtype=np.int32)  # places within a panel
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for row in range(count):
            for position in range(positions):
                code = codes[rows[first + row] - reach + position]
                entries[row // TILE, position, row % TILE] = (position * letters + code) * LANES
        for panel in range(len(table)):
            base = panel * positions * letters * LANES
            # Four rows at once, because each product must wait for its previous factor.
            for tile in range((count + TILE - 1) // TILE):
                row0, row1 = load(table, base + entries[tile, 0, 0]), load(table, base + entries[tile, 0, 1])
                row2, row3 = load(table, base + entries[tile, 0, 2]), load(table, base + entries[tile, 0, 3])
                for position in range(1, positions):
                    row0 = multiply(row0, load(table, base + entries[tile, position, 0]))
                    row1 = multiply(row1, load(table, base + entries[tile, position, 1]))
                    row2 = multiply(row2, load(table, base + entries[tile, position, 2]))
                    row3 = multiply(row3, load(table, base + entries[tile, position, 3]))
                corner = tile * TILE * width + panel * LANES
                store(values, corner, row0)
                store(values, corner + width, row1)
                store(values, corner + 2 * width, row2)
                store(values, corner + 3 * width, row3)
        add_products(out[first:], values, local[:count], np.int64(0), coefficients)


@jit
def expand_gaussian(
    out: Floats, points: Floats, landmarks: Floats, landmark_terms: Floats, coefficients: Floats
) -> None:
    """out += 2^(points @ landmarks + landmark_terms - |points|^2 / ln 2) @ coefficients."""
    width = len(landmarks) * LANES
    values = np.empty((_BLOCK, width), dtype=np.float32)
    squares = np.zeros((_BLOCK, LANES), dtype=np.float32)
    local = np.arange(_BLOCK)
    for first in range(0, len(points), _BLOCK):
        count = min(_BLOCK, len(points) - first)
        for row in range(count):
            square = splat(0)
            for axis in range(0, points.shape[1], LANES):
                point = load(points, (first + row) * points.shape[1] + axis)
                square = multiply_add(point, point, square)
            store(squares, row * LANES, square)
        for row in range(0, _BLOCK, LANES):
            store(squares, row, multiply(totals(squares, row * LANES), splat(-1 / np.log(2))))
        for column in range(0, width, LANES):
            for row in range(count):
                terms = add(load(landmark_terms, column), broadcast(squares, row))
                store(values, row * width + column, terms)
        add_products(values, points[first:], local[:count], np.int64(0), landmarks)
        for place in range(0, count * width, LANES):
            store(values, place, exp2(load(values, place)))
        add_products(out[first:], values, local[:count], np.int64(0), coefficients)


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
