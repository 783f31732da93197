"""ESM-2's weights as plain matrices."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.encoder import Floats

# From one chain's tokens, (L + 2,), to the chosen layers side by side, each normalised: (L + 2, width).
Engine = Callable[[NDArray[np.int64]], Floats]

CONFIG, WEIGHTS = "config.json", "model.safetensors"
TILE = 1022  # the longest chain that ESM-2 was trained on
_KEPT_TOKENS = 0.88  # ESM-2 was trained with 12% of its tokens zeroed, and scales its input to match


class Linear(NamedTuple):
    matrix: Floats  # (inputs, outputs)
    bias: Floats


class Layer(NamedTuple):
    """One transformer block.

    `attention_in` and `feed_forward_up` include the scale and shift of the LayerNorm before them, so they
    read rows of zero mean and unit variance.
    """

    attention_in: Linear  # to queries, keys and values, side by side
    attention_out: Linear
    feed_forward_up: Linear
    feed_forward_down: Linear


class Options(NamedTuple):
    """What config.json decides that the weights do not show. The defaults are those of every ESM-2."""

    layer_norm_eps: float = 1e-5
    token_dropout: bool = True

    @classmethod
    def read(cls, folder: Path) -> "Options":
        config = json.loads((folder / CONFIG).read_bytes())
        return cls(float(config["layer_norm_eps"]), bool(config.get("token_dropout")))


class Network:
    """Reads one layer at a time, so that preparing a network needs little memory."""

    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open

        config = json.loads((folder / CONFIG).read_bytes())
        self.width, self.depth = int(config["hidden_size"]), int(config["num_hidden_layers"])
        self.heads = int(config["num_attention_heads"])
        self.epsilon, token_dropout = Options.read(folder)
        self._file = safe_open(folder / WEIGHTS, framework="np")
        self._names = {name.removeprefix("esm."): name for name in self._file.keys()}  # noqa: SIM118
        scale = _KEPT_TOKENS if token_dropout else 1
        self.embeddings = self._read("embeddings.word_embeddings.weight") * np.float32(scale)
        self.last_norm = self._pair("encoder.emb_layer_norm_after")
        # Read and not computed: they were rounded to half precision, and the network learned with those.
        self._frequencies = self._read(min(name for name in self._names if name.endswith("inv_freq")))
        # The configuration has no checksum, so it is held against the weights, which have.
        depth = sum(name.endswith("intermediate.dense.bias") for name in self._names)
        found = (self.embeddings.shape[1], depth, self.width // (2 * len(self._frequencies)))
        if found != (self.width, self.depth, self.heads):
            raise ValueError(f"{CONFIG} describes another network")

    def rotary_tables(self) -> tuple[Floats, Floats]:
        """The rotary embedding's cosine and sine for each position and each pair of a head's columns."""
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
