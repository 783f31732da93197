import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from functools import partial

import pyarrow as pa
import pytest

from segmenter import InputError
from segmenter.io.text import CHUNK_SIZE, MAX_LINE_LENGTH, open_text

TEXT = ">a café \u2013 β\nMKV\n\nGG"
LINES = [(1, ">a café \u2013 β"), (2, "MKV"), (3, ""), (4, "GG")]
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, partial(pa.compress, codec="zstd", asbytes=True)]


def read_lines(source):
    return open_text(source).lines()


def lines_in(data):
    return list(read_lines(io.BytesIO(data)))


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_lines(encoding, line_end):
    assert lines_in(TEXT.replace("\n", line_end).encode(encoding)) == LINES


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["café \u2013", "37°C µM", "Müller\u2019s", "\u00a0"])
@pytest.mark.parametrize("depth", [1, CHUNK_SIZE // 4 - 1, CHUNK_SIZE])
def test_the_first_accent_may_come_at_any_depth(encoding, word, depth):
    text = "MKV\n" * depth + f">{word} x\nMSEELLKKALELAEKLGDPNG\n"
    assert lines_in(text.encode(encoding))[depth] == (depth + 1, f">{word} x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("word", ["β", "Белок", "蛋白1", "\U0001f9ec"])
@pytest.mark.parametrize("offset", range(4))
def test_a_character_may_lie_across_two_chunks(encoding, word, offset):
    start = "M" * (CHUNK_SIZE // (2 if "16" in encoding else 1) - 2 - offset)
    assert lines_in(f"{start}\n{word}\nMKV\n".encode(encoding))[1] == (2, word)


def test_bytes_that_do_not_decode_are_refused_with_their_line():
    start = ">β\n".encode() + b"MKV\n" * CHUNK_SIZE
    with pytest.raises(InputError, match=f"line {CHUNK_SIZE + 2}: .*encoding; save it as UTF-8"):
        lines_in(start + ">café\nMKV\n".encode("cp1252"))


def test_characters_and_line_ends_may_be_split_between_reads():
    text = (TEXT + "\n").replace("\n", "\r\n") * 60
    assert [line for _, line in read_lines(Trickle(text.encode()))] == text.splitlines()


def test_a_byte_order_mark_left_by_joining_files_is_dropped():
    assert lines_in("a\n".encode("utf-8-sig") * 2) == [(1, "a"), (2, "a")]


def test_broken_utf16_is_refused_with_its_line():
    with pytest.raises(InputError, match=f"line {CHUNK_SIZE}: .*save it as UTF-8"):
        lines_in(("M\n" * CHUNK_SIZE).encode("utf-16")[:-1])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_joined_and_nested_streams_are_read_to_the_end(compress):
    many = b"MKV\n" * (CHUNK_SIZE // 2)
    data = compress(many) + compress(b"last")
    assert lines_in(gzip.compress(data))[-1] == (CHUNK_SIZE // 2 + 1, "last")


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_every_truncation_is_an_error(compress):
    data = compress(TEXT.encode())
    for size in range(10, len(data)):
        with pytest.raises(InputError, match="truncated"):
            lines_in(data[:size])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_damaged_second_stream_is_not_taken_for_the_end(compress):
    data = compress(TEXT.encode())
    with pytest.raises(InputError, match="damaged"):
        lines_in(data + b"??" + data[2:])


def test_archives_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        archive.writestr("a.fa", TEXT)
    with tarfile.open(tmp_path / "b", "w:gz") as archive:
        archive.add(tmp_path / "a", "a.fa")
    for name, kind in (("a", "zip archive"), ("b", "tar archive")):
        with pytest.raises(InputError, match=kind):
            list(read_lines(tmp_path / name))


def test_a_line_may_reach_the_limit_but_not_pass_it():
    assert len(lines_in(b"a\n" + b"A" * MAX_LINE_LENGTH + b"\nb")) == 3
    with pytest.raises(InputError, match="line 2: the line is longer"):
        lines_in(b"a\n" + b"A" * (MAX_LINE_LENGTH + 1) + b"\nb")


def test_missing_files_and_folders_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(InputError, match="is a folder"):
        list(read_lines(tmp_path))


@pytest.mark.parametrize("sequence", ["MQIFVKTLTGK", "MQIFVKTLTGK" * 40])
def test_a_sequence_in_place_of_a_name_is_told_what_to_do(sequence):
    with pytest.raises(InputError, match=r"^MQIFVK.{,30}: .*echo SEQUENCE \| segmenter predict -"):
        list(read_lines(sequence))
