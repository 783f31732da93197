"""What every encoder provides, and how a network reads chains of any length in bounded memory."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter.records import Protein
from segmenter.runtime import Runtime

Floats = NDArray[np.float32]

_OVERLAP = 128  # residues, between two tiles


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An encoder's table in a recipe."""


Chosen = TypeVar("Chosen", bound=Settings)


@dataclass(frozen=True)
class Encoder(ABC, Generic[Chosen]):
    """An encoder is a plain value. Whatever it loads to run is cached outside it, so that it pickles."""

    settings: Chosen
    arrays: Mapping[str, NDArray] = field(default_factory=dict, compare=False, repr=False)  # what it learned

    kind: ClassVar[str]
    settings_type: ClassVar[type[Settings]] = Settings
    gives_codes: ClassVar[bool] = False  # letter codes, shape (L,), which kernels look up as one-hot vectors
    is_standardised: ClassVar[bool] = True  # whether training rescales its columns
    is_pretrained: ClassVar[bool] = False  # a large network: downloaded, worth caching, and able to use a GPU

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of each residue's vector."""

    @property
    def needs_profile(self) -> bool:
        return False

    @abstractmethod
    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        """An array of shape (L, width) for each protein, which must not depend on the other proteins."""

    @property
    def base(self) -> "Encoder | None":
        """A costly encoder that this one builds on, and that a model's other encoders may share."""
        return None

    def encode_on(self, proteins: Sequence[Protein], rows: list[NDArray], runtime: Runtime) -> list[NDArray]:
        """`encode`, given the `rows` that its base made."""
        return rows

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        """The learned arrays that a model file must hold for it."""
        return {}

    def precision(self, runtime: Runtime) -> str | None:
        """What its network computes in, if it has one."""
        return None

    def pinned(self, runtime: Runtime) -> Self:
        """The encoder as a new model records it, with whatever the recipe left open decided."""
        return self

    def fingerprint(self, runtime: Runtime) -> str:
        """Equal fingerprints promise equal vectors."""
        digest = hashlib.sha256(msgspec.json.encode([self.kind, self._identity(runtime)]))
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()

    def software(self, runtime: Runtime) -> dict[str, str]:
        """The versions of the code that computes its vectors, by name."""
        return {}

    def _identity(self, runtime: Runtime) -> Any:
        return self.pinned(runtime).settings, self.software(runtime)

    def with_arrays(self, arrays: Mapping[str, NDArray]) -> Self:
        return replace(self, arrays=dict(arrays))


def tiles(length: int, longest: int) -> list[tuple[int, int]]:
    """Evenly spaced spans of at most `longest` residues that cover a chain and overlap."""
    if length <= longest:
        return [(0, length)]
    count = -(-(length - _OVERLAP) // (longest - _OVERLAP))
    size = -(-(length + (count - 1) * _OVERLAP) // count)
    starts = np.linspace(0, length - size, count).round().astype(int)
    return [(start, start + size) for start in starts.tolist()]


def tiled(run: Callable[[slice], Floats], length: int, longest: int, width: int) -> Floats:
    """The rows that `run` gives for each tile, blended where tiles overlap: shape (length, width)."""
    if length <= longest:
        return run(slice(0, length))
    blend = np.zeros((length, width), dtype=np.float32)
    shares = np.zeros(length, dtype=np.float32)
    for start, end in tiles(length, longest):
        # A running weighted mean; in an overlap, a residue trusts the tile whose edge is farther.
        inward = np.arange(1, end - start + 1, dtype=np.float32)
        share = np.minimum(inward, inward[::-1])
        shares[start:end] += share
        blend[start:end] += (share / shares[start:end])[:, None] * (run(slice(start, end)) - blend[start:end])
    return blend
