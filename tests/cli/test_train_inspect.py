import json
import shutil

import numpy as np
import pytest

from segmenter import load_model
from segmenter.cascade.kernels import landmark_gram
from segmenter.cli import main
from segmenter.model import resolve_model
from segmenter.model.modelfile import read_model
from tests.synthetic import labelled_chains, write_table


@pytest.fixture
def data(tmp_path):
    return str(write_table(tmp_path / "data.tsv", labelled_chains(40, states="HECG")))


@pytest.mark.slow
def test_train_shows_progress_and_stores_the_reduction(data, tmp_path, capsys):
    model = tmp_path / "own.npz"
    assert main(["train", data, "-o", str(model), "--reduction", "jpred", "--seed", "3"]) == 0
    printed = capsys.readouterr()
    assert (printed.out, "duality gaps" in printed.err) == ("", True)
    assert [load_model(model).choose_targets()[0].reduction[state] for state in "HGE"] == list("HCE")
    assert read_model(model)[0].provenance["seed"] == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.tsv", "own.npz"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("id\tsequence\tstates\na\tMKTAY\tHHH\n", [], "line 2"),
        ("id\tsequence\tstates\na\tMKTAY\tHHHCC\n", [], "distinct proteins"),
        ("", ["--recipe", "absent.toml"], "absent.toml: cannot read the recipe"),
        ("", ["--profile", "."], "would ignore --profile"),
    ],
)
def test_a_failed_training_gives_one_line_and_keeps_the_old_model(tmp_path, capsys, table, options, cause):
    (tmp_path / "bad.tsv").write_text(table)
    (tmp_path / "old.npz").write_text("kept")
    assert main(["train", str(tmp_path / "bad.tsv"), "-o", str(tmp_path / "old.npz"), *options]) == 1
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "] read the labels" not in line)
    assert cause in line
    assert (tmp_path / "old.npz").read_text() == "kept"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_train_never_overwrites_its_data(data, capsys):
    assert main(["train", data, "-o", data]) == 1
    assert "also an input" in capsys.readouterr().err


@pytest.mark.slow
def test_train_never_overwrites_its_profile(data, inputs, tmp_path, capsys):
    profile = shutil.copy(inputs / "width4.pssm", tmp_path)
    assert main(["train", data, "--recipe", "profile", "--profile", profile, "-o", profile]) == 1
    assert "also an input" in capsys.readouterr().err


def test_inspect_json_agrees_with_the_arrays(tiny_model_path, capsys):
    assert main(["inspect", str(tiny_model_path), "--json"]) == 0
    found, (fitted, checksum) = json.loads(capsys.readouterr().out), read_model(tiny_model_path)
    cascade = fitted.cascades["ss3"]
    assert found["sha256"] == checksum
    assert np.sum(list(found["ensemble"]["Theta"].values())) == pytest.approx(1)

    def helix_strand_distance(member):
        difference = member.coefficients[:, 0, 0] - member.coefficients[:, 0, 1]
        return np.sqrt(difference @ landmark_gram(member.kernel) @ difference)

    widest = max(map(helix_strand_distance, cascade.levels[0].fold_models))
    assert found["levels"][0]["machines"][0]["margins"]["H-E"] == pytest.approx(1 / widest, rel=1e-4)
    # The expected time in a class's states, from the transition matrix.
    helix = cascade.decoder.durations.transitions[:6, :6]
    assert found["hmm"]["segments"]["H"]["mean_length"] == pytest.approx(
        np.linalg.inv(np.eye(6) - helix)[0].sum()
    )
    assert all(row["vacuous"] for row in found["capacity"] if row["quantity"].startswith("risk"))


def test_inspect_leaves_out_an_encoders_empty_settings(tiny_model_path, capsys):
    assert main(["inspect", str(tiny_model_path)]) == 0
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("Encoder"))
    assert "channels 16" in line and "source" not in line


def test_inspect_shows_what_the_decoder_of_topology_chose(capsys):
    decoder = read_model(resolve_model("fast"))[0].cascades["topology"].decoder
    assert main(["inspect", "fast"]) == 0
    text = capsys.readouterr().out
    assert f"Bonuses: S {decoder.bonuses[0]:g}, M {decoder.bonuses[1]:g}, B" in text
    assert f"Weight of inside against outside: {decoder.side_weight:g}" in text
    assert text.count("Bonuses") == 1


@pytest.mark.parametrize("name", ["fast", "esm-35m-ss8", "profile-esm"])
def test_inspect_text_covers_every_stage(name, capsys):
    assert main(["inspect", name]) == 0
    text = capsys.readouterr().out
    assert all(
        word in text for word in ("landmarks", "Theta", "Mean length", "not guarantees", "Data SHA-256")
    )
