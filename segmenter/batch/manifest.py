"""A folder's two records: what its run was asked to do, and the results that it wrote.

A later run must match the first to resume, and may replace only the files that the second vouches for.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.batch.folder import BatchError, Folder
from segmenter.io.text import file_checksum
from segmenter.writers.guard import OverwriteGuard

# Raise this with any change to a file of the folder, and keep reading the versions before it.
FOLDER_VERSION = 4
_KIND = "segmenter batch"
_CHECKSUM = "checksum"

_Positive = Annotated[int, msgspec.Meta(ge=1)]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checksummed:
    name: str = field(compare=False)  # for messages only: files are compared by content, so they may move
    sha256: str

    def __str__(self) -> str:
        return self.name


class Manifest(msgspec.Struct, frozen=True):
    version: _Positive
    run_id: str  # ties the shards and the results to this manifest; see `run_id_for`
    inputs: list[Checksummed]
    model: Checksummed
    profile: Checksummed | None
    esm_weights: Checksummed | None
    format: Annotated[str, msgspec.Meta(pattern=r"^\w+$")]
    shard_size: _Positive
    strict: bool
    allow_nucleotides: bool
    # Since version 2. The defaults describe a folder of version 1, whose model has one target.
    label: str = ""  # what the predictions call the model, whatever its file is called later
    targets: tuple[str, ...] = ()
    precision: str = "float32"
    database: Checksummed | None = None
    aligned: bool = False
    numbered: bool = False  # some input is a structure
    # Since version 3.
    states: tuple[str, ...] = ()
    min_length: _Positive | None = None
    # Since version 4.
    no_templates: bool = False
    templates: Checksummed | None = None  # the bundled library and the user's files, if any are read
    max_identity: float | None = None
    organism: str | None = None
    software: dict[str, str] = {}  # the versions of what computes the numbers, by name


@dataclass(frozen=True)
class Totals:
    proteins: int
    residues: int
    skipped: int
    shards: int


class _DamagedError(BatchError):
    pass


def run_id_for(software: Mapping[str, str], earlier: str = "") -> str:
    """Random, and then a digest of the software, so that a shard counts only where it would be the same."""
    return f"{earlier.partition('-')[0] or secrets.token_hex(16)}-{_checksum_of(software)[:8]}"


def changed_software(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """In words. What only one of them uses, as a GPU does PyTorch, counts as a change of processor."""
    return ", ".join(
        f"{name} {old[name]} and not {new[name]}" for name in old if new.get(name, old[name]) != old[name]
    )


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    _write(folder.manifest, {"kind": _KIND, "written_by": __version__, **msgspec.to_builtins(manifest)})


def peek_manifest(folder: Folder) -> Manifest | None:
    """The manifest if there is a good one. What is wrong with another is said when the folder is claimed."""
    with suppress(BatchError):
        return _read_manifest(folder)
    return None


@contextmanager
def claim_folder(
    folder: Folder,
    wanted: Manifest,
    guard: OverwriteGuard,
    *,
    shared: bool,
    any_shard_size: bool,
    restart: bool,
) -> Iterator[Manifest]:
    """Lock the folder, and give its manifest if that describes the same work as `wanted`.

    A new folder is given `wanted`, and with `restart` so is one that holds other work.
    """
    for path in (*folder.results(wanted.format), folder.finished, folder.manifest):
        guard.check(path)
    folder.create(wanted.format)
    with ExitStack() as held:
        # Runs enter one at a time, so none can start between another's check and its change to the folder.
        with folder.lock("manifest"):
            if restart:
                _clear_other_work(folder, wanted, guard, any_shard_size)
            if (manifest := _read_manifest(folder)) is None:
                write_manifest(folder, manifest := wanted)
            elif reasons := list(_differences(manifest, wanted, any_shard_size)):
                raise BatchError(
                    f"{folder.path}: cannot resume: {'; '.join(reasons)}. Repeat the first run's input and "
                    "options, choose another folder, or add --restart to delete that run's work"
                )
            elif not wanted.software.items() <= manifest.software.items():
                manifest = _with_this_software(folder, manifest, wanted)
            held.enter_context(folder.lock("run", shared=shared, wait=False))
        yield manifest


def finished_totals(folder: Folder, manifest: Manifest) -> Totals | None:
    """None unless the three results are there as they were merged. Raises BatchError if one was changed."""
    try:
        record = _read_finished(folder)
        _require_checksum(record, manifest.version)
        totals = Totals(**record["totals"])
    except (ValueError, KeyError, TypeError):
        return None
    present = list(filter(folder.has, results := folder.results(manifest.format)))
    require_replaceable(folder, present)
    return totals if len(present) == len(results) and record["run_id"] == manifest.run_id else None


def write_finished(folder: Folder, manifest: Manifest, totals: Totals) -> None:
    checksums = {path.name: file_checksum(path) for path in folder.results(manifest.format)}
    _write(folder.finished, {"run_id": manifest.run_id, "totals": asdict(totals), "sha256": checksums})


def require_replaceable(folder: Folder, results: list[Path], *others: Folder) -> None:
    """Each must be absent, or as the merge into `folder` or into one of the `others` wrote it."""
    for path in filter(folder.has, results):
        if file_checksum(path) not in (_merged_checksums(each).get(path.name) for each in (folder, *others)):
            raise BatchError(
                f"{path}: this is not as batch wrote it, and may hold your own changes; "
                "move it away or delete it, and run the command again"
            )


def _with_this_software(folder: Folder, old: Manifest, wanted: Manifest) -> Manifest:
    """An upgrade may change numbers or columns, so unfinished work starts again, in today's format."""
    if finished_totals(folder, old):
        return old
    changes = changed_software(old.software, wanted.software) if old.software else "an earlier segmenter"
    if not changes:
        write_manifest(folder, new := msgspec.structs.replace(old, software=old.software | wanted.software))
        return new
    kept = {"label": old.label or wanted.label, "shard_size": old.shard_size}
    new = msgspec.structs.replace(wanted, run_id=run_id_for(wanted.software, old.run_id), **kept)
    with folder.lock("run", wait=False):
        write_manifest(folder, new)
    _log.warning(
        "%s was begun with %s, so its finished shards are computed again, to keep two sets of numbers apart",
        folder.path,
        changes,
    )
    return new


def _clear_other_work(folder: Folder, wanted: Manifest, guard: OverwriteGuard, any_shard_size: bool) -> None:
    try:
        recorded = _read_manifest(folder)
        if recorded is None or not any(_differences(recorded, wanted, any_shard_size)):
            return
    except _DamagedError:
        if not folder.has(folder.shard_list) and _KIND.encode() not in folder.manifest.read_bytes():
            raise  # it may be another program's
    with folder.lock("run", wait=False):
        merged = _merged_checksums(folder)
        earlier = [path for path in folder.path.glob("predictions.*") if path.name in merged]
        results = list(dict.fromkeys([*folder.results(wanted.format), *earlier]))
        for path in (*results, *folder.work_files()):
            guard.check(path)
        require_replaceable(folder, results)
        folder.clear(results)


def _write(path: Path, fields: dict[str, Any]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(fields | {_CHECKSUM: _checksum_of(fields)}, indent=1).encode() + b"\n")


def _require_checksum(fields: dict[str, Any], version: int) -> None:
    """Raises ValueError unless `_write` wrote these fields, or a version that had no checksums."""
    if (version >= 3 or _CHECKSUM in fields) and fields.get(_CHECKSUM) != _checksum_of(fields):
        raise ValueError("the checksum differs")


def _checksum_of(fields: Mapping[str, Any]) -> str:
    others = {name: value for name, value in fields.items() if name != _CHECKSUM}
    return hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()


def _read_finished(folder: Folder) -> dict[str, Any]:
    """Empty if it is missing or cannot be read."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(folder.finished.read_bytes())) if folder.has(folder.finished) else {}
    return {}


def _merged_checksums(folder: Folder) -> dict[str, str]:
    """By the name of the result. One that matches a file proves itself, even in a damaged record."""
    checksums = _read_finished(folder).get("sha256")
    return checksums if isinstance(checksums, dict) else {}


def _read_manifest(folder: Folder) -> Manifest | None:
    if not folder.has(folder.manifest):
        return None
    try:
        fields = json.loads(folder.manifest.read_bytes())
        if fields["kind"] != _KIND:
            raise ValueError(fields["kind"])
        if (version := fields["version"]) > FOLDER_VERSION:
            raise BatchError(
                f"{folder.path}: a newer segmenter wrote this folder (format version {version}, "
                f"and this one reads up to {FOLDER_VERSION}); upgrade segmenter to resume it"
            )
        _require_checksum(fields, version)
        return msgspec.convert(fields, Manifest)
    except OSError as error:
        raise BatchError(f"{folder.manifest}: cannot read: {error.strerror or error}") from error
    except (ValueError, KeyError, TypeError, msgspec.ValidationError, RecursionError):
        raise _DamagedError(
            f"{folder.manifest}: damaged, or not the manifest of a batch run; choose another folder, "
            "or add --restart if it is one"
        ) from None


def _differences(old: Manifest, new: Manifest, any_shard_size: bool) -> Iterator[str]:
    changed = [pair for pair in zip(old.inputs, new.inputs, strict=False) if pair[0] != pair[1]]
    inputs: tuple[str, object, object] = ("the number of input files", len(old.inputs), len(new.inputs))
    if changed and len(old.inputs) == len(new.inputs):
        inputs = ("the input", *changed[0])
    min_length = new.min_length or (1 if old.version == 3 else None)  # which that version wrote for none
    for label, was, is_now in (
        inputs,
        ("the model", old.model, new.model),
        ("--profile", old.profile, new.profile),
        ("--database", old.database, new.database),
        ("--esm-weights", old.esm_weights, new.esm_weights),
        ("--templates", old.templates, (new if old.no_templates == new.no_templates else old).templates),
        ("the format", old.format, new.format),
        ("--targets", ",".join(old.targets or new.targets), ",".join(new.targets)),
        ("--states", " ".join(old.states) or None, " ".join(new.states) or None),
        ("--min-length", old.min_length, min_length),
        ("--no-templates", old.no_templates, new.no_templates),
        ("--max-identity", old.max_identity, new.max_identity),
        ("--organism", old.organism, new.organism),
        ("--precision", old.precision, new.precision),
        ("--shard-size", old.shard_size, old.shard_size if any_shard_size else new.shard_size),
        ("--strict", old.strict, new.strict),
        ("--allow-nucleotides", old.allow_nucleotides, new.allow_nucleotides),
        ("--aligned", old.aligned, new.aligned),
    ):
        if was != is_now and str(was) == str(is_now):
            yield f"the content of {label} {was} has changed"
        elif was != is_now:
            yield f"{label} was {_shown(was)} and is now {_shown(is_now)}"


def _shown(value: object) -> object:
    return ("off", "on")[value] if isinstance(value, bool) else "not given" if value is None else value
