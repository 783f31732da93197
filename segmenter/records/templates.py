"""The relatives of known structure that were found for one chain."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TEMPLATE_FEATURES = 24  # the columns of the track, which segmenter/templates/track.py defines


class Hit(NamedTuple):
    """One alignment to a template. Positions count from 1 and include both ends."""

    name: str
    start: int
    end: int
    identity: float  # the fraction of aligned pairs that are equal
    evalue: float


@dataclass(frozen=True, eq=False)
class Templates:
    """A chain's templates.

    Parameters
    ----------
    hits : tuple of Hit
        The best comes first.
    leading : array of shape (L,)
        The index of the hit that counts most at each residue, or -1 where there is none.
    features : array of shape (L, TEMPLATE_FEATURES), optional
        What the cascade reads. A chain without hits has none, and a prediction does not keep them.
    """

    hits: tuple[Hit, ...]
    leading: NDArray[np.int32] = field(repr=False)
    features: NDArray[np.float32] | None = field(default=None, repr=False)

    @classmethod
    def none(cls, length: int) -> "Templates":
        return cls((), np.full(length, -1, dtype=np.int32))

    @property
    def covered(self) -> NDArray[np.bool_]:
        """The residues that rest on a template. Shape (L,)."""
        return self.leading >= 0

    @property
    def coverage(self) -> float:
        return float(self.covered.mean())

    @property
    def best(self) -> Hit | None:
        """The hit that leads at the most residues."""
        return self.hits[np.bincount(self.leading + 1)[1:].argmax()] if self.hits else None

    @property
    def names(self) -> list[str]:
        """The leading template of each residue, or an empty string."""
        names = [*(hit.name for hit in self.hits), ""]
        return [names[index] for index in self.leading.tolist()]

    @property
    def identities(self) -> NDArray[np.float64]:
        """The identity of each residue's leading template, or NaN. Shape (L,)."""
        return np.array([*(hit.identity for hit in self.hits), np.nan])[self.leading]
