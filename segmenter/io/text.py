"""Any file, pipe or stream as clean lines of text, in bounded memory."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import BinaryIO

from segmenter.errors import InputError
from segmenter.io.compression import CHUNK_SIZE, expand
from segmenter.io.limits import MAX_LINE_LENGTH

Source = str | os.PathLike[str] | BinaryIO

_BYTE_ORDER_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)
# A byte that is not UTF-8 is decoded to a surrogate, and then read as Windows-1252, which covers Latin-1.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def source_name(source: Source) -> str:
    """What messages call a source."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return "<stream>"
    return "<stdin>" if name == "-" else os.fspath(name).encode(errors="backslashreplace").decode()


def read_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Lines without their ends, numbered from 1, from a path, "-" or a binary stream."""
    return lines_of(read_blocks(source))


def lines_of(blocks: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for number, block in blocks:
        yield from enumerate(block[:-1].split("\n"), number)


def read_blocks(source: Source) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each line ending in a line feed, with the number of the run's first line."""
    name = source_name(source)
    try:
        with _open(source, name) as stream:
            yield from _whole_lines(_decode(expand(_read_chunks(stream), name), name), name)
    except OSError as error:
        raise unreadable(error, name) from None


def unreadable(error: OSError, name: str) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError("no such file", name)
    if isinstance(error, IsADirectoryError):
        return InputError("this is a folder; name the files in it", name)
    return InputError(f"cannot read: {error.strerror or error}", name)


def _open(source: Source, name: str) -> AbstractContextManager[BinaryIO]:
    if source == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed", name)
        return nullcontext(sys.stdin.buffer)
    if isinstance(source, str | os.PathLike):
        if "\0" in name:
            raise InputError("no such file", name)
        return open(source, "rb")  # noqa: PTH123 - Path("") would mean the current folder
    return nullcontext(source)


def _read_chunks(stream: BinaryIO) -> Iterator[bytes]:
    read = getattr(stream, "read1", stream.read)  # read1 does not wait for a pipe to fill
    while chunk := read(CHUNK_SIZE):
        yield chunk.encode(errors="replace") if isinstance(chunk, str) else chunk


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every second byte.
    for high, low, encoding in ((head[1::2], head[::2], "UTF-16-LE"), (head[::2], head[1::2], "UTF-16-BE")):
        if high.count(0) > 0.8 * len(high) and low.count(0) < 0.2 * len(low):
            return encoding
    return None


def _decode(chunks: Iterator[bytes], name: str) -> Iterator[str]:
    head = next(chunks)
    encoding = _wide_encoding(head[:512])
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")("strict" if encoding else "surrogateescape")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    for chunk in chain([head], chunks, [b""]):
        try:
            text = newlines.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            raise InputError(f"not valid {encoding} text ({error.reason}); save it as UTF-8", name) from None
        # Joined files leave byte-order marks in the middle.
        yield text if text.isascii() else text.translate(_WINDOWS_1252).replace("\ufeff", "")


def _whole_lines(texts: Iterator[str], name: str) -> Iterator[tuple[int, str]]:
    number = 1
    unfinished: list[str] = []
    unfinished_length = 0
    for text in texts:
        end = text.rfind("\n") + 1
        if unfinished_length + (text.index("\n") if end else len(text)) > MAX_LINE_LENGTH:
            raise InputError(
                f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters", name, number
            )
        if end:
            block = "".join([*unfinished, text[:end]])
            yield number, block
            number += block.count("\n")
            unfinished, unfinished_length = [], 0
        unfinished.append(text[end:])
        unfinished_length += len(text) - end
    if unfinished_length:
        yield number, "".join([*unfinished, "\n"])
