"""The tracks that a chain provides, and those that a level's probabilities add."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError
from segmenter.features.long_range import (
    COMPOSITION_WIDTH,
    SURROUNDINGS_PER_CLASS,
    fill_composition,
    fill_surroundings,
)
from segmenter.features.windows import MARGIN, ONE_HOT, RESIDUE_TRACK, Tracks, padded
from segmenter.records import Protein

SURROUNDINGS = ":surroundings"
FIXED_WIDTHS = {
    RESIDUE_TRACK: ONE_HOT.shape[1],
    "composition": COMPOSITION_WIDTH,
    "profile": 2 * len(AMINO_ACIDS),
}
STANDARDISED_TRACKS = ("profile", "esm")


@dataclass(frozen=True)
class Standardiser:
    """Brings each column of a track to zero mean and unit variance over the training residues."""

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]

    def apply(self, rows: NDArray[np.float32]) -> None:
        rows -= self.mean
        rows *= self.scale


def chain_tracks(protein: Protein, wanted: Collection[str], embedding: NDArray | None) -> Tracks:
    """The input tracks of one chain, not yet standardised."""
    codes = encode_residues(protein.sequence)
    tracks = {RESIDUE_TRACK: padded(codes)}
    if "composition" in wanted:
        tracks["composition"] = np.zeros((len(codes) + 2 * MARGIN, COMPOSITION_WIDTH), dtype=np.float32)
        fill_composition(tracks["composition"][MARGIN:-MARGIN], codes)
    if "profile" in wanted:
        # Avoided and favoured residues say different things, so each sign gets its own columns.
        scores = checked_profile(protein)
        tracks["profile"] = padded(np.hstack([scores.clip(-8, 0), np.tanh(scores.clip(0) / 4)]))
    if embedding is not None:
        tracks["esm"] = padded(embedding)
    return tracks


def checked_profile(protein: Protein) -> NDArray[np.float32]:
    if protein.profile is None:
        problem = "has no profile, and this model needs one: give a PSSM or an alignment (--profile)"
    elif protein.profile.shape != (expected := (len(protein.sequence), len(AMINO_ACIDS))):
        problem = f"has a profile of shape {protein.profile.shape}, where {expected} is needed"
    elif not np.isfinite(protein.profile).all():
        problem = "has a profile that holds NaN or infinity"
    else:
        return protein.profile
    raise InputError(f"{protein.id} {problem}", protein.source, protein.line)


def context_tracks(level: str, probabilities: NDArray, priors: NDArray, wanted: Collection[str]) -> Tracks:
    """What later levels may read of one level's probabilities, shape (L, Q), for one chain."""
    if level not in wanted and level + SURROUNDINGS not in wanted:
        return {}
    centred = padded(3 * (probabilities - priors.astype(np.float32)))
    tracks = {level: centred}
    if level + SURROUNDINGS in wanted:
        surroundings = np.zeros((len(centred), SURROUNDINGS_PER_CLASS * len(priors)), dtype=np.float32)
        fill_surroundings(surroundings[MARGIN:-MARGIN], centred[MARGIN:-MARGIN])
        tracks[level + SURROUNDINGS] = surroundings
    return tracks
