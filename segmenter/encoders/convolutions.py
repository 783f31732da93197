"""The small convolutional network of a learned window. Its weights are kept inside the model."""

import hashlib
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders.encoder import Settings
from segmenter.encoders.graph import Graph
from segmenter.encoders.sessions import open_session
from segmenter.encoders.tiling import tiled
from segmenter.errors import InputError

TAPS = 9

_LONGEST_TILE = 2048
_SESSIONS: dict[tuple[str, str], Any] = {}  # outside the networks, which must pickle
_OPENING = threading.Lock()


class Shape(Settings, frozen=True):
    """`width` is that of the output. There is one block for each dilation."""

    width: int = 32
    channels: int = 96
    hidden: int = 192
    dilations: tuple[int, ...] = (1, 1, 2, 4, 1, 8, 1, 2, 16, 1)

    def __post_init__(self) -> None:
        if min(self.width, self.channels, self.hidden, *self.dilations) < 1 or max((0, *self.dilations)) > 64:
            raise InputError("sizes must be positive, and dilations from 1 to 64")


def sees_the_chain(block: int) -> bool:
    """Whether this block begins by adding a projection of the chain's mean."""
    return block % 3 == 2


class Convolutions:
    """Reads a chain's letters, and beside them any tracks, given as name -> width."""

    def __init__(self, shape: Shape, beside: Mapping[str, int], arrays: Mapping[str, NDArray]) -> None:
        self._shape, self._beside, self._arrays = shape, beside, arrays
        digest = hashlib.sha256(repr((shape.dilations, beside)).encode())
        for name in sorted(arrays):
            digest.update(arrays[name].tobytes())
        self._key = digest.hexdigest()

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

    def run(self, sequence: str, beside: Mapping[str, NDArray], precision: str) -> NDArray[np.float32]:
        """Shape (L, width)."""
        key = (self._key, precision)
        if key not in _SESSIONS:
            with _OPENING:
                _SESSIONS[key] = _SESSIONS.get(key) or open_session(self._graph(precision))
        codes = encode_residues(sequence).astype(np.int32)

        def run(tile: slice) -> NDArray[np.float32]:
            inputs: dict[str, NDArray] = {
                name: rows[None, None, tile].astype(np.float32) for name, rows in beside.items()
            }
            length = len(codes[tile])
            inputs |= {
                "codes": codes[None, None, tile],
                "shares": np.full((1, length), 1 / length, np.float32),
            }
            return _SESSIONS[key].run(None, inputs)[0][0, 0]

        return tiled(run, len(sequence), _LONGEST_TILE, self._shape.width)

    def _graph(self, precision: str) -> bytes:
        """Rows have shape (1, 1, L, channels), because only convolutions of images are fast."""
        graph, channels = Graph(precision), self._shape.channels
        arrays = {name: array.astype(np.float32) for name, array in self._arrays.items()}

        def layer(name: str) -> tuple[NDArray, NDArray]:
            return arrays[f"{name}/weight"], arrays[f"{name}/bias"]

        inputs: dict[str, Any] = {
            "codes": (np.int32, [1, 1, "length"]),
            "shares": (np.float32, [1, "length"]),
        }
        rows = graph.add("Gather", arrays["letters"], "codes")
        for name, width in self._beside.items():
            inputs[name] = (np.float32, [1, 1, "length", width])
            rows = graph.add("Add", rows, graph.exact_linear(name, *layer(name)))
        for block, dilation in enumerate(self._shape.dilations):
            name, reach = f"blocks/{block}", dilation * (TAPS // 2)
            if sees_the_chain(block):
                mean = graph.add("MatMul", "shares", rows)  # several times as fast as ReduceMean
                rows = graph.add("Add", rows, graph.exact_linear(mean, *layer(f"{name}/chain")))
            mixed = graph.add(
                "Conv",
                graph.add("Transpose", rows, perm=[0, 3, 1, 2]),
                arrays[f"{name}/taps"].T.reshape(channels, 1, 1, TAPS),
                group=channels,
                dilations=[1, dilation],
                pads=[0, reach, 0, reach],
            )
            mixed = graph.add("Transpose", mixed, perm=[0, 2, 3, 1])
            change = graph.feed_forward(mixed, layer(f"{name}/widen"), layer(f"{name}/narrow"))
            rows = graph.add("Add", rows, change)
        features = graph.exact_linear(graph.normalise(rows, channels), *layer("features"))
        return bytes(graph.finish(inputs, features).SerializeToString())
