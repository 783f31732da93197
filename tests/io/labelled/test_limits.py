"""Labelled data and structures past a limit are refused, in a process that has 1 GB."""

import gzip
import os
import subprocess
import sys
import zipfile

import pytest

from segmenter import InputError
from segmenter.inputs.labelled import read_labelled
from segmenter.io import limits
from tests.io.structures.ideal import SEQUENCE, as_mmcif, atoms, seqres

READER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
from segmenter import InputError
from segmenter.io import read_labelled
for path in sys.argv[1:]:
    try:
        print(path, "has chains:", len(read_labelled(path)))
    except InputError as error:
        print(error)
"""
HEADER, ROW = "id,sequence,states\n", "a,MKV,CHC\n"
ATOM = atoms().splitlines(keepends=True)[0]

# The start of a file, a piece that follows it many times, how often, and the answer.
CASES = {
    "blank lines": (HEADER + ROW, "\n" * 10**6, 67, "more than"),
    "fewer blank lines": (HEADER, "\n" * 10**6 + ROW, 15, "has chains: 15"),
    "scattered blank lines": (HEADER, "\n" * 10**6 + ROW, 67, f"{limits.MAX_LABELLED_LINES:,} lines"),
    "text": (
        HEADER,
        f"a,{'M' * 500_000},{'H' * 500_000}\n",
        2000,
        f"{limits.MAX_LABELLED_TEXT:,} characters",
    ),
    "wide text": (
        HEADER,
        f"# \N{DNA DOUBLE HELIX}{'M' * 50_000}\n" * 20,
        390,
        f"{limits.MAX_LABELLED_TEXT:,} characters",
    ),
    "cell": (HEADER + "a,", "M" * 10**6, 2000, f"{limits.MAX_LINE_LENGTH:,} characters"),
    "open quote": (HEADER + 'a,"', "M" * 10**6 + "\n", 50, "is a quote left open?"),
    "rows": (HEADER, ROW * 100_000, 50, f"{limits.MAX_LABELLED_CHAINS:,} chains"),
    "record": (">a\n", "M" * 10**6 + "\n", 50, f"{limits.MAX_RECORD_TEXT:,} characters"),
    "structure": (ATOM, f"REMARK {'x' * 10**6}\n", 2000, f"{limits.MAX_STRUCTURE_TEXT:,} characters"),
    "atoms": ("", ATOM * 10_000, 100, f"{limits.MAX_ATOMS:,} atoms"),
    "values": ("data_x\nloop_\n_a.b\n", "a " * 500_000 + "\n", 90, f"{limits.MAX_CIF_VALUES:,} values"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (start, piece, count, _) in CASES.items():
        (folder / name).write_bytes(gzip.compress(start.encode()) + gzip.compress(piece.encode(), 1) * count)
    with zipfile.ZipFile(folder / "archive", "w") as archive:
        for number in range(3):
            archive.write(folder / "fewer blank lines", f"{number}.csv.gz")
    names = [*CASES, "archive"]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", READER, *(folder / name for name in names)]
    output = subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout
    return dict(zip(names, output.splitlines(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_huge_file(name, answers):
    assert name in answers[name]
    assert CASES[name][3] in answers[name]


@pytest.mark.slow
def test_the_members_of_an_archive_share_its_limit(answers):
    assert f"{limits.MAX_LABELLED_LINES:,} lines" in answers["archive"]


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("labelled.structures.MAX_ASSIGNED_RESIDUES", atoms()),
        ("structures.reader.MAX_RESIDUES", seqres(SEQUENCE) + atoms()),
        ("structures.mmcif.MAX_ATOMS", as_mmcif(atoms())),
        ("labelled.documents.MAX_LABELLED_CHAINS", ">a\nMKV\nCHC\n" * 20),
        ("labelled.chains.MAX_ID_LENGTH", HEADER + "a" * 19 + ROW),
    ],
    ids=lambda value: value[:30].split("\n")[0],
)
def test_the_other_limits(limit, text, write, monkeypatch):
    monkeypatch.setattr(f"segmenter.io.{limit}", 19)
    with pytest.raises(InputError, match="limit of 19 "):
        read_labelled(write("x", text))
