"""Splitting the input into shards, and the list of them."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from zipfile import ZipFile

from segmenter._util.files import writing_to
from segmenter.batch import shards
from segmenter.batch.folder import Folder
from segmenter.batch.manifest import Manifest
from segmenter.batch.shards import Shard
from segmenter.errors import InputError
from segmenter.io.entries import Skipped
from segmenter.records import Protein
from segmenter.writers.cells import table_cell

# Starts reading the whole input, given whom to tell of each skipped record.
Reader = Callable[[Callable[[Skipped], None]], Iterable[Protein]]

SKIPPED = "skipped"
_LIST = "plan.json"
# A shard is held in memory, descriptions and profiles included. Version 1 had no such bound, so its own is
# high enough to leave a folder's shards as they were.
_SHARD_BYTES = 32_000_000
_VERSION_1_SHARD_BYTES = 128_000_000


@dataclass(frozen=True)
class Plan:
    shards: list[Shard]
    skipped: int


def default_shard_size(input_bytes: int, *, searching: bool) -> int:
    """About a hundred shards, so that workers finish together, unless that makes them trivial or huge."""
    smallest = 30_000 if searching else 10_000  # MMseqs2 starts anew for each shard
    return min(max(input_bytes // 100, smallest), 1_000_000)


def read_plan(folder: Folder, manifest: Manifest) -> Plan | None:
    """None if splitting has not finished, or its record is damaged."""
    if not folder.has(folder.plan):
        return None
    try:
        with ZipFile(folder.plan) as archive:
            shards.verify_members(archive, [SKIPPED])
            fields = json.loads(archive.read(_LIST))
    except shards.DAMAGE:
        return None
    if fields["run_id"] != manifest.run_id:
        return None
    return Plan([Shard(*row) for row in fields["shards"]], fields["skipped"])


def split(folder: Folder, manifest: Manifest, read: Reader, on_unfinished: Callable[[Shard], None]) -> Plan:
    """Write the input of each shard that has no result, announcing it at once, and then the plan."""
    listed: list[Shard] = []
    skipped = 0
    with writing_to(folder.shards):
        folder.shards.mkdir(exist_ok=True)
    with shards.write_archive(folder.plan) as archive:
        with shards.new_member(archive, SKIPPED) as table:

            def record_skip(record: Skipped) -> None:
                nonlocal skipped
                skipped += 1
                cells = (record.id, record.source, str(record.line or ""), record.reason)
                table.write(("\t".join(map(table_cell, cells)) + "\n").encode(errors="backslashreplace"))

            for lines, residues in _groups(read(record_skip), manifest):
                shard, content = shards.make_shard(len(listed), manifest.run_id, lines, residues)
                listed.append(shard)
                if not shards.is_finished(folder, shard):
                    shards.write_input(folder, shard, content)
                    on_unfinished(shard)
        if not listed:
            raise InputError(f"nothing could be predicted: {skipped:,} record{'s' * (skipped != 1)} skipped")
        fields = {
            "run_id": manifest.run_id,
            "skipped": skipped,
            "shards": [astuple(shard) for shard in listed],
        }
        with shards.new_member(archive, _LIST) as member:
            member.write(json.dumps(fields).encode())
    return Plan(listed, skipped)


def _groups(proteins: Iterable[Protein], manifest: Manifest) -> Iterator[tuple[list[bytes], int]]:
    most_bytes = _VERSION_1_SHARD_BYTES if manifest.version == 1 else _SHARD_BYTES
    lines: list[bytes] = []
    residues = size = 0
    for protein in proteins:
        lines.append(shards.encode_protein(protein, manifest.version))
        residues += len(protein.sequence)
        size += len(lines[-1])
        if residues >= manifest.shard_size or size >= most_bytes:
            yield lines, residues
            lines, residues, size = [], 0, 0
    if lines:
        yield lines, residues
