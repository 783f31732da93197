"""A protein's profile as a track."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS
from segmenter.encoders.encoder import Encoder, Settings
from segmenter.errors import InputError
from segmenter.records import Protein
from segmenter.runtime import Runtime


class Profile(Encoder[Settings]):
    kind = "profile"
    needs_profile = True
    width = 2 * len(AMINO_ACIDS)

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        return [split_scores(checked_profile(protein)) for protein in proteins]


ENCODERS = (Profile,)


def split_scores(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Avoided and favoured residues say different things, so each sign gets its own bounded columns."""
    return np.concatenate([scores.clip(-8, 0), np.tanh(scores.clip(0) / 4)], axis=-1)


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
