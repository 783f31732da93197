"""How much memory this process may use, which in a container or a cluster's job is not the machine's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from segmenter.errors import InputError

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MEGABYTE = 1 << 20


def memory_limit() -> int | None:
    """The tightest limit in bytes, or None if none is known."""
    return min((limit for limit in (*_of_machine(), *_of_cgroups(), *_of_slurm()) if limit > 0), default=None)


def _of_machine() -> Iterator[int]:
    with suppress(AttributeError, OSError, ValueError):  # Windows has no sysconf
        yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _of_cgroups() -> Iterator[int]:
    """A limit may be set on the process's own group or on any above it, in version 1 or 2 of cgroups."""
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            group = PurePosixPath(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):  # no limit is written as "max"
                    yield int((_GROUPS / controllers / level / file).read_text())


def _of_slurm() -> Iterator[int]:
    """Some clusters enforce `--mem` by watching the job, and set no cgroup."""
    with suppress(KeyError, ValueError):
        yield int(os.environ["SLURM_MEM_PER_NODE"]) * MEGABYTE
    with suppress(KeyError, ValueError):
        yield int(os.environ["SLURM_MEM_PER_CPU"]) * int(os.environ["SLURM_CPUS_ON_NODE"]) * MEGABYTE


class TooLargeError(InputError, MemoryError):
    """A problem that needs more memory than it may have."""


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if (limit := memory_limit()) and limit < n_bytes:
        raise TooLargeError(
            f"{what} would take {n_bytes / MEGABYTE:,.0f} MB of memory, "
            f"but this machine has {limit / MEGABYTE:,.0f} MB; {remedy}"
        )
