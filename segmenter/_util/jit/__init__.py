"""The one place that imports Numba, and the care that its cache needs.

Numba numbers a function's files without a lock, and runs whatever machine code it finds in them. So a lock is
held while it saves what it has compiled, and a module's files are dropped if their checksum differs.

A compiled function may call only other compiled functions of its own file, and this package's: the cache
does not notice edits elsewhere.
"""

import logging
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import is_jitted, register_jitable

from segmenter._util.caches import crc32_of, is_sealed, seal, wait_for_lock

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial loops survive a fork, and these two flags vectorise sums without breaking NaN.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_ROOM_NEEDED = 1 << 21  # bytes, for the code of one module


def jit(function: Function) -> Function:
    """Compile on first call, and keep the code for later runs if there is anywhere to write it."""
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
        if is_jitted(dispatcher):  # as it is not under NUMBA_DISABLE_JIT
            _kept[dispatcher] = _checked(
                Path(dispatcher.stats.cache_path), Path(function.__code__.co_filename)
            )
    except (RuntimeError, OSError):
        dispatcher = numba.njit(**_OPTIONS)(function)
        _kept[dispatcher] = None
    return dispatcher


def jit_helper(function: Function) -> Function:
    """A part of a compiled function. Python never calls it, so it compiles sooner and needs no cache."""
    return register_jitable(**_OPTIONS)(function)


class _KeptCode:
    """The files in which Numba keeps the functions of one module."""

    def __init__(self, folder: Path, source: Path) -> None:
        self._folder, self._module = folder, source.stem
        self._record = folder / f"{source.stem}.crc32"
        self._key = str(crc32_of([source, *sorted(Path(__file__).parent.glob("*.py"))], numba.__version__))

    def drop_if_damaged(self) -> None:
        """Or if stale. Raises OSError on a full disk, where Numba would fail in the middle of a run."""
        if is_sealed(self._record, self._files(), self._key):
            return
        with self.changing():
            if not is_sealed(self._record, self._files(), self._key):  # another process was not just saving
                for file in self._files():
                    file.unlink(missing_ok=True)
                with tempfile.TemporaryFile(dir=self._folder) as probe:
                    probe.write(bytes(_ROOM_NEEDED))

    @contextmanager
    def changing(self) -> Iterator[None]:
        with ExitStack() as stack:
            with suppress(OSError):  # a file system that cannot lock
                stack.enter_context(wait_for_lock(self._folder / "numba.lock"))
            yield
            with suppress(OSError):
                seal(self._record, self._files(), self._key)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"{self._module}.*.nb[ic]"))


@cache
def _checked(folder: Path, source: Path) -> _KeptCode:
    code = _KeptCode(folder, source)
    code.drop_if_damaged()
    return code


@cache
def _announce(message: str) -> None:
    """Tell, once, why a run is slow to start. The command line prints it; a program may listen for it."""
    logging.getLogger("segmenter.compiler").info(message)


class _Saving(event.Listener):
    """Numba saves a function between the end of its compilation and the release of the compiler."""

    def __init__(self) -> None:
        self._held: dict[int, ExitStack] = {}  # by thread

    def on_start(self, happening: Any) -> None:
        if happening.kind == "numba:compile" and (dispatcher := happening.data["dispatcher"]) in _kept:
            _announce(
                "compiling for this processor, which takes some seconds and is done only once"
                if _kept[dispatcher]
                else "compiling, as every run must until NUMBA_CACHE_DIR names a writable folder with space"
            )

    def on_end(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            if held := self._held.pop(threading.get_ident(), None):
                held.close()
        elif code := _kept.get(happening.data["dispatcher"]):
            self._held.setdefault(threading.get_ident(), ExitStack()).enter_context(code.changing())


_kept: dict[Any, _KeptCode | None] = {}  # by dispatcher
_saving = _Saving()
event.register("numba:compile", _saving)
event.register("numba:compiler_lock", _saving)
