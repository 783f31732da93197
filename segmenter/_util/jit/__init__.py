"""The one place that imports Numba.

A compiled function may call only compiled functions of its own file: the cache does not notice edits
elsewhere. For the same reason, delete the cached `*.nbi` files after editing `vectors`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial loops survive a fork, and these two flags vectorise sums without breaking NaN.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def jit(function: Function) -> Function:
    """Compile on first call, caching on disk where some cache folder is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)
