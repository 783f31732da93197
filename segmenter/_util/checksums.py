"""Noticing accidental damage to the large files that one run keeps for the next."""

import zlib
from collections.abc import Iterable
from pathlib import Path


def crc32_of(files: Iterable[Path], key: str = "") -> int:
    """Of `key` and then the files' contents. A CRC, because gigabytes are checked at every start."""
    checksum = zlib.crc32(key.encode())
    for file in files:
        with file.open("rb", buffering=0) as stream:
            while block := stream.read(1 << 18):
                checksum = zlib.crc32(block, checksum)
    return checksum
