"""A training set laid out as one long set of tracks, with its folds."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import PADDING, family_of
from segmenter.cascade.recipe import Recipe
from segmenter.errors import InputError
from segmenter.features.embedding_cache import embed
from segmenter.features.encoders import STANDARDISED_TRACKS, Standardiser, chain_tracks, checked_profile
from segmenter.features.esm import EsmEncoder
from segmenter.features.windows import MARGIN, Tracks
from segmenter.model.parallel import in_groups
from segmenter.records import LabelledProtein

Progress = Callable[[str], None]

_EMBEDDED_AT_ONCE = 8_000  # residues
_STANDARDISING_SAMPLE = 20_000


class Corpus:
    """Chains end to end, with MARGIN rows between them. Every array here has one entry for each row."""

    def __init__(self, chains: Sequence[LabelledProtein], recipe: Recipe, rng: np.random.Generator) -> None:
        self.chains, self.recipe = chains, recipe
        self.spans: list[slice] = []
        self.size = MARGIN
        for chain in chains:
            self.spans.append(slice(self.size, self.size + len(chain.states)))
            self.size += len(chain.states) + MARGIN
        self.labels = np.zeros(self.size, dtype=np.int64)
        self.scored = np.zeros(self.size, dtype=bool)
        self.folds = np.full(self.size, -1)  # -1 between chains
        # Copies of one sequence share a fold, or each would give the other's labels away.
        sequences = list(dict.fromkeys(chain.protein.sequence for chain in chains))
        fold_of = dict(zip(sequences, rng.permutation(len(sequences)) % recipe.folds, strict=True))
        for chain, span in zip(chains, self.spans, strict=True):
            self.labels[span] = recipe.scheme.encode(chain.states)
            self.scored[span] = chain.mask
            self.folds[span] = fold_of[chain.protein.sequence]
        counts = np.bincount(self.labels[self.scored], minlength=len(recipe.scheme.classes))
        self._check(len(sequences), counts)
        self.priors = (counts + 1) / (counts + 1).sum()
        self.tracks: Tracks = {}

    def _check(self, distinct: int, counts: NDArray[np.int64]) -> None:
        recipe = self.recipe
        if distinct < recipe.folds:
            raise InputError(
                f"{recipe.folds} folds need {recipe.folds} distinct proteins; the data has {distinct}"
            )
        landmarks = max(level.landmarks for level in recipe.levels)
        fewest = min(len(self.training_rows(fold)) for fold in range(recipe.folds))
        if fewest < landmarks:
            raise InputError(
                f"a fold leaves {fewest} labelled residues to train on, fewer than the recipe's {landmarks} "
                "landmarks: give more data, or a recipe with fewer landmarks"
            )
        present = [state for state, count in zip(recipe.scheme.classes, counts, strict=True) if count]
        if len(present) < 2:
            raise InputError(f"every labelled residue is {present[0]}; training needs at least two classes")
        if all(family_of(state) == state for state in present) and any(
            family_of(state) != state for state in recipe.scheme.classes
        ):
            raise InputError("the data has only three states, and the reduction 'none' needs DSSP's eight")
        if "profile" in recipe.tracks:
            for chain in self.chains:
                checked_profile(chain.protein)

    def training_rows(self, fold: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.scored & (self.folds != fold))

    def add_tracks(self, span: slice, tracks: Tracks) -> None:
        """Copy one chain's tracks into place."""
        for name, track in tracks.items():
            if name not in self.tracks:
                shape = (self.size, *track.shape[1:])
                self.tracks[name] = np.full(shape, PADDING if track.ndim == 1 else 0, dtype=track.dtype)
            self.tracks[name][span] = track[MARGIN:-MARGIN]

    def encode(self, encoder: EsmEncoder | None, threads: int, progress: Progress) -> dict[str, Standardiser]:
        """Fill in the input tracks, and return what standardised them."""
        done = 0
        for group in in_groups((chain.protein for chain in self.chains), _EMBEDDED_AT_ONCE):
            embeddings: Sequence[NDArray | None] = [None] * len(group)
            if encoder:
                progress(f"embedding protein {done + 1:,} of {len(self.chains):,}")
                # Rounded as the cache rounds, so that the model is the same with or without one.
                sequences = [protein.sequence for protein in group]
                embeddings = [
                    rows.astype(np.float16, copy=False) for rows in embed(encoder, sequences, threads)
                ]
            for protein, embedding in zip(group, embeddings, strict=True):
                self.add_tracks(self.spans[done], chain_tracks(protein, self.recipe.tracks, embedding))
                done += 1
        return {name: self._standardise(name) for name in STANDARDISED_TRACKS if name in self.tracks}

    def _standardise(self, name: str) -> Standardiser:
        rows = np.flatnonzero(self.folds >= 0)
        sample = self.tracks[name][rows[:: 1 + len(rows) // _STANDARDISING_SAMPLE]]
        standardiser = Standardiser(sample.mean(axis=0), 1 / np.maximum(sample.std(axis=0), np.float32(1e-3)))
        for span in self.spans:
            standardiser.apply(self.tracks[name][span])
        return standardiser

    def checksum(self) -> str:
        """SHA-256 of what was learned from, whatever files it came in."""
        digest = hashlib.sha256()
        for chain in self.chains:
            digest.update(f"{chain.protein.sequence}\n{chain.states}\n".encode() + chain.mask.tobytes())
            if "profile" in self.recipe.tracks:
                digest.update(checked_profile(chain.protein).astype("<f4").tobytes())
        return digest.hexdigest()
