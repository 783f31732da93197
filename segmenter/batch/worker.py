"""What runs on a worker, local or in a cluster. Only here is a model loaded, or a database searched."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np

from segmenter.alphabet import AMINO_ACIDS
from segmenter.batch import shards
from segmenter.batch.folder import BatchError, Folder
from segmenter.batch.shards import Shard
from segmenter.errors import ModelError
from segmenter.io.profiles import DatabaseSearch
from segmenter.model import load_model, resolve_model
from segmenter.records import Prediction, Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.targets import Target
from segmenter.writers.formats import JOINABLE_FORMATS
from segmenter.writers.layout import Layout
from segmenter.writers.summary import summary_row, with_hiding_targets

if TYPE_CHECKING:
    from segmenter.model.model import Model

_loading = threading.Lock()  # a Dask worker may run several shards at once


@dataclass(frozen=True)
class ModelRequest:
    name_or_path: str
    runtime: Runtime


@dataclass(frozen=True)
class ModelFacts:
    """All that the process which splits and merges needs to know."""

    name: str
    label: str
    checksum: str
    fingerprint: str
    precision: str
    targets: tuple[Target, ...]
    needs_profile: bool


@dataclass(frozen=True)
class SearchRequest:
    database: Path
    checksum: str
    alignments: Path | None
    concurrent: int | None  # searches on one machine; None on a cluster, whose workers may take every core


@dataclass(frozen=True)
class Job:
    folder: Folder
    model: ModelRequest
    model_checksum: str
    label: str
    format: str
    layout: Layout
    search: SearchRequest | None = None


def describe_model(
    request: ModelRequest, format_name: str, targets: str | list[str] | None, listing: dict[str, Any]
) -> ModelFacts:
    """Predicts once, so that missing weights or a bad device show before a folder is tied to the model."""
    model = _model(request)
    output_format = JOINABLE_FORMATS[format_name].with_options(**listing)
    chosen = output_format.choose_targets(model, targets)
    output_format.write_header(Layout(chosen), BytesIO())  # a refusal must not wait for the merge
    profile = np.eye(len(AMINO_ACIDS), dtype=np.float32) if model.needs_profile else None
    list(model.predict_many([Protein("trial", AMINO_ACIDS, profile=profile)], jobs=1))
    # What only training uses may not pickle.
    portable = tuple(replace(target, labels=None, subclasses=None, merit=None) for target in chosen)
    return ModelFacts(
        model.name,
        model.label,
        model.checksum,
        model.fingerprint,
        model.precision,
        portable,
        model.needs_profile,
    )


def run_shard(job: Job, shard: Shard) -> None:
    """Give a shard its result, whole or not at all. Safe to repeat, also while another call is under way."""
    # Read before looking for the result, because whoever commits that removes the input.
    content = shards.read_input(job.folder, shard)
    source = job.folder.shard_input(shard.index)
    if not shards.is_finished(job.folder, shard):
        if content is None:
            raise BatchError(
                f"{source}: missing or damaged, as seen from {socket.gethostname()}. Every worker needs the "
                "folder at this path, on a shared file system; if that is so, run the command again"
            )
        _predict(job, shard, content)
    with suppress(OSError):
        source.unlink()


def _predict(job: Job, shard: Shard, content: bytes) -> None:
    model = _model(job.model)
    if model.checksum != job.model_checksum:
        raise ModelError(
            f"{job.model.name_or_path}: on {socket.gethostname()} this is not the model the run began with"
        )
    proteins = shards.decode_proteins(content)
    if job.search:
        with _loading:
            search = _open_search(job.search, job.model.runtime)
        proteins = search.attach_many(proteins)
    needed = with_hiding_targets(job.layout.targets, model.choose_targets("all"))
    predictions = model.predict_many(proteins, jobs=1, targets=[target.name for target in needed])
    rows: list[bytes] = []
    with shards.write_result(job.folder, shard) as archive:
        with shards.new_member(archive, shards.PREDICTIONS) as member:
            JOINABLE_FORMATS[job.format].write_part(
                _labelled_and_summarised(predictions, job, rows), job.layout, cast(BinaryIO, member)
            )
        with shards.new_member(archive, shards.SUMMARY) as member:
            member.write(b"".join(rows))


def _labelled_and_summarised(
    predictions: Iterable[Prediction], job: Job, rows: list[bytes]
) -> Iterator[Prediction]:
    layout = replace(job.layout, profiled=job.search is not None)
    for prediction in predictions:
        if prediction.model != job.label:
            prediction = replace(prediction, model=job.label)
        rows.extend(summary_row(prediction, layout))
        yield prediction


def _model(request: ModelRequest) -> "Model":
    with _loading:
        path = resolve_model(request.name_or_path)
        status = path.stat()
        return _load(request, path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=2)
def _load(request: ModelRequest, path: Path, stamp: tuple[int, int, int]) -> "Model":
    """A cluster's workers outlive a run, so `path` and `stamp` are there to notice a replaced file."""
    return load_model(request.name_or_path, runtime=request.runtime)


@lru_cache(maxsize=1)
def _open_search(request: SearchRequest, runtime: Runtime) -> DatabaseSearch:
    concurrent = request.concurrent or count_threads()
    search = DatabaseSearch(
        request.database, alignments=request.alignments, runtime=runtime, concurrent=concurrent
    )
    if search.fingerprint != request.checksum:
        raise BatchError(
            f"{request.database}: on {socket.gethostname()} this is not the database the run began with"
        )
    return search
