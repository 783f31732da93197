"""Numba's cache files, made safe to share and to damage.

Numba numbers a function's files without a lock, and runs whatever machine code it finds in them. So each
function, signature and processor has a folder of its own here, which appears whole and with a checksum.
"""

import hashlib
import logging
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

_SEAL = "sha256"


@cache
def announce(message: str) -> None:
    """Tell, once, why a run is slow to start. The command line prints it; a program may listen for it."""
    logging.getLogger("segmenter.compiler").info(message)


def compile_cached(function: Callable[..., Any], signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A new dispatcher that holds the code for `signature` alone, or None if no cache would serve."""
    source = Path(function.__code__.co_filename)
    key = hashlib.sha256(f"{_platform()} {source} {signature}".encode(errors="replace")).hexdigest()[:20]
    for root in _roots(source):
        folder = root / f"{source.stem}.{function.__name__}.{key}"
        with suppress(OSError):
            if _is_intact(folder, source):
                return _compiled(_dispatcher_in(folder, function, options), signature)
            if folder.exists():
                shutil.rmtree(folder)
            staging = root / f".{secrets.token_hex(8)}.partial"
            try:
                blank = _dispatcher_in(staging, function, options)
                announce("compiling for this processor, which takes some seconds and is done only once")
                dispatcher = _compiled(blank, signature)
                if any(staging.rglob("*.nbc")):  # written last
                    with suppress(OSError):  # the disk is full, or another process was quicker
                        (staging / _SEAL).write_bytes(_checksum(staging, source))
                        staging.rename(folder)
                return dispatcher
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    announce("compiling, as every run must until NUMBA_CACHE_DIR names a folder that can be written to")
    return None


def _roots(source: Path) -> Iterator[Path]:
    """Where Numba itself would look, in its order."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "segmenter")
    yield source.parent / "__pycache__" / "numba"
    home = os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache")  # noqa: PTH111 - never raises
    if not home.startswith("~"):
        yield Path(home, "numba", "segmenter")


@cache
def _platform() -> str:
    config = numba.config
    features = ""
    with suppress(RuntimeError):  # not every system lists them
        features = binding.get_host_cpu_features().flatten()
    processor = binding.get_process_triple(), binding.get_host_cpu_name(), features
    overrides = config.CPU_NAME, config.CPU_FEATURES, config.ENABLE_AVX, config.BOUNDSCHECK
    return str((sys.implementation.cache_tag, numba.__version__, processor, overrides))


def _dispatcher_in(folder: Path, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError as error:  # Numba found nowhere to write
        raise PermissionError(folder) from error
    finally:
        numba.config.CACHE_DIR = usual
    if not Path(dispatcher.stats.cache_path).is_relative_to(folder):  # it fell back on an unchecked folder
        raise PermissionError(folder)
    return dispatcher


def _compiled(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    # A failure to save leaves the code usable. A fault of the function itself shows again without the cache.
    with suppress(Exception):
        dispatcher.compile(signature)
    return dispatcher if dispatcher.overloads else None


def _is_intact(folder: Path, source: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes() == _checksum(folder, source)
    except OSError:
        return False


def _checksum(folder: Path, source: Path) -> bytes:
    """Of the cached files and of what they were made from, so that stale and damaged are one case."""
    digest = hashlib.sha256()
    for file in (source, *sorted(Path(__file__).parent.glob("*.py")), *sorted(folder.rglob("*.nb[ic]"))):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest().encode()
