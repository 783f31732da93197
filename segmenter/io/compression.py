"""Recognising compressed bytes by their content, and expanding them a piece at a time.

The standard library's file classes for bzip2 and xz take a damaged second stream for trailing junk and stop
without an error, so the decompressors are driven directly.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from segmenter.errors import InputError
from segmenter.io.limits import FREELY_EXPANDED_BYTES, MAX_EXPANSION

CHUNK_SIZE = 1 << 18
SUFFIXES = (".gz", ".bgz", ".bz2", ".xz")

_HEAD_SIZE = 512  # reaches tar's signature
_MAX_LAYERS = 3  # browsers sometimes compress a download again
_CODECS: tuple[tuple[str, bytes, Callable[[], Any]], ...] = (
    ("gzip", rb"\x1f\x8b", lambda: zlib.decompressobj(zlib.MAX_WBITS | 16)),
    ("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.BZ2Decompressor),
    ("xz", rb"\xfd7zXZ\x00", lambda: lzma.LZMADecompressor(memlimit=1 << 29)),
)
_NOT_TEXT = (
    (rb"PK\x03\x04", "a zip archive, or a Word or Excel file; unpack it, or save it as plain text"),
    (rb"\xd0\xcf\x11\xe0", "a Word or Excel file; save it as plain text"),
    (rb"\{\\rtf", "a rich-text (RTF) file; save it as plain text"),
    (rb"PAR1\x15", "a Parquet file; save its ids and sequences as CSV or FASTA"),
    (rb"%PDF-", "a PDF file; save the data as plain text"),
    (rb"\x28\xb5\x2f\xfd", "compressed with zstd; expand it with `zstd -d` first"),
    (rb"7z\xbc\xaf", "a 7-Zip archive; unpack it first"),
    (rb"(?s).{257}ustar(\x00|  \x00)", "a tar archive; unpack it first"),
)


def expand(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The bytes with any compression removed. The first chunk is long enough to tell the encoding from."""
    stored = 0

    def counted(chunks: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal stored
        for chunk in chunks:
            stored += len(chunk)
            yield chunk

    def bounded(chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > max(FREELY_EXPANDED_BYTES, MAX_EXPANSION * stored):
                reason = f"expands to more than the limit of {MAX_EXPANSION:,} times its size"
                raise InputError(f"{reason}; if that is right, expand it first", name)
            yield chunk

    chunks = counted(chunks)
    for _ in range(_MAX_LAYERS + 1):
        head = _take_head(chunks)
        chunks = chain([head], chunks)
        for signature, kind in _NOT_TEXT:
            if re.match(signature, head):
                raise InputError(f"this is {kind}", name)
        for codec, signature, new_decompressor in _CODECS:
            if re.match(signature, head):
                chunks = bounded(_decompress(chunks, codec, new_decompressor, name))
                break
        else:
            return chunks
    raise InputError(f"compressed more than {_MAX_LAYERS} times over; expand it first", name)


def _take_head(chunks: Iterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_SIZE and (chunk := next(chunks, b"")):
        head += chunk
    return head


def _decompress(
    chunks: Iterator[bytes], codec: str, new_decompressor: Callable[[], Any], name: str
) -> Iterator[bytes]:
    decompressor = None
    for data in chunks:
        while True:
            if decompressor is None:
                data = data.lstrip(b"\0")  # padding may follow a stream
                if not data:
                    break
                decompressor = new_decompressor()
            try:
                expanded = decompressor.decompress(data, CHUNK_SIZE)
            except (OSError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"the {codec} data is damaged ({error})", name) from None
            if expanded:
                yield expanded
            if decompressor.eof:
                data, decompressor = decompressor.unused_data, None
                continue
            data = getattr(decompressor, "unconsumed_tail", b"")  # only zlib hands unread input back
            if not data and len(expanded) < CHUNK_SIZE:
                break
    if decompressor is not None:
        raise InputError(f"the {codec} data is truncated; copy or download the file again", name)
