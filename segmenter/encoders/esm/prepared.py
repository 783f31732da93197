"""ESM-2 as the graph that every engine runs. It is prepared once from the weights, and kept in the cache."""

import hashlib
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from segmenter.encoders.esm.layers import Network
from segmenter.encoders.esm.weights import EsmSettings, checksum_of, find_weights, open_network
from segmenter.encoders.graph import CONTRIB, EXTERNAL_DATA, Graph
from segmenter.errors import OutputError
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
        _log.warning("cannot use the cache %s (%s), so every run prepares the network", runtime.cache, error)
        try:
            with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                _prepare(settings, runtime, Path(scratch))
                return read(Path(scratch, _GRAPH))
        except OSError as second:
            raise OutputError(
                f"no room to prepare {settings.name} ({second.strerror}): set SEGMENTER_CACHE to a folder"
            ) from second


def _cached(settings: EsmSettings, runtime: Runtime) -> Path:
    identity = (checksum_of(settings, runtime), settings.width, settings.layers, GRAPH_VERSION)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder = Path(runtime.cache, "networks", f"esm-{settings.width}-{runtime.precision}-{key}")
    if not _is_whole(folder):
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # the workers of a batch start together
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
    """A CRC, because every start computes it, and it needs to catch only accidents."""
    checksum = 0
    for name in (_GRAPH, EXTERNAL_DATA):
        with (folder / name).open("rb", buffering=0) as stream:
            while block := stream.read(1 << 18):
                checksum = zlib.crc32(block, checksum)
    return checksum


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
    rotation = [graph.constant(array) for array in (np.zeros(1, dtype=np.int64), *network.rotations())]
    rows = graph.add("Gather", network.embeddings, "tokens")
    states = [rows]
    for layer in network.layers(max(chosen)):
        joined = graph.normalised_linear(rows, *layer.attend, epsilon)
        queries, keys, values = graph.add_many(3, "Split", joined, axis=2, num_outputs=3)
        turned = [graph.add("RotaryEmbedding", part, *rotation, domain=CONTRIB) for part in (queries, keys)]
        attended = graph.add("MultiHeadAttention", *turned, values, domain=CONTRIB, num_heads=network.heads)
        rows = graph.add("Add", rows, graph.linear(attended, *layer.merge))
        wide = graph.normalised_linear(rows, *layer.widen, epsilon)
        rows = graph.add("Add", rows, graph.linear(graph.add("Gelu", wide, domain=CONTRIB), *layer.narrow))
        states.append(rows)
    if network.depth in chosen:
        states[-1] = graph.add("LayerNormalization", rows, *network.last_norm, epsilon=epsilon)
    output = graph.add("Concat", *(graph.normalise(states[number], width) for number in chosen), axis=2)
    return graph.finish({"tokens": (np.int64, [1, "length"])}, output)
