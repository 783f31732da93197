"""ESM-2 on many chains at once, from the graph that predictions use."""

import numpy as np
import torch

from segmenter import Runtime
from segmenter.encoders import esm
from segmenter.encoders.esm.layers import TILE
from segmenter.encoders.esm.prepared import open_prepared
from segmenter.encoders.esm.torch_graph import TorchGraph
from segmenter.encoders.tiling import tiles

from .examples import Examples

BATCH_RESIDUES = 32_000


class _Draft(TorchGraph):
    """The same int8 weights, with activations in half precision and not rounded: several times as fast."""

    def __init__(self, path, device):
        super().__init__(path, device)
        if device != "cpu":
            self.constants = {name: value.half() for name, value in self.constants.items()}

    def int8_linear(self, rows, matrix, scales, bias):
        return torch.nn.functional.linear(rows, (matrix * scales).T, bias)


class Language:
    def __init__(self, settings: esm.EsmSettings, device: str, draft: bool = False) -> None:
        kind = _Draft if draft else TorchGraph
        self._graph = open_prepared(settings, Runtime(precision="int8"), lambda path: kind(path, device))
        self._tokens = torch.tensor(esm.TOKEN_OF_CODE, device=device)
        self._width = settings.width * len(settings.layers)

    @torch.no_grad()
    def __call__(self, codes):
        tokens = torch.nn.functional.pad(self._tokens[codes], (1, 1), value=esm.START)
        tokens[:, -1] = esm.END
        return self._graph(tokens)[:, 1:-1].half()

    def embed(self, examples: Examples) -> None:
        """Keep the embeddings of all chains with them."""
        chains = zip(examples.starts, examples.lengths, strict=True)
        spans = np.vstack([start + np.array(tiles(length, TILE)) for start, length in chains])
        examples.embeddings = examples.codes.new_empty((len(examples.codes), self._width), dtype=torch.half)
        for places in examples.whole_batches(BATCH_RESIDUES, spans):
            examples.embeddings[places] = self(examples.codes[places].long())
