"""Any file, pipe or stream as clean lines of text, in bounded memory."""

import codecs
import io
import math
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from statistics import median
from typing import BinaryIO

import charset_normalizer

from segmenter.errors import InputError
from segmenter.io.compression import CHUNK_SIZE, expand
from segmenter.io.limits import MAX_BLANK_LINES, MAX_LINE_LENGTH

Source = str | os.PathLike[str] | BinaryIO
Blocks = Iterator[tuple[int, str]]

HEAD_SIZE = 1 << 17  # characters from which a format is told

_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODING_SAMPLE = 512  # bytes
# Headers pasted into a UTF-8 file from an old Windows one may come at any depth of a stream.
codecs.register_error(
    "segmenter-cp1252",
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[attr-defined, union-attr]
)


def source_name(source: Source) -> str:
    """What messages call a source."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return "<stream>"
    return "<stdin>" if name == "-" else os.fspath(name).encode(errors="backslashreplace").decode()


def regular_file(source: Source) -> Path | None:
    """The path of a source that can be read twice."""
    if isinstance(source, str | os.PathLike) and source != "-" and os.path.isfile(source):  # noqa: PTH113
        return Path(source)
    return None


def read_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Lines without their ends, numbered from 1, from a path, "-" or a binary stream."""
    return lines_of(read_blocks(source))


def lines_of(blocks: Blocks) -> Iterator[tuple[int, str]]:
    for number, block in blocks:
        yield from enumerate(block[:-1].split("\n"), number)


def read_blocks(source: Source) -> Blocks:
    """Runs of whole lines, each line ending in a line feed, with the number of the run's first line."""
    name = source_name(source)
    try:
        with _open(source, name) as stream:
            yield from _whole_lines(_decode(expand(_read_chunks(stream), name), name), name)
    except OSError as error:
        raise unreadable(error, name) from None


def peek(blocks: Blocks) -> tuple[str, Blocks]:
    """The start of a text, and its blocks again, both without the blank lines that it opens with.

    The start is the same however a pipe cuts the text. It has at least HEAD_SIZE characters if more follow.
    """
    taken: list[tuple[int, str]] = []
    size = 0
    for number, block in blocks:
        if not taken:
            start = block.rfind("\n", 0, len(block) - len(block.lstrip())) + 1
            number, block = number + block.count("\n", 0, start), block[start:]
        if block:
            taken.append((number, block))
            size += len(block)
        if size >= HEAD_SIZE:
            break
    head = "".join(block for _, block in taken)[:HEAD_SIZE]
    return head + "\n" * (head[-1:] not in ("", "\n")), chain(taken, blocks)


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


def _encoding_of(head: bytes) -> str:
    sample = head[: min(len(head), _ENCODING_SAMPLE) // 4 * 4]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_WIDE_ENCODINGS, threshold=math.inf)
    # Every format is mostly ASCII, and any two letters of it would pass for a Chinese character in UTF-16.
    fitting = (match for match in matches if match.bom or median(map(ord, str(match) or " ")) < 128)
    return next((match.encoding for match in fitting), "utf_8")


def _decode(chunks: Iterator[bytes], name: str) -> Iterator[str]:
    head = next(chunks)
    encoding = _encoding_of(head)
    decoder = codecs.getincrementaldecoder(encoding)("segmenter-cp1252" if encoding == "utf_8" else "strict")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    for chunk in chain([head], chunks, [b""]):
        try:
            text = newlines.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            reason = f"not valid {error.encoding.upper()} text ({error.reason}); save it as UTF-8"
            raise InputError(reason, name) from None
        yield text.replace("\ufeff", "")  # joined files leave byte-order marks in the middle


def _whole_lines(texts: Iterator[str], name: str) -> Blocks:
    number = blank_from = 1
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
            content = len(block) - len(block.lstrip())
            if number + block.count("\n", 0, content) - blank_from > MAX_BLANK_LINES:
                reason = f"more than the limit of {MAX_BLANK_LINES:,} blank lines in a row start here"
                raise InputError(reason, name, blank_from)
            yield number, block
            number += block.count("\n")
            if content < len(block):
                blank_from = number + 1 - block.count("\n", len(block.rstrip()))
            unfinished, unfinished_length = [], 0
        unfinished.append(text[end:])
        unfinished_length += len(text) - end
    if unfinished_length:
        yield number, "".join([*unfinished, "\n"])
