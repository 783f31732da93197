"""ESM-2 as an ONNX graph. It is prepared once from the weights, and kept in the cache."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from segmenter._util.checksums import crc32_of
from segmenter._util.locks import wait_for_lock
from segmenter._util.scratch import scratch_folder
from segmenter.encoders.esm.layers import Network
from segmenter.encoders.esm.weights import EsmSettings, find_weights, identity_of, open_network
from segmenter.encoders.graph import CONTRIB, EXTERNAL_DATA, Graph
from segmenter.runtime import Runtime

Opened = TypeVar("Opened")

GRAPH_VERSION = 1  # raise it with any change to the numbers that a graph gives

_GRAPH, _CHECKSUM = "graph.onnx", "crc32"
_log = logging.getLogger(__name__)


def open_prepared(settings: EsmSettings, runtime: Runtime, read: Callable[[Path], Opened]) -> Opened:
    """What `read` makes of the graph's file, which may be gone afterwards."""
    if runtime.weights:
        find_weights(settings, runtime)  # a wrong folder is an error even if the cache could do without it
    try:
        return read(_cached(settings, runtime) / _GRAPH)
    except OSError as error:
        _log.warning(
            "cannot use the cache %s (%s), so every run prepares the network until "
            "SEGMENTER_CACHE names a writable folder with free space",
            runtime.cache,
            error,
        )
        with scratch_folder() as scratch:
            _prepare(settings, runtime, scratch)
            return read(scratch / _GRAPH)


def _cached(settings: EsmSettings, runtime: Runtime) -> Path:
    identity = (identity_of(settings, runtime), settings.width, settings.layers, GRAPH_VERSION)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder = Path(runtime.cache, "networks", f"esm-{settings.width}-{runtime.precision}-{key}")
    if not _is_whole(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with wait_for_lock(folder / "lock"):  # the workers of a batch start together
            if not _is_whole(folder):
                try:
                    _prepare(settings, runtime, folder)
                except BaseException:
                    (folder / EXTERNAL_DATA).unlink(missing_ok=True)
                    raise
    return folder


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return int((folder / _CHECKSUM).read_text()) == _checksum(folder)
    return False


def _checksum(folder: Path) -> int:
    return crc32_of([folder / _GRAPH, folder / EXTERNAL_DATA], key=folder.name)


def _prepare(settings: EsmSettings, runtime: Runtime, folder: Path) -> None:
    network = open_network(settings, runtime)
    _log.warning("preparing %s in %s for this and later runs", settings.name, runtime.precision)
    for name in (_CHECKSUM, EXTERNAL_DATA):
        (folder / name).unlink(missing_ok=True)  # not truncated, since another process may have it mapped
    with (folder / EXTERNAL_DATA).open("wb") as external:
        graph = _write(Graph(str(runtime.precision), external), network, settings.layers)
    (folder / _GRAPH).write_bytes(graph.SerializeToString())
    (folder / _CHECKSUM).write_text(str(_checksum(folder)))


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
