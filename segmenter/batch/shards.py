"""Splitting the input into shards: the list of them, their proteins, and the results that replace those."""

import base64
import hashlib
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from segmenter._util.files import atomic_write, writing_to
from segmenter._util.text import counted
from segmenter.alphabet import AMINO_ACIDS
from segmenter.batch.folder import BatchError, Folder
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
_DAMAGE = (BadZipFile, OSError, EOFError, KeyError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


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
    if folder.has(folder.shard_list):
        with suppress(*_DAMAGE), ZipFile(folder.shard_list) as archive:
            fields = json.loads(archive.read(_LIST))
            if fields["run_id"] == manifest.run_id and _is_intact(archive, SKIPPED):
                return ShardList([Shard(*row) for row in fields["shards"]], fields["skipped"])
    return None


def split(
    folder: Folder, manifest: Manifest, read: Reader, on_unfinished: Callable[[Shard], None]
) -> ShardList:
    """Write the input of each shard that has no result, announcing it at once, and then the list."""
    listed: list[Shard] = []
    skipped = 0
    with writing_to(folder.shards):
        folder.shards.mkdir(exist_ok=True)
    # The run's id keeps another run's result from matching a shard.
    heading = json.dumps({"run_id": manifest.run_id}).encode() + b"\n"
    with atomic_write(folder.shard_list) as stream, ZipFile(stream, "w") as archive:
        with archive.open(SKIPPED, "w", force_zip64=True) as table:

            def record_skip(record: Skipped) -> None:
                nonlocal skipped
                skipped += 1
                cells = (record.id, record.source, str(record.line or ""), record.reason)
                table.write(("\t".join(map(table_cell, cells)) + "\n").encode(errors="backslashreplace"))

            for lines, residues in _groups(read(record_skip), manifest.shard_size):
                content = b"".join([heading, *lines])
                shard = Shard(len(listed), len(lines), residues, hashlib.sha256(content).hexdigest())
                listed.append(shard)
                if not is_finished(folder, shard):
                    _write_input(folder.shard_input(shard.index), content)
                    on_unfinished(shard)
        if not listed:
            raise InputError(f"nothing could be predicted: {counted(skipped, 'record')} skipped")
        fields = {"run_id": manifest.run_id, "skipped": skipped, "shards": list(map(astuple, listed))}
        archive.writestr(_LIST, json.dumps(fields))
    return ShardList(listed, skipped)


def _groups(proteins: Iterable[Protein], shard_size: int) -> Iterator[tuple[list[bytes], int]]:
    lines: list[bytes] = []
    residues = size = 0
    for protein in proteins:
        lines.append(_encode_protein(protein))
        residues += len(protein.sequence)
        size += len(lines[-1])
        if residues >= shard_size or size >= _SHARD_BYTES:
            yield lines, residues
            lines, residues, size = [], 0, 0
    if lines:
        yield lines, residues


def _encode_protein(protein: Protein) -> bytes:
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


def _write_input(path: Path, content: bytes) -> None:
    with writing_to(path):
        path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as stream:
        stream.write(content)


def read_input(folder: Folder, shard: Shard) -> bytes | None:
    """None if it is missing or damaged."""
    if folder.has(path := folder.shard_input(shard.index)):
        with suppress(OSError):
            if hashlib.sha256(content := path.read_bytes()).hexdigest() == shard.sha256:
                return content
    return None


@contextmanager
def write_result(folder: Folder, shard: Shard) -> Iterator[ZipFile]:
    """One file for the predictions and the summary, so that they appear together and each has a checksum."""
    with atomic_write(folder.shard_result(shard.index)) as stream, ZipFile(stream, "w") as archive:
        archive.writestr(_INPUT_CHECKSUM, shard.sha256)
        yield archive


def is_finished(folder: Folder, shard: Shard) -> bool:
    if folder.has(path := folder.shard_result(shard.index)):
        with suppress(*_DAMAGE), ZipFile(path) as archive:
            return _is_result_of(shard, archive) and _is_intact(archive, PREDICTIONS, SUMMARY)
    return False


def member_chunks(path: Path, name: str, shard: Shard | None = None) -> Iterator[bytes]:
    """Raises BatchError, at the latest after the last chunk, if it is not as it was written for `shard`."""
    try:
        with ZipFile(path) as archive, archive.open(name) as member:
            if shard and not _is_result_of(shard, archive):
                raise BadZipFile("the result of other proteins")
            while chunk := member.read(1 << 20):
                yield chunk
    except _DAMAGE as error:
        raise BatchError(
            f"{path}: damaged or removed during the run; run the command again to redo it"
        ) from error


def _is_result_of(shard: Shard, archive: ZipFile) -> bool:
    return archive.read(_INPUT_CHECKSUM) == shard.sha256.encode()


def _is_intact(archive: ZipFile, *members: str) -> bool:
    return set(members) <= set(archive.namelist()) and archive.testzip() is None
