"""Running a network on chains of any length, in bounded memory."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_OVERLAP = 128


def tiles(length: int, longest: int) -> list[tuple[int, int]]:
    """Evenly spaced spans of at most `longest` residues that cover a chain and overlap."""
    if length <= longest:
        return [(0, length)]
    count = -(-(length - _OVERLAP) // (longest - _OVERLAP))
    size = -(-(length + (count - 1) * _OVERLAP) // count)
    return [
        (start, start + size) for start in np.linspace(0, length - size, count).round().astype(int).tolist()
    ]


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
