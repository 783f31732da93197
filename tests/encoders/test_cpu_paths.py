"""Each way of multiplying that this processor can run. Numba's own settings force one, in a new process."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
FEATURES = {
    "VNNI": ("avx2", "fma", "avx512f", "avx512bw", "avx512vl", "avx512vnni"),
    "AVX2": ("avx2", "fma"),
    "portable": (),
}
HOST = binding.get_host_cpu_features() if platform.machine() in ("x86_64", "AMD64") else {}
PATHS = [path for path, features in FEATURES.items() if all(map(HOST.get, features))]

RUN_THE_TESTS = """
import sys, pytest
from segmenter._util.jit.tiles import choose_path

assert choose_path(quantised=True).name == sys.argv[1]
sys.exit(pytest.main(["-q", "-m", "not slow", "-p", "no:cacheprovider", "tests/encoders/test_cnn.py"]))
"""

COMPILE_FOR_ARM = """
import re
from llvmlite import binding
from segmenter import Protein, Runtime
from segmenter.encoders.convolution_loops import _run_chains
from tests.encoders.test_cnn import random_cnn

random_cnn().encode([Protein("a", "MKT")], Runtime(precision="int8"))
(code,) = _run_chains.inspect_llvm().values()
code = code.replace("llvm.x86.atomic", "atomic")  # Numba's reference counts, as the host has compiled them
assert "llvm.x86" not in code, re.findall(r"llvm[.]x86.*", code)
binding.initialize_all_targets()
binding.initialize_all_asmprinters()
triple = "aarch64-unknown-linux-gnu"
machine, module = binding.Target.from_triple(triple).create_target_machine(), binding.parse_assembly(code)
module.triple, module.data_layout = triple, str(machine.target_data)
assert re.search(r"fmla\\s+v\\d+\\.4s", machine.emit_assembly(module)), "no vector multiply-add"
"""


def run_on(path, program, **variables):
    features = ",".join(f"+{name}" for name in FEATURES[path])
    variables |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-c", program, path]
    done = subprocess.run(command, env=os.environ | variables, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", PATHS[1:] or PATHS)  # every other test takes the first
def test_each_path_agrees_with_numpy(path):
    run_on(path, RUN_THE_TESTS)


def test_the_portable_path_compiles_for_aarch64(tmp_path):
    # Numba keeps no LLVM code for what it loads from a cache.
    run_on("portable", COMPILE_FOR_ARM, NUMBA_CACHE_DIR=str(tmp_path))
