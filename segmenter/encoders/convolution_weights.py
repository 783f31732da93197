"""From a CNN's arrays, as a model file holds them, to the layout that the compiled loops read."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit.tiles import COLUMN_STEP, choose_path, pack_matrix
from segmenter._util.jit.vectors import aligned
from segmenter.encoders.convolution_loops import TAPS, Weights

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]  # a matrix and a bias
ScaledLayer = tuple[NDArray, Floats, Floats]  # x @ matrix * scales + offsets

_DEVIATIONS = 6  # a byte reaches this far from the mean, and larger values are clipped
_INPUT_STEP, _INPUT_ZERO = _DEVIATIONS / 127, 128
_ROUNDING = 0.5  # the loops cut off the fraction
# Without VNNI, a CPU adds two products of a byte and a weight in 16 bits. Larger weights could saturate that.
LARGEST_WEIGHT = 64


def quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and a scale for each column, whose product is close to `matrix`."""
    scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / np.float32(LARGEST_WEIGHT)
    return np.rint(matrix / scales).astype(np.int8), scales


def pack_weights(
    arrays: Mapping[str, NDArray], dilations: Sequence[int], tracks: Sequence[str], precision: str
) -> Weights:
    quantised, blocks = precision == "int8", [f"blocks/{block}" for block in range(len(dilations))]
    path, float_path = choose_path(quantised), choose_path(quantised=False)
    channels = arrays["letters"].shape[1]

    def layer(name: str) -> Layer:
        return arrays[f"{name}/weight"].astype(np.float32), arrays[f"{name}/bias"].astype(np.float32)

    prepare = _quantised_feed_forward if quantised else _exact_feed_forward
    feed_forward = [prepare(layer(f"{block}/widen"), layer(f"{block}/narrow")) for block in blocks]
    up, down = ([pair[side] for pair in feed_forward] for side in (0, 1))
    chains = {
        block: np.vstack(layer(f"{block}/chain")) for block in blocks if f"{block}/chain/bias" in arrays
    }
    nothing = np.zeros((channels + 1, channels), np.float32)
    track_matrix = np.vstack([nothing[:0], *(layer(name)[0] for name in tracks)])
    letters = arrays["letters"].astype(np.float32) + sum(layer(name)[1] for name in tracks)
    return Weights(
        quantised=quantised,
        channels=channels,
        width=len(arrays["features/bias"]),
        input_scale=np.float32(1 / _INPUT_STEP if quantised else 1),
        input_zero=np.float32(_INPUT_ZERO + _ROUNDING if quantised else 0),
        letters=aligned(_padded(letters, 1)),
        tracks=pack_matrix(_padded(track_matrix, 2), float_path),
        dilations=np.array(dilations, dtype=np.int64),
        sees_chain=np.array([block in chains for block in blocks], dtype=np.bool_),
        chain=_stacked([chains.get(block, nothing) for block in blocks], channels + 1),
        taps=_stacked([arrays[f"{block}/taps"] for block in blocks], TAPS),
        up=pack_matrix(_padded(_stacked([each[0] for each in up], 0), 2), path),
        up_terms=_stacked([np.stack(each[1:]) for each in up], 2),
        down=pack_matrix(_padded(_stacked([each[0] for each in down], 0), 2), path),
        down_terms=_stacked([np.stack(each[1:]) for each in down], 2),
        features=pack_matrix(_padded(layer("features")[0], 2), float_path),
        feature_bias=aligned(_padded(layer("features")[1], 1)),
    )


def _exact_feed_forward(up: Layer, down: Layer) -> tuple[ScaledLayer, ScaledLayer]:
    return (up[0], np.ones_like(up[1]), up[1]), (down[0], np.ones_like(down[1]), down[1])


def _quantised_feed_forward(up: Layer, down: Layer) -> tuple[ScaledLayer, ScaledLayer]:
    """Normalised rows have a known size, so bytes can do with fixed steps, whatever the protein."""
    matrix, bias = up
    matrix = matrix - matrix.mean(axis=0)  # changes nothing, as each row sums to zero
    hidden_steps = np.maximum(_DEVIATIONS * np.linalg.norm(matrix, axis=0) + bias, 1e-3) / 255
    whole, scales = quantise(matrix / hidden_steps)
    scales *= _INPUT_STEP
    offsets = bias / hidden_steps - _INPUT_ZERO * whole.sum(axis=0) * scales + _ROUNDING
    return (whole, scales, offsets), (*quantise(down[0] * hidden_steps[:, None]), down[1])


def _padded(array: NDArray, axes: int) -> NDArray:
    """With zeros that bring each of the last `axes` axes to a size that a tile can be multiplied by."""
    sizes = [*array.shape[:-axes], *(size + -size % COLUMN_STEP for size in array.shape[-axes:])]
    padded = np.zeros(sizes, np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _stacked(matrices: Sequence[NDArray], rows: int) -> Floats:
    """One matrix for each block, with padded columns. `rows` gives a network without blocks its shape."""
    return aligned(_padded(np.stack(matrices) if matrices else np.empty((0, rows, 0)), 1))
