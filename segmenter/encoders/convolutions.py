"""The CNN: a small residual network along a chain, whose weights are kept inside the model.

For a chain of L residues, with C channels:

    rows = letters[codes] + tracks @ weight + bias                       (L, C)
    for each block:
        rows += mean(rows) @ weight + bias                               in every third block
        mixed = a dilated convolution of each channel, with TAPS taps    (L, C)
        rows += down(relu(up(layer_norm(mixed))))                        up is (C, hidden), down (hidden, C)
    features = layer_norm(rows) @ weight + bias                          (L, width)

A model file calls the feed-forward layers, up and down, `widen` and `narrow`.
"""

from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit.tiles import COLUMN_STEP, choose_path, pack_matrix
from segmenter._util.jit.vectors import aligned
from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders.convolution_loops import TAPS, Weights, run_network
from segmenter.encoders.encoder import Floats, Settings, tiled
from segmenter.errors import InputError

Layer = tuple[Floats, Floats]  # a matrix and a bias
ScaledLayer = tuple[NDArray, Floats, Floats]  # x @ matrix * scales + offsets

ENGINE = "numba 1"  # part of an encoder's fingerprint: change it with any change to the arithmetic

_LONGEST_TILE = 2048
_DEVIATIONS = 6  # a byte reaches this far from the mean, and larger values are clipped
_INPUT_STEP, _INPUT_ZERO = _DEVIATIONS / 127, 128
_ROUNDING = 0.5  # the loops cut off the fraction
# Without VNNI, a CPU adds two products of a byte and a weight in 16 bits. Larger weights could saturate that.
LARGEST_WEIGHT = 64


def quantise(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Whole numbers, and a scale for each column, whose product is close to `matrix`."""
    scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / np.float32(LARGEST_WEIGHT)
    return np.rint(matrix / scales).astype(np.int8), scales


def pack_weights(
    arrays: Mapping[str, NDArray], dilations: Sequence[int], tracks: Collection[str], precision: str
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


def _padded(array: NDArray, axes: int) -> Floats:
    """With zeros that bring each of the last `axes` axes to a size that a tile can be multiplied by."""
    extra = [0] * (array.ndim - axes) + [-size % COLUMN_STEP for size in array.shape[-axes:]]
    return np.pad(np.ascontiguousarray(array, np.float32), [(0, size) for size in extra])


def _stacked(matrices: Sequence[NDArray], rows: int) -> Floats:
    """One matrix for each block, with padded columns. `rows` gives a network without blocks its shape."""
    return aligned(_padded(np.stack(matrices) if matrices else np.empty((0, rows, 0)), 1))


class Shape(Settings, frozen=True):
    """`width` is that of the output. There is one block for each dilation."""

    width: int = 32
    channels: int = 96
    hidden: int = 192
    dilations: tuple[int, ...] = (1, 1, 2, 4, 1, 8, 1, 2, 16, 1)

    def __post_init__(self) -> None:
        if min(self.width, self.channels, self.hidden, *self.dilations) < 1 or max((0, *self.dilations)) > 64:
            raise InputError("sizes must be positive, and dilations from 1 to 64")


def cnn_software() -> dict[str, str]:
    return {"the CNN's engine": ENGINE, "Numba": version("numba")}


def sees_the_chain(block: int) -> bool:
    """Whether this block begins by adding a projection of the chain's mean."""
    return block % 3 == 2


class Convolutions:
    """Reads a chain's letters, and beside them any tracks, given as name -> width."""

    def __init__(self, shape: Shape, beside: Mapping[str, int], arrays: Mapping[str, NDArray]) -> None:
        self._shape, self._beside, self._arrays = shape, beside, arrays
        self._packed: dict[str, Weights] = {}  # by precision

    def __reduce__(self) -> tuple[Any, ...]:
        # The packed weights suit this processor, and a pickle may go to another.
        return type(self), (self._shape, self._beside, self._arrays)

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        channels, hidden = self._shape.channels, self._shape.hidden
        shapes: dict[str, tuple[int, ...]] = {"letters": (len(RESIDUES), channels)}
        layers = {"features": (channels, self._shape.width)}
        layers |= {name: (width, channels) for name, width in self._beside.items()}
        for block in range(len(self._shape.dilations)):
            shapes[f"blocks/{block}/taps"] = (TAPS, channels)
            layers[f"blocks/{block}/widen"] = (channels, hidden)
            layers[f"blocks/{block}/narrow"] = (hidden, channels)
            if sees_the_chain(block):
                layers[f"blocks/{block}/chain"] = (channels, channels)
        for name, shape in layers.items():
            shapes |= {f"{name}/weight": shape, f"{name}/bias": shape[1:]}
        return shapes

    def run(self, sequences: Sequence[str], beside: Sequence[NDArray], precision: str) -> list[Floats]:
        """Each chain's features, (L, width), from its letters and its tracks side by side, (L, their width).

        The chains share one call, during which other threads are free to run.
        """
        chains = list(zip(map(encode_residues, sequences), beside, strict=True))
        for codes, tracks in chains:  # the compiled loops check no bounds
            if tracks.shape != (expected := (len(codes), sum(self._beside.values()))):
                raise ValueError(f"the tracks have shape {tracks.shape}, not {expected}")
        if precision not in self._packed:
            self._packed[precision] = pack_weights(
                self._arrays, self._shape.dilations, self._beside, precision
            )
        weights = self._packed[precision]
        short = iter(run_network(weights, [chain for chain in chains if len(chain[0]) <= _LONGEST_TILE]))

        def in_tiles(codes: NDArray[np.uint8], tracks: Floats) -> Floats:
            def run(tile: slice) -> Floats:
                return run_network(weights, [(codes[tile], tracks[tile])])[0]

            return tiled(run, len(codes), _LONGEST_TILE, self._shape.width)

        return [next(short) if len(chain[0]) <= _LONGEST_TILE else in_tiles(*chain) for chain in chains]
