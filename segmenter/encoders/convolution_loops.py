"""The CNN in compiled loops. `convolutions.py` describes the network.

A block takes a tile of ROWS residues through all of its steps before it turns to the next, so what lies
between the steps stays in the first-level cache. A residue's sums have one order, wherever it lies in a tile
and whichever chains share the call. Nothing is bounds-checked.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit, jit_helper
from segmenter._util.jit.tiles import ROWS, multiply_tile, store_input
from segmenter._util.jit.vectors import (
    LANES,
    add,
    aligned_empty,
    broadcast,
    divide,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    square_root,
    store,
    subtract,
    totals,
)
from segmenter.encoders.encoder import Floats

TAPS = 9
_EPSILON = np.float32(1e-5)


class Weights(NamedTuple):
    """C is the number of channels, padded with zeros like every width. Matrices are packed as panels."""

    quantised: bool
    channels: int  # before padding
    width: int  # of the features, before padding
    input_scale: np.float32  # a normalised value x enters the feed-forward layers as x * scale + zero
    input_zero: np.float32
    letters: Floats  # (codes, C), with the tracks' biases added
    tracks: Floats
    dilations: NDArray[np.int64]  # (blocks,)
    sees_chain: NDArray[np.bool_]  # (blocks,)
    chain: Floats  # (blocks, channels + 1, C): a plain matrix, and its bias as the last row
    taps: Floats  # (blocks, TAPS, C)
    up: NDArray
    up_terms: Floats  # (blocks, 2, hidden): a scale and an offset for each column of the product
    down: NDArray
    down_terms: Floats  # (blocks, 2, C)
    features: Floats
    feature_bias: Floats


def run_network(weights: Weights, chains: Sequence[tuple[NDArray[np.uint8], NDArray]]) -> list[Floats]:
    """From each chain's letter codes, (L,), and tracks, (L, their width), to its features, (L, width)."""
    if not chains:
        return []
    lengths = [len(codes) for codes, _ in chains]
    bounds = np.cumsum([0, *lengths])
    codes = np.concatenate([codes for codes, _ in chains])
    tracks = np.zeros((len(codes) + ROWS, weights.tracks.shape[1]), np.float32)
    np.concatenate([rows for _, rows in chains], out=tracks[: len(codes), : chains[0][1].shape[1]])
    channels = weights.letters.shape[1]
    margin = TAPS // 2 * int(weights.dilations.max(initial=0))
    rows, spare = aligned_empty((2, channels // LANES, margin + max(lengths) + ROWS + margin, LANES))
    rows[:, :margin] = spare[:, :margin] = 0
    widest = max(channels, tracks.shape[1], weights.up_terms.shape[2], len(weights.feature_bias))
    sums, floats, inputs = tiles = aligned_empty((3, max(widest // LANES, 3), ROWS, LANES))
    tiles[:] = 0
    inputs = inputs.view(np.uint8 if weights.up.dtype == np.int8 else np.float32)
    features = np.empty((len(codes), len(weights.feature_bias)), np.float32)
    _run_chains(features, codes, tracks, bounds, weights, margin, rows, spare, sums, floats, inputs)
    return [features[start:end, : weights.width] for start, end in pairwise(bounds.tolist())]


@jit
def _run_chains(
    features: Floats,
    codes: NDArray[np.uint8],
    tracks: Floats,
    bounds: NDArray[np.int64],
    weights: Weights,
    margin: int,
    rows: Floats,
    spare: Floats,
    sums: Floats,
    floats: Floats,
    inputs: NDArray,
) -> None:
    """A chain lies in `rows` between margins of zeros. Each block writes it to `spare`, and the two swap.

    Like a tile, they hold strips of LANES channels: (C / LANES, height, LANES). `sums`, `floats` and `inputs`
    are tiles to work in.
    """
    for chain in range(len(bounds) - 1):
        first, last = bounds[chain], bounds[chain + 1]
        end = margin + last - first
        _embed(rows, margin, codes[first:last], tracks[first:], weights.letters, weights.tracks, sums, floats)
        for block in range(len(weights.dilations)):
            if weights.sees_chain[block]:
                _add_chain_mean(rows, margin, end, weights.chain[block], sums)
            _clear(rows, end, end + ROWS + TAPS // 2 * weights.dilations[block])
            _run_block(spare, rows, margin, end, weights, block, sums, floats, inputs)
            rows, spare = spare, rows
        _read_out(features[first:last], rows, margin, weights, sums, floats)


@jit_helper
def _embed(
    rows: Floats,
    start: int,
    codes: NDArray[np.uint8],
    tracks: Floats,
    letters: Floats,
    panels: Floats,
    sums: Floats,
    tile: Floats,
) -> None:
    """rows = letters[codes] + tracks @ panels, from row `start`."""
    height, width = rows.shape[1], tracks.shape[1]
    for first in range(0, len(codes), ROWS):
        for row in range(ROWS):
            for column in range(0, width, LANES):
                store(tile, column * ROWS + row * LANES, load(tracks, (first + row) * width + column))
        multiply_tile(sums, tile, panels)
        for row in range(min(ROWS, len(codes) - first)):
            for strip in range(len(rows)):
                letter = load(letters, (codes[first + row] * len(rows) + strip) * LANES)
                projected = load(sums, (strip * ROWS + row) * LANES)
                store(rows, (strip * height + start + first + row) * LANES, add(letter, projected))


@jit_helper
def _clear(rows: Floats, start: int, end: int) -> None:
    for strip in range(len(rows)):
        for row in range(start, end):
            store(rows, (strip * rows.shape[1] + row) * LANES, splat(0))


@jit_helper
def _add_chain_mean(rows: Floats, start: int, end: int, layer: Floats, totals: Floats) -> None:
    """rows += mean(rows) @ layer[:-1] + layer[-1], from row `start` to row `end`."""
    height, channels = rows.shape[1], len(layer) - 1
    for strip in range(0, len(rows), 2):
        left = right = splat(0)
        for row in range(strip * height + start, strip * height + end):
            left, right = add(left, load(rows, row * LANES)), add(right, load(rows, (row + height) * LANES))
        store(totals, strip * LANES, left)
        store(totals, (strip + 1) * LANES, right)
    for strip in range(len(rows)):
        product = splat(0)
        for channel in range(channels):
            weights = load(layer, (channel * len(rows) + strip) * LANES)
            product = multiply_add(broadcast(totals, channel), weights, product)
        bias = load(layer, (channels * len(rows) + strip) * LANES)
        change = multiply_add(product, splat(1 / (end - start)), bias)
        for row in range(strip * height + start, strip * height + end):
            store(rows, row * LANES, add(load(rows, row * LANES), change))


@jit_helper
def _run_block(
    out: Floats,
    rows: Floats,
    start: int,
    end: int,
    weights: Weights,
    block: int,
    sums: Floats,
    mixed: Floats,
    inputs: NDArray,
) -> None:
    """out = rows + down(relu(up(layer_norm(convolve(rows))))), in whole tiles from `start` to `end`."""
    taps, dilation, quantised = weights.taps[block], weights.dilations[block], weights.quantised
    up, up_terms = weights.up[block], weights.up_terms[block]
    down, down_terms = weights.down[block], weights.down_terms[block]
    height, stride, hidden = rows.shape[1], down_terms.shape[1], up_terms.shape[1]
    for first in range(start, end, ROWS):
        _convolve(mixed, rows, first, taps, dilation)
        _measure_rows(sums, mixed, stride, weights.channels, weights.input_scale, weights.input_zero)
        _rescale_rows(inputs, mixed, stride, sums, quantised)
        multiply_tile(sums, inputs, up)
        for column in range(0, hidden, LANES):
            scale, offset = load(up_terms, column), load(up_terms, hidden + column)
            for row in range(ROWS):
                place = column * ROWS + row * LANES
                value = multiply_add(load(sums, place), scale, offset)
                # The ReLU. Bytes end at zero by themselves.
                store_input(inputs, place, value if quantised else maximum(value, splat(0)), quantised)
        multiply_tile(sums, inputs, down)
        for column in range(0, stride, LANES):
            scale, offset = load(down_terms, column), load(down_terms, stride + column)
            for row in range(ROWS):
                change = multiply_add(load(sums, column * ROWS + row * LANES), scale, offset)
                place = column * height + (first + row) * LANES
                store(out, place, add(load(rows, place), change))


@jit_helper
def _convolve(tile: Floats, rows: Floats, first: int, taps: Floats, dilation: int) -> None:
    """Each channel of the ROWS rows from `first` with its own taps."""
    for strip in range(len(rows)):
        # Four rows at once, because each sum must wait for its previous term.
        for row in range(0, ROWS, 4):
            sum0 = sum1 = sum2 = sum3 = splat(0)
            for tap in range(TAPS):
                weight = load(taps, (tap * len(rows) + strip) * LANES)
                place = (strip * rows.shape[1] + first + row + (tap - TAPS // 2) * dilation) * LANES
                sum0 = multiply_add(load(rows, place), weight, sum0)
                sum1 = multiply_add(load(rows, place + LANES), weight, sum1)
                sum2 = multiply_add(load(rows, place + 2 * LANES), weight, sum2)
                sum3 = multiply_add(load(rows, place + 3 * LANES), weight, sum3)
            place = (strip * ROWS + row) * LANES
            store(tile, place, sum0)
            store(tile, place + LANES, sum1)
            store(tile, place + 2 * LANES, sum2)
            store(tile, place + 3 * LANES, sum3)


@jit_helper
def _measure_rows(
    terms: Floats, tile: Floats, stride: int, channels: int, scale: np.float32, zero: np.float32
) -> None:
    """The factors, terms[0, 0], and offsets, terms[0, 1], that give layer_norm(row) * scale + zero."""
    for row in range(0, ROWS, 2):
        values0 = values1 = squares0 = squares1 = splat(0)
        for column in range(0, stride, LANES):
            place = column * ROWS + row * LANES
            row0, row1 = load(tile, place), load(tile, place + LANES)
            values0, squares0 = add(values0, row0), multiply_add(row0, row0, squares0)
            values1, squares1 = add(values1, row1), multiply_add(row1, row1, squares1)
        store(terms, row * LANES, values0)
        store(terms, (row + 1) * LANES, values1)
        store(terms, (ROWS + row) * LANES, squares0)
        store(terms, (ROWS + row + 1) * LANES, squares1)
    # From here a lane stands for a row. Those beyond ROWS reach into the next strip, and are not used.
    share = splat(1 / channels)
    mean, square = multiply(totals(terms, 0), share), multiply(totals(terms, ROWS * LANES), share)
    variance = maximum(subtract(square, multiply(mean, mean)), splat(0))
    factor = divide(splat(scale), square_root(add(variance, splat(_EPSILON))))
    store(terms, 0, factor)
    store(terms, LANES, subtract(splat(zero), multiply(mean, factor)))


@jit_helper
def _rescale_rows(out: NDArray, tile: Floats, stride: int, terms: Floats, quantised: bool) -> None:
    for column in range(0, stride, LANES):
        for row in range(ROWS):
            factor, offset = broadcast(terms, row), broadcast(terms, LANES + row)
            place = column * ROWS + row * LANES
            store_input(out, place, multiply_add(load(tile, place), factor, offset), quantised)


@jit_helper
def _read_out(
    features: Floats, rows: Floats, start: int, weights: Weights, sums: Floats, tile: Floats
) -> None:
    """features = layer_norm(rows) @ panels + bias, from row `start`."""
    panels, bias, channels = weights.features, weights.feature_bias, weights.channels
    height, stride, width = rows.shape[1], len(rows) * LANES, features.shape[1]
    for first in range(0, len(features), ROWS):
        for column in range(0, stride, LANES):
            for row in range(ROWS):
                value = load(rows, column * height + (start + first + row) * LANES)
                store(tile, column * ROWS + row * LANES, value)
        _measure_rows(sums, tile, stride, channels, np.float32(1), np.float32(0))
        _rescale_rows(tile, tile, stride, sums, False)
        multiply_tile(sums, tile, panels)
        for row in range(min(ROWS, len(features) - first)):
            for column in range(0, width, LANES):
                value = add(load(sums, column * ROWS + row * LANES), load(bias, column))
                store(features, (first + row) * width + column, value)
