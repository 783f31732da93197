import io
import shutil
import subprocess

import numpy as np
import pytest
from Bio.Align import substitution_matrices

from segmenter import InputError, InputWarning, Prediction
from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import write_predictions
from segmenter.profiles import read_profile
from segmenter.profiles.scoring import BACKGROUND, LAMBDA, scores_of_alignment
from segmenter.records import Output
from segmenter.targets import get_target

SEQUENCE = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"
_MATRIX = substitution_matrices.load("BLOSUM62")
BLOSUM62 = np.array([[_MATRIX[a][b] for b in AMINO_ACIDS] for a in AMINO_ACIDS])


def rows_of(text):
    return [row for _, row in read_profile(io.BytesIO(text.encode())).alignment]


def family(depth, length=120, seed=0):
    """Fragments of an invented family, each descended from an earlier member."""
    rng = np.random.default_rng(seed)
    exchange = (BACKGROUND * np.exp(LAMBDA * BLOSUM62)).cumsum(axis=1)
    exchange /= exchange[:, -1:]
    rates = rng.beta(0.6, 1.0, length)
    members = [rng.choice(20, length, p=BACKGROUND)]
    rows = ["".join(AMINO_ACIDS[code] for code in members[0])]
    for _ in range(depth - 1):
        parent = members[rng.integers(len(members))]
        mutated = (rng.random((length, 1)) > exchange[parent]).sum(axis=1)
        members.append(np.where(rng.random(length) < rates, mutated, parent))
        start, end = rng.integers(length // 5), length - rng.integers(length // 5)
        rows.append(
            ("-" * start + "".join(AMINO_ACIDS[code] for code in members[-1][start:end])).ljust(length, "-")
        )
    return rows


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("inserts.a3m", ["a", "h1", "h2"]),
        ("with_ss.a3m", ["a", "h1"]),
        ("blocks.sto", ["a", "h/1-63"]),
    ],
)
def test_sixty_columns_and_the_right_depth(name, headers, inputs):
    protein = read_profile(inputs / name)
    assert (protein.id, protein.sequence, protein.profile.shape) == ("a", SEQUENCE, (60, 20))
    assert [header for header, _ in protein.alignment] == headers
    assert protein.alignment[1][1].startswith("MSEELLKKALgsgEIAEKIG")


def test_a_ragged_row_is_named(inputs):
    with pytest.raises(InputError, match="line 3: h1 has 56 match columns but the query has 60"):
        read_profile(inputs / "ragged.a3m")


@pytest.mark.parametrize(
    "text",
    [
        ">q\nMKVW\n>h\nMRgsI-\n",
        "#4\t1\n>q\nMK\nVW\n>h\nMRg\nsI-\n\0",
        ">q\nMK..VW.\n>h\nMRgsI-.\n",
        ">q\nMK--VW-\n>h\nMRGSI--\n",
        ">q\nmk--vw\n>h\nmrgsi.\n",
        ">q\nMK-VW\n>h\nMRGsI-\n",
        ">q\nMKVw\n>h\nMRgsI\n",
        ">q\nMKVW*\n>h\nMRgsI-*\n",
        "# STOCKHOLM 1.0\nq Mk-.\nh MRGs\n\nq VW\nh I.\n#=GC RF xx\n//\n",
    ],
)
def test_every_spelling_gives_the_same_a3m(text):
    assert rows_of(text) == ["MKVW", "MRgsI-"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">q\nMKVW\n>h\nMKV\n", "line 3: h has 3 columns but the query has 4; a profile needs aligned"),
        (">q\nMKVW\n>h\nMK1W\n", "line 4: h has '1'"),
        (">q\n----\n>h\nMKVW\n", "line 1: the query, q, has no residues"),
        (">ss_pred\nCCCC\n", "no sequences"),
        ("#2,2\t1,1\n>101\t102\nMKVW\n", "chains of a complex"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        rows_of(text)


def test_a_lone_query_scores_as_blosum62_and_warns():
    with pytest.warns(InputWarning, match="only its query"):
        profile = read_profile(io.BytesIO(f">q\n{AMINO_ACIDS}X\n".encode())).profile
    np.testing.assert_allclose(profile[:20], BLOSUM62, atol=0.5)  # the matrix is rounded
    np.testing.assert_allclose(profile[20], 0, atol=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_log_odds_whatever_the_order_or_repeats(seed):
    query, *others = family(40, seed=seed)
    scores = scores_of_alignment([query, *others])
    np.testing.assert_allclose(np.exp(LAMBDA * scores) @ BACKGROUND, 1, atol=1e-3)
    np.testing.assert_allclose(
        scores_of_alignment([query, *others[::-1], *others[:5] * 9]), scores, atol=1e-4
    )


def test_a_crowd_of_near_copies_does_not_drown_a_distant_row():
    query, distant = "A" * 60, "W" * 60
    copies = [query[:index] + "S" + query[index + 1 :] for index in range(1, 60)]
    first = np.exp(LAMBDA * scores_of_alignment([query, distant, *copies])[0]) * BACKGROUND
    # Unweighted, it would be one row in 61.
    assert first[AMINO_ACIDS.index("W")] > 0.1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("psiblast"), reason="needs psiblast")
@pytest.mark.parametrize("depth", [5, 150])
def test_agrees_with_psiblast(depth, tmp_path):
    rows = family(depth)
    (tmp_path / "f.afa").write_text("".join(f">r{number}\n{row}\n" for number, row in enumerate(rows)))
    (tmp_path / "q.fa").write_text(f">q\n{rows[0]}\n")
    command = ["psiblast", "-in_msa", "f.afa", "-subject", "q.fa", "-out_ascii_pssm", "f.pssm"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    ours, theirs = (read_profile(tmp_path / name).profile.ravel() for name in ("f.afa", "f.pssm"))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95
    assert np.polyfit(theirs, ours, 1) == pytest.approx([1, 0], abs=0.15)


@pytest.fixture
def written_back(inputs, tmp_path):
    protein = read_profile(inputs / "with_ss.a3m")
    output = Output(get_target("ss3"), "H" * 60, np.tile([0.85, 0.05, 0.1], (60, 1)))
    prediction = Prediction.of(protein, [output])
    write_predictions([prediction], tmp_path / "out.a3m")
    return tmp_path / "out.a3m"


def test_writing_back_replaces_the_old_annotation(written_back, inputs):
    lines = written_back.read_text().splitlines()
    assert [line.split()[0] for line in lines[::2]] == [">ss_pred", ">ss_conf", ">a", ">h1"]
    assert lines[1:4:2] == ["H" * 60, "7" * 60]
    assert read_profile(written_back).alignment == read_profile(inputs / "with_ss.a3m").alignment


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hhmake"), reason="needs hhmake")
def test_hhmake_accepts_our_a3m_and_we_read_its_model(written_back):
    model = written_back.with_suffix(".hhm")
    subprocess.run(["hhmake", "-i", written_back, "-o", model], check=True, capture_output=True)
    assert "H" * 60 in model.read_text()
    assert "7" * 60 in model.read_text()
    theirs, ours = read_profile(model), read_profile(written_back)
    assert (theirs.id, theirs.sequence) == ("a", SEQUENCE)
    assert np.corrcoef(theirs.profile.ravel(), ours.profile.ravel())[0, 1] > 0.95
