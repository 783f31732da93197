"""A damaged or truncated input of any format gives well-formed proteins, or an error of one line.

Set SEGMENTER_DAMAGE_ROUNDS for a longer run.
"""

import io
import os
import random
import re

import numpy as np
import pytest
from Bio import SeqIO

from segmenter import InputError, Protein
from segmenter.io.sequences.objects import as_protein
from segmenter.profiles.files import ProfileFile
from tests.io.flat_files import GENBANK, GENPEPT, UNIPROT
from tests.io.reading import read

pytestmark = pytest.mark.filterwarnings("ignore::segmenter.InputWarning", "error::RuntimeWarning")

ROUNDS = int(os.environ.get("SEGMENTER_DAMAGE_ROUNDS", "40"))
PIECES = [bytes([byte]) for byte in b'\0\t\n\r "#*,-./:;01>~aHX\xff']
PIECES += [
    text.encode() for text in ("\u00df", "\u00b2", "\u0131", "\u2028", "//\n", "9" * 5000, "nan", "\n\n")
]
PIECES += [b">P1;", b"\n#2,2\t1,1\n", b"\n\0", b"\n>ss_pred\n", b" 3 aa", b"\xff\xfe"]
SAMPLES = {
    "table": 'A title\nid,sequence,description\na,MKVLA,"b, c"\nd,"MK\nVW",\n',
    "tabs": "Entry\tSequence\na\tMKVLA\nb\tMKW\n",
    "annotated": ">a\nMKVLAW\n HHH E\n>b\nMKV\nWY\nCCC\nHH\n",
    "bare": "1 mkvla wyqrs\n11 mk\n",
    "a3m": ">q\nMKVW*\n>h\nMRgsI--\n>i\n-.KVW-\n\0>p\nWY\n",
    "aligned": ">q\nMK-V\n>h\nMRgI\n",
    "complex": "#3,2\t1,2\n>101\t102\nMKVWY\n>x\ty\nMgRIss-F\n",
    "clustal": "CLUSTAL W\n\nq MK- 2\nh MRG 3\n  *:\n\nq VW\nh -W\n",
    "stockholm": "# STOCKHOLM 1.0\n#=GF ID q-i1\nh MRG\nq MK-\n\nh -W\nq V*\n//\n" * 2,
    "genbank": GENBANK,
    "embl": SeqIO.read(io.StringIO(GENBANK), "genbank").format("embl"),
    "genpept": GENPEPT,
    "uniprot": UNIPROT,
    **dict.fromkeys(["dot_stops.fa", "topology.3line", "one_word_title.pir", "prokka_locus.gbk", "utf16.fa"]),
    **dict.fromkeys(["query_not_first.sto", "width4.pssm", "cols28.mtx", "stars.hhm", "plain.fa.gz"]),
}


def damaged(content, seed):
    choose = random.Random(seed)
    for _ in range(ROUNDS):
        data = bytearray(content)
        for _ in range(choose.randint(1, 3)):
            start = choose.randrange(len(data) + 1)
            other = choose.randrange(len(content))
            piece = choose.choice(
                [b"", choose.choice(PIECES), choose.randbytes(1), content[other : other + 9]]
            )
            data[start : start + choose.choice([0, len(piece), 1, 9])] = piece
        yield bytes(data[: choose.randrange(len(data) + 1)] if choose.random() < 0.3 else data)


def check(protein):
    assert re.fullmatch(r"\S+", protein.id)
    assert as_protein(protein) is protein
    if protein.profile is not None:
        assert protein.profile.shape == (len(protein.sequence), 20)
        assert np.isfinite(protein.profile).all()
    if protein.alignment_as_read:
        text = protein.alignment_as_read()
        assert len(text.track(protein.sequence, "-")) == len(re.sub("[a-z.]", "", text.rows[-1][1]))
    if protein.width:
        assert len(protein.columns) == len(protein.sequence)
        assert sorted(set(protein.columns)) == list(protein.columns)
        assert protein.columns[-1] <= protein.width


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLES)
def test_damage(kind, inputs):
    content = SAMPLES[kind].encode() if SAMPLES[kind] else (inputs / kind).read_bytes()
    query = read(io.BytesIO(content)).proteins[0].sequence
    readers = [
        lambda stream: read(stream).proteins,
        lambda stream: read(stream, aligned=True, needs_profile=True).proteins,
        lambda stream: [ProfileFile(stream).attach(Protein("q", query))],
    ]
    for data in damaged(content, kind):
        for reader in readers:
            try:
                proteins = reader(io.BytesIO(data))
            except InputError as error:
                assert (error.source, str(error).count("\n")) == ("<stream>", 0), data
                assert len(str(error)) < 1000, data
            else:
                for protein in proteins:
                    check(protein)
