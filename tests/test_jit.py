"""The cache of compiled code never stops or changes a run. Each run is a process with capped memory."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import segmenter

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits"),
]

PROGRAM = """
import fcntl, json, resource, sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
if sys.argv[1:] == ["full"]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

def require_the_lock(name, paths):
    if name == "os.rename" and str(paths[1]).endswith((".nbi", ".nbc")):
        with Path(paths[1]).with_name("numba.lock").open("a") as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sys.exit("Numba saved a file while nobody held the lock")

sys.addaudithook(require_the_lock)

from numba.core import event
from segmenter._util.jit import jit

@jit
def square(x):
    return x * x

@jit
def outer(x):
    return square(x) + 1

with event.install_recorder("numba:compile") as recorder, ThreadPoolExecutor(2) as pool:
    if "floats" in sys.argv:
        outer(0.5)
    values = [*pool.map(outer, [3, 4]), outer(0.5)]
print(json.dumps([values, sum(happening.is_start for _, happening in recorder.buffer)]))
"""
EVERYTHING = 4  # two functions, two signatures


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jit")
    (folder / "loops.py").write_text(PROGRAM)
    assert compilations(folder, folder / "cache") == EVERYTHING
    return folder


@pytest.fixture
def cache(warm, tmp_path):
    return shutil.copytree(warm / "cache", tmp_path / "cache")


def start(folder, cache, *arguments, **variables):
    root = str(Path(segmenter.__file__).parents[1])
    variables |= {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": root, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-B", folder / "loops.py", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | variables, text=True, **pipes)


def finish(process):
    """Check the program's results, and count what it had to compile."""
    output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    values, count = json.loads(output)
    assert values == [10, 17, 1.25]
    return count


def compilations(*arguments, **variables):
    return finish(start(*arguments, **variables))


def test_damaged_machine_code_is_compiled_again_and_mended(warm, cache):
    code = next(cache.rglob("loops.outer*.nbc"))
    content = bytearray(code.read_bytes())
    start = content.index(b"ELF") + 64  # where Numba would notice nothing
    content[start : start + 200] = b"\xcc" * 200
    code.write_bytes(content)
    assert compilations(warm, cache) == EVERYTHING
    assert compilations(warm, cache) == 0


def test_four_cold_starts_at_once_agree_and_leave_a_cache_that_serves_them_all(warm, tmp_path):
    """Each meets the signatures in its own order, so they would give different code the same number."""
    for process in [start(warm, tmp_path, order) for order in ("floats", "integers") * 2]:
        finish(process)
    assert compilations(warm, tmp_path) == 0


def test_a_full_disk_leaves_no_code_behind(warm, tmp_path):
    assert compilations(warm, tmp_path, "full") == EVERYTHING
    assert list(tmp_path.rglob("*.nb*")) == []


def test_another_processor_shares_no_code(warm, cache):
    assert compilations(warm, cache, NUMBA_CPU_NAME="generic") == EVERYTHING
    assert compilations(warm, cache) == 0
