import gzip
import io

import numpy as np
import pytest

from segmenter import InputError
from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.profiles import read_profile
from segmenter.profiles.scoring import BACKGROUND, LAMBDA, LOWEST_SCORE

SEQUENCE = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"


@pytest.fixture
def scores(inputs):
    """The scores of width4.pssm, which alone has a blank between all its numbers."""
    return np.loadtxt(inputs / "width4.pssm", skiprows=3, max_rows=60, usecols=range(2, 22))


def edited(path, old, new):
    text = path.read_text()
    assert old in text
    return io.BytesIO(text.replace(old, new).encode())


@pytest.mark.parametrize(
    "name", ["width4.pssm", "width3_run_together.pssm", "scores_only.pssm", "cols28.mtx"]
)
def test_every_layout_gives_the_same_matrix(name, inputs, scores):
    protein = read_profile(inputs / name)
    assert (protein.id, protein.sequence, protein.alignment) == (name.partition(".")[0], SEQUENCE, ())
    assert protein.profile.dtype == np.float32
    np.testing.assert_array_equal(protein.profile, scores)
    assert list(protein.profile[4, 2:5]) == [-10, -10, -10]


def test_mtx_of_26_columns(inputs, scores):
    path = edited(inputs / "cols28.mtx", "-32768  -32768  \n", "\n")
    np.testing.assert_array_equal(read_profile(path).profile, scores)


def test_the_content_decides_the_format(inputs, scores, tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(
        gzip.compress((inputs / "width4.pssm").read_text().replace("\n", "\r\n").encode("utf-16"))
    )
    np.testing.assert_array_equal(read_profile(path).profile, scores)


def test_infinities(inputs, scores):
    np.testing.assert_array_equal(
        read_profile(edited(inputs / "width4.pssm", "0.10", " inf")).profile, scores
    )
    profile = read_profile(edited(inputs / "width4.pssm", "-10", " -I")).profile
    np.testing.assert_array_equal(profile, np.where(scores == -10, LOWEST_SCORE, scores))


def test_a_pssm_cut_inside_a_row(inputs):
    with pytest.raises(InputError, match=r"truncated\.pssm, line 34: row 31 .* cut short"):
        read_profile(inputs / "truncated.pssm")


@pytest.mark.parametrize("name", ["width4.pssm", "scores_only.pssm", "cols28.mtx", "stars.hhm", "blocks.sto"])
def test_no_cut_gives_a_shorter_protein(name, inputs):
    content = (inputs / name).read_bytes()
    ends = [index for index, byte in enumerate(content) if byte == ord("\n")]
    for end in ends[:-3]:
        with pytest.raises(InputError):
            read_profile(io.BytesIO(content[: end + 1]))


@pytest.mark.parametrize("name", ["width4.pssm", "stars.hhm", "blocks.sto"])
def test_a_second_profile_is_not_dropped(name, inputs):
    with pytest.raises(InputError, match=r"a second .* keep one in a file|several alignments"):
        read_profile(io.BytesIO((inputs / name).read_bytes() * 2))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("width4.pssm", "    6 L", "    7 L", "line 9: expected row 6"),
        ("width4.pssm", "-10 -10 -10", "-10 ten -10", "line 8: a score is not a number"),
        ("width4.pssm", "-10 -10 -10", "-10 nan -10", "line 8: .* scale"),
        ("width4.pssm", "   7", " 700", "line 4: .* scale"),
        ("cols28.mtx", "60\n", "59\n", "line 2: the sequence has 60 residues, not the stated 59"),
        ("cols28.mtx", "60\n", "\x0060\n", "line 2: the sequence has 60 residues, not the stated"),
        ("stars.hhm", "LENG  60", "LENG  61", "60 positions, but LENG is 61"),
        ("stars.hhm", "S 2    *", "S 2    ?", "line 20: the emission '\\?'"),
    ],
)
def test_a_fault_is_named_with_its_line(name, old, new, message, inputs):
    with pytest.raises(InputError, match=message):
        read_profile(edited(inputs / name, old, new))


def test_hhm_stars_and_zeros_are_one_hot(inputs):
    protein = read_profile(inputs / "stars.hhm")
    assert (protein.id, protein.sequence) == ("a", SEQUENCE)
    assert "".join(AMINO_ACIDS[best] for best in protein.profile.argmax(axis=1)) == SEQUENCE
    assert protein.profile.min() > -5  # pseudocounts fill the zeros


def test_hhm_with_its_own_pseudocounts_gets_no_more(inputs):
    profile = read_profile(edited(inputs / "stars.hhm", "NEFF", "PCT   true\nNEFF")).profile
    expected = np.where(np.eye(20)[encode_residues(SEQUENCE)], -np.log(BACKGROUND) / LAMBDA, LOWEST_SCORE)
    np.testing.assert_allclose(profile, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"PssmWithParameters ::= {", "-out_ascii_pssm"),
        (b"HMMER3/f", "Stockholm"),
        (b"MKV", "not a"),
    ],
)
def test_other_files_get_advice(content, message):
    with pytest.raises(InputError, match=message):
        read_profile(io.BytesIO(content))
