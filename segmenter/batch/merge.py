"""Joining the shards' results into the files that a user reads."""

import json
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

from segmenter._util.files import atomic_write
from segmenter.batch import shards
from segmenter.batch.folder import BatchError, Folder, writing
from segmenter.batch.manifest import Manifest
from segmenter.batch.plan import SKIPPED, Plan
from segmenter.batch.shards import Shard
from segmenter.batch.sources import file_checksum
from segmenter.batch.worker import SUMMARY_HEADER
from segmenter.errors import InputError
from segmenter.io.writers.formats import TEXT_FORMATS

_SKIPPED_HEADER = b"id\tsource\tline\treason\n"
_ROW_GROUP_BYTES = 8_000_000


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
    try:
        record = json.loads(folder.finished.read_bytes())
        intact = record["run_id"] == manifest.run_id and all(
            record["sha256"][path.name] == file_checksum(path) for path in folder.results(manifest.format)
        )
        return Totals(**record["totals"]) if intact else None
    except (InputError, OSError, ValueError, KeyError, TypeError):
        return None


def merge(folder: Folder, manifest: Manifest, plan: Plan, classes: tuple[str, ...]) -> None:
    """Writes all the results aside before it moves any into place. The caller holds the merge lock."""
    staging = Folder(folder.shards / "merging")
    staged = predictions, summary, skipped = staging.results(manifest.format)
    shutil.rmtree(staging.path, ignore_errors=True)
    try:
        with writing(folder.path):
            staging.path.mkdir()
            if manifest.format in TEXT_FORMATS:
                header = TEXT_FORMATS[manifest.format].header(classes)
                _join(predictions, header, _members(folder, plan.shards, shards.PREDICTIONS))
            else:
                _join_parquet(predictions, folder, plan, classes)
            _join(summary, SUMMARY_HEADER, _members(folder, plan.shards, shards.SUMMARY))
            _join(skipped, _SKIPPED_HEADER, _skipped_rows(folder))
            record = {
                "run_id": manifest.run_id,
                "totals": asdict(totals_of(plan)),
                "sha256": {path.name: file_checksum(path) for path in staged},
            }
            with atomic_write(staging.finished) as stream:
                stream.write(json.dumps(record, indent=1).encode() + b"\n")
            for path in (skipped, summary, predictions, staging.finished):
                path.replace(folder.path / path.name)
    finally:
        shutil.rmtree(staging.path, ignore_errors=True)


def _join(path: Path, header: bytes, chunks: Iterable[bytes]) -> None:
    with atomic_write(path) as stream:
        stream.writelines(chain([header], chunks))


def _join_parquet(path: Path, folder: Folder, plan: Plan, classes: tuple[str, ...]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from segmenter.io.writers.parquet import schema

    with (
        atomic_write(path) as stream,
        pq.ParquetWriter(
            stream, schema(classes), compression="zstd", use_dictionary=["confidence"]
        ) as writer,
    ):
        group = []
        size = 0
        for shard in plan.shards:
            content = b"".join(_members(folder, [shard], shards.PREDICTIONS))
            group.append(pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).cast(writer.schema))
            size += group[-1].nbytes
            if size >= _ROW_GROUP_BYTES or shard is plan.shards[-1]:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0


def _members(folder: Folder, wanted: list[Shard], name: str) -> Iterator[bytes]:
    for shard in wanted:
        try:
            with shards.open_result(folder, shard) as archive:
                yield from shards.member_chunks(archive, name)
        except shards.DAMAGE as error:
            raise _damaged(folder.shard_result(shard.index)) from error


def _skipped_rows(folder: Folder) -> Iterator[bytes]:
    try:
        with ZipFile(folder.plan) as archive:
            yield from shards.member_chunks(archive, SKIPPED)
    except shards.DAMAGE as error:
        raise _damaged(folder.plan) from error


def _damaged(path: Path) -> BatchError:
    return BatchError(f"{path}: damaged or removed during the run; run the command again to redo it")
