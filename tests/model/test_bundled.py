import json

import pytest

from segmenter import load_model
from segmenter.cli import main
from segmenter.model import BUNDLED, bundled_figures, bundled_names
from segmenter.model.modelfile import read_model
from segmenter.model.recipefile import read_recipe


@pytest.mark.parametrize("name", bundled_names())
def test_a_release_is_small_and_matches_its_recipe_card_and_figures(name):
    cascade, checksum = read_model(BUNDLED / f"{name}.npz")
    assert (BUNDLED / f"{name}.npz").stat().st_size <= 10_000_000
    assert cascade.recipe == read_recipe(BUNDLED / f"{name}.toml")
    assert bundled_figures()[name]["sha256"] == checksum
    assert f"{cascade.provenance['data']['residues']:,}" in (BUNDLED / f"{name}.md").read_text()


def test_models_lists_every_release(capsys):
    assert main(["models"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.split("\n\n")[0].splitlines()[1:]]
    assert sorted(listed) == bundled_names()
    assert listed[0] == load_model().name == "fast"


def test_fast_reproduces_its_published_figures(shared_data, capsys):
    assert main(["evaluate", str(shared_data / "TS115_HHblits.csv"), "--json"]) == 0
    found, published = json.loads(capsys.readouterr().out), bundled_figures()["fast"]["tests"]["TS115"]
    for figure, tolerance in {"accuracy": 0.03, "sov": 0.1, "ece": 0.001, "log_loss": 0.001}.items():
        assert found[figure] == pytest.approx(published[figure], abs=tolerance)
