import json
from pathlib import Path

import numpy as np
import pytest

from segmenter import Runtime, load_model
from segmenter.cli import main
from segmenter.io import read_proteins
from segmenter.model.bundled import (
    bundled_figures,
    bundled_names,
    bundled_versions,
    find_bundled,
    resolve_model,
)
from segmenter.model.cascadefile import cascade_arrays
from segmenter.model.modelfile import read_model
from segmenter.runtime import Choices
from segmenter.training.sources import RecipeSource
from segmenter.training.templates import with_library

LARGE = ["esm-150m", "esm-650m"]
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@pytest.mark.parametrize(("label", "path"), bundled_versions().items(), ids=list(bundled_versions()))
def test_a_release_is_small_and_matches_its_recipe_and_checksum(label, path):
    fitted, checksum = read_model(path)
    assert path.stat().st_size <= 10_000_000
    assert (bundled_figures()[label]["sha256"], find_bundled(checksum)) == (checksum, label)
    recipe = RecipeSource(label, None).complete([], None, None)
    if recipe.templates:
        recipe = with_library(recipe, Choices())
    pinned = {name: encoder.pinned(Runtime()) for name, encoder in recipe.blank_encoders.items()}
    assert fitted.recipe in (recipe, recipe.with_encoders(pinned))


def listed(capsys, *flags):
    assert main(["models", *flags]) == 0
    return [line.split()[0] for line in capsys.readouterr().out.split("\n\n")[0].splitlines()[1:]]


@pytest.mark.slow
def test_models_lists_the_current_ones_and_with_all_every_release(capsys):
    current, everything = listed(capsys), listed(capsys, "--all")
    assert current[0] == load_model().name == "fast"
    assert not {"esm-8m", "fast@1"} & set(current)
    assert set(bundled_names()) < set(everything)
    assert sorted(load_model(name).label for name in everything) == sorted(bundled_versions())


@pytest.mark.slow
def test_fast_reproduces_its_published_figures(shared_data, capsys):
    assert main(["evaluate", str(shared_data / "TS115_HHblits.csv"), "--json", "--no-templates"]) == 0
    found, published = (
        json.loads(capsys.readouterr().out),
        bundled_figures()[load_model().label]["tests"]["TS115"],
    )
    # int8 rounds a little differently on each type of CPU.
    for figure, tolerance in {"accuracy": 0.15, "sov": 0.6, "ece": 0.003, "log_loss": 0.001}.items():
        assert found[figure] == pytest.approx(published[figure], abs=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["fast", "esm-35m", *(pytest.param(name, marks=pytest.mark.large) for name in LARGE)]
)
def test_well_known_proteins_get_their_topology(name):
    proteins = read_proteins(Path(__file__).parents[2] / "data" / "proteome.fasta")
    found = {each.id: each.summary for each in load_model(name).predict_many(proteins, targets="topology")}
    assert {name: (each["type"], bool(each["signal_end"])) for name, each in found.items()} == {
        "ubiquitin": ("GLOB", False),
        "lysozyme": ("SP", True),
        "bacteriorhodopsin": ("TM", False),
        "OmpA": ("BETA", True),
        "p53": ("GLOB", False),
    }
    assert (len(found["bacteriorhodopsin"]["membrane_segments"]), found["OmpA"]["signal_end"]) == (7, 21)
    if name != "fast":  # which can miscount OmpA's strands, and misses lysozyme's site by four residues
        assert (len(found["OmpA"]["membrane_segments"]), found["lysozyme"]["signal_end"]) == (8, 18)


def test_the_angles_of_ubiquitin_follow_its_helix_and_its_first_strand():
    found = load_model().predict(UBIQUITIN, targets="angles")
    assert found.phi[24:32] == pytest.approx(-63, abs=15)
    assert found.psi[24:32] == pytest.approx(-42, abs=20)
    assert found.psi[2:5] == pytest.approx(130, abs=25)


@pytest.mark.parametrize("name", ["fast", "esm-35m", *LARGE, "profile", "profile-esm"])
def test_without_templates_a_model_has_the_cascades_of_states_of_the_version_before(name):
    now = read_model(resolve_model(name))[0]
    before = read_model(resolve_model(f"{name}@{load_model(name).version - 1}"))[0]
    for target in ("ss3", "ss8"):
        assert now.cascades[target].template_stage
        np.testing.assert_equal(cascade_arrays(now.cascades[target]), cascade_arrays(before.cascades[target]))
        for track in now.cascades[target].plan.tracks & now.encoders.keys():
            np.testing.assert_equal(now.encoders[track].arrays, before.encoders[track].arrays)


@pytest.mark.large
@pytest.mark.parametrize("name", LARGE)
def test_the_large_models_find_the_helix_core_and_loose_tail_of_ubiquitin(name):
    found = load_model(name).predict(UBIQUITIN, targets="all")
    assert found.states[23:33] == found.outputs["ss8"].states[23:33] == "H" * 10
    assert found.rsa[UBIQUITIN.index("ENVK") + 2] < 0.1 < 0.4 < found.rsa[-1]
    disorder = found.outputs["disorder"]
    chances = disorder.probabilities[:, disorder.classes.index("D")]
    assert "D" not in disorder.states[2:70]
    assert chances[-1] > chances[2:70].max()
