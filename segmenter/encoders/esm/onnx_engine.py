"""ESM-2 on a CPU, as an ONNX graph that is prepared once from the weights and kept in the cache."""

import os
from pathlib import Path
from typing import Any

from segmenter._util.caches import cached_folder, digest_of
from segmenter.encoders.esm.layers import Engine
from segmenter.encoders.esm.weights import EsmSettings, find_weights, identity_of, open_network
from segmenter.runtime import Runtime

# From version 1.29, the import alone stores a device id, queues it for upload, and starts a thread that makes
# a forked child hang on exit. Only a variable that is set before the import prevents that.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()  # the older telemetry, on Windows

GRAPH_VERSION = 1  # raise it with any change to the numbers that a graph gives

_GRAPH = "graph.onnx"


def describe_engine(runtime: Runtime) -> str:
    """All that the numbers depend on, beside the network.

    Versions and processors round differently, and int8 makes much of that: one value that rounds the other
    way changes every later rounding.
    """
    from llvmlite.binding import get_host_cpu_name

    return f"ONNX Runtime {onnxruntime.__version__} on {get_host_cpu_name()}, graph {GRAPH_VERSION}"


def software() -> dict[str, str]:
    return {"ONNX Runtime": onnxruntime.__version__, "ESM-2's graph": str(GRAPH_VERSION)}


def open_engine(settings: EsmSettings, runtime: Runtime) -> Engine:
    if runtime.weights:
        find_weights(settings, runtime)  # a wrong folder is an error even if the cache could do without it
    key = digest_of(identity_of(settings, runtime), settings.width, settings.layers, GRAPH_VERSION)[:16]
    folder = Path(runtime.cache, "networks", f"esm-{settings.width}-{runtime.precision}-{key}")

    def prepare(empty: Path) -> None:
        from segmenter.encoders.esm.graph import write_graph  # only this step pays for importing onnx

        write_graph(empty / _GRAPH, open_network(settings, runtime), settings.layers, str(runtime.precision))

    folder = cached_folder(folder, prepare, f"preparing {settings.name} in {runtime.precision}")
    session = open_session(folder / _GRAPH)
    return lambda tokens: session.run(None, {"tokens": tokens[None]})[0][0]


def open_session(graph: Path | bytes) -> Any:
    """A session that computes on the calling thread alone.

    So any number of threads can share it, it survives a fork, and its sums have one order.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of chain
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
