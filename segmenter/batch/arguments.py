"""Checking `run_batch`'s arguments, and putting them in the form that a worker elsewhere needs."""

import logging
import os
import sys
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from segmenter.batch.folder import ArgumentError, BatchError
from segmenter.batch.manifest import Manifest
from segmenter.batch.sources import PathLike
from segmenter.batch.worker import ModelRequest
from segmenter.model import find_bundled, is_bundled, resolve_model
from segmenter.runtime import Runtime
from segmenter.writers.formats import JOINABLE_FORMATS

_log = logging.getLogger(__name__)


def check_arguments(
    *, folder: Any, model: Any, format: Any, jobs: Any, client: Any, shard: Any, shard_size: Any, wait: Any
) -> None:
    if sys.platform == "win32":
        raise BatchError("batch runs need Linux or macOS; on Windows use WSL, or `segmenter predict`")
    if not isinstance(model, str | os.PathLike):
        raise ArgumentError("model must be a name or a path, because each worker loads it")
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise ArgumentError(f"folder must be a path that is not empty, not {folder!r}")
    if format not in tuple(JOINABLE_FORMATS):
        raise ArgumentError(f"format must be one of {', '.join(JOINABLE_FORMATS)}, not {format!r}")
    if jobs is not None and client is not None:
        raise ArgumentError("give jobs or client, not both: a cluster has its own number of workers")
    if client is not None and not hasattr(client, "get_executor"):
        raise ArgumentError(f"client must be a distributed.Client, not {client!r}")
    for name, value in (("jobs", jobs), ("shard_size", shard_size)):
        if value is not None and not _is_count(value):
            raise ArgumentError(f"{name} must be at least 1, and whole, not {value!r}")
    is_pair = isinstance(shard, tuple | list) and len(shard) == 2 and all(map(_is_count, shard))
    if shard is not None and not (is_pair and shard[0] <= shard[1]):
        raise ArgumentError(f"shard must be (i, n) with i from 1 to n, not {shard!r}")
    if not (isinstance(wait, Real) and float(wait) >= 0):
        raise ArgumentError(f"worker_wait must be a number of seconds, not {wait!r}")


def _is_count(value: Any) -> bool:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())  # as in 1e6
    return is_whole and value >= 1


def one_runtime(
    runtime: Runtime | None, device: str, precision: str | None, esm_weights: PathLike | None
) -> Runtime:
    separate = Runtime(device, precision, esm_weights or None)
    if runtime is not None and separate != Runtime():
        raise ArgumentError("give device, precision and esm_weights in runtime or beside it, not both")
    return runtime or separate


def model_request(model: PathLike, runtime: Runtime, begun: Manifest | None) -> ModelRequest:
    """A file's absolute path, or a bundled name: if bare, with the version that began the folder."""
    name = os.fspath(model if is_bundled(model) else resolve_model(model).absolute())
    version = find_bundled(begun.model.sha256) if begun and is_bundled(model) else None
    if version and version.partition("@")[0] == name and resolve_model(version) != resolve_model(name):
        _log.warning(
            "using %s, which began this folder; --restart would begin again with the newest", version
        )
        name = version
    weights = Path(runtime.weights).absolute() if runtime.weights else None
    return ModelRequest(
        name, replace(runtime, weights=weights, cache=Path(runtime.cache).absolute(), threads=1)
    )
