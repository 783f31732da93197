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

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders.convolution_loops import TAPS, Weights, run_network
from segmenter.encoders.convolution_weights import pack_weights
from segmenter.encoders.encoder import Settings
from segmenter.encoders.tiling import tiled
from segmenter.errors import InputError

ENGINE = "numba 1"  # part of an encoder's fingerprint: change it with any change to the arithmetic

_LONGEST_TILE = 2048

Floats = NDArray[np.float32]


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
            layers |= {
                f"blocks/{block}/widen": (channels, hidden),
                f"blocks/{block}/narrow": (hidden, channels),
            }
            if sees_the_chain(block):
                layers[f"blocks/{block}/chain"] = (channels, channels)
        for name, shape in layers.items():
            shapes |= {f"{name}/weight": shape, f"{name}/bias": shape[1:]}
        return shapes

    def run(self, sequence: str, beside: Mapping[str, NDArray], precision: str) -> Floats:
        """One chain's features, shape (L, width). Each track of `beside` has shape (L, its width)."""
        return self.run_many([sequence], [beside], precision)[0]

    def run_many(
        self, sequences: Sequence[str], beside: Sequence[Mapping[str, NDArray]], precision: str
    ) -> list[Floats]:
        """`run` for each chain. They share one call, during which other threads are free to run."""
        if precision not in self._packed:
            dilations, tracks = self._shape.dilations, list(self._beside)
            self._packed[precision] = pack_weights(self._arrays, dilations, tracks, precision)
        weights = self._packed[precision]
        chains = [self._inputs(*chain) for chain in zip(sequences, beside, strict=True)]
        short = iter(run_network(weights, [chain for chain in chains if len(chain[0]) <= _LONGEST_TILE]))

        def in_tiles(codes: NDArray[np.uint8], tracks: Floats) -> Floats:
            def run(tile: slice) -> Floats:
                return run_network(weights, [(codes[tile], tracks[tile])])[0]

            return tiled(run, len(codes), _LONGEST_TILE, self._shape.width)

        return [next(short) if len(chain[0]) <= _LONGEST_TILE else in_tiles(*chain) for chain in chains]

    def _inputs(self, sequence: str, beside: Mapping[str, NDArray]) -> tuple[NDArray[np.uint8], NDArray]:
        """The letter codes, and the tracks side by side."""
        for name, width in self._beside.items():
            if beside[name].shape != (len(sequence), width):  # the compiled loops check no bounds
                raise ValueError(f"{name} has shape {beside[name].shape}, not {(len(sequence), width)}")
        tracks = [beside[name] for name in self._beside] or [np.empty((len(sequence), 0), np.float32)]
        return encode_residues(sequence), tracks[0] if len(tracks) == 1 else np.hstack(tracks)
