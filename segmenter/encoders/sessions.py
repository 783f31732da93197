"""Running a graph on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any


def import_onnxruntime() -> Any:
    """The library, with its telemetry off unless the user has set ORT_DISABLE_TELEMETRY themselves.

    From version 1.29, the import alone stores a device id, queues it for upload, and starts a thread that
    makes a forked child hang on exit. Only a variable that is set before the import prevents that.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # the older telemetry, on Windows
    return onnxruntime


def open_session(graph: Path | bytes) -> Any:
    """A session that computes on the calling thread alone.

    So any number of threads can share it, it survives a fork, and its sums have one order.
    """
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of chain
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
