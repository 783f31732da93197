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
import json, resource, sys
from concurrent.futures import ThreadPoolExecutor

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
if sys.argv[1:] == ["full"]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

from numba.core import event
from segmenter._util.jit import jit

@jit
def square(x):
    return x * x

@jit
def outer(x):
    return square(x) + 1

with event.install_recorder("numba:compile") as recorder, ThreadPoolExecutor(2) as pool:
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


def compilations(folder, cache, *arguments, **variables):
    """Run the program, check its results, and count what it had to compile."""
    root = str(Path(segmenter.__file__).parents[1])
    variables |= {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": root, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-B", folder / "loops.py", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    values, count = json.loads(done.stdout)
    assert values == [10, 17, 1.25]
    return count


def test_emptied_and_damaged_files_are_compiled_again_and_mended(warm, cache):
    first, second = sorted(cache.glob("*/loops.outer.*"))
    next(first.rglob("*.nbi")).write_bytes(b"")
    # Inside the machine code, where Numba would notice nothing.
    code = next(second.rglob("*.nbc"))
    content = bytearray(code.read_bytes())
    start = content.index(b"ELF") + 64
    content[start : start + 200] = b"\xcc" * 200
    code.write_bytes(content)
    assert compilations(warm, cache) == 2
    assert compilations(warm, cache) == 0


def test_a_full_disk_leaves_nothing_behind(warm, tmp_path):
    assert compilations(warm, tmp_path, "full") == EVERYTHING
    assert list(tmp_path.glob("*/*")) == []


def test_with_nowhere_to_write_it_still_runs(tmp_path):
    (tmp_path / "loops.py").write_text(PROGRAM)
    blocker = tmp_path / "__pycache__"
    blocker.touch()
    assert compilations(tmp_path, blocker, XDG_CACHE_HOME=str(blocker)) == EVERYTHING


def test_another_processor_shares_no_file(warm, cache):
    before = {path: path.read_bytes() for path in cache.rglob("*.nb?")}
    assert compilations(warm, cache, NUMBA_CPU_NAME="generic") == EVERYTHING
    assert {path: path.read_bytes() for path in before} == before
    assert len(list(cache.rglob("*.nb?"))) == 2 * len(before)


@pytest.mark.parametrize("change", ["Dispatcher.stats", "Dispatcher.add_overload"])
def test_it_still_runs_when_numba_changes_inside(tmp_path, change):
    # Numba itself still finds what it needs, as it would after renaming it.
    renaming = f"""
import sys
from numba.core.dispatcher import Dispatcher

def hidden(self, original={change}):
    if sys._getframe(1).f_globals["__name__"].startswith("segmenter"):
        raise AttributeError
    return original.__get__(self)

{change} = property(hidden)
"""
    (tmp_path / "loops.py").write_text(renaming + PROGRAM)
    assert compilations(tmp_path, tmp_path / "cache") >= EVERYTHING
