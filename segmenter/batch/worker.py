"""What runs on a worker, local or in a cluster. Only here is a model loaded."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, family_of
from segmenter.batch import shards
from segmenter.batch.folder import BatchError, Folder
from segmenter.batch.shards import Shard
from segmenter.errors import ModelError
from segmenter.io.writers.cells import table_cell
from segmenter.io.writers.formats import JOINABLE_FORMATS
from segmenter.io.writers.layout import Layout
from segmenter.model import load_model, resolve_model
from segmenter.records import Prediction, Protein

if TYPE_CHECKING:
    from segmenter.model.model import Model

SUMMARY_HEADER = b"id\tlength\thelix\tstrand\tcoil\tmean_confidence\n"

_loading = threading.Lock()  # a Dask worker may run several shards at once


@dataclass(frozen=True)
class ModelRequest:
    name_or_path: str
    device: str
    esm_weights: str | None


@dataclass(frozen=True)
class ModelFacts:
    """All that the process which splits and merges needs to know."""

    name: str
    checksum: str
    classes: tuple[str, ...]
    needs_profile: bool


@dataclass(frozen=True)
class Job:
    folder: Folder
    model: ModelRequest
    model_checksum: str
    format: str


def describe_model(request: ModelRequest) -> ModelFacts:
    """Predicts once, so that missing weights or a bad device show before a folder is tied to the model."""
    model = _model(request)
    profile = np.eye(len(AMINO_ACIDS), dtype=np.float32) if model.needs_profile else None
    list(model.predict_many([Protein("trial", AMINO_ACIDS, profile=profile)], jobs=1))
    return ModelFacts(model.name, model.checksum, model.classes, model.needs_profile)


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
    rows: list[bytes] = []
    predictions = _summarising(model.predict_many(shards.decode_proteins(content), jobs=1), rows)
    output_format = JOINABLE_FORMATS[job.format]
    layout = Layout(output_format.select(model.choose_targets()))
    with shards.write_result(job.folder, shard) as archive:
        with shards.new_member(archive, shards.PREDICTIONS) as member:
            output_format.write_part(predictions, layout, cast(BinaryIO, member))
        with shards.new_member(archive, shards.SUMMARY) as member:
            member.write(b"".join(rows))


def _summarising(predictions: Iterable[Prediction], rows: list[bytes]) -> Iterator[Prediction]:
    for prediction in predictions:
        rows.append(summary_row(prediction))
        yield prediction


def summary_row(prediction: Prediction) -> bytes:
    length = len(prediction)
    families = family_of(prediction.states)
    fractions = "\t".join(f"{families.count(family) / length:.4f}" for family in "HEC")
    confidence = int(prediction.confidence.sum()) / length
    return f"{table_cell(prediction.id)}\t{length}\t{fractions}\t{confidence:.2f}\n".encode()


def _model(request: ModelRequest) -> "Model":
    with _loading:
        path = resolve_model(request.name_or_path)
        status = path.stat()
        return _load(request, path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=2)
def _load(request: ModelRequest, path: Path, stamp: tuple[int, int, int]) -> "Model":
    """A cluster's workers outlive a run, so `path` and `stamp` are there to notice a replaced file."""
    return load_model(request.name_or_path, device=request.device, esm_weights=request.esm_weights)
