"""A training set whose encoded residues lie on disk, in shards of half precision."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.stages import Standardiser
from segmenter.encoders import Encoder
from segmenter.model.fitted import encoded_rows
from segmenter.model.parallel import in_groups, ordered_map
from segmenter.records import LabelledProtein, Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.training.checkpoints import Checkpoints, key_of

Progress = Callable[[str], None]

SHARD_RESIDUES = 16_000


class Corpus:
    """Chains in random order, so that any shard, or any prefix, is a fair sample."""

    def __init__(self, chains: Sequence[LabelledProtein], checkpoints: Checkpoints) -> None:
        self.chains, self.checkpoints = chains, checkpoints
        self.shards: list[range] = []  # of chains
        for group in in_groups((Protein("", chain.protein.sequence) for chain in chains), SHARD_RESIDUES):
            start = self.shards[-1].stop if self.shards else 0
            self.shards.append(range(start, start + len(group)))
        self.keys: dict[str, str] = {}  # by track

    def encode(
        self,
        track: str,
        encoder: Encoder,
        runtime: Runtime,
        progress: Progress,
        given: Standardiser | None = None,
    ) -> Standardiser | None:
        """Write the shards of one track that are not there yet, and return what standardised them.

        That is measured on the first shard, unless it is `given`.
        """
        digest = hashlib.sha256()
        for chain in self.chains:
            digest.update(f"{chain.protein.sequence}\n".encode())
            if encoder.needs_profile:
                digest.update(np.asarray(chain.protein.profile, dtype="<f4").tobytes())
        self.keys[track] = key_of(digest.hexdigest(), encoder.fingerprint(runtime), SHARD_RESIDUES)
        if given:
            self.keys[track] = key_of(self.keys[track], given.mean.tobytes(), given.scale.tobytes())

        @lru_cache(maxsize=1)  # the first shard is measured, then written
        def rows_of(shard: range) -> NDArray:
            if encoder.is_pretrained:
                progress(f"embedding protein {shard.start + 1:,} of {len(self.chains):,}")
            groups = in_groups((self.chains[index].protein for index in shard), 500)
            threads = count_threads(runtime.threads)
            parts = ordered_map(lambda group: [encoded_rows(encoder, group, runtime)], groups, threads, 4)
            return np.concatenate(list(parts))

        def measure() -> tuple[dict[str, NDArray], dict]:
            sample = rows_of(self.shards[0])
            return {
                "mean": sample.mean(axis=0),
                "scale": 1 / np.maximum(sample.std(axis=0), np.float32(1e-3)),
            }, {}

        standardiser = given
        if encoder.is_standardised and not given:
            standardiser = self.checkpoints.step(
                self.keys[track],
                measure,
                lambda stored, _: Standardiser(
                    *(stored.take(part, encoder.width) for part in ("mean", "scale"))
                ),
            )
        for shard in self.shards:
            if self.checkpoints.has(self._name(track, shard)):
                continue
            rows = rows_of(shard)
            if standardiser:
                standardiser.apply(rows)
            stored = rows if encoder.gives_codes else rows.clip(-6e4, 6e4).astype(np.float16)
            self.checkpoints.write(self._name(track, shard), partial(np.save, arr=stored))
        return standardiser

    def read(self, track: str, shard: range, chosen: NDArray[np.bool_]) -> Iterator[NDArray]:
        """The rows of each chain of `shard` that is `chosen`. Mapped one shard at a time, to bound memory."""
        rows, start = np.load(self.checkpoints.path(self._name(track, shard)), mmap_mode="r"), 0
        for index in shard:
            end = start + len(self.chains[index].states)
            if chosen[index]:
                yield np.asarray(rows[start:end])
            start = end

    def _name(self, track: str, shard: range) -> str:
        return f"tracks/{self.keys[track]}/{shard.start}.npy"
