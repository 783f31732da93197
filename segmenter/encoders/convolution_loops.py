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
    load,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)

Floats = NDArray[np.float32]

TAPS = 9
_STRIP = ROWS * LANES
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
    stride = weights.letters.shape[1]
    margin = TAPS // 2 * int(weights.dilations.max(initial=0))
    rows, spare = aligned_empty((2, margin + max(lengths) + ROWS + margin, stride))
    rows[:margin] = spare[:margin] = 0
    widest = max(stride, tracks.shape[1], weights.up_terms.shape[2], len(weights.feature_bias))
    sums, floats, inputs = aligned_empty((3, widest // LANES, ROWS, LANES))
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

    `sums`, `floats` and `inputs` are tiles to work in.
    """
    stride = rows.shape[1]
    for chain in range(len(bounds) - 1):
        start, length = bounds[chain], bounds[chain + 1] - bounds[chain]
        end = margin + length
        for place in range(end * stride, (end + ROWS + margin) * stride, LANES):
            store(rows, place, splat(0))
            store(spare, place, splat(0))
        _embed(rows[margin:end], codes[start:], tracks[start:], weights.letters, weights.tracks, sums, floats)
        for block in range(len(weights.dilations)):
            if weights.sees_chain[block]:
                _add_chain_mean(rows[margin:end], weights.chain[block], sums)
            _run_block(spare, rows, margin, end, weights, block, sums, floats, inputs)
            rows, spare = spare, rows
        _read_out(features[start : start + length], rows[margin:], weights, sums, floats)


@jit_helper
def _embed(
    rows: Floats,
    codes: NDArray[np.uint8],
    tracks: Floats,
    letters: Floats,
    panels: Floats,
    sums: Floats,
    tile: Floats,
) -> None:
    """rows = letters[codes] + tracks @ panels."""
    stride = rows.shape[1]
    for first in range(0, len(rows), ROWS):
        _copy_to_tile(tile, tracks, first)
        multiply_tile(sums, tile, panels)
        for row in range(min(ROWS, len(rows) - first)):
            for column in range(0, stride, LANES):
                letter = load(letters, codes[first + row] * stride + column)
                projected = load(sums, column * ROWS + row * LANES)
                store(rows, (first + row) * stride + column, add(letter, projected))


@jit_helper
def _copy_to_tile(tile: Floats, rows: Floats, first: int) -> None:
    stride = rows.shape[1]
    for column in range(0, stride, LANES):
        for row in range(ROWS):
            store(tile, column * ROWS + row * LANES, load(rows, (first + row) * stride + column))


@jit_helper
def _add_chain_mean(rows: Floats, layer: Floats, scratch: Floats) -> None:
    """rows += mean(rows) @ layer[:-1] + layer[-1]."""
    length, stride = rows.shape
    channels = len(layer) - 1
    for column in range(0, stride, LANES):
        store(scratch, column, splat(0))
    for row in range(length):
        for column in range(0, stride, LANES):
            store(scratch, column, add(load(scratch, column), load(rows, row * stride + column)))
    for column in range(0, stride, LANES):
        product = splat(0)
        for channel in range(channels):
            weights = load(layer, channel * stride + column)
            product = multiply_add(broadcast(scratch, channel), weights, product)
        bias = load(layer, channels * stride + column)
        store(scratch, stride + column, multiply_add(product, splat(1 / length), bias))
    for row in range(length):
        for column in range(0, stride, LANES):
            place = row * stride + column
            store(rows, place, add(load(rows, place), load(scratch, stride + column)))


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
    """out = rows + down(relu(up(layer_norm(convolve(rows))))), from row `start` to row `end`."""
    stride, taps, quantised = rows.shape[1], weights.taps[block], weights.quantised
    up, up_terms = weights.up[block], weights.up_terms[block]
    down, down_terms = weights.down[block], weights.down_terms[block]
    hidden = up_terms.shape[1]
    for first in range(start, end, ROWS):
        _convolve(mixed, rows, first, taps, weights.dilations[block])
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
            for row in range(min(ROWS, end - first)):
                change = multiply_add(load(sums, column * ROWS + row * LANES), scale, offset)
                place = (first + row) * stride + column
                store(out, place, add(load(rows, place), change))


@jit_helper
def _convolve(tile: Floats, rows: Floats, first: int, taps: Floats, dilation: int) -> None:
    """Each channel of the ROWS rows from `first` with its own taps."""
    stride = rows.shape[1]
    for column in range(0, stride, LANES):
        # Four rows at once, because each sum must wait for its previous term.
        for row in range(0, ROWS, 4):
            sum0 = sum1 = sum2 = sum3 = splat(0)
            for tap in range(TAPS):
                weight = load(taps, tap * stride + column)
                place = (first + row + (tap - TAPS // 2) * dilation) * stride + column
                sum0 = multiply_add(load(rows, place), weight, sum0)
                sum1 = multiply_add(load(rows, place + stride), weight, sum1)
                sum2 = multiply_add(load(rows, place + 2 * stride), weight, sum2)
                sum3 = multiply_add(load(rows, place + 3 * stride), weight, sum3)
            place = column * ROWS + row * LANES
            store(tile, place, sum0)
            store(tile, place + LANES, sum1)
            store(tile, place + 2 * LANES, sum2)
            store(tile, place + 3 * LANES, sum3)


@jit_helper
def _measure_rows(
    terms: Floats, tile: Floats, stride: int, channels: int, scale: np.float32, zero: np.float32
) -> None:
    """For each row, the factor terms[0, row, 0] and the offset terms[1, row, 0] that make it
    layer_norm(row) * scale + zero.
    """
    share = np.float32(1 / channels)
    for row in range(ROWS):
        values = squares = splat(0)
        for column in range(0, stride, LANES):
            value = load(tile, column * ROWS + row * LANES)
            values, squares = add(values, value), multiply_add(value, value, squares)
        mean = total(values) * share
        variance = max(total(squares) * share - mean * mean, np.float32(0))
        factor = scale / np.sqrt(variance + _EPSILON)
        terms[0, row, 0], terms[1, row, 0] = factor, zero - mean * factor


@jit_helper
def _rescale_rows(out: NDArray, tile: Floats, stride: int, terms: Floats, quantised: bool) -> None:
    for row in range(ROWS):
        factor, offset = broadcast(terms, row * LANES), broadcast(terms, _STRIP + row * LANES)
        for column in range(0, stride, LANES):
            place = column * ROWS + row * LANES
            store_input(out, place, multiply_add(load(tile, place), factor, offset), quantised)


@jit_helper
def _read_out(features: Floats, rows: Floats, weights: Weights, sums: Floats, tile: Floats) -> None:
    """features = layer_norm(rows) @ weight + bias."""
    stride, width = rows.shape[1], features.shape[1]
    for first in range(0, len(features), ROWS):
        _copy_to_tile(tile, rows, first)
        _measure_rows(sums, tile, stride, weights.channels, np.float32(1), np.float32(0))
        _rescale_rows(tile, tile, stride, sums, np.bool_(False))
        multiply_tile(sums, tile, weights.features)
        for row in range(min(ROWS, len(features) - first)):
            for column in range(0, width, LANES):
                value = add(load(sums, column * ROWS + row * LANES), load(weights.feature_bias, column))
                store(features, (first + row) * width + column, value)
