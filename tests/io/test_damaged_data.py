"""No byte string makes the readers of labelled data and profiles raise anything but InputError."""

import io
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from segmenter import InputError
from segmenter.alphabet import DSSP_STATES
from segmenter.io import read_labelled
from segmenter.profiles import read_profile
from tests.io.structures.ideal import SEQUENCE, as_mmcif, atoms, seqres

pytestmark = pytest.mark.filterwarnings("ignore::segmenter.InputWarning", "error::RuntimeWarning")

ROUNDS = 150
PIECES = [bytes([byte]) for byte in b'\0\t\n\r "#*,-./01;>?!_|aHX\xff']
PIECES += [
    text.encode() for text in ("\u00df", "\u00b2", "\u0131", "\u2028", "//\n", "loop_\n", "9" * 5000, "inf")
]

TABLE = b'id,sequence,states,mask\na,MKVLA,"CHHHC",01110\nb,W Y,E E,1.0 0.0\n'
MMCIF = (
    b"data_x\nloop_\n_dssp_struct_summary.secondary_structure\n_dssp_struct_summary.label_asym_id\n"
    b"_dssp_struct_summary.label_seq_id\nH Axp 1\n. Axp 3\n"
) + as_mmcif(seqres(SEQUENCE[:3]) + atoms(missing=range(4, 21))).partition("\n")[2].encode()


def zipped(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), TABLE, method)
    return buffer.getvalue()


LABELLED = {
    "table": TABLE,
    "residue table": b"id\tresidue\tstate\na\tM\tH\na\tK\tC\n",
    "three lines": b">a\nMKVWA\nCHHHC\n01110\n>b\nWY\nEE\n",
    "rcsb": b">1ABC:A:sequence\nMKVWA\n>1ABC:A:secstr\n HHH \n",
    "mmcif": MMCIF,
    "zip": zipped(zipfile.ZIP_DEFLATED),
    "lzma zip": zipped(zipfile.ZIP_LZMA),
    "ppii.dssp": None,
}
PROFILES = {
    "short a3m": b">q\nMk-VW*\n>h\nMR-gsI-\n>i\n-.KVW-\n",
    "short fasta": b">q\nMK-V\n>h\nMRgI\n",
    **dict.fromkeys(["width4.pssm", "cols28.mtx", "stars.hhm", "with_ss.a3m", "blocks.sto"]),
}


def damaged(content, seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        data = bytearray(content)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            piece = rng.choice(
                [b"", rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(rng.randint(1, 3))]
            )
            data[start : start + rng.choice([0, len(piece), len(piece), 1, 20, 10_000])] = piece
        yield bytes(data)
    yield from (rng.randbytes(size) for size in range(0, 200, 20))


def survivors(read, content, seed, path):
    """What is read from the damaged copies. The whole one must be read, and so must some that are not."""
    path.write_bytes(content)
    results = [read(path)]
    for data in damaged(content, seed):
        path.write_bytes(data)
        with suppress(InputError):
            results.append(read(path))
    assert 1 < len(results) < ROUNDS
    return results


@pytest.mark.slow
@pytest.mark.parametrize("kind", LABELLED)
def test_labelled_data(kind, inputs, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # what mkdssp makes of damage is its own affair
    content = LABELLED[kind] or (inputs / kind).read_bytes()
    for chains in survivors(read_labelled, content, kind, tmp_path / "data"):
        assert chains
        for chain in chains:
            assert len(chain.protein.sequence) == len(chain.states) == len(chain.mask) > 0
            assert set(chain.states) <= set(DSSP_STATES)
            assert chain.protein.sequence.isascii()


@pytest.mark.slow
@pytest.mark.parametrize("kind", PROFILES)
def test_profiles(kind, inputs, tmp_path):
    path = tmp_path / ("data.a3m" if kind.endswith("a3m") else "data")
    for protein in survivors(read_profile, PROFILES[kind] or (inputs / kind).read_bytes(), kind, path):
        assert protein.profile.shape == (len(protein.sequence), 20)
        assert np.isfinite(protein.profile).all()
        assert protein.sequence.replace("*", "X").isalpha()
        assert protein.sequence.isascii()
