"""What a worker does, on this machine or in a cluster: it loads the model once, and predicts shards."""

import socket
import threading
import warnings
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import cycle, islice
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from segmenter.alphabet import AMINO_ACIDS
from segmenter.batch import shards
from segmenter.batch.folder import BatchError, Folder
from segmenter.batch.manifest import Manifest, changed_software
from segmenter.batch.shards import Shard
from segmenter.errors import InputWarning, ModelError
from segmenter.model import load_model
from segmenter.model.model import Model
from segmenter.profiles import DatabaseSearch
from segmenter.records import Protein
from segmenter.runtime import Choices, Runtime
from segmenter.writers.contents import Contents
from segmenter.writers.formats import JOINABLE_FORMATS
from segmenter.writers.summary import summary_row

_LONGEST_TRIAL = 1000  # residues

_loading = threading.Lock()  # a Dask worker may run several shards at once


@dataclass(frozen=True)
class ModelRequest:
    """All that a worker needs to load the run's model and evidence, and to see that they are the same."""

    name_or_path: str
    runtime: Runtime
    choices: Choices
    targets: tuple[str, ...]
    database: Path | None
    alignments: Path | None
    checksum: str
    templates_checksum: str | None
    database_checksum: str | None


@dataclass(frozen=True)
class Job:
    folder: Folder
    model: ModelRequest
    manifest: Manifest


def contents_of(model: Model, manifest: Manifest) -> tuple[Contents, Contents]:
    """Of the predictions, and of the summary, which has depths only from a database."""
    contents = Contents(
        model.choose_targets(manifest.targets),
        manifest.aligned,
        manifest.numbered,
        profiled=model.needs_profile,
        templated=model.reads_templates(manifest.targets),
        states=manifest.states,
        min_length=manifest.min_length,
    )
    return contents, replace(contents, profiled=manifest.database is not None)


def warm_up(request: ModelRequest) -> dict[str, str]:
    """Predict once, so that missing weights or a bad device show before a folder is tied to the model.

    Returns the versions of the software that did it.
    """
    with _loading:
        model, _, software = _open(request)
    lengths = (length for length in range(1, _LONGEST_TRIAL) if not model.misfit(length, request.targets))
    for length in islice(lengths, 1):
        profile = np.zeros((length, len(AMINO_ACIDS)), np.float32) if model.needs_profile else None
        trial = Protein("trial", "".join(islice(cycle(AMINO_ACIDS), length)), profile=profile)
        list(model.predict_many([trial], targets=request.targets))
    return software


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
    with _loading:
        model, search, software = _open(job.model)
    if changes := changed_software(software, job.manifest.software):
        raise BatchError(f"{socket.gethostname()} has {changes}; install the same versions on every machine")
    model = copy(model)  # other runs share it
    model.label = job.manifest.label
    proteins = shards.decode_proteins(content)
    predictions = model.predict_many(
        search.attach_many(proteins) if search else proteins, targets=job.model.targets
    )
    contents, summary = contents_of(model, job.manifest)
    rows: list[bytes] = []
    with shards.write_result(job.folder, shard) as archive:
        with (
            archive.open(shards.PREDICTIONS, "w", force_zip64=True) as member,
            JOINABLE_FORMATS[job.manifest.format].appending_part(contents, cast(BinaryIO, member)) as append,
        ):
            for prediction in predictions:
                append(prediction)
                rows += summary_row(prediction, summary)
        archive.writestr(shards.SUMMARY, b"".join(rows))


@lru_cache(maxsize=2)  # a cluster's workers outlive a run
def _open(request: ModelRequest) -> tuple[Model, DatabaseSearch | None, dict[str, str]]:
    """The model, its search of a database, and the versions of their software."""

    def differs(what: object, kind: str) -> str:
        return f"{what}: on {socket.gethostname()} this is not the {kind} the run began with"

    model = load_model(request.name_or_path, runtime=request.runtime).with_choices(request.choices)
    if model.checksum != request.checksum:
        raise ModelError(differs(request.name_or_path, "model"))
    evidence = model.evidence(database=request.database, alignments=request.alignments)
    # The first process has named the files of templates that it skipped.
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        library = evidence.templates
        if library and request.templates_checksum and library.fingerprint != request.templates_checksum:
            raise BatchError(differs(", ".join(request.choices.own_templates), "set of templates"))
    if not isinstance(search := evidence.profiles, DatabaseSearch):
        return model, None, model.software
    if search.fingerprint != request.database_checksum:
        raise BatchError(differs(request.database, "database"))
    return model, search, model.software | {"the search": search.method}
