"""A shard's two files: its proteins, and the result that replaces them."""

import base64
import hashlib
import json
import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np

from segmenter._util.files import atomic_write
from segmenter.alphabet import AMINO_ACIDS
from segmenter.batch.folder import Folder, writing
from segmenter.records import Protein

# The members of a result.
PREDICTIONS = "predictions"
SUMMARY = "summary"
_INPUT_CHECKSUM = "input.sha256"

# What zipfile raises for a missing file or a changed byte, depending on the byte.
DAMAGE = (BadZipFile, OSError, EOFError, KeyError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True, slots=True)
class Shard:
    index: int
    proteins: int
    residues: int
    sha256: str  # of its input file


def encode_protein(protein: Protein) -> bytes:
    profile = protein.profile
    packed = None if profile is None else base64.b64encode(profile.astype("<f4").tobytes()).decode()
    return json.dumps([protein.id, protein.description, protein.sequence, packed]).encode() + b"\n"


def decode_proteins(content: bytes) -> Iterator[Protein]:
    for line in content.splitlines()[1:]:
        name, description, sequence, packed = json.loads(line)
        profile = None
        if packed is not None:
            profile = (
                np.frombuffer(base64.b64decode(packed), "<f4").reshape(-1, len(AMINO_ACIDS)).astype("f4")
            )
        yield Protein(name, sequence, description, profile)


def make_shard(index: int, run_id: str, lines: list[bytes], residues: int) -> tuple[Shard, bytes]:
    """A shard of encoded proteins, and its input. The run's id keeps another run's result from matching."""
    content = b"".join([json.dumps({"run_id": run_id}).encode(), b"\n", *lines])
    return Shard(index, len(lines), residues, hashlib.sha256(content).hexdigest()), content


def write_input(folder: Folder, shard: Shard, content: bytes) -> None:
    path = folder.shard_input(shard.index)
    with writing(path):
        path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as stream:
        stream.write(content)


def read_input(folder: Folder, shard: Shard) -> bytes | None:
    """None if it is missing or damaged."""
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
    try:
        with open_result(folder, shard) as archive:
            verify_members(archive, (PREDICTIONS, SUMMARY))
    except DAMAGE:
        return False
    return True
