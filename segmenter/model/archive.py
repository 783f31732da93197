"""The arrays of an .npz file, read only when asked for and only if they have the shape that is expected."""

import tokenize
import zipfile
import zlib
from collections.abc import Callable
from copy import copy
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from segmenter.errors import ModelError

MAX_MODEL_BYTES = 256_000_000

# What zipfile and NumPy raise, between them, for altered bytes.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    ValueError,
)
_LARGEST_VALUE = 1e9  # far above any fitted value, and too small to overflow float32 scores


class Archive:
    """Hands out arrays only after the checks that compiled loops leave out. Raises one of DAMAGE."""

    def __init__(self, stream: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(stream)
        self._stored: Callable[[str], str] = str
        members = self._zip.infolist()
        if (size := sum(member.file_size for member in members)) > MAX_MODEL_BYTES:
            raise ModelError(
                f"it unpacks to {size:,} bytes, and a model may have at most {MAX_MODEL_BYTES:,}"
            )
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("an array is compressed in a way that NumPy never uses")
        self._names = {member.filename for member in members}

    def __contains__(self, name: str) -> bool:
        return f"{self._stored(name)}.npy" in self._names

    def renamed(self, stored: Callable[[str], str]) -> "Archive":
        """A view in which the array `name` is this one's `stored(name)`."""
        view = copy(self)
        view._stored = lambda name: self._stored(stored(name))
        return view

    def within(self, folder: str) -> "Archive":
        return self.renamed(lambda name: f"{folder}/{name}")

    def text(self, name: str, longest: int) -> bytes:
        """An array of at most `longest` bytes."""
        array = self._read(
            name, lambda shape, dtype: dtype == np.uint8 and len(shape) == 1 and shape[0] <= longest
        )
        return array.tobytes()

    def take(self, name: str, *shape: int, dtype: type | None = np.float32) -> NDArray:
        array = self._read(name, lambda found, kind: found == shape and kind.kind == "f")
        if not float(np.abs(array).max()) < _LARGEST_VALUE:
            raise ValueError(f"{self._stored(name)} holds NaN, infinite or absurd values")
        return np.ascontiguousarray(array, dtype=dtype)

    def distributions(self, name: str, *shape: int, dtype: type = np.float64) -> NDArray:
        array = self.take(name, *shape, dtype=dtype)
        if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > 1e-4:
            raise ValueError(f"{self._stored(name)} does not hold probabilities")
        return array

    def _read(self, name: str, is_expected: Callable[[tuple[int, ...], np.dtype], bool]) -> NDArray:
        stored = self._stored(name)
        if name not in self:
            raise ValueError(f"{stored} is missing")
        with self._zip.open(f"{stored}.npy") as stream:
            read_header = (
                npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            )
            shape, is_by_column, dtype = read_header(stream)
            if not is_expected(shape, dtype):
                raise ValueError(f"{stored} is {dtype} of shape {shape}, which does not fit the recipe")
            # The size comes from the archive, whose total is limited, and never from the header.
            values = np.frombuffer(bytearray(stream.read(MAX_MODEL_BYTES)), dtype=dtype)
        return values.reshape(shape, order="F" if is_by_column else "C")
