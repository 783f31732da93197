"""No byte string makes the sequence reader raise anything but InputError, or yield a malformed protein."""

import bz2
import gzip
import lzma
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import InputError
from segmenter.io import read_proteins
from segmenter.io.sequences.objects import as_protein
from tests.io.flat_files import GENBANK, GENPEPT, UNIPROT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::segmenter.InputWarning")]

FRAGMENTS = [
    *(b">", b"\n", b"\r", b" ", b"*", b"-", b":", b";", b"#", b"\0", b"//", b"12", b"MKV", b"acgt", b">P1;"),
    *(
        b"\xff\xfe",
        b"\xfe\xff",
        b"\xef\xbb\xbf",
        b"\xc3",
        b"\xc2\xb2",
        b"\x1f\x8b",
        b"LOCUS   ",
        b"ID   ",
        b" 3 aa",
    ),
]
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("bytes") / "input"


def check(path, data):
    """The number of proteins read."""
    path.write_bytes(data)
    try:
        proteins = list(read_proteins(path))
    except InputError as error:
        assert error.source == str(path)
        assert "\n" not in str(error)
        return 0
    assert len({protein.id for protein in proteins}) == len(proteins)
    for protein in proteins:
        assert re.fullmatch(r"\S+", protein.id)
        assert len(f"{protein.id} {protein.description}".encode().splitlines()) == 1
        assert as_protein(protein) is protein
    return len(proteins)


@SEEDED
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=6), max_size=25).map(b"".join))
def test_arbitrary_bytes(path, data):
    check(path, data)


@SEEDED
@given(st.text() | st.text(">\n\r MKV*-1;"))
def test_arbitrary_strings(text):
    try:
        protein = as_protein(text)
    except InputError:
        return
    assert re.fullmatch(r"[A-Z*]*[A-Z]", protein.sequence)


def test_damaged_copies_of_good_files(path, inputs):
    fasta = (inputs / "multi.fa").read_bytes()
    originals = [fasta, fasta.decode().encode("utf-16"), GENBANK.encode(), GENPEPT.encode(), UNIPROT.encode()]
    originals += [gzip.compress(fasta, mtime=0), bz2.compress(fasta), lzma.compress(fasta, preset=0)]
    choose = random.Random(0)
    counts = []
    for original in originals * 150:
        data = bytearray(original)
        for _ in range(choose.randint(1, 3)):
            start = choose.randrange(len(data) + 1)
            data[start : start + choose.choice([0, 1, 9])] = choose.choice(
                [*FRAGMENTS, b"", choose.randbytes(1)]
            )
        counts.append(check(path, data))
    assert {0, 1, 2} <= set(counts)
