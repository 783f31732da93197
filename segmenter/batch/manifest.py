"""The record of what a folder's run was asked to do, which a later run must match to resume it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated, Any

import msgspec

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.batch.folder import BatchError, Folder

# Raise this with any change to a file of the folder, and keep reading the versions before it.
FOLDER_VERSION = 3
_KIND = "segmenter batch"
_CHECKSUM = "checksum"

_Positive = Annotated[int, msgspec.Meta(ge=1)]


class Checksummed(msgspec.Struct, frozen=True):
    name: str  # for messages only: files are compared by content, so they may move
    sha256: str


class _Heading(msgspec.Struct):
    kind: str
    version: _Positive


class Manifest(msgspec.Struct, frozen=True):
    version: int
    run_id: str  # random; ties the plan, the shards and the results to this manifest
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
    # Since version 3, whose summary also has descriptions and the targets' facts.
    states: tuple[str, ...] = ()
    min_length: _Positive = 1
    fingerprint: str = ""  # of the model as it was run: with which versions, and on which processor


class _DamagedError(BatchError):
    pass


def with_checksum(fields: dict[str, Any]) -> bytes:
    """A JSON file of the folder."""
    return json.dumps(fields | {_CHECKSUM: _checksum_of(fields)}, indent=1).encode() + b"\n"


def require_checksum(fields: dict[str, Any], version: int) -> None:
    """Raises ValueError unless `with_checksum` wrote these fields, or a version that had no checksums."""
    if (version >= 3 or _CHECKSUM in fields) and fields.get(_CHECKSUM) != _checksum_of(fields):
        raise ValueError("the checksum differs")


def _checksum_of(fields: dict[str, Any]) -> str:
    others = {name: value for name, value in fields.items() if name != _CHECKSUM}
    return hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    fields = {"kind": _KIND, "written_by": __version__, **msgspec.to_builtins(manifest)}
    with atomic_write(folder.manifest) as stream:
        stream.write(with_checksum(fields))


def peek_manifest(folder: Folder) -> Manifest | None:
    """The manifest if there is a good one. What is wrong with another is said when the folder is claimed."""
    with suppress(BatchError):
        return _read_manifest(folder)
    return None


@contextmanager
def claim_folder(
    folder: Folder, wanted: Manifest, *, shared: bool, any_shard_size: bool, restart: bool
) -> Iterator[Manifest]:
    """Lock the folder, and give its manifest if that describes the same work as `wanted`.

    A new folder is given `wanted`, and with `restart` so is one that holds other work.
    """
    folder.create(wanted.format)
    with ExitStack() as held:
        # Runs enter one at a time, so none can start between a restart's check and its clearing.
        with folder.lock("manifest"):
            if restart:
                _clear_other_work(folder, wanted, any_shard_size)
            held.enter_context(folder.lock("run", shared=shared, wait=False))
            manifest = _read_manifest(folder)
            if manifest is None:
                write_manifest(folder, manifest := wanted)
        if reasons := list(_differences(manifest, wanted, any_shard_size)):
            raise BatchError(
                f"{folder.path}: cannot resume: {'; '.join(reasons)}. Repeat the first run's input and "
                "options, choose another folder, or add --restart to delete that run's work"
            )
        yield manifest


def _clear_other_work(folder: Folder, wanted: Manifest, any_shard_size: bool) -> None:
    try:
        recorded = _read_manifest(folder)
        if recorded is None or not any(_differences(recorded, wanted, any_shard_size)):
            return
        old_format = recorded.format
    except _DamagedError:
        if not folder.has(folder.plan) and _KIND.encode() not in folder.manifest.read_bytes():
            raise  # it may be another program's
        old_format = folder.merged_format() or wanted.format
    predictions = folder.results(wanted.format)[0]
    if old_format != wanted.format and folder.has(predictions):
        raise BatchError(f"{predictions}: already exists, and is not from this batch run; move it away")
    with folder.lock("run", wait=False):
        folder.clear(old_format)


def _read_manifest(folder: Folder) -> Manifest | None:
    if not folder.has(folder.manifest):
        return None
    try:
        fields = json.loads(folder.manifest.read_bytes())
        heading = msgspec.convert(fields, _Heading)
        if heading.kind != _KIND:
            raise ValueError(heading.kind)
        if heading.version > FOLDER_VERSION:
            raise BatchError(
                f"{folder.path}: a newer segmenter wrote this folder (format version {heading.version}, "
                f"and this one reads up to {FOLDER_VERSION}); upgrade segmenter to resume it"
            )
        require_checksum(fields, heading.version)
        return msgspec.convert(fields, Manifest)
    except OSError as error:
        raise BatchError(f"{folder.manifest}: cannot read: {error.strerror or error}") from error
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise _DamagedError(
            f"{folder.manifest}: damaged, or not the manifest of a batch run; choose another folder, "
            "or add --restart if it is one"
        ) from None


def _differences(old: Manifest, new: Manifest, any_shard_size: bool) -> Iterator[str]:
    if len(old.inputs) != len(new.inputs):
        yield f"the number of input files was {len(old.inputs):,} and is now {len(new.inputs):,}"
    else:
        changes = (_change("the input", *pair) for pair in zip(old.inputs, new.inputs, strict=True))
        if first := next(filter(None, changes), None):
            yield first
    for label, before, now in (
        ("the model", old.model, new.model),
        ("--profile", old.profile, new.profile),
        ("--database", old.database, new.database),
        ("--esm-weights", old.esm_weights, new.esm_weights),
    ):
        if change := _change(label, before, now):
            yield change
    for label, was, is_now in (
        ("the format", old.format, new.format),
        ("--targets", ",".join(old.targets or new.targets), ",".join(new.targets)),
        ("--states", " ".join(old.states) or "not given", " ".join(new.states) or "not given"),
        ("--min-length", old.min_length, new.min_length),
        ("--precision", old.precision, new.precision),
        ("--shard-size", old.shard_size, old.shard_size if any_shard_size else new.shard_size),
        ("--strict", old.strict, new.strict),
        ("--allow-nucleotides", old.allow_nucleotides, new.allow_nucleotides),
        ("--aligned", old.aligned, new.aligned),
    ):
        if was != is_now:
            yield f"{label} was {_shown(was)} and is now {_shown(is_now)}"


def _shown(value: object) -> object:
    return ("off", "on")[value] if isinstance(value, bool) else value


def _change(label: str, old: Checksummed | None, new: Checksummed | None) -> str | None:
    if (old and old.sha256) == (new and new.sha256):
        return None
    if old and new and old.name == new.name:
        return f"the content of {label} {new.name} has changed"
    return f"{label} was {old.name if old else 'not given'} and is now {new.name if new else 'not given'}"
