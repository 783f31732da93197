"""Running a program so that nothing of it outlives this process."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Waits on a pipe from us, which closes however we end, and then kills its process group.
_WATCHDOG = ("/bin/sh", "-c", "read -r never; kill -s KILL 0")


@contextmanager
def running(
    command: Sequence[str], folder: Path | None, environment: Mapping[str, str]
) -> Iterator["subprocess.Popen[bytes]"]:
    """The started program, with both its outputs on `stdout`. The block's end waits for it.

    It and all its children are killed if the block fails, or if this process ends, even by SIGKILL. MMseqs2
    runs its steps from a shell script, so killing the one process that we started would not be enough.
    """
    with ExitStack() as stack:
        group = None
        if os.name == "posix":
            group = stack.enter_context(
                subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
            ).pid
            stack.callback(os.kill, group, signal.SIGKILL)  # a fork of ours could hold its pipe open for ever
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=group,
        )
        stack.enter_context(process)
        try:
            yield process
        except BaseException:
            os.killpg(group, signal.SIGKILL) if group else process.kill()
            raise
