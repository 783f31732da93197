"""`run_batch`: from a caller's arguments to a checked, locked folder with workers to fill it."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from io import BytesIO
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from segmenter._util.memory import memory_limit
from segmenter._util.version import __version__
from segmenter.batch.folder import ArgumentError, BatchError, Folder
from segmenter.batch.inputs import checksummed, list_inputs, require_unchanged, stamps
from segmenter.batch.job import Job, ModelRequest, contents_of, warm_up
from segmenter.batch.manifest import (
    FOLDER_VERSION,
    Checksummed,
    Manifest,
    Totals,
    claim_folder,
    peek_manifest,
    run_id_for,
)
from segmenter.batch.session import Dispatcher, Progress, Session
from segmenter.batch.shards import default_shard_size
from segmenter.batch.workers import WORKER_WAIT, ClusterWorkers, LocalWorkers, Workers, visible_gpus
from segmenter.errors import InputError, InputWarning
from segmenter.io import read_proteins
from segmenter.io.entries import ROUTINE_NOTES, Note, Skipped
from segmenter.io.structures.reader import holds_structure
from segmenter.io.text import source_name
from segmenter.model import is_bundled, load_model, resolve_model
from segmenter.model.bundled import find_bundled
from segmenter.model.model import Model
from segmenter.profiles import DatabaseSearch
from segmenter.records import Protein
from segmenter.runtime import PathLike, Runtime, TemplateChoice, count_threads
from segmenter.writers.formats import FORMATS, JOINABLE_FORMATS, listing_options
from segmenter.writers.guard import OverwriteGuard
from segmenter.writers.summary import summary_header

if TYPE_CHECKING:
    from distributed import Client

_RESIDUES_PER_BYTE = 2  # about the most that a compressed file holds

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchResult(Totals):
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
    computed: int
    model: str


def run_batch(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    model: PathLike = "fast",
    format: str = "fas",
    targets: str | Iterable[str] | None = None,
    states: str | Iterable[str] = (),
    min_length: int | None = None,
    templates: TemplateChoice = True,
    max_identity: float | None = None,
    organism: str | None = None,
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
        As for `segmenter.io.write_predictions`. `min_length` also applies to the regions in summary.tsv.
    templates, max_identity, organism
        As for `segmenter.load_model`.
    jobs : int, optional
        Local worker processes, by default one for each core or GPU. If fewer searches of `database` fit in
        memory, that many processes share the cores.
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
        If `folder` is in use, was begun with another input, model or option, or holds a result that has been
        edited; or if the workers fail.
    """
    _check_arguments(folder, model, format, jobs, client, shard, shard_size, worker_wait)
    listing = listing_options([JOINABLE_FORMATS[format], FORMATS["summary"]], states, min_length)
    writer = JOINABLE_FORMATS[format].with_options(**listing)
    runtime = Runtime.of(runtime, device, precision, esm_weights or None)
    output = Folder(Path(folder).absolute())
    files = list_inputs(inputs, output)
    first_stamps = stamps(files)
    input_bytes = sum(size for size, _ in first_stamps)
    size = int(shard_size or default_shard_size(input_bytes, searching=database is not None))

    name = _model_name(model, None if restart else peek_manifest(output))
    runtime = replace(runtime, threads=int(jobs) if jobs else runtime.threads)
    loaded = load_model(
        name, runtime=runtime, templates=templates, max_identity=max_identity, organism=organism
    )
    asked = loaded.choose_targets(targets) if targets else writer.usual(loaded.choose_targets("all"))
    names = tuple(target.name for target in writer.select(asked))
    evidence = loaded.evidence(profile=profile, database=database, alignments=alignments)
    search = evidence.profiles if isinstance(evidence.profiles, DatabaseSearch) else None
    library = _prepared_templates(loaded, output) if loaded.reads_templates(names) else None
    workers, threads = (ClusterWorkers(client, worker_wait), 1) if client else _local_workers(runtime, search)
    weights, cache_folder = _absolute(runtime.weights), Path(runtime.cache).absolute()
    request = ModelRequest(
        name,
        replace(runtime, weights=weights, cache=cache_folder, threads=threads),
        loaded.choices,
        names,
        _absolute(database),
        _absolute(alignments),
        loaded.checksum,
        library.sha256 if library else None,
        search.fingerprint if search else None,
    )

    with closing(workers):
        # The workers load the model while this process computes checksums.
        starters = min(workers.slots(), 1 + _RESIDUES_PER_BYTE * input_bytes // size) if client is None else 1
        trials = [workers.submit(partial(warm_up, request)) for _ in range(starters)]
        checksums = [checksummed(file, output) for file in files]
        profiles = None if profile is None else checksummed(profile, output)
        own_weights = checksummed(runtime.weights, output) if runtime.weights else None
        software = workers.result(trials[0]) | {"segmenter": __version__}  # this process writes the headers
        wanted = Manifest(
            version=FOLDER_VERSION,
            run_id=run_id_for(software),
            inputs=checksums,
            model=Checksummed(source_name(model), loaded.checksum),
            profile=profiles,
            esm_weights=own_weights,
            format=format,
            shard_size=size,
            strict=bool(strict),
            allow_nucleotides=bool(allow_nucleotides),
            label=loaded.label,
            targets=names,
            precision=loaded.precision,
            database=Checksummed(source_name(database), search.fingerprint) if database and search else None,
            aligned=bool(aligned),
            numbered=any(map(holds_structure, files)),
            no_templates=not loaded.choices.templates,
            templates=library,
            max_identity=None if max_identity is None else float(max_identity),
            organism=organism,
            software=software,
            **listing,
        )

        def read(record_skip: Callable[[Skipped], None]) -> Iterator[Protein]:
            def skip(record: Skipped) -> None:
                if strict:
                    raise record.as_error()
                record_skip(record)
                if on_skip:
                    on_skip(record)

            for protein in read_proteins(
                files,
                strict=strict,
                allow_nucleotides=allow_nucleotides,
                aligned=aligned,
                profile=None if search else evidence.profiles,
                needs_profile=loaded.needs_profile and search is None,
                on_skip=skip,
                on_note=on_note or partial(_warn_once, set(ROUTINE_NOTES)),
            ):
                if reason := misfit(len(protein.sequence)):
                    skip(Skipped(protein.id, protein.source, protein.line, reason))
                else:
                    yield protein
            require_unchanged(files, first_stamps, checksums)

        misfit = cache(partial(loaded.misfit, targets=names))
        contents = contents_of(loaded, wanted)
        writer.write_header(contents[0], BytesIO())  # a refusal must not wait for the merge
        summary_header(contents[1])
        # Not folders, since the output may lie inside one, and is then passed over when that is read.
        others = [resolve_model(name), profile, database, *loaded.choices.own_templates]
        guard = OverwriteGuard([*files, *(path for path in others if path and not Path(path).is_dir())])
        with claim_folder(
            output, wanted, guard, shared=shard is not None, any_shard_size=not shard_size, restart=restart
        ) as manifest:
            # A job goes to a worker with every shard, so it leaves out the list of inputs, which may be long.
            job = Job(output, request, msgspec.structs.replace(manifest, inputs=[]))
            dispatcher = Dispatcher(workers, job, on_progress)
            try:
                session = Session(output, manifest, contents, read, workers, dispatcher)
                totals, merged = session.run(shard)
            finally:
                workers.close()
                if shard is None:
                    output.sweep()
    predictions = Path(folder, output.results(format)[0].name) if merged else None
    label = manifest.label or loaded.label
    return BatchResult(**asdict(totals), predictions=predictions, computed=dispatcher.computed, model=label)


def _check_arguments(
    folder: Any, model: Any, format: Any, jobs: Any, client: Any, shard: Any, shard_size: Any, wait: Any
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


def _absolute(path: PathLike | None) -> Path | None:
    """A cluster's workers have working directories of their own."""
    return Path(path).absolute() if path else None


def _model_name(model: PathLike, begun: Manifest | None) -> str:
    """A file's absolute path, or a bundled name: if bare, with the version that began the folder."""
    name = os.fspath(model if is_bundled(model) else resolve_model(model).absolute())
    version = find_bundled(begun.model.sha256) if begun and is_bundled(model) else None
    if version and version.partition("@")[0] == name and resolve_model(version) != resolve_model(name):
        _log.warning(
            "using %s, which began this folder; --restart would begin again with the newest", version
        )
        return version
    return name


def _prepared_templates(model: Model, output: Folder) -> Checksummed | None:
    """Indexed here, once and on every core, so that the workers only open the index."""
    if (search := model.evidence().templates) is None or not model.choices.templates:
        return None
    for path in model.choices.own_templates:
        if output.path.resolve().is_relative_to(Path(path).resolve()):
            raise InputError("the results would be read as templates; write them outside this folder", path)
    search.prepare()
    return Checksummed(
        " and ".join([*model.choices.own_templates, "the bundled library"]), search.fingerprint
    )


def _local_workers(runtime: Runtime, search: DatabaseSearch | None) -> tuple[Workers, int]:
    """And the threads of each. A search given less memory could find other relatives, so none ever is."""
    gpus = visible_gpus() if runtime.device == "cuda" else []
    wanted = runtime.threads or (count_threads() if runtime.device == "cpu" else len(gpus) or 1)
    limit = memory_limit()
    count = max(1, min(wanted, limit // search.memory)) if search and limit else wanted
    return LocalWorkers(count, gpus), wanted // count


def _warn_once(silenced: set[str], note: Note) -> None:
    if note.kind not in silenced:
        silenced.add(note.kind)
        warnings.warn(f"{note} (further cases are not reported)", InputWarning, stacklevel=2)
