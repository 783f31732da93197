"""A learned window: a small convolutional network whose weights are kept inside the model."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders.encoder import Encoder, Settings
from segmenter.encoders.graph import Graph
from segmenter.encoders.profile import Profile, checked_profile, split_scores
from segmenter.encoders.sessions import open_session
from segmenter.encoders.tiling import tiled
from segmenter.errors import InputError
from segmenter.records import Protein
from segmenter.runtime import Runtime

TAPS = 9

_LONGEST_TILE = 2048
_SESSIONS: dict[tuple[str, str], Any] = {}  # outside the encoders, which must pickle
_OPENING = threading.Lock()


class WindowSettings(Settings, frozen=True):
    """`source` is where training takes the weights from: a model, or a file from scripts/train_window.py."""

    source: str = ""
    reads_profile: bool = False
    width: int = 32
    channels: int = 128
    hidden: int = 256
    dilations: tuple[int, ...] = (1, 1, 2, 1, 4, 1, 8, 1)
    precision: Literal["float32", "int8"] = "int8"

    def __post_init__(self) -> None:
        if min(self.width, self.channels, self.hidden, *self.dilations) < 1 or max((0, *self.dilations)) > 64:
            raise InputError("sizes must be positive, and dilations from 1 to 64")


def sees_the_chain(block: int) -> bool:
    """Whether this block begins by adding a projection of the chain's mean."""
    return block % 3 == 2


class Window(Encoder[WindowSettings]):
    kind = "window"
    settings_type = WindowSettings

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def needs_profile(self) -> bool:
        return self.settings.reads_profile

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        channels, hidden = self.settings.channels, self.settings.hidden
        shapes: dict[str, tuple[int, ...]] = {"letters": (len(RESIDUES), channels)}
        layers = {"features": (channels, self.width)}
        if self.needs_profile:
            layers["profile"] = (Profile.width, channels)
        for block in range(len(self.settings.dilations)):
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

    def precision(self, runtime: Runtime) -> str:
        return runtime.precision or self.settings.precision

    def pinned(self, runtime: Runtime) -> Self:
        return replace(self, settings=self._identity(runtime))

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        key = (self._key, self.precision(runtime))
        if key not in _SESSIONS:
            with _OPENING:
                _SESSIONS[key] = _SESSIONS.get(key) or open_session(self._graph(key[1]))
        return [self._run(_SESSIONS[key], protein) for protein in proteins]

    @cached_property
    def _key(self) -> str:
        return self.fingerprint(Runtime())

    def _identity(self, runtime: Runtime) -> Any:
        # Where the weights came from does not matter once they are here.
        return msgspec.structs.replace(self.settings, source="", precision=self.precision(runtime))

    def _run(self, session: Any, protein: Protein) -> NDArray[np.float32]:
        inputs: dict[str, NDArray] = {"codes": encode_residues(protein.sequence).astype(np.int32)}
        if self.needs_profile:
            inputs["profile"] = split_scores(checked_profile(protein).astype(np.float32))

        def run(tile: slice) -> NDArray[np.float32]:
            return session.run(None, {name: rows[None, None, tile] for name, rows in inputs.items()})[0][0, 0]

        return tiled(run, len(protein.sequence), _LONGEST_TILE, self.width)

    def _graph(self, precision: str) -> bytes:
        """Rows have shape (1, 1, L, channels), because only convolutions of images are fast."""
        graph, channels = Graph(precision), self.settings.channels
        arrays = {name: array.astype(np.float32) for name, array in self.arrays.items()}

        def layer(name: str) -> tuple[NDArray, NDArray]:
            return arrays[f"{name}/weight"], arrays[f"{name}/bias"]

        inputs: dict[str, Any] = {"codes": (np.int32, [1, 1, "length"])}
        rows = graph.add("Gather", arrays["letters"], "codes")
        if self.needs_profile:
            inputs["profile"] = (np.float32, [1, 1, "length", Profile.width])
            rows = graph.add("Add", rows, graph.exact_linear("profile", *layer("profile")))
        for block, dilation in enumerate(self.settings.dilations):
            name, reach = f"blocks/{block}", dilation * (TAPS // 2)
            if sees_the_chain(block):
                mean = graph.add("ReduceMean", rows, np.array([2]))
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
            wide = graph.add("Relu", graph.normalised_linear(mixed, *layer(f"{name}/widen")))
            rows = graph.add("Add", rows, graph.linear(wide, *layer(f"{name}/narrow")))
        features = graph.exact_linear(graph.normalise(rows, channels), *layer("features"))
        return bytes(graph.finish(inputs, features).SerializeToString())


ENCODERS = (Window,)
