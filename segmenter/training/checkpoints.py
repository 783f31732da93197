"""A folder of finished steps, from which a killed training goes on."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter._util.caches import is_sealed, seal
from segmenter._util.files import atomic_write, writing_to
from segmenter._util.version import __version__
from segmenter.errors import OutputError
from segmenter.model.archive import DAMAGE, Archive
from segmenter.model.modelfile import as_array, read_json

Step = TypeVar("Step")
Record = dict[str, Any]

_ROOT = "segmenter-training"
_log = logging.getLogger(__name__)


def key_of(*parts: Any) -> str:
    """A name for a result, from everything that it depends on."""
    return hashlib.sha256(msgspec.json.encode([__version__, *parts])).hexdigest()[:32]


def generator(*parts: Any) -> np.random.Generator:
    """Each step has its own random numbers, so that skipping finished steps changes nothing."""
    return np.random.default_rng(list(hashlib.sha256(msgspec.json.encode(parts)).digest()))


class Checkpoints:
    """Runs may share a folder: a name holds all that its file depends on, and files appear whole."""

    def __init__(self, folder: Path) -> None:
        self._root = folder / _ROOT

    def path(self, name: str) -> Path:
        path = self._root / name
        with writing_to(self._root.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def has(self, name: str) -> bool:
        """Whether the file is exactly as `write` left it."""
        return is_sealed(self.path(f"{name}.crc32"), [self.path(name)], name)

    def write(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        with atomic_write(self.path(name)) as stream:
            write(stream)
        with writing_to(self._root.parent):
            seal(self.path(f"{name}.crc32"), [self.path(name)], name)

    def step(
        self,
        key: str,
        compute: Callable[[], tuple[Mapping[str, NDArray], Record]],
        read: Callable[[Archive, Record], Step],
    ) -> Step:
        """`read` of the arrays and record that `compute` gave, in this run or an earlier one."""
        name = f"steps/{key}.npz"

        def load() -> Step:
            with self.path(name).open("rb") as stream:
                archive = Archive(stream)
                return read(archive, read_json(archive, "record"))

        if self.has(name):
            with suppress(*DAMAGE):  # whole, but perhaps laid out by other code
                return load()
        arrays, record = compute()
        members: dict[str, Any] = {"record": as_array(record), **arrays}
        self.write(name, lambda stream: np.savez(stream, **members))
        return load()


@contextmanager
def private_checkpoints(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, and remove its checkpoints if the block finishes."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise OutputError(
            f"{folder}: another run is training this model file; wait until it ends, or choose another -o "
            f"(if none is running, delete {lock.lock_file})"
        ) from None
    except OSError as error:
        _log.warning("cannot lock %s (%s); delete it yourself afterwards", folder, error.strerror or error)
    try:
        yield
        if lock.is_locked:
            shutil.rmtree(folder / _ROOT, ignore_errors=True)
    finally:
        if lock.is_locked:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                folder.rmdir()
