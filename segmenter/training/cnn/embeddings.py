"""ESM-2's embeddings of a dataset's chains, for a CNN that reads them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from segmenter.alphabet import RESIDUES
from segmenter.encoders import Encoder, cache
from segmenter.encoders.esm import END, START, TOKEN_OF_CODE, weights
from segmenter.encoders.esm.layers import TILE
from segmenter.encoders.esm.torch_network import TorchNetwork
from segmenter.records import Protein
from segmenter.runtime import Runtime
from segmenter.training.cnn.datasets import Dataset

Batches = Iterator[tuple[Tensor, Tensor]]  # places, (chains, L), and their rows, (chains, L, width)

_BATCH = 32_000  # residues


def embedded_batches(esm: Encoder, dataset: Dataset, runtime: Runtime) -> Batches:
    """Every chain once, in half precision."""
    return (one_by_one if runtime.device == "cpu" else in_batches)(esm, dataset, runtime)


def embeddings_of(esm: Encoder, dataset: Dataset, runtime: Runtime) -> Tensor:
    embeddings = torch.empty(len(dataset.codes), esm.width, dtype=torch.float16, device=runtime.device)
    for places, rows in embedded_batches(esm, dataset, runtime):
        embeddings[places] = rows
    return embeddings


def one_by_one(esm: Encoder, dataset: Dataset, runtime: Runtime) -> Batches:
    """As a prediction does it, and so through the embedding cache."""
    for places in dataset.whole_batches(1):
        sequence = "".join(RESIDUES[code] for code in dataset.codes[places[0]].tolist())
        rows = cache.encode(esm, [Protein("chain", sequence)], runtime)
        yield places, torch.from_numpy(np.stack(rows))


def in_batches(esm: Encoder, dataset: Dataset, runtime: Runtime) -> Batches:
    """Chains of one length together, which keeps a GPU busy. A long chain is cut into equal tiles."""
    device, settings = runtime.device, esm.settings
    network = TorchNetwork(weights.open_network(settings, runtime), settings.layers, device, torch.float16)
    token_of_code = torch.tensor(TOKEN_OF_CODE, device=device)

    def embed(places: Tensor) -> Tensor:
        tokens = torch.nn.functional.pad(token_of_code[dataset.codes[places].long()], (1, 1), value=START)
        tokens[:, -1] = END
        return network(tokens)[:, 1:-1]

    for places in dataset.whole_batches(_BATCH):
        tiles = places.tensor_split(-(-places.shape[1] // TILE), dim=1)
        yield places, torch.cat([embed(tile) for tile in tiles], dim=1)
