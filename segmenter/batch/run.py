"""`run_batch`: from a caller's arguments to a checked, locked folder with workers to fill it."""

import logging
import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from segmenter._util.memory import memory_limit
from segmenter.apps.mmseqs import LEAST_MEMORY
from segmenter.batch import sources
from segmenter.batch.arguments import check_arguments, model_request, one_runtime
from segmenter.batch.cluster import WORKER_WAIT, ClusterWorkers
from segmenter.batch.dispatch import Dispatcher, Progress, Workers
from segmenter.batch.folder import Folder
from segmenter.batch.local import LocalWorkers, visible_gpus
from segmenter.batch.manifest import FOLDER_VERSION, Checksummed, Manifest, claim_folder, peek_manifest
from segmenter.batch.plan import default_shard_size
from segmenter.batch.session import Session
from segmenter.batch.sources import PathLike
from segmenter.batch.worker import Job, ModelFacts, SearchRequest, describe_model
from segmenter.errors import InputError, InputWarning
from segmenter.io.entries import ROUTINE_NOTES, Note, Skipped
from segmenter.io.profiles import open_profiles
from segmenter.io.sequences import read_proteins
from segmenter.io.text import source_name
from segmenter.records import Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.writers.formats import JOINABLE_FORMATS
from segmenter.writers.layout import Layout
from segmenter.writers.orders import segment_options

if TYPE_CHECKING:
    from distributed import Client

_RESIDUES_PER_BYTE = 2  # about the most that a compressed file holds

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchResult:
    """What `run_batch` did.

    Parameters
    ----------
    predictions : Path or None
        The merged file, or None while other tasks of a job array have shards to finish.
    proteins, residues, skipped, shards : int
        Counts of the whole input.
    computed : int
        The shards that this call predicted.
    model : str
        The model that made the predictions, with its version.
    """

    predictions: Path | None
    proteins: int
    residues: int
    skipped: int
    shards: int
    computed: int
    model: str = field(default="", compare=False)


def run_batch(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    model: PathLike = "fast",
    format: str = "fas",
    targets: str | Iterable[str] | None = None,
    states: str | Iterable[str] = (),
    min_length: int = 1,
    jobs: int | None = None,
    client: "Client | None" = None,
    worker_wait: float = WORKER_WAIT,
    shard: tuple[int, int] | None = None,
    shard_size: int | None = None,
    restart: bool = False,
    strict: bool = False,
    allow_nucleotides: bool = False,
    aligned: bool = False,
    profile: PathLike | None = None,
    database: PathLike | None = None,
    alignments: PathLike | None = None,
    device: str = "cpu",
    precision: str | None = None,
    esm_weights: PathLike | None = None,
    runtime: Runtime | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_skip: Callable[[Skipped], None] | None = None,
    on_note: Callable[[Note], None] | None = None,
) -> BatchResult:
    """Predict files, and folders of them, into `folder`. After a failure, the same call does what is missing.

    Parameters
    ----------
    inputs : path, or iterable of paths
    folder : path
    model : name or path
    format : str
        One that holds many proteins, such as "fas", "tsv" or "parquet".
    targets : str or iterable of str, optional
        Names, or "all". By default, the model's first.
    states, min_length
        As for `segmenter.io.write_predictions`.
    jobs : int, optional
        Local worker processes. By default, one for each core or GPU, or as many searches as fit in memory.
    client : distributed.Client, optional
        A cluster to use instead, whose workers see `folder` at the same path. It is left open.
    worker_wait : float
        Seconds to wait for another worker when the cluster's last is gone.
    shard : (i, n), optional
        Do the share of task i, from 1 to n, of a job array. The task that finishes last merges.
    shard_size : int, optional
        Residues in a unit of work.
    restart : bool
        If the folder holds other work, delete that instead of refusing.
    strict, allow_nucleotides, aligned, profile
        As for `segmenter.io.read_proteins`.
    database, alignments : path, optional
        As for `segmenter.io.profiles.DatabaseSearch`. The workers search.
    device, precision, esm_weights, runtime
        As for `segmenter.load_model`.
    on_progress : callable, optional
        Called with a `Progress`.
    on_skip, on_note : callable, optional
        As for `read_proteins`, in the run that splits the input. Without `on_note`, the first note of each
        kind is an InputWarning.

    Raises
    ------
    BatchError
        If `folder` is in use or was begun with another input, model or option, or if the workers fail.
    """
    check_arguments(
        folder=folder, model=model, format=format, jobs=jobs, client=client,
        shard=shard, shard_size=shard_size, wait=worker_wait,
    )  # fmt: skip
    listing = segment_options([JOINABLE_FORMATS[format]], states, min_length)
    runtime = one_runtime(runtime, device, precision, esm_weights)
    output = Folder(Path(folder).absolute())
    files = sources.list_inputs(inputs, output)
    stamps = sources.stamps(files)
    input_bytes = sum(size for size, _ in stamps)
    size = int(shard_size or default_shard_size(input_bytes, searching=database is not None))
    request = model_request(model, runtime, None if restart else peek_manifest(output))
    names = targets if targets is None or isinstance(targets, str) else list(targets)

    workers: Workers
    if client is None:
        workers = _local_workers(jobs, runtime, searching=database is not None)
    else:
        workers = ClusterWorkers(client, worker_wait)
    with closing(workers):
        # The workers load the model while this process computes checksums.
        starters = min(workers.slots(), 1 + _RESIDUES_PER_BYTE * input_bytes // size) if client is None else 1
        descriptions = [
            workers.submit(partial(describe_model, request, format, names, listing)) for _ in range(starters)
        ]
        checksums = [Checksummed(source_name(file), sources.file_checksum(file)) for file in files]
        profiles, weights = (
            None if path is None else Checksummed(source_name(path), sources.tree_checksum(path, output))
            for path in (profile, runtime.weights or None)
        )
        facts = workers.result(descriptions[0])
        search = _search_request(
            facts, profile, database, alignments, workers.slots() if client is None else None
        )
        wanted = Manifest(
            version=FOLDER_VERSION,
            run_id=secrets.token_hex(16),
            inputs=checksums,
            model=Checksummed(source_name(model), facts.checksum),
            profile=profiles,
            esm_weights=weights,
            format=format,
            shard_size=size,
            strict=bool(strict),
            allow_nucleotides=bool(allow_nucleotides),
            label=facts.label,
            fingerprint=facts.fingerprint,
            targets=tuple(target.name for target in facts.targets),
            precision=facts.precision,
            database=Checksummed(source_name(database), search.checksum) if database and search else None,
            aligned=bool(aligned),
            numbered=any(map(sources.holds_structure, files)),
            **listing,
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
                aligned=aligned,
                profile=profile,
                needs_profile=facts.needs_profile and search is None,
                on_skip=skip,
                on_note=on_note or partial(_warn_once, set(ROUTINE_NOTES)),
            )
            _require_unchanged(checksums, files, stamps)

        with claim_folder(
            output, wanted, shared=shard is not None, any_shard_size=shard_size is None, restart=restart
        ) as manifest:
            if manifest.fingerprint != facts.fingerprint and not output.has(output.finished):
                _log.warning(
                    "%s was begun with other versions or another processor, so its finished shards may "
                    "differ a little from what this run would give; they are kept",
                    folder,
                )
            job = Job(
                output, request, facts.checksum, manifest.label, format, _layout(manifest, facts), search
            )
            dispatcher = Dispatcher(workers, job, on_progress)
            try:
                totals, merged = Session(output, manifest, job.layout, read, workers, dispatcher).run(shard)
            finally:
                workers.close()
                if shard is None:
                    output.sweep()
    predictions = Path(folder, output.results(format)[0].name) if merged else None
    return BatchResult(
        predictions, computed=dispatcher.computed, model=manifest.label or facts.label, **asdict(totals)
    )


def _local_workers(jobs: int | None, runtime: Runtime, *, searching: bool) -> Workers:
    gpus = visible_gpus() if runtime.device == "cuda" else []
    usual = count_threads() if runtime.device == "cpu" else len(gpus) or 1
    if searching and (limit := memory_limit()):
        usual = max(1, min(usual, limit // LEAST_MEMORY))
    return LocalWorkers(int(jobs or runtime.threads or usual), gpus)


def _search_request(
    facts: ModelFacts,
    profile: PathLike | None,
    database: PathLike | None,
    alignments: PathLike | None,
    concurrent: int | None,
) -> SearchRequest | None:
    """Also refuses profiles that the model would ignore."""
    source = open_profiles(
        facts.name, facts.needs_profile, profile=profile, database=database, alignments=alignments
    )
    if source is None or database is None:
        return None
    kept = None if alignments is None else Path(alignments).absolute()
    return SearchRequest(Path(database).absolute(), source.fingerprint, kept, concurrent)


def _layout(manifest: Manifest, facts: ModelFacts) -> Layout:
    if manifest.version == 1:  # its finished shards have neither depths nor the model's name
        return Layout(facts.targets, named=False, described=False)
    return Layout(
        facts.targets,
        manifest.aligned,
        manifest.numbered,
        profiled=facts.needs_profile,
        described=manifest.version >= 3,
        states=manifest.states,
        min_length=manifest.min_length,
    )


def _require_unchanged(checksums: list[Checksummed], files: list[str], stamps: list[tuple[int, int]]) -> None:
    for recorded, file, before, after in zip(checksums, files, stamps, sources.stamps(files), strict=True):
        if before != after and sources.file_checksum(file) != recorded.sha256:
            raise InputError("the file changed while it was being read", recorded.name)


def _warn_once(silenced: set[str], note: Note) -> None:
    if note.kind not in silenced:
        silenced.add(note.kind)
        warnings.warn(f"{note} (further cases are not reported)", InputWarning, stacklevel=2)
