"""Running a graph on ONNX Runtime."""

from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes) -> Any:
    """A session that computes on the calling thread alone.

    So any number of threads can share it, it survives a fork, and its sums have one order.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of chain
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
