import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RUN_A_GRAPH = """
import io
import numpy as np
from onnx import TensorProto
from segmenter.encoders.esm.graph import Graph
from segmenter.encoders.esm.onnx_engine import open_session

graph = Graph("float32", io.BytesIO())
model = graph.serialise("x", TensorProto.FLOAT, [1], graph.add("Add", "x", "x"))
print(open_session(model).run(None, {"x": np.ones(1, np.float32)})[0][0])
"""


def run_python(code, **variables):
    """In a bare environment, because ONNX Runtime also turns its telemetry off where it sees signs of CI."""
    environment = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.slow
def test_running_a_graph_writes_nothing_under_the_home_folder(tmp_path):
    assert run_python(RUN_A_GRAPH, HOME=str(tmp_path), TMPDIR=str(tmp_path)) == "2.0"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.slow
@pytest.mark.parametrize(("chosen", "seen"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_at_the_import_unless_the_user_chose(tmp_path, chosen, seen):
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nprint(os.environ.get('ORT_DISABLE_TELEMETRY'))\ndef disable_telemetry_events(): pass\n"
    )
    code = "import segmenter.encoders.esm.onnx_engine"
    assert run_python(code, PYTHONPATH=f"{tmp_path}{os.pathsep}{ROOT}", **chosen) == seen
