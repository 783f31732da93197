import os
import subprocess
import sys

import pytest

import segmenter
from segmenter.cli import main

# As root can write anywhere, the folders that Numba would cache in are made unusable by other means.
NO_CACHE_FOLDER = """
from numba.core import caching

def refuse(self):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = refuse
from segmenter.cli import run
run()
"""

# What hmmlearn brings with it, such as pandas where that is installed, is not ours to avoid.
LIST_IMPORTS = """
import sys, hmmlearn.base

theirs = set(sys.modules)
from segmenter.cli import main
assert main() == 0
print(*set(sys.modules) - theirs)
"""
UNUSED = """
onnx onnxruntime torch safetensors huggingface_hub filelock matplotlib Bio gemmi pyarrow pandas dask loky
segmenter.batch segmenter.training segmenter.evaluation segmenter.svm segmenter.plot
"""


@pytest.mark.slow
def test_prediction_works_with_no_writable_cache(inputs, capsys):
    arguments = ["predict", str(inputs / "plain.fa")]
    assert main(arguments) == 0
    command = [sys.executable, "-c", NO_CACHE_FOLDER, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | {"HOME": os.devnull}
    )
    assert done.stdout == capsys.readouterr().out
    assert done.stderr.count("compiling") == done.stderr.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.slow
def test_only_the_first_run_says_that_it_compiles(inputs, tmp_path):
    command = [sys.executable, "-m", "segmenter", "predict", inputs / "plain.fa"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, capture_output=True, text=True, check=True, env=variables) for _ in range(2)
    )
    notice, *rest = first.stderr.splitlines()
    assert notice.startswith("segmenter: compiling for this processor")
    assert (first.stdout, rest) == (second.stdout, second.stderr.splitlines())


@pytest.mark.slow
def test_a_plain_prediction_imports_no_library_that_it_does_not_use(inputs):
    assert main(["predict", str(inputs / "plain.fa")]) == 0  # a run that compiles also takes a lock
    command = [sys.executable, "-c", LIST_IMPORTS, "predict", inputs / "plain.fa"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(done.stdout.splitlines()[-1].split())
    assert "numba" in imported
    assert imported & set(UNUSED.split()) == set()


def test_every_public_name_resolves():
    modules = [segmenter, *(getattr(segmenter, name) for name in segmenter._PUBLIC_MODULES)]
    assert all(getattr(module, name) is not None for module in modules for name in module.__all__)
