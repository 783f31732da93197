"""Huge input is read, or refused, in a process that cannot have a gigabyte."""

import gzip
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")

READER = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from segmenter import InputError
from segmenter.io import read_proteins
try:
    for count, protein in enumerate(read_proteins(sys.argv[1], on_skip=print), 1):
        if count in (20_000, 200_000) or protein.id == "last":
            print(protein.id, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
except InputError as error:
    print(error)
"""


def read_capped(path):
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", READER, path]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment
    ).stdout.splitlines()


def write_gigabyte(path, megabyte):
    pieces = [b">huge\n", megabyte, b"\n>last\nMKV\n"]
    start, middle, end = map(gzip.compress, pieces)
    path.write_bytes(start + middle * 1074 + end)
    return path


def test_a_gigabyte_line_is_refused(tmp_path):
    [message] = read_capped(write_gigabyte(tmp_path / "line.gz", b"M" * 10**6))
    assert "line 2: the line is longer than the limit" in message


def test_a_gigabyte_record_is_skipped_and_the_next_is_read(tmp_path):
    message, following = read_capped(write_gigabyte(tmp_path / "record.gz", (b"M" * 99 + b"\n") * 10**4))
    assert "line 1: skipped huge: longer than the limit of 1,000,000 residues" in message
    assert following.startswith("last ")


def test_memory_does_not_grow_with_the_number_of_records(tmp_path):
    path = tmp_path / "many.fa"
    path.write_text("".join(f">{index * 7919 % 200_000:060d}\nMKVLE\n" for index in range(200_000)))
    early, late = (int(line.split()[1]) for line in read_capped(path))
    assert late - early < 4000  # kilobytes; the ids alone are 12,000
