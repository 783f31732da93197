"""Per-residue embeddings from the ESM-2 protein language models."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders import cache
from segmenter.encoders.convolutions import ENGINE, Convolutions, cnn_software
from segmenter.encoders.encoder import Encoder, Floats, tiled
from segmenter.encoders.esm.layers import TILE, Engine
from segmenter.encoders.esm.weights import EsmSettings, checksum_of, identity_of
from segmenter.records import Protein
from segmenter.runtime import Runtime

# Letters are mapped here because the tokenizer merges runs of unknown ones, which would shift every row.
_FIRST_LETTER_TOKEN = 4
TOKEN_OF_CODE = np.array([_FIRST_LETTER_TOKEN + "LAGVSERTIDPKQNFYMHWCX".index(letter) for letter in RESIDUES])
START, END = 0, 2
_LOADING = threading.Lock()


class Esm(Encoder[EsmSettings]):
    kind = "esm"
    settings_type = EsmSettings
    is_pretrained = True

    @property
    def width(self) -> int:
        if self.settings.window:
            return self.settings.window.width
        return self.settings.width * len(self.settings.layers)

    @cached_property
    def base(self) -> "Esm":
        """The embeddings without the window."""
        return Esm(msgspec.structs.replace(self.settings, window=None, source=""))

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        return self._window.array_shapes() if self._window else {}

    def precision(self, runtime: Runtime) -> str:
        return runtime.precision or self.settings.precision

    def pinned(self, runtime: Runtime) -> Self:
        checksum, precision = checksum_of(self.settings, runtime), self.precision(runtime)
        settings = msgspec.structs.replace(self.settings, sha256=checksum, precision=precision, source="")
        return type(self)(settings, self.arrays)

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        if self._window:
            return self.encode_on(proteins, cache.encode(self.base, proteins, runtime), runtime)
        with _LOADING:
            engine = _open(self.settings, replace(runtime, precision=self.precision(runtime), threads=None))
        # One chain a call: int8 scales by the largest value in a call, and a GPU's sums depend on the batch.
        return [self._embed(engine, protein.sequence) for protein in proteins]

    def encode_on(self, proteins: Sequence[Protein], rows: list[NDArray], runtime: Runtime) -> list[NDArray]:
        if not self._window:
            return rows
        features = self._window.run([protein.sequence for protein in proteins], rows, self.precision(runtime))
        return [chain.astype(np.float16) for chain in features]

    def software(self, runtime: Runtime) -> dict[str, str]:
        return _engine_module(runtime).software() | (cnn_software() if self._window else {})

    def _embed(self, engine: Engine, sequence: str) -> Floats:
        tokens = TOKEN_OF_CODE[encode_residues(sequence)]
        return tiled(
            lambda tile: engine(np.r_[START, tokens[tile], END])[1:-1], len(tokens), TILE, self.width
        )

    @cached_property
    def _window(self) -> Convolutions | None:
        shape = self.settings.window
        return Convolutions(shape, {"esm": self.base.width}, self.arrays) if shape else None

    def _identity(self, runtime: Runtime) -> Any:
        engine = _engine_module(runtime).describe_engine(runtime)
        network = identity_of(self.settings, runtime), self.settings.layers, engine, self.precision(runtime)
        return (*network, self.settings.window, ENGINE) if self.settings.window else network


ENCODERS = (Esm,)


@lru_cache(maxsize=4)
def _open(settings: EsmSettings, runtime: Runtime) -> Engine:
    return _engine_module(runtime).open_engine(settings, runtime)


def count_gpus() -> int:
    """The CUDA devices that this process sees."""
    return int(_engine_module(Runtime("cuda")).torch.cuda.device_count())


def _engine_module(runtime: Runtime) -> Any:
    """Importing an engine imports its library, which is slow, and for a GPU may be missing."""
    return import_module(".onnx_engine" if runtime.device == "cpu" else ".torch_engine", __name__)
