"""Refusing a problem that cannot fit in memory before any work is done on it."""

import os

from segmenter.errors import InputError

MEGABYTE = 2**20


class TooLargeError(InputError, MemoryError):
    """A problem that needs more memory than it may have."""


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    try:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        return  # Windows has no sysconf, but it refuses an impossible allocation at once
    if 0 < installed < n_bytes:
        raise TooLargeError(
            f"{what} would take {n_bytes / MEGABYTE:,.0f} MB of memory, "
            f"but this machine has {installed / MEGABYTE:,.0f} MB; {remedy}"
        )
