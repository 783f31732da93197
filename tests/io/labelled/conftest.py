import os
import shutil
from pathlib import Path

import pytest

from segmenter.apps.mkdssp import assign
from segmenter.inputs.labelled import read_labelled

_ASSIGNED = {}


@pytest.fixture
def summary():
    """Reads labelled data as (id, sequence, states, mask) strings."""

    def read(*paths):
        return [
            (
                chain.protein.id,
                chain.protein.sequence,
                chain.states,
                "".join(map(str, chain.mask.astype(int))),
            )
            for chain in read_labelled(paths)
        ]

    return read


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def structures(shared_data):
    return shared_data.parent / "inputs" / "structures"


@pytest.fixture(params=os.environ.get("SEGMENTER_TEST_MKDSSP", "mkdssp").split(os.pathsep))
def mkdssp(request, monkeypatch):
    """Puts each build that SEGMENTER_TEST_MKDSSP lists first on the path, in turn."""
    program = shutil.which(request.param)
    if program is None:
        pytest.skip(f"needs {request.param}")
    monkeypatch.setenv("PATH", str(Path(program).parent), prepend=os.pathsep)

    def assign_once(residues):  # many files come to the same clean form, and a run can take seconds
        key = program, repr(residues)
        if key not in _ASSIGNED:
            _ASSIGNED[key] = assign(residues)
        return _ASSIGNED[key]

    monkeypatch.setattr("segmenter.apps.mkdssp.assign", assign_once)
