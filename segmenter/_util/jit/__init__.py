"""The one place that imports Numba.

A compiled function may call only other compiled functions of its own file, and this package's: the cache
does not notice edits elsewhere.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from segmenter._util.jit.cache import announce, compile_cached

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial loops survive a fork, and these two flags vectorise sums without breaking NaN.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}

_compiling = threading.RLock()


def jit(function: Function) -> Function:
    """Compile on first call, through a cache on disk whose failure costs only the time to compile.

    Numba's settings can move its cache, but can neither lock it nor check it. So the dispatcher's `compile`
    is wrapped, to look in `cache.py`'s folders first. If a later Numba does not allow that, it compiles in
    every process, with the same results.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    if not hasattr(dispatcher, "compile"):  # as with NUMBA_DISABLE_JIT
        return dispatcher
    compile_uncached = dispatcher.compile
    owners = []  # Numba unloads code when the dispatcher that made it is collected

    def add_cached(signature: tuple[Any, ...]) -> None:
        if signature not in dispatcher.overloads and (owner := compile_cached(function, signature, _OPTIONS)):
            owners.append(owner)
            dispatcher.add_overload(*owner.overloads.values())

    def compile_for(*arguments: Any, **options: Any) -> Any:
        with _compiling:
            try:
                add_cached(*arguments, **options)
            except (AttributeError, TypeError):
                announce(f"cannot cache compiled code with Numba {numba.__version__}, so every run compiles")
            return compile_uncached(*arguments, **options)  # which returns at once if the code is there

    # Reached only for new types of arguments, so that a call costs no more than with Numba alone.
    with suppress(AttributeError):
        dispatcher.compile = compile_for
    return dispatcher


def jit_helper(function: Function) -> Function:
    """A part of a compiled function. Python never calls it, so it compiles sooner and needs no cache."""
    return register_jitable(**_OPTIONS)(function)
