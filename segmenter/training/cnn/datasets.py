"""What a CNN is trained on: chains with soft labels and perhaps embeddings, in batches without padding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.encoders import Encoder, cache
from segmenter.encoders.esm import END, START, TOKEN_OF_CODE, weights
from segmenter.encoders.esm.layers import TILE
from segmenter.encoders.esm.torch_engine import TorchNetwork
from segmenter.records import LabelledProtein, Protein
from segmenter.runtime import Runtime
from segmenter.targets import Target

Indices = NDArray[np.int64]

_LENGTH_SPREAD = 1.2
_EMBEDDED_AT_ONCE = 32_000  # residues


@dataclass(frozen=True)
class Head:
    """One softmax of the network, and its weight in the loss."""

    target: Target
    weight: float = 1.0
    class_weights: Mapping[str, float] = field(default_factory=dict)

    @property
    def weights(self) -> list[float]:
        return [self.weight * self.class_weights.get(letter, 1) for letter in self.target.classes]


@dataclass
class Dataset:
    """Chains end to end, on the device that trains. A batch is a table of places, (chains, L)."""

    lengths: Indices
    codes: Tensor
    soft_labels: Tensor  # weighted probabilities for all heads, zero where nothing is known
    frequencies: Tensor | None = None  # of the 20 residues in the family, zero where unknown
    embeddings: Tensor | None = None
    chances: NDArray | float = 1.0  # of each chain's being drawn in one pass

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.lengths) - self.lengths

    def random_batches(self, residues: int, keep_starts: bool, rng: np.random.Generator) -> Iterator[Tensor]:
        """Pass after pass. A batch's longer chains lose an end; with `keep_starts`, always the C terminus."""
        while True:
            drawn = rng.permutation(np.flatnonzero(rng.random(len(self.lengths)) < self.chances))
            drawn = drawn[np.argsort(self.lengths[drawn], kind="stable")]
            groups = _groups(self.lengths[drawn], residues, _LENGTH_SPREAD)
            kept = np.concatenate([np.full(end - start, self.lengths[drawn[start]]) for start, end in groups])
            loses_start = rng.integers(2, size=len(drawn)) * (not keep_starts)
            starts = self.starts[drawn] + loses_start * (self.lengths[drawn] - kept)
            yield from self._places(starts, kept, rng.permutation(groups))

    def whole_batches(self, residues: int) -> Iterator[Tensor]:
        """Every chain once, with others of its length."""
        order = np.argsort(self.lengths, kind="stable")
        lengths = self.lengths[order]
        return self._places(self.starts[order], lengths, _groups(lengths, residues, 1))

    def _places(self, starts: Indices, lengths: Indices, groups: Iterable[Sequence[int]]) -> Iterator[Tensor]:
        firsts = torch.from_numpy(starts).to(self.codes.device)
        for first, end in groups:
            yield firsts[first:end, None] + torch.arange(int(lengths[first]), device=firsts.device)


def _groups(lengths: Indices, residues: int, spread: float) -> list[tuple[int, int]]:
    """Ranges of the sorted `lengths` that hold about this many residues."""
    groups, start = [], 0
    while start < len(lengths):
        similar = int(np.searchsorted(lengths, int(spread * lengths[start]), side="right"))
        groups.append((start, min(similar, start - (-residues // lengths[start]))))
        start = groups[-1][1]
    return groups


def labelled_dataset(
    chains: Sequence[LabelledProtein], heads: Sequence[Head], device: str = "cpu"
) -> Dataset:
    parts = []
    for head in heads:
        classes = len(head.target.classes)
        labels = np.concatenate([head.target.observe(chain) for chain in chains])
        parts.append(np.eye(classes + 1, classes, dtype=np.float32)[labels])  # UNLABELLED picks the zeros
    codes = encode_residues("".join(chain.protein.sequence for chain in chains))
    lengths = np.array([len(chain.protein.sequence) for chain in chains])
    return Dataset(lengths, torch.tensor(codes, device=device), torch.tensor(np.hstack(parts), device=device))


def embeddings_of(esm: Encoder, dataset: Dataset, runtime: Runtime) -> Tensor:
    """ESM-2's row for each residue, in half precision.

    A CPU embeds as a prediction does, and so through the embedding cache. A GPU is kept busy with chains of
    one length together, and long ones are cut into equal tiles.
    """
    device, settings = runtime.device, esm.settings
    embeddings = torch.empty(len(dataset.codes), esm.width, dtype=torch.float16, device=device)
    if device == "cpu":
        for (places,) in dataset.whole_batches(1):
            protein = Protein("chain", "".join(RESIDUES[code] for code in dataset.codes[places].tolist()))
            embeddings[places] = torch.tensor(cache.encode(esm, [protein], runtime)[0])
        return embeddings
    network = TorchNetwork(weights.open_network(settings, runtime), settings.layers, device, torch.float16)
    token_of_code = torch.tensor(TOKEN_OF_CODE, device=device)
    for places in dataset.whole_batches(_EMBEDDED_AT_ONCE):
        for tile in places.tensor_split(-(-places.shape[1] // TILE), dim=1):
            tokens = torch.nn.functional.pad(token_of_code[dataset.codes[tile].long()], (1, 1), value=START)
            tokens[:, -1] = END
            embeddings[tile] = network(tokens)[:, 1:-1]
    return embeddings
