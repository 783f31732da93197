"""Joining the shards' results into the files that a user reads."""

import json
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

from segmenter._util.files import atomic_write, writing_to
from segmenter.batch import shards
from segmenter.batch.folder import BatchError, Folder
from segmenter.batch.manifest import Manifest, require_checksum, with_checksum
from segmenter.batch.plan import SKIPPED, Plan
from segmenter.batch.shards import Shard
from segmenter.batch.sources import file_checksum
from segmenter.errors import InputError
from segmenter.writers.formats import JOINABLE_FORMATS
from segmenter.writers.layout import Layout
from segmenter.writers.summary import summary_header

_SKIPPED_HEADER = b"id\tsource\tline\treason\n"
_VISIBLE_SECONDS = 70  # NFS may go by an old listing of a folder for a minute


@dataclass(frozen=True)
class Totals:
    proteins: int
    residues: int
    skipped: int
    shards: int


def totals_of(plan: Plan) -> Totals:
    proteins = sum(shard.proteins for shard in plan.shards)
    return Totals(proteins, sum(shard.residues for shard in plan.shards), plan.skipped, len(plan.shards))


def merged_totals(folder: Folder, manifest: Manifest) -> Totals | None:
    """None unless the three results are there, exactly as they were merged."""
    if not folder.has(folder.finished):
        return None
    try:
        record = json.loads(folder.finished.read_bytes())
        require_checksum(record, manifest.version)
        intact = record["run_id"] == manifest.run_id and all(
            record["sha256"][path.name] == file_checksum(path) for path in folder.results(manifest.format)
        )
        return Totals(**record["totals"]) if intact else None
    except (InputError, OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def merge(folder: Folder, manifest: Manifest, plan: Plan, layout: Layout) -> None:
    """Writes all the results aside before it moves any into place. The caller holds the merge lock."""
    staging = Folder(folder.merging)
    staged = predictions, summary, skipped = staging.results(manifest.format)
    shutil.rmtree(staging.path, ignore_errors=True)
    try:
        with writing_to(folder.path):
            staging.path.mkdir()
            parts = (_members(folder, [shard], shards.PREDICTIONS) for shard in plan.shards)
            with atomic_write(predictions) as stream:
                JOINABLE_FORMATS[manifest.format].join_parts(parts, layout, stream)
            header = summary_header(replace(layout, profiled=manifest.database is not None))
            _join(summary, header, _members(folder, plan.shards, shards.SUMMARY))
            _join(skipped, _SKIPPED_HEADER, _skipped_rows(folder))
            record = {
                "run_id": manifest.run_id,
                "totals": asdict(totals_of(plan)),
                "sha256": {path.name: file_checksum(path) for path in staged},
            }
            with atomic_write(staging.finished) as stream:
                stream.write(with_checksum(record))
            for path in (skipped, summary, predictions, staging.finished):
                path.replace(folder.path / path.name)
    finally:
        shutil.rmtree(staging.path, ignore_errors=True)


def _join(path: Path, header: bytes, chunks: Iterable[bytes]) -> None:
    with atomic_write(path) as stream:
        stream.writelines(chain([header], chunks))


def _members(folder: Folder, wanted: list[Shard], name: str) -> Iterator[bytes]:
    for shard in wanted:
        _wait_for(folder, folder.shard_result(shard.index))
        try:
            with shards.open_result(folder, shard) as archive:
                yield from shards.member_chunks(archive, name)
        except shards.DAMAGE as error:
            raise _damaged(folder.shard_result(shard.index)) from error


def _wait_for(folder: Folder, path: Path) -> None:
    """A worker on another machine has written it, but this one may not see it yet."""
    deadline = time.monotonic() + _VISIBLE_SECONDS
    while not (folder.has(path) and path.exists()) and time.monotonic() < deadline:
        time.sleep(0.5)


def _skipped_rows(folder: Folder) -> Iterator[bytes]:
    try:
        with ZipFile(folder.plan) as archive:
            yield from shards.member_chunks(archive, SKIPPED)
    except shards.DAMAGE as error:
        raise _damaged(folder.plan) from error


def _damaged(path: Path) -> BatchError:
    return BatchError(f"{path}: damaged or removed during the run; run the command again to redo it")
