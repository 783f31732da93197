"""The record of what a folder's run was asked to do, which a later run must match to resume it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.batch.folder import BatchError, Folder

# Raise this with any change to a file of the folder, and keep reading the versions before it.
FOLDER_VERSION = 1
_KIND = "segmenter batch"


@dataclass(frozen=True)
class Checksummed:
    name: str  # for messages only: files are compared by content, so they may move
    sha256: str


@dataclass(frozen=True)
class Manifest:
    run_id: str  # random; ties the plan, the shards and the results to this manifest
    inputs: list[Checksummed]
    model: Checksummed
    profile: Checksummed | None
    esm_weights: Checksummed | None
    format: str
    shard_size: int
    strict: bool
    allow_nucleotides: bool


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    fields = {"kind": _KIND, "version": FOLDER_VERSION, "written_by": __version__, **asdict(manifest)}
    with atomic_write(folder.manifest) as stream:
        stream.write(json.dumps(fields, indent=1).encode() + b"\n")


def adopt_manifest(folder: Folder, wanted: Manifest, *, any_shard_size: bool) -> Manifest:
    """The folder's manifest if it describes the same work as `wanted`, which a new folder is given."""
    with folder.lock("manifest"):
        recorded = _read_manifest(folder)
        if recorded is None:
            write_manifest(folder, wanted)
            return wanted
    if reasons := list(_differences(recorded, wanted, any_shard_size)):
        raise BatchError(
            f"{folder.path}: cannot resume: {'; '.join(reasons)}. "
            "Repeat the first run's input and options, or choose another folder"
        )
    return recorded


def _read_manifest(folder: Folder) -> Manifest | None:
    try:
        fields = json.loads(folder.manifest.read_bytes())
        if fields["kind"] != _KIND:
            raise ValueError(fields["kind"])
        if fields["version"] > FOLDER_VERSION:
            raise BatchError(
                f"{folder.path}: a newer segmenter wrote this folder (format version {fields['version']}, "
                f"and this one reads up to {FOLDER_VERSION}); upgrade segmenter to resume it"
            )
        return _manifest_of(fields)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BatchError(f"{folder.manifest}: cannot read: {error.strerror or error}") from error
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BatchError(
            f"{folder.manifest}: damaged, or not the manifest of a batch run; choose another folder"
        ) from None


def _manifest_of(fields: dict[str, Any]) -> Manifest:
    return Manifest(
        run_id=str(fields["run_id"]),
        inputs=[Checksummed(**entry) for entry in fields["inputs"]],
        model=Checksummed(**fields["model"]),
        profile=None if fields["profile"] is None else Checksummed(**fields["profile"]),
        esm_weights=None if fields["esm_weights"] is None else Checksummed(**fields["esm_weights"]),
        format=fields["format"],
        shard_size=int(fields["shard_size"]),
        strict=fields["strict"],
        allow_nucleotides=fields["allow_nucleotides"],
    )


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
        ("--esm-weights", old.esm_weights, new.esm_weights),
    ):
        if change := _change(label, before, now):
            yield change
    if old.format != new.format:
        yield f"the format was {old.format} and is now {new.format}"
    if old.shard_size != new.shard_size and not any_shard_size:
        yield f"--shard-size was {old.shard_size} and is now {new.shard_size}"
    for flag, was_on, is_on in (
        ("--strict", old.strict, new.strict),
        ("--allow-nucleotides", old.allow_nucleotides, new.allow_nucleotides),
    ):
        if was_on != is_on:
            yield f"{flag} was {'on and is now off' if was_on else 'off and is now on'}"


def _change(label: str, old: Checksummed | None, new: Checksummed | None) -> str | None:
    if (old and old.sha256) == (new and new.sha256):
        return None
    if old and new and old.name == new.name:
        return f"the content of {label} {new.name} has changed"
    return f"{label} was {old.name if old else 'not given'} and is now {new.name if new else 'not given'}"
