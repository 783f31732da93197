"""Huge input is read, or refused, in a process that cannot have a gigabyte."""

import bz2
import gzip
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")

READER = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from segmenter import InputError
from segmenter.io import read_proteins
try:
    for count, protein in enumerate(read_proteins(sys.argv[1], on_skip=print, on_note=print), 1):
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


@pytest.mark.slow
def test_a_gigabyte_line_is_refused(tmp_path):
    [message] = read_capped(write_gigabyte(tmp_path / "line.gz", b"M" * 10**6))
    assert "line 2: the line is longer than the limit" in message


@pytest.mark.slow
def test_a_gigabyte_record_is_skipped_and_the_next_is_read(tmp_path):
    message, following = read_capped(write_gigabyte(tmp_path / "record.gz", (b"M" * 99 + b"\n") * 10**4))
    assert "line 1: skipped huge: longer than the limit of 1,000,000 residues" in message
    assert following.startswith("last ")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_records(tmp_path):
    path = tmp_path / "many.fa"
    path.write_text("".join(f">{index * 7919 % 200_000:060d}\nMKVLE\n" for index in range(200_000)))
    early, late = (int(line.split()[1]) for line in read_capped(path))
    assert late - early < 4000  # kilobytes; the ids alone are 12,000


ROW = "".join(random.Random(0).choices(AMINO_ACIDS, k=300))
PSSM = " ".join(AMINO_ACIDS) + "\n"


def write_repeated(path, start, piece, copies, end=""):
    """Members of a gzip file follow one another, so a huge one is quick to make."""
    start, piece, end = (gzip.compress(text.encode(), 6) for text in (start, piece, end))
    path.write_bytes(start + piece * copies + end)
    return path


CASES = {
    "2 GB of A3M": (f"#300\t1\n>q\n{ROW}\n", f">h\n{ROW}g\n" * 3300, 2000, "", "limit of 1,000,000 rows"),
    "deep A3M": (f"#300\t1\n>last\n{ROW}\n", f">h\n{ROW}g\n" * 1000, 120, "", "30,001 of its 120,001 rows"),
    "long headers in A3M": ("#3 1\n>last\nMKV\n", f">h {'x' * 10**6}\nMRV\n", 600, "", "of its 601 rows"),
    "wide Stockholm": (
        "# STOCKHOLM 1.0\n",
        f"q {'-' * 10**6}\n",
        1000,
        "",
        "row is longer than the limit of 4,000,000",
    ),
    "long query": ("#9\t1\n>q\n", f"{ROW}\n", 400, "", "limit of 100,000 residues for a profile"),
    "padded PSSM": (PSSM, "#\n" * 10**5, 1000, "", "limit of 1,000,000 lines"),
    "blank lines": (
        "id,sequence\n",
        "\n" * 10**6,
        67,
        "a,MKV\n",
        "line 2: more than the limit of 10,000,000",
    ),
    "open quote": ('id,sequence\n"a', f"{ROW}\n" * 3000, 1000, "", "row is longer than the limit"),
    "descriptions": ("", f">a {'x' * 2 * 10**6}\nMKV\n", 100, "", "description is longer than the limit"),
    "id": (f">{'x' * 10_000}\n", f"{ROW}\n", 334, "", "id is longer than the limit of 1,000 "),
    "GenBank entry": ("LOCUS       a 9 bp\n", "XX\n" * 10**5, 3000, "", "2,000,000 lines"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_or_sampled(case, tmp_path):
    *recipe, message = CASES[case]
    path = write_repeated(tmp_path / "input", *recipe)
    assert any(line.startswith(str(path)) and message in line for line in read_capped(path))


@pytest.mark.slow
def test_endless_expansion_is_refused(tmp_path):
    piece = gzip.compress((b"M" * 99_999 + b"\n") * 100)
    (tmp_path / "nested").write_bytes(bz2.compress(gzip.compress(b">a\n") + piece * 500))
    assert "nested: expands to more than the limit" in read_capped(tmp_path / "nested")[-1]


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text()
    stated = set(re.findall(r"\d[\d,]*\d", page.partition("## Limits")[2].partition("\n## ")[0]))
    assert {f"{value:,}" for name, value in vars(limits).items() if name.isupper()} <= stated
