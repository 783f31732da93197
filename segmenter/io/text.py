"""Any file, pipe or stream as clean lines of text, in bounded memory."""

import codecs
import hashlib
import io
import lzma
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple

from segmenter.errors import InputError
from segmenter.io.entries import errors_at
from segmenter.io.limits import FREELY_EXPANDED_BYTES, MAX_BLANK_LINES, MAX_EXPANSION, MAX_LINE_LENGTH

Source = str | os.PathLike[str] | BinaryIO
Blocks = Iterator[tuple[int, str]]

CHUNK_SIZE = 1 << 17  # bytes
HEAD_SIZE = 1 << 17  # characters from which a format is told

ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".afasta", ".aln", ".msa")
# Where a protein has several files, the earliest here wins.
PROFILE_SUFFIXES = (".pssm", ".profile", ".mtx", *ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")
_COMPRESSED_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst")

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_MAX_LAYERS = 3  # browsers sometimes compress a download again
_CODECS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|P\x2aM\x18",
}
_NOT_TEXT = (
    (rb"PK\x03\x04", "a zip archive, or a Word or Excel file; unpack it, or save it as plain text"),
    (rb"\xd0\xcf\x11\xe0", "a Word or Excel file; save it as plain text"),
    (rb"\{\\rtf", "a rich-text (RTF) file; save it as plain text"),
    (rb"PAR1\x15", "a Parquet file; save its ids and sequences as CSV or FASTA"),
    (rb"%PDF-", "a PDF file; save the data as plain text"),
    (rb"7z\xbc\xaf", "a 7-Zip archive; unpack it first"),
    (rb"(?s).{257}ustar(\x00|  \x00)", "a tar archive; unpack it first"),
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SEQUENCE_FOR_A_NAME = re.compile(r"[A-Z]{10,}\*?|[a-z]{30,}|>.*\n.*", re.DOTALL)


class Text(NamedTuple):
    """A text whose start has been looked at. The blank lines that it opens with are left out."""

    head: str  # the same however a pipe cuts the text; at least HEAD_SIZE characters if more follow
    first_line: int
    blocks: Blocks  # from the first line on
    name: str = ""  # for messages
    file: Path | None = None  # if it can be read again

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered, and without their ends."""
        for number, block in self.blocks:
            yield from enumerate(block[:-1].split("\n"), number)


def source_name(source: Source) -> str:
    """What messages call a source."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return "<stream>"
    return "<stdin>" if name == "-" else os.fspath(name).encode(errors="backslashreplace").decode()


def split_suffix(name: str | PurePath) -> tuple[PurePath, str]:
    """`set/1abc.A3M.gz` gives `set/1abc` and `.a3m`."""
    path = PurePath(name)
    if path.suffix.lower() in _COMPRESSED_SUFFIXES:
        path = path.parent / path.stem
    return path.parent / path.stem, path.suffix.lower()


def id_from_name(source: str) -> str:
    """For a protein that has no id but its file's name: `my set/wild type.a3m.gz` gives `wild_type`."""
    return as_one_word(split_suffix(source)[0].name.strip("<>"))


def as_one_word(name: str) -> str:
    """Most formats end an id at its first blank."""
    return "_".join(_CONTROL.sub(" ", name).split())


def split_header(header: str | None) -> tuple[str, str]:
    """An id and a description."""
    header = header or ""
    words = (header if header.isprintable() else _CONTROL.sub(" ", header)).split(maxsplit=1)
    return (words[0], words[1].rstrip()) if len(words) == 2 else ("".join(words), "")


def regular_file(source: Source) -> Path | None:
    """The path of a source that can be read twice."""
    if isinstance(source, str | os.PathLike) and source != "-" and os.path.isfile(source):  # noqa: PTH113
        return Path(source)
    return None


def read_blocks(source: Source, name: str = "") -> Blocks:
    """Runs of whole lines, each line ending in a line feed, with the number of the run's first line."""
    name = name or source_name(source)
    try:
        with errors_at(name), _open(source) as stream:
            yield from _whole_lines(_decode(_expand(_read_chunks(stream))))
    except OSError as error:
        raise unreadable(error, name) from None


def open_text(source: Source) -> Text:
    file = regular_file(source)
    return peek(read_blocks(source))._replace(name=source_name(source), file=file and file.absolute())


def peek(blocks: Blocks) -> Text:
    taken: list[tuple[int, str]] = []
    head = ""
    for number, block in blocks:
        if not taken:
            start = block.rfind("\n", 0, len(block) - len(block.lstrip())) + 1
            number, block = number + block.count("\n", 0, start), block[start:]
        if block:
            taken.append((number, block))
            head += block[: HEAD_SIZE - len(head)]
        if len(head) == HEAD_SIZE:
            break
    return Text(head and head.removesuffix("\n") + "\n", taken[0][0] if taken else 1, chain(taken, blocks))


def file_checksum(*files: str | os.PathLike[str]) -> str:
    """The SHA-256 of the files' contents, one after another."""
    digest = hashlib.sha256()
    for file in files:
        try:
            with open(file, "rb") as stream:  # noqa: PTH123 - Path("") would mean the current folder
                hashlib.file_digest(stream, lambda: digest)
        except OSError as error:
            raise unreadable(error, source_name(file)) from None
    return digest.hexdigest()


def unreadable(error: OSError, name: str) -> InputError:
    if _SEQUENCE_FOR_A_NAME.fullmatch(name) and not os.path.lexists(name):
        advice = "save it in a file, or pipe it in: echo SEQUENCE | segmenter predict -"
        return InputError(
            f"no such file; if this is a sequence, {advice}", name[:30] + "..." * (len(name) > 30)
        )
    if isinstance(error, FileNotFoundError):
        return InputError("no such file", name)
    if isinstance(error, IsADirectoryError):
        return InputError("this is a folder; name the files in it", name)
    return InputError(f"cannot read: {error.strerror or error}", name)


def _open(source: Source) -> AbstractContextManager[BinaryIO]:
    if source == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed")
        return nullcontext(sys.stdin.buffer)
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fspath(source):
            raise FileNotFoundError
        return open(source, "rb")  # noqa: PTH123 - Path("") would mean the current folder
    return nullcontext(source)


def _read_chunks(stream: BinaryIO) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_SIZE):
        yield chunk.encode(errors="replace") if isinstance(chunk, str) else chunk


class _Chunks(io.RawIOBase):
    """An iterator of bytes as a stream, which can show its start before it is read, as a pipe cannot."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self.start, self.size_read = chunks, b"", 0
        while len(self.start) < 512 and (chunk := next(chunks, b"")):  # tar's signature lies far in
            self.start += chunk
        self._unread = memoryview(self.start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(unread))
        buffer[:size], self._unread = unread[:size], unread[size:]
        self.size_read += size
        return size


def _expand(chunks: Iterator[bytes]) -> BinaryIO:
    """The bytes without any compression, which is told by their content."""
    stream = stored = _Chunks(chunks)
    for _ in range(_MAX_LAYERS + 1):
        for signature, kind in _NOT_TEXT:
            if re.match(signature, stream.start):
                raise InputError(f"this is {kind}")
        codec = next((codec for codec, start in _CODECS.items() if re.match(start, stream.start)), None)
        if codec is None:
            return io.BufferedReader(stream)
        stream = _Chunks(_decompress(io.BufferedReader(stream), codec, stored))
    raise InputError(f"compressed more than {_MAX_LAYERS} times over; expand it first")


def _decompress(stream: BinaryIO, codec: str, stored: _Chunks) -> Iterator[bytes]:
    import pyarrow  # a plain file never loads this

    chunks = _read_xz(stream) if codec == "xz" else _read_chunks(pyarrow.CompressedInputStream(stream, codec))
    size = 0
    try:
        for chunk in chunks:
            if (size := size + len(chunk)) > max(FREELY_EXPANDED_BYTES, MAX_EXPANSION * stored.size_read):
                reason = f"expands to more than the limit of {MAX_EXPANSION:,} times its size"
                raise InputError(f"{reason}; if that is right, expand it first")
            yield chunk
    except (OSError, lzma.LZMAError, pyarrow.ArrowException) as error:
        reason = f"the {codec} data is damaged or truncated ({error}); copy or download the file again"
        raise InputError(reason) from None


def _read_xz(stream: BinaryIO) -> Iterator[bytes]:
    """pyarrow has no xz, and `lzma.open` takes a damaged second stream for the end of the file."""
    data = b""
    while data := data or stream.read(CHUNK_SIZE):
        if not (data := data.lstrip(b"\0")):  # padding may follow a stream
            continue
        decompressor = lzma.LZMADecompressor(memlimit=1 << 29)
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or stream.read(CHUNK_SIZE)):
                raise lzma.LZMAError("it ends too soon")
            if expanded := decompressor.decompress(data, CHUNK_SIZE):
                yield expanded
            data = b""
        data = decompressor.unused_data


def _decode(stream: BinaryIO) -> Iterator[str]:
    """Pieces of text, up to the first byte that does not decode, which raises UnicodeDecodeError."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    # Plain ASCII says nothing of the encoding, and the first accent may come at any depth of a file.
    while (chunk := stream.read(CHUNK_SIZE)) and chunk.isascii() and b"\0" not in chunk:
        yield newlines.decode(chunk.decode("ascii"))
    while not chunk[-4:].isascii() and len(chunk) < 2 * CHUNK_SIZE and (more := stream.read(4)):
        chunk += more  # so that no character is cut in two
    decoder = codecs.getincrementaldecoder(_encoding_of(chunk) if chunk else "ascii")()
    for piece in chain([chunk], _read_chunks(stream), [b""]):
        try:
            text = decoder.decode(piece, final=not piece)
        except UnicodeDecodeError as error:
            decoder.setstate((b"", decoder.getstate()[1]))
            yield newlines.decode(decoder.decode(error.object[: error.start]), final=True)
            raise
        yield newlines.decode(text, final=not piece).replace("\ufeff", "")  # joined files have several marks


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    def share_of_ascii(text: str) -> float:
        return len(text.encode("ascii", "ignore").replace(b"\0", b"")) / max(len(text), 1)

    # The library ranks its matches as prose. Ours is no prose, but every format is nearly all ASCII.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = max(matches, key=lambda match: (match.bom, share_of_ascii(str(match))), default=None)
    return best.encoding if best else "utf_8"


def _whole_lines(texts: Iterator[str]) -> Blocks:
    number = blank_from = 1
    unfinished = ""
    try:
        for text in texts:
            if len(unfinished) + len(text.partition("\n")[0]) > MAX_LINE_LENGTH:
                reason = f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                raise InputError(reason, line=number)
            if not (end := text.rfind("\n") + 1):
                unfinished += text
                continue
            block, unfinished = unfinished + text[:end], text[end:]
            content = len(block) - len(block.lstrip())
            if number + block.count("\n", 0, content) - blank_from > MAX_BLANK_LINES:
                reason = f"more than the limit of {MAX_BLANK_LINES:,} blank lines in a row start here"
                raise InputError(reason, line=blank_from)
            yield number, block
            number += block.count("\n")
            if content < len(block):
                blank_from = number + 1 - block.count("\n", len(block.rstrip()))
    except UnicodeDecodeError:
        reason = "this is binary data, or text in a mixed or unknown encoding; save it as UTF-8"
        raise InputError(reason, line=number) from None
    if unfinished:
        yield number, unfinished + "\n"
