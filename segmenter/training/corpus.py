"""A training set encoded on disk, and one target's view of it in blocks that fit in memory."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain as joined
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import PADDING
from segmenter.cascade.recipe import LevelRecipe, Plan
from segmenter.cascade.stages import Standardiser
from segmenter.cascade.windows import RESIDUE_TRACK, SURROUNDINGS, Layout, Tracks, context_tracks
from segmenter.encoders import Encoder
from segmenter.encoders.profile import checked_profile
from segmenter.errors import InputError
from segmenter.model.archive import Archive
from segmenter.model.fitted import encoded_rows
from segmenter.model.parallel import in_groups, ordered_map
from segmenter.records import LabelledProtein, Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.targets.target import UNLABELLED
from segmenter.training.checkpoints import Checkpoints, generator, key_of

Progress = Callable[[str], None]

SHARD_RESIDUES = 16_000
BLOCK_BYTES = 300_000_000
_DOMINANT_SHARE = 0.75


class Corpus:
    """Chains in random order, so that any shard, or any prefix, is a fair sample."""

    def __init__(
        self, chains: Sequence[LabelledProtein], checkpoints: Checkpoints, seed: int, progress: Progress
    ) -> None:
        self.chains, self.checkpoints, self.seed, self.progress = chains, checkpoints, seed, progress
        self.shards: list[range] = []  # of chains
        for group in in_groups((Protein("", chain.protein.sequence) for chain in chains), SHARD_RESIDUES):
            start = self.shards[-1].stop if self.shards else 0
            self.shards.append(range(start, start + len(group)))
        self.keys: dict[str, str] = {}  # by track

    def digest(self, with_profiles: bool) -> Any:
        """A running SHA-256 of what encoders read."""
        digest = hashlib.sha256()
        for chain in self.chains:
            digest.update(f"{chain.protein.sequence}\n".encode())
        for chain in self.chains if with_profiles else ():
            digest.update(checked_profile(chain.protein).astype("<f4").tobytes())
        return digest

    def encode(
        self, track: str, encoder: Encoder, runtime: Runtime, given: Standardiser | None = None
    ) -> Standardiser | None:
        """Store an encoder's track, and return what standardised it.

        That is measured on the first shard, unless it is `given`.
        """
        key = key_of(self.digest(encoder.needs_profile).hexdigest(), encoder.fingerprint(runtime))
        if given:
            key = key_of(key, given.mean.tobytes(), given.scale.tobytes())

        @lru_cache(maxsize=1)  # the first shard is measured, then written
        def rows_of(shard: range) -> NDArray:
            if encoder.is_pretrained:
                self.progress(f"embedding protein {shard.start + 1:,} of {len(self.chains):,}")
            groups = in_groups((self.chains[index].protein for index in shard), 500)
            threads = count_threads(runtime.threads)
            parts = ordered_map(lambda group: [encoded_rows(encoder, group, runtime)], groups, threads, 4)
            return np.concatenate(list(parts))

        def measure() -> tuple[dict[str, NDArray], dict]:
            sample = rows_of(self.shards[0])
            spread = np.maximum(sample.std(axis=0), np.float32(1e-3))
            return {"mean": sample.mean(axis=0), "scale": 1 / spread}, {}

        def read(stored: Archive, _record: dict) -> Standardiser:
            return Standardiser(stored.take("mean", encoder.width), stored.take("scale", encoder.width))

        standardiser = given
        if encoder.is_standardised and not given:
            standardiser = self.checkpoints.step(key_of(key, SHARD_RESIDUES), measure, read)
        self.store(track, key, rows_of, standardiser)
        return standardiser

    def store(
        self,
        track: str,
        key: str,
        rows_of: Callable[[range], NDArray],
        standardiser: Standardiser | None = None,
    ) -> None:
        """Write the shards that are not there yet: codes as they are, and vectors in half precision."""
        self.keys[track] = key_of(key, SHARD_RESIDUES)
        for shard in self.shards:
            if not self.checkpoints.has(self._name(track, shard)):
                rows = rows_of(shard)
                if standardiser:
                    standardiser.apply(rows)
                stored = rows if rows.ndim == 1 else rows.clip(-6e4, 6e4).astype(np.float16)
                self.checkpoints.write(self._name(track, shard), partial(np.save, arr=stored))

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


@dataclass(frozen=True)
class Block:
    tracks: Tracks
    layout: Layout
    residues: NDArray[np.int64]  # the place in the task of each of the layout's residues


class Task:
    """Arrays over residues hold only the chains that have some label for the target, end to end."""

    def __init__(self, corpus: Corpus, plan: Plan, folds: NDArray[np.int64]) -> None:
        self.corpus, self.plan = corpus, plan
        observed = [plan.learned.observe(chain) for chain in corpus.chains]
        is_used = np.array([(labels != UNLABELLED).any() for labels in observed])
        if not is_used.any():
            raise InputError(f"the data has no labels for the target {plan.target.name}")
        self.folds = np.where(is_used, folds, -1)  # by chain
        self.used: list[int] = np.flatnonzero(is_used).tolist()  # the numbers of its chains
        self.labels = np.concatenate([observed[number] for number in self.used])
        self.scored = self.labels != UNLABELLED
        self._lengths = np.array([len(labels) for labels in observed]) * is_used
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.residue_folds = np.repeat(self.folds.astype(np.int16), self._lengths)
        counts = np.bincount(self.labels[self.scored], minlength=len(plan.learned.classes))
        self.priors = (counts + 1) / (counts + 1).sum()
        self.has_rare_classes = self.priors.max() > _DOMINANT_SHARE  # so that accuracy says little
        self.consensus: dict[str, NDArray[np.float32]] = {}  # each fitted level's held-out probabilities
        self.record: dict[str, Any] = {"residues": int(self.scored.sum()), "stages": {}}  # for the model
        self.data_key = key_of(plan.learned.classes, self.labels.tobytes(), self.folds.tobytes())
        self._check([letter for letter, count in zip(plan.learned.classes, counts, strict=True) if count])

    def _check(self, present: list[str]) -> None:
        name, landmarks = self.plan.target.name, max(level.landmarks for level in self.plan.levels)
        if len(present) < 2:
            raise InputError(
                f"every residue labelled for {name} is {present[0]}; training needs at least two classes"
            )
        if name == "ss8" and set(present) <= set("HEC"):
            raise InputError(
                "the data has only three states, and ss8 (the reduction 'none') needs DSSP's eight"
            )
        for fold in range(self.plan.folds):
            labels = self.labels[self.scored & (self.residue_folds != fold)]
            if len(labels) < landmarks:
                raise InputError(
                    f"a fold leaves {len(labels)} residues labelled for {name} to train on, fewer than the "
                    f"recipe's {landmarks} landmarks: give more data, or a recipe with fewer landmarks"
                )
            if labels.min() == labels.max():
                raise InputError(f"a fold leaves only one class of {name} to train on: give more data")

    def random(self, *step: str | int) -> np.random.Generator:
        return generator(self.corpus.seed, self.plan.target.name, *step)

    def key(self, last: LevelRecipe, *settings: Any) -> str:
        """Names the result of a step that has these settings, and rests on the levels up to `last`."""
        plan, levels = self.plan, self.plan.levels[: self.plan.levels.index(last) + 1]
        tracks = [self.corpus.keys.get(track) for level in levels for track in level.windows]
        return key_of(self.corpus.seed, plan.target.name, plan.folds, self.data_key, levels, tracks, settings)

    def prefix(self, residues: int) -> Layout:
        """The first chains, as many as hold this number of residues. The order is random."""
        return Layout(self._lengths[(self._starts < residues) & (self._lengths > 0)].tolist())

    def blocks(
        self, windows: Mapping[str, int], chosen: NDArray[np.bool_], rng: np.random.Generator | None = None
    ) -> Iterator[Block]:
        """The `chosen` chains with the tracks of `windows`: in order, or in shards shuffled by `rng`."""
        shards = [shard for shard in self.corpus.shards if chosen[shard.start : shard.stop].any()]
        if rng is not None:
            shards = [shards[index] for index in rng.permutation(len(shards))]
        shard_bytes = 4 * SHARD_RESIDUES * sum(self.plan.widths[track] for track in windows)
        count = -(-len(shards) // max(1, BLOCK_BYTES // shard_bytes))
        for part in np.array_split(np.arange(len(shards)), count) if shards else ():
            yield self._load(windows, [shards[index] for index in part], chosen)

    def _load(self, windows: Mapping[str, int], shards: list[range], chosen: NDArray[np.bool_]) -> Block:
        chains = [index for shard in shards for index in shard if chosen[index]]
        layout = Layout(self._lengths[chains].tolist())
        residues = np.concatenate([self._starts[index] + np.arange(self._lengths[index]) for index in chains])
        tracks: Tracks = {}
        for name in windows.keys() & self.corpus.keys.keys():
            if name == RESIDUE_TRACK:
                tracks[name] = np.full(layout.size, PADDING, dtype=np.uint8)
            else:
                tracks[name] = np.zeros((layout.size, self.plan.widths[name]), dtype=np.float32)
            stored = joined.from_iterable(self.corpus.read(name, shard, chosen) for shard in shards)
            for span, rows in zip(layout.spans, stored, strict=True):
                tracks[name][span] = rows
        for level, probabilities in self.consensus.items():
            if level in windows or level + SURROUNDINGS in windows:
                tracks |= context_tracks(level, probabilities[residues], self.priors, windows, layout)
        return Block(tracks, layout, residues)
