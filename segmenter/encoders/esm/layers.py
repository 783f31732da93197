"""ESM-2's weights as plain matrices."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CONFIG, WEIGHTS = "config.json", "model.safetensors"
TILE = 1022  # the longest chain that ESM-2 was trained on
_KEPT_TOKENS = 0.88  # ESM-2 was trained with 12% of its tokens zeroed, and scales its input to match


class Linear(NamedTuple):
    matrix: Floats  # (inputs, outputs)
    bias: Floats


class Layer(NamedTuple):
    """`attend` and `widen` read rows of zero mean and unit variance: they include LayerNorm's own weights."""

    attend: Linear  # to queries, keys and values, side by side
    merge: Linear
    widen: Linear
    narrow: Linear


class Network:
    """Reads one layer at a time, so that preparing a network needs little memory."""

    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open

        config = json.loads((folder / CONFIG).read_bytes())
        self.width, self.depth = int(config["hidden_size"]), int(config["num_hidden_layers"])
        self.heads, self.epsilon = int(config["num_attention_heads"]), float(config["layer_norm_eps"])
        self._file = safe_open(folder / WEIGHTS, framework="np")
        self._names = {name.removeprefix("esm."): name for name in self._file.keys()}  # noqa: SIM118
        scale = _KEPT_TOKENS if config.get("token_dropout") else 1
        self.embeddings = self._read("embeddings.word_embeddings.weight") * np.float32(scale)
        self.last_norm = self._pair("encoder.emb_layer_norm_after")
        # Read and not computed: they were rounded to half precision, and the network learned with those.
        self._frequencies = self._read(min(name for name in self._names if name.endswith("inv_freq")))
        # The configuration has no checksum, so it is held against the weights, which have.
        depth = sum(name.endswith("intermediate.dense.bias") for name in self._names)
        found = (self.embeddings.shape[1], depth, self.width // (2 * len(self._frequencies)))
        if found != (self.width, self.depth, self.heads):
            raise ValueError(f"{CONFIG} describes another network")

    def rotations(self) -> tuple[Floats, Floats]:
        """The cosine and sine for each position and each pair of a head's columns."""
        angles = np.outer(np.arange(TILE + 2), self._frequencies)
        return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def layers(self, count: int) -> Iterator[Layer]:
        for number in range(count):
            place = f"encoder.layer.{number}"
            projections = [f"{place}.attention.self.{part}" for part in ("query", "key", "value")]
            yield Layer(
                self._linear(*projections, norm=f"{place}.attention.LayerNorm"),
                self._linear(f"{place}.attention.output.dense"),
                self._linear(f"{place}.intermediate.dense", norm=f"{place}.LayerNorm"),
                self._linear(f"{place}.output.dense"),
            )

    def _linear(self, *names: str, norm: str = "") -> Linear:
        weights, bias = (np.concatenate(parts) for parts in zip(*map(self._pair, names), strict=True))
        if norm:
            scale, shift = self._pair(norm)
            bias += np.einsum("oi,i->o", weights, shift)
            weights *= scale
        return Linear(weights.T, bias)

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _read(self, name: str) -> Floats:
        return self._file.get_tensor(self._names[name]).astype(np.float32, copy=False)
