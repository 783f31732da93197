"""ESM-2 on a CPU, as an ONNX graph that is prepared once from the weights and kept in the cache."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter._util.caches import cached_folder
from segmenter.encoders.esm.graph import CONTRIB, EXTERNAL_DATA, Graph
from segmenter.encoders.esm.layers import Network
from segmenter.encoders.esm.weights import EsmSettings, find_weights, identity_of, open_network
from segmenter.runtime import Runtime

GRAPH_VERSION = 1  # raise it with any change to the numbers that a graph gives

_GRAPH = "graph.onnx"


def describe_engine(runtime: Runtime) -> str:
    """All that the numbers depend on, beside the network.

    Versions and processors round differently, and int8 makes much of that: one value that rounds the other
    way changes every later rounding.
    """
    from llvmlite.binding import get_host_cpu_name

    library = f"ONNX Runtime {import_onnxruntime().__version__}"
    return f"{library} on {get_host_cpu_name()}, graph {GRAPH_VERSION}"


def software() -> dict[str, str]:
    return {"ONNX Runtime": import_onnxruntime().__version__, "ESM-2's graph": str(GRAPH_VERSION)}


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    if runtime.weights:
        find_weights(settings, runtime)  # a wrong folder is an error even if the cache could do without it
    identity = (identity_of(settings, runtime), settings.width, settings.layers, GRAPH_VERSION)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder = cached_folder(
        Path(runtime.cache, "networks", f"esm-{settings.width}-{runtime.precision}-{key}"),
        partial(_prepare, settings, runtime),
        f"preparing {settings.name} in {runtime.precision}",
    )
    session = open_session(folder / _GRAPH)
    return lambda tokens: session.run(None, {"tokens": tokens[None]})[0][0]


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


def _prepare(settings: EsmSettings, runtime: Runtime, folder: Path) -> None:
    network = open_network(settings, runtime)
    with (folder / EXTERNAL_DATA).open("wb") as external:
        graph = _write(Graph(str(runtime.precision), external), network, settings.layers)
    (folder / _GRAPH).write_bytes(graph.SerializeToString())


def _write(graph: Graph, network: Network, chosen: tuple[int, ...]) -> Any:
    width, epsilon = network.width, network.epsilon
    rotary = [graph.constant(array) for array in (np.zeros(1, dtype=np.int64), *network.rotary_tables())]
    rows = graph.add("Gather", network.embeddings, "tokens")
    states = [rows]
    for layer in network.layers(max(chosen)):
        joined = graph.normalised_linear(rows, *layer.attention_in, epsilon)
        queries, keys, values = graph.add_many(3, "Split", joined, axis=2, num_outputs=3)
        rotated = [graph.add("RotaryEmbedding", part, *rotary, domain=CONTRIB) for part in (queries, keys)]
        attended = graph.add("MultiHeadAttention", *rotated, values, domain=CONTRIB, num_heads=network.heads)
        rows = graph.add("Add", rows, graph.linear(attended, *layer.attention_out))
        hidden = graph.add(
            "Gelu", graph.normalised_linear(rows, *layer.feed_forward_up, epsilon), domain=CONTRIB
        )
        rows = graph.add("Add", rows, graph.linear(hidden, *layer.feed_forward_down))
        states.append(rows)
    if network.depth in chosen:
        states[-1] = graph.add("LayerNormalization", rows, *network.last_norm, epsilon=epsilon)
    output = graph.add("Concat", *(graph.normalise(states[number], width) for number in chosen), axis=2)
    return graph.finish({"tokens": (np.int64, [1, "length"])}, output)
