"""What the learned windows are trained on: labelled chains, and proteins that a model labelled."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from segmenter.alphabet import encode_residues
from segmenter.targets import get_target

from .chains import Pair

# Three states have a head of their own. As sums of the eight, they are too curved for the cascade to match.
HEADS = {"ss3": 3, "ss8": 8, "burial": 4, "disorder": 2}

_NMR_WEIGHT = 2.0  # crystals leave mostly short ends unresolved; long disordered regions come from NMR
_LENGTH_SPREAD = 1.2


@dataclass
class Examples:
    """Chains end to end, on the device that trains. A batch is a table of places, (chains, L)."""

    lengths: np.ndarray
    codes: torch.Tensor
    wanted: torch.Tensor | None = None  # weighted probabilities for all heads, zero where nothing is known
    frequencies: torch.Tensor | None = None  # of the 20 residues in the family, zero where unknown
    chances: np.ndarray | float = 1.0  # of being drawn in one pass
    embeddings: torch.Tensor | None = None

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def random_batches(self, residues: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """Pass after pass. A batch's longer chains lose an end, so that nothing needs padding."""
        while True:
            drawn = rng.permutation(np.flatnonzero(rng.random(len(self.lengths)) < self.chances))
            drawn = drawn[np.argsort(self.lengths[drawn], kind="stable")]
            groups = _groups(self.lengths[drawn], residues, _LENGTH_SPREAD)
            kept = np.concatenate([np.full(end - start, self.lengths[drawn[start]]) for start, end in groups])
            starts = self.starts[drawn] + rng.integers(2, size=len(drawn)) * (self.lengths[drawn] - kept)
            yield from self._places(starts, kept, rng.permutation(groups))

    def whole_batches(self, residues: int) -> Iterator[torch.Tensor]:
        """Every chain once, with others of its length."""
        order = np.argsort(self.lengths, kind="stable")
        return self._places(
            self.starts[order], self.lengths[order], _groups(self.lengths[order], residues, 1)
        )

    def _places(self, starts, lengths, groups) -> Iterator[torch.Tensor]:
        starts = torch.from_numpy(starts).to(self.codes.device)
        for first, end in groups:
            yield starts[first:end, None] + torch.arange(int(lengths[first]), device=starts.device)


def _groups(lengths: np.ndarray, residues: int, spread: float) -> list[tuple[int, int]]:
    """Ranges of the sorted `lengths` that hold about this many residues."""
    groups, start = [], 0
    while start < len(lengths):
        similar = np.searchsorted(lengths, int(spread * lengths[start]), side="right")
        groups.append((start, min(similar, start - (-residues // lengths[start]))))
        start = groups[-1][1]
    return groups


def labelled_examples(pairs: list[Pair], device: str) -> Examples:
    families = [(chain.cluster, chain.mask.any()) for chain, _ in pairs]
    sizes, wanted, frequencies = Counter(families), [], []
    for chain, known in pairs:
        # An unlabelled residue has the index -1, which picks the row of zeros.
        parts = [np.eye(size + 1, size)[get_target(name).observe(chain)] for name, size in HEADS.items()]
        wanted.append(np.hstack(parts, dtype=np.float32) * (1 if chain.mask.any() else _NMR_WEIGHT))
        frequencies.append(np.zeros((len(chain.states), 20), np.float32) if known is None else known)
    codes = encode_residues("".join(chain.protein.sequence for chain, _ in pairs))
    return Examples(
        np.array([len(rows) for rows in wanted]),
        *(torch.tensor(rows, device=device) for rows in (codes, np.vstack(wanted), np.vstack(frequencies))),
        chances=np.array([sizes[family] for family in families]) ** -0.5,
    )


def taught_examples(path: Path, device: str) -> Examples:
    with np.load(path) as archive:
        tables = (torch.from_numpy(archive[name]).to(device) for name in ("codes", "wanted"))
        return Examples(archive["lengths"], *tables)
