import os
import subprocess
import sys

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


def test_prediction_works_with_no_writable_cache(inputs, capsys):
    arguments = ["predict", str(inputs / "plain.fa")]
    assert main(arguments) == 0
    command = [sys.executable, "-c", NO_CACHE_FOLDER, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | {"HOME": os.devnull}
    )
    assert done.stdout == capsys.readouterr().out


def test_every_public_name_resolves():
    modules = [segmenter, *(getattr(segmenter, name) for name in segmenter._PUBLIC_MODULES)]
    assert all(getattr(module, name) is not None for module in modules for name in module.__all__)
