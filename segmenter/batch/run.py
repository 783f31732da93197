"""`run_batch`: from a caller's arguments to a checked, locked folder with workers to fill it."""

import os
import secrets
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from segmenter.batch import sources
from segmenter.batch.cluster import ClusterWorkers
from segmenter.batch.dispatch import Dispatcher, Progress, Workers
from segmenter.batch.folder import BatchError, Folder
from segmenter.batch.local import LocalWorkers
from segmenter.batch.manifest import Checksummed, Manifest, adopt_manifest
from segmenter.batch.plan import default_shard_size
from segmenter.batch.session import Session
from segmenter.batch.sources import PathLike
from segmenter.batch.worker import Job, ModelRequest, describe_model
from segmenter.errors import InputError, InputWarning, ModelError
from segmenter.io.entries import ROUTINE_NOTES, Note, Skipped
from segmenter.io.sequences import read_proteins
from segmenter.io.text import source_name
from segmenter.io.writers.formats import JOINABLE_FORMATS
from segmenter.model import bundled_names, resolve_model
from segmenter.records import Protein
from segmenter.runtime import count_threads

if TYPE_CHECKING:
    from distributed import Client

BATCH_FORMATS = tuple(JOINABLE_FORMATS)
_RESIDUES_PER_BYTE = 2  # about the most that a compressed file holds


@dataclass(frozen=True)
class BatchResult:
    """The counts are of the whole input, except `computed`."""

    predictions: Path | None  # None while other tasks of a job array have shards to finish
    proteins: int
    residues: int
    skipped: int
    shards: int
    computed: int  # the shards that this call predicted


def run_batch(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    model: PathLike = "fast",
    format: str = "fas",
    jobs: int | None = None,
    client: "Client | None" = None,
    shard: tuple[int, int] | None = None,
    shard_size: int | None = None,
    strict: bool = False,
    allow_nucleotides: bool = False,
    profile: PathLike | None = None,
    device: str = "cpu",
    esm_weights: PathLike | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_skip: Callable[[Skipped], None] | None = None,
    on_note: Callable[[Note], None] | None = None,
) -> BatchResult:
    """Predict files, and folders of them, into `folder`. After a failure, the same call does what is missing.

    The work goes to `jobs` local processes, or to the cluster of a Dask `client`, whose workers must see
    `folder` at the same path. `shard=(i, n)` does the share of task i, from 1 to n, of a job array; the task
    that finishes last merges. Without `on_note`, the first note of each kind is an InputWarning.
    Raises BatchError if `folder` is in use, or was begun with another input, model or option.
    """
    _check_arguments(format, jobs, client, shard, shard_size, model, folder)
    output = Folder(Path(folder).absolute())
    files = sources.list_inputs(inputs, output)
    stamps = sources.stamps(files)
    input_bytes = sum(size for size, _ in stamps)
    size = shard_size or default_shard_size(input_bytes)
    request = ModelRequest(
        _locate(model), device, os.fspath(Path(esm_weights).absolute()) if esm_weights else None
    )

    workers: Workers
    if client is None:
        workers = LocalWorkers(jobs or (count_threads() if device == "cpu" else 1))
        early_starters = min(workers.slots(), 1 + _RESIDUES_PER_BYTE * input_bytes // size)
    else:
        workers, early_starters = ClusterWorkers(client), 1
    with closing(workers):
        # The workers load the model while this process computes checksums.
        descriptions = [workers.submit(partial(describe_model, request)) for _ in range(early_starters)]
        checksums = [Checksummed(source_name(file), sources.file_checksum(file)) for file in files]
        profiles, weights = (
            None if path is None else Checksummed(source_name(path), sources.tree_checksum(path, output))
            for path in (profile, esm_weights)
        )
        facts = workers.result(descriptions[0])
        if profile is not None and not facts.needs_profile:
            raise ModelError(f"the model {facts.name} reads only the sequence and would ignore --profile")
        wanted = Manifest(
            run_id=secrets.token_hex(16),
            inputs=checksums,
            model=Checksummed(source_name(model), facts.checksum),
            profile=profiles,
            esm_weights=weights,
            format=format,
            shard_size=size,
            strict=strict,
            allow_nucleotides=allow_nucleotides,
        )

        def read(record_skip: Callable[[Skipped], None]) -> Iterator[Protein]:
            def skip(record: Skipped) -> None:
                record_skip(record)
                if on_skip:
                    on_skip(record)

            yield from read_proteins(
                files,
                strict=strict,
                allow_nucleotides=allow_nucleotides,
                profile=profile,
                needs_profile=facts.needs_profile,
                on_skip=skip,
                on_note=on_note or partial(_warn_once, set(ROUTINE_NOTES)),
            )
            _require_unchanged(checksums, files, stamps)

        output.create(format)
        with output.lock("run", shared=shard is not None, wait=False):
            manifest = adopt_manifest(output, wanted, any_shard_size=shard_size is None)
            dispatcher = Dispatcher(workers, Job(output, request, facts.checksum, format), on_progress)
            try:
                totals, merged = Session(output, manifest, facts.classes, read, workers, dispatcher).run(
                    shard
                )
            finally:
                workers.close()
                if shard is None:
                    output.sweep()
    predictions = Path(folder, output.results(format)[0].name) if merged else None
    return BatchResult(predictions, computed=dispatcher.computed, **asdict(totals))


def _check_arguments(
    format_name: str,
    jobs: int | None,
    client: "Client | None",
    shard: tuple[int, int] | None,
    shard_size: int | None,
    model: PathLike,
    folder: PathLike,
) -> None:
    if sys.platform == "win32":
        raise BatchError("batch runs need Linux or macOS; on Windows use WSL, or `segmenter predict`")
    if not isinstance(model, str | os.PathLike):
        raise TypeError("model must be a name or a path, because each worker loads it")
    if not os.fspath(folder):
        raise ValueError("the folder's path is empty")
    if format_name not in BATCH_FORMATS:
        raise ValueError(f"format must be one of {', '.join(BATCH_FORMATS)}, not {format_name!r}")
    if jobs is not None and client is not None:
        raise ValueError("give jobs or client, not both: a cluster has its own number of workers")
    for name, value in (("jobs", jobs), ("shard_size", shard_size)):
        if value is not None and value < 1:
            raise ValueError(f"{name} must be at least 1, not {value}")
    if shard is not None and not 1 <= shard[0] <= shard[1]:
        raise ValueError(f"shard must be (i, n) with i from 1 to n, not {shard}")


def _locate(model: PathLike) -> str:
    """A bundled model's name as it is, and a file's path as a worker elsewhere would find it."""
    is_bundled = isinstance(model, str) and model in bundled_names()
    return os.fspath(model if is_bundled else resolve_model(model).absolute())


def _require_unchanged(checksums: list[Checksummed], files: list[str], stamps: list[tuple[int, int]]) -> None:
    for recorded, file, before, after in zip(checksums, files, stamps, sources.stamps(files), strict=True):
        if before != after and sources.file_checksum(file) != recorded.sha256:
            raise InputError("the file changed while it was being read", recorded.name)


def _warn_once(silenced: set[str], note: Note) -> None:
    if note.kind not in silenced:
        silenced.add(note.kind)
        warnings.warn(f"{note} (further cases are not reported)", InputWarning, stacklevel=2)
