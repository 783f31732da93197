import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from segmenter import InputError
from segmenter.io.compression import CHUNK_SIZE
from segmenter.io.text import MAX_LINE_LENGTH, read_lines

TEXT = ">a café \u2013 β\nMKV\n\nGG"
LINES = [(1, ">a café \u2013 β"), (2, "MKV"), (3, ""), (4, "GG")]
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


def lines_in(data):
    return list(read_lines(io.BytesIO(data)))


class Trickle(io.BytesIO):
    def read1(self, size):
        return self.read(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_lines(encoding, line_end):
    assert lines_in(TEXT.replace("\n", line_end).encode(encoding)) == LINES


def test_bytes_that_are_not_utf8_are_read_as_windows_1252():
    assert lines_in("café \u2013\n".encode("cp1252") + "β\n".encode()) == [(1, "café \u2013"), (2, "β")]


def test_characters_and_line_ends_may_be_split_between_reads():
    text = (TEXT + "\n").replace("\n", "\r\n") * 60
    assert [line for _, line in read_lines(Trickle(text.encode()))] == text.splitlines()


def test_a_byte_order_mark_left_by_joining_files_is_dropped():
    assert lines_in("a\n".encode("utf-8-sig") * 2) == [(1, "a"), (2, "a")]


def test_broken_utf16_names_the_encoding():
    with pytest.raises(InputError, match="UTF-16"):
        lines_in(TEXT.encode("utf-16")[:-1])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_joined_and_nested_streams_are_read_to_the_end(compress):
    many = b"MKV\n" * (CHUNK_SIZE // 2)
    data = compress(many) + compress(b"") + compress(b"last") + bytes(8)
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
