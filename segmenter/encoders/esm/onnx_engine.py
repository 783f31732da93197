"""ESM-2 on a CPU."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.esm.prepared import GRAPH_VERSION, open_prepared
from segmenter.encoders.esm.weights import EsmSettings
from segmenter.encoders.sessions import import_onnxruntime, open_session
from segmenter.runtime import Runtime


def describe_engine(runtime: Runtime) -> str:
    """All that the numbers depend on, beside the network.

    Versions and processors round differently, and int8 makes much of that: one value that rounds the other
    way changes every later rounding.
    """
    from llvmlite.binding import get_host_cpu_name

    library = f"ONNX Runtime {import_onnxruntime().__version__}"
    return f"{library} on {get_host_cpu_name()}, graph {GRAPH_VERSION}"


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    session = open_prepared(settings, runtime, open_session)
    return lambda tokens: session.run(None, {"tokens": tokens[None]})[0][0]
