"""Splitting the input into shards: the list of them, their proteins, and the results that replace those."""

import base64
import hashlib
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from segmenter._util.files import atomic_write, writing_to
from segmenter.alphabet import AMINO_ACIDS
from segmenter.batch.folder import Folder
from segmenter.batch.manifest import Manifest, Totals
from segmenter.errors import InputError
from segmenter.io.entries import Skipped
from segmenter.records import Protein
from segmenter.writers.cells import table_cell

# Starts reading the whole input, given whom to tell of each skipped record.
Reader = Callable[[Callable[[Skipped], None]], Iterable[Protein]]

# The members of a result.
PREDICTIONS = "predictions"
SUMMARY = "summary"
_INPUT_CHECKSUM = "input.sha256"
# The members of the list of shards.
SKIPPED = "skipped"
_LIST = "plan.json"

_SHARD_BYTES = 32_000_000  # a shard is held in memory, descriptions and profiles included
_EXTRAS = ("depth", "chain", "numbers", "columns", "width")

# What zipfile raises for a missing file or a changed byte, depending on the byte.
DAMAGE = (BadZipFile, OSError, EOFError, KeyError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True, slots=True)
class Shard:
    index: int
    proteins: int
    residues: int
    sha256: str  # of its input file


@dataclass(frozen=True)
class ShardList:
    shards: list[Shard]
    skipped: int  # records

    @property
    def totals(self) -> Totals:
        proteins = sum(shard.proteins for shard in self.shards)
        return Totals(proteins, sum(shard.residues for shard in self.shards), self.skipped, len(self.shards))


def default_shard_size(input_bytes: int, *, searching: bool) -> int:
    """About a hundred shards, so that workers finish together, unless that makes them trivial or huge."""
    smallest = 30_000 if searching else 10_000  # MMseqs2 starts anew for each shard
    return min(max(input_bytes // 100, smallest), 1_000_000)


def read_list(folder: Folder, manifest: Manifest) -> ShardList | None:
    """None if splitting has not finished, or its record is damaged."""
    if not folder.has(folder.shard_list):
        return None
    try:
        with ZipFile(folder.shard_list) as archive:
            verify_members(archive, [SKIPPED])
            fields = json.loads(archive.read(_LIST))
    except DAMAGE:
        return None
    if fields["run_id"] != manifest.run_id:
        return None
    return ShardList([Shard(*row) for row in fields["shards"]], fields["skipped"])


def split(
    folder: Folder, manifest: Manifest, read: Reader, on_unfinished: Callable[[Shard], None]
) -> ShardList:
    """Write the input of each shard that has no result, announcing it at once, and then the list."""
    listed: list[Shard] = []
    skipped = 0
    with writing_to(folder.shards):
        folder.shards.mkdir(exist_ok=True)
    with write_archive(folder.shard_list) as archive:
        with new_member(archive, SKIPPED) as table:

            def record_skip(record: Skipped) -> None:
                nonlocal skipped
                skipped += 1
                cells = (record.id, record.source, str(record.line or ""), record.reason)
                table.write(("\t".join(map(table_cell, cells)) + "\n").encode(errors="backslashreplace"))

            for lines, residues in _groups(read(record_skip), manifest.shard_size):
                shard, content = make_shard(len(listed), manifest.run_id, lines, residues)
                listed.append(shard)
                if not is_finished(folder, shard):
                    write_input(folder, shard, content)
                    on_unfinished(shard)
        if not listed:
            raise InputError(f"nothing could be predicted: {skipped:,} record{'s' * (skipped != 1)} skipped")
        fields = {
            "run_id": manifest.run_id,
            "skipped": skipped,
            "shards": [astuple(shard) for shard in listed],
        }
        with new_member(archive, _LIST) as member:
            member.write(json.dumps(fields).encode())
    return ShardList(listed, skipped)


def _groups(proteins: Iterable[Protein], shard_size: int) -> Iterator[tuple[list[bytes], int]]:
    lines: list[bytes] = []
    residues = size = 0
    for protein in proteins:
        lines.append(encode_protein(protein))
        residues += len(protein.sequence)
        size += len(lines[-1])
        if residues >= shard_size or size >= _SHARD_BYTES:
            yield lines, residues
            lines, residues, size = [], 0, 0
    if lines:
        yield lines, residues


def encode_protein(protein: Protein) -> bytes:
    """One line of a shard."""
    profile = protein.profile
    packed = None if profile is None else base64.b64encode(profile.astype("<f4").tobytes()).decode()
    fields: list[object] = [protein.id, protein.description, protein.sequence, packed]
    if extras := {name: value for name in _EXTRAS if (value := getattr(protein, name))}:
        fields.append(extras)
    return json.dumps(fields).encode() + b"\n"


def decode_proteins(content: bytes) -> Iterator[Protein]:
    for line in islice(io.BytesIO(content), 1, None):
        name, description, sequence, packed, *rest = json.loads(line)
        profile = None
        if packed is not None:
            profile = (
                np.frombuffer(base64.b64decode(packed), "<f4").reshape(-1, len(AMINO_ACIDS)).astype("f4")
            )
        extras: dict[str, Any] = rest[0] if rest else {}
        extras |= {key: tuple(value) for key, value in extras.items() if isinstance(value, list)}
        yield Protein(name, sequence, description, profile, **extras)


def make_shard(index: int, run_id: str, lines: list[bytes], residues: int) -> tuple[Shard, bytes]:
    """A shard of encoded proteins, and its input. The run's id keeps another run's result from matching."""
    content = b"".join([json.dumps({"run_id": run_id}).encode(), b"\n", *lines])
    return Shard(index, len(lines), residues, hashlib.sha256(content).hexdigest()), content


def write_input(folder: Folder, shard: Shard, content: bytes) -> None:
    path = folder.shard_input(shard.index)
    with writing_to(path):
        path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as stream:
        stream.write(content)


def read_input(folder: Folder, shard: Shard) -> bytes | None:
    """None if it is missing or damaged."""
    if not folder.has(folder.shard_input(shard.index)):
        return None
    try:
        content = folder.shard_input(shard.index).read_bytes()
    except OSError:
        return None
    return content if hashlib.sha256(content).hexdigest() == shard.sha256 else None


@contextmanager
def write_archive(path: Path) -> Iterator[ZipFile]:
    """Several streams in one file, so that they appear together and each has a checksum."""
    with atomic_write(path) as stream, ZipFile(stream, "w") as archive:
        yield archive


def new_member(archive: ZipFile, name: str) -> IO[bytes]:
    return archive.open(name, "w", force_zip64=True)


def member_chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Raises one of DAMAGE, at the latest after the last chunk, if the member is not as it was written."""
    with archive.open(name) as member:
        while chunk := member.read(1 << 20):
            yield chunk


def verify_members(archive: ZipFile, names: Iterable[str]) -> None:
    for name in names:
        for _ in member_chunks(archive, name):
            pass


@contextmanager
def write_result(folder: Folder, shard: Shard) -> Iterator[ZipFile]:
    with write_archive(folder.shard_result(shard.index)) as archive:
        with new_member(archive, _INPUT_CHECKSUM) as member:
            member.write(shard.sha256.encode())
        yield archive


@contextmanager
def open_result(folder: Folder, shard: Shard) -> Iterator[ZipFile]:
    with ZipFile(folder.shard_result(shard.index)) as archive:
        if archive.read(_INPUT_CHECKSUM) != shard.sha256.encode():
            raise BadZipFile("the result of other proteins")
        yield archive


def is_finished(folder: Folder, shard: Shard) -> bool:
    if not folder.has(folder.shard_result(shard.index)):
        return False
    try:
        with open_result(folder, shard) as archive:
            verify_members(archive, (PREDICTIONS, SUMMARY))
    except DAMAGE:
        return False
    return True
