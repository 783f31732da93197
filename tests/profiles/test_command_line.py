"""Profiles as `segmenter predict` meets them: as the input, and after --profile."""

import json
import shutil
import subprocess

import pytest

from segmenter.cli import main

SEQUENCE = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"
GOOD = ["inserts.a3m", "with_ss.a3m", "blocks.sto", "stars.hhm", "cols28.mtx"]
GOOD += ["width4.pssm", "width3_run_together.pssm", "scores_only.pssm"]


@pytest.fixture
def predict(tiny_model_path):
    model = tiny_model_path.with_name("model-v1-profile-ss8.npz")
    return lambda *arguments: main(["predict", "-m", str(model), *map(str, arguments)])


@pytest.mark.parametrize("name", GOOD)
def test_a_profile_gives_one_result_for_its_query(name, predict, inputs, capsys):
    for arguments in ([inputs / name], [inputs / "plain.fa", "--profile", inputs / name]):
        assert predict(*arguments, "-f", "jsonl") == 0
        (line,) = capsys.readouterr().out.splitlines()
        assert json.loads(line)["sequence"] == SEQUENCE


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ragged.a3m", "h1 has 56 match columns but the query has 60"),
        ("truncated.pssm", "line 34"),
        ("wrong_query.a3m", "at position 1 "),
        ("wrong_query.pssm", "at position 21 "),
    ],
)
def test_a_bad_profile_fails_and_writes_nothing(name, message, predict, inputs, capsys, tmp_path):
    assert predict(inputs / "plain.fa", "--profile", inputs / name, "-o", tmp_path / "out.fas") == 1
    assert message in " ".join(capsys.readouterr().err.split())
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hhmake"), reason="needs hhmake")
def test_hhmake_takes_the_prediction_into_its_model(inputs, tmp_path):
    assert main(["predict", str(inputs / "blocks.sto"), "-m", "profile", "-o", str(tmp_path / "a.a3m")]) == 0
    subprocess.run(["hhmake", "-i", "a.a3m", "-o", "a.hhm"], cwd=tmp_path, check=True, capture_output=True)
    title, _, states, *_ = (tmp_path / "a.a3m").read_text().splitlines()
    assert (title, len(states)) == ("#demo", 60)
    assert states in (tmp_path / "a.hhm").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hhmake"), reason="needs hhmake")
def test_hhmake_makes_the_same_family_of_an_annotated_alignment(tmp_path):
    text = f"#PF1 a family\n>part\n{'-' * 20}{SEQUENCE[20:]}\n>whole\n{SEQUENCE[:30]}gs{SEQUENCE[30:]}\n"
    (tmp_path / "in.a3m").write_text(text)
    assert main(["predict", str(tmp_path / "in.a3m"), "-m", "profile", "-o", str(tmp_path / "a.a3m")]) == 0
    title, *lines = (tmp_path / "a.a3m").read_text().splitlines()
    assert [title, *lines[4:]] == text.splitlines()
    subprocess.run(["hhmake", "-i", "a.a3m", "-o", "a.hhm"], cwd=tmp_path, check=True, capture_output=True)
    assert {"NAME  PF1 a family", lines[1]} <= set((tmp_path / "a.hhm").read_text().splitlines())
    assert len(lines[1]) == len(SEQUENCE)
