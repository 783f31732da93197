"""ProMod3's structure database: states, accessible areas, angles and sequence profiles."""

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scripts.data.chains import Chain, find_substrings

_FIRST_CHAIN = 0x4D
_FILE_ORDER = "ACDEFGHIKLMNPQRSTVWY"
_PROFILE_ORDER = "ARNDCQEGHILKMFPSTWYV"
# The eighth array, the structure profile, is made from the answer. It is never read.
_ARRAYS = (
    ("letter", "u1", 1),
    ("backbone", "<u2", 12),
    ("angles", "<i2", 2),
    ("area", "<u2", 1),
    ("depth", "<u2", 1),
    ("state", "u1", 1),
    ("profile", "<i2", 20),
)
# Theoretical maxima in square angstroms (Tien et al. 2013), in _PROFILE_ORDER.
_MAX_AREAS = (
    129,
    274,
    195,
    193,
    167,
    225,
    223,
    104,
    224,
    197,
    201,
    236,
    224,
    240,
    159,
    155,
    172,
    285,
    263,
    174,
)


class StructureDatabase:
    """The chains of `structure_db.dat`."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            self._data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._position = _FIRST_CHAIN
        self._spans: dict[str, slice] = {}
        for _ in range(*self._unpack("<Q")):
            name = f"promod-{self._text()}{self._text()}"
            offset, length, first_number, *_ = self._unpack("<IHH3f")
            if name in self._spans:
                name = f"{name}-{first_number}"
            self._spans[name] = slice(offset, offset + length)
        self._arrays = {name: self._array(dtype, width) for name, dtype, width in _ARRAYS}

    def chains(self) -> list[Chain]:
        letters, states = (self._arrays[name].tobytes().decode() for name in ("letter", "state"))
        maxima = np.full(256, np.nan)
        maxima[list(_PROFILE_ORDER.encode())] = _MAX_AREAS
        rsa = np.minimum(self._arrays["area"] / maxima[self._arrays["letter"]], 1).ravel()
        texts = np.array([f"{number / 1000:.3f}" for number in range(1001)] + ["nan"], dtype=object)
        cells = texts[np.nan_to_num(np.rint(rsa * 1000), nan=1001).astype(int)]
        degrees = np.rint(np.degrees(self._arrays["angles"] / 1000)).clip(-180, 180).astype(int)
        phi, psi = np.array([str(number) for number in range(-180, 181)], dtype=object)[degrees.T + 180]
        for span in self._spans.values():
            phi[span.start] = psi[span.stop - 1] = "nan"  # undefined, though the file has a number there
        return [
            Chain(
                name,
                letters[span],
                states[span],
                "1" * (span.stop - span.start),
                rsa=",".join(cells[span]),
                phi=",".join(phi[span]),
                psi=",".join(psi[span]),
            )
            for name, span in self._spans.items()
        ]

    def write_profiles(self, path: Path, ids: Sequence[str]) -> None:
        blocks = [self._arrays["profile"][self._spans[name]] for name in ids]
        columns = [_FILE_ORDER.index(letter) for letter in _PROFILE_ORDER]
        np.savez(
            path,
            ids=np.array(ids),
            offsets=np.cumsum([0, *map(len, blocks)], dtype=np.int64),
            frequencies=np.concatenate(blocks).take(columns, axis=1),
        )

    def _unpack(self, layout: str) -> tuple:
        values = struct.unpack_from(layout, self._data, self._position)
        self._position += struct.calcsize(layout)
        return values

    def _text(self) -> str:
        (length,) = self._unpack("<I")
        return self._unpack(f"{length}s")[0].decode()

    def _array(self, dtype: str, width: int) -> np.ndarray:
        (count,) = self._unpack("<Q")
        array = np.frombuffer(self._data, dtype, count * width, self._position).reshape(count, width)
        self._position += array.nbytes
        return array


def lend_values(donors: Sequence[Chain], chains: Sequence[Chain]) -> list[Chain]:
    """Give each chain the RSA and angles of the donors that it holds verbatim. The longest donor wins."""
    hits = sorted(find_substrings(donors, chains), key=lambda hit: len(hit[0].sequence))
    for column in ("rsa", "phi", "psi"):
        lent: dict[str, list[str]] = {}
        for donor, chain, start in hits:
            cells = lent.setdefault(chain.id, ["nan"] * len(chain.sequence))
            cells[start : start + len(donor.sequence)] = getattr(donor, column).split(",")
        chains = [chain._replace(**{column: ",".join(lent.get(chain.id, ()))}) for chain in chains]
    return list(chains)


def copies(chains: Sequence[Chain], tests: Sequence[Chain]) -> list[Chain]:
    """The chains that occur verbatim in a test chain."""
    found = {chain.id for chain, _, _ in find_substrings(chains, tests)}
    return [chain for chain in chains if chain.id in found]
