"""A new encoder, and a new target whose labels are read from a file, are one file each."""

import json
import sys

import numpy as np
import pytest

import segmenter
from segmenter import encoders, targets
from segmenter.cli import main
from segmenter.writers.formats import FORMATS
from tests.synthetic import OF_PARTICULAR_TARGETS, labelled_chains, random_sequence

pytestmark = pytest.mark.slow

ENCODER = """
import numpy as np
from segmenter.encoders.encoder import Encoder, Settings

class ChargeSettings(Settings, frozen=True):
    unit: float = 1.0

class Charge(Encoder):
    kind, settings_type, width = "charge", ChargeSettings, 1

    def encode(self, proteins, runtime):
        charges = dict.fromkeys("KR", self.settings.unit) | dict.fromkeys("DE", -self.settings.unit)
        return [np.array([[charges.get(letter, 0)] for letter in p.sequence]) for p in proteins]

ENCODERS = (Charge,)
"""
TARGET = """
from segmenter.targets import Annotation, State, Target

STATES = (State("K", "basic", "#123456", term=("site", "SO:0000839")), State("N", "other", "#eeeeee"))
LABELS = (Annotation("charge", "KN"),)
TARGETS = (Target("basic", "Basic residues", STATES, background="N", annotations=LABELS),)
"""
RECIPE = """
targets = ["basic", "ss3"]
[encoders.charge]
unit = 2
[[levels]]
name = "only"
windows = { charge = 1, residues = 3 }
machines = { ww = 1 }
landmarks = 16
rank = 4
kernel_steps = 150
"""
SEQUENCE = random_sequence(60)


def charges(sequence):
    return "".join("K" if letter in "KR" else "N" for letter in sequence)


def write_table(path, chains):
    rows = [
        (each.protein.id, each.protein.sequence, each.states, charges(each.protein.sequence))
        for each in chains
    ]
    lines = ["\t".join([*row, row[0]]) for row in rows]
    path.write_text("\n".join(["id\tsequence\tstates\tcharge\tcluster", *lines]))
    return path


EXPECTED = charges(SEQUENCE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    with pytest.MonkeyPatch.context() as patch:
        for package, text in ((encoders, ENCODER), (targets, TARGET)):
            (home := folder / package.__name__).mkdir()
            (home / "toy.py").write_text(text)
            patch.setattr(package, "__path__", [*package.__path__, str(home)])
        (folder / "recipe.toml").write_text(RECIPE)
        (folder / "in.fa").write_text(f">a\n{SEQUENCE}\n")
        data = write_table(folder / "data.tsv", labelled_chains(30))
        segmenter.train(data, folder / "recipe.toml").save(folder / "toy.npz")
        yield folder
    del sys.modules["segmenter.encoders.toy"], sys.modules["segmenter.targets.toy"]


def test_they_train_save_load_predict_and_evaluate(folder):
    model = segmenter.load_model(folder / "toy.npz")
    prediction = model.predict(SEQUENCE, targets="all")
    assert (prediction.states, list(prediction.outputs)) == (EXPECTED, ["basic", "ss3"])
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1)
    others = write_table(folder / "others.tsv", labelled_chains(5, seed=1))
    assert segmenter.evaluate(model, others).figures()["accuracy"] == 100


@pytest.mark.parametrize("name", sorted(set(FORMATS) - OF_PARTICULAR_TARGETS))
def test_every_format_that_can_hold_the_target_does(folder, name):
    output = folder / f"out-{name}"
    command = ["predict", str(folder / "in.fa"), "-m", str(folder / "toy.npz"), "-f", name, "-o", str(output)]
    assert main([*command, "--targets", "basic"]) == 0
    content = output.read_bytes()
    if name == "jsonl":
        assert json.loads(content)["states"] == EXPECTED
    marks = {
        "fas": EXPECTED,
        "3line": EXPECTED,
        "tsv": "p_K",
        "csv": "p_K",
        "parquet": "p_K",
        "jsonl": '"K"',
        "gff3": "\tsite\t",
        "png": "PNG",
        "pdf": "PDF",
    }
    assert marks.get(name, "basic").lower().encode() in content.lower()


def test_formats_of_three_states_find_them_behind_it(folder, capsys):
    assert main(["predict", str(folder / "in.fa"), "-m", str(folder / "toy.npz"), "-f", "horiz"]) == 0
    expected = segmenter.load_model(folder / "toy.npz").predict(SEQUENCE, targets="ss3").states
    assert f"Pred: {expected}" in capsys.readouterr().out
