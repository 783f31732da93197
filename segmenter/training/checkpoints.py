"""A folder of finished steps, from which a killed training goes on."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.errors import OutputError
from segmenter.model.archive import DAMAGE, Archive
from segmenter.model.modelfile import as_array, read_json

Step = TypeVar("Step")
Record = dict[str, Any]


def key_of(*parts: Any) -> str:
    """A name for a result, from everything that it depends on."""
    return hashlib.sha256(msgspec.json.encode([__version__, *parts])).hexdigest()[:32]


def generator(*parts: Any) -> np.random.Generator:
    """Each step has its own random numbers, so that skipping finished steps changes nothing."""
    return np.random.default_rng(list(hashlib.sha256(msgspec.json.encode(parts)).digest()))


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._root = folder / "segmenter-training"

    def path(self, name: str) -> Path:
        path = self._root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{self._root.parent}: cannot keep checkpoints: {error.strerror}") from error
        return path

    def step(
        self,
        key: str,
        compute: Callable[[], tuple[Mapping[str, NDArray], Record]],
        read: Callable[[Archive, Record], Step],
    ) -> Step:
        """`read` of the arrays and record that `compute` gave, in this run or an earlier one."""
        path = self.path(f"steps/{key}.npz")

        def load() -> Step:
            with path.open("rb") as stream:
                archive = Archive(stream)
                return read(archive, read_json(archive, "record"))

        with suppress(*DAMAGE):
            return load()
        arrays, record = compute()
        members: dict[str, Any] = {"record": as_array(record), **arrays}
        with atomic_write(path) as stream:
            np.savez(stream, **members)
        return load()

    def remove(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
        with suppress(OSError):
            self._root.parent.rmdir()
