"""The one place that imports Numba.

A compiled function may call only other compiled functions of its own file, and this package's: the cache
does not notice edits elsewhere.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from segmenter._util.jit.cache import compile_cached

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial loops survive a fork, and these two flags vectorise sums without breaking NaN.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}

_compiling = threading.RLock()


def jit(function: Function) -> Function:
    """Compile on first call, through a cache on disk whose failure costs only the time to compile."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT
        return function
    compile_uncached = dispatcher.compile
    owners = []  # Numba unloads code when the dispatcher that made it is collected

    def compile_for(signature: tuple[Any, ...]) -> Any:
        with _compiling:
            if signature not in dispatcher.overloads and (
                owner := compile_cached(function, signature, _OPTIONS)
            ):
                owners.append(owner)
                dispatcher.add_overload(*owner.overloads.values())
            return compile_uncached(signature)  # which returns at once if the code is there by now

    # Reached only for new types of arguments, so that a call costs no more than with Numba alone.
    dispatcher.compile = compile_for
    return dispatcher


def jit_helper(function: Function) -> Function:
    """A part of a compiled function. Python never calls it, so it compiles sooner and needs no cache."""
    return register_jitable(**_OPTIONS)(function)
