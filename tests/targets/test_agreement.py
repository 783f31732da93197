"""The bundled models, on proteins that people really have."""

from pathlib import Path

import numpy as np
import pytest

from segmenter import Protein, load_model
from segmenter.io import read_proteins
from segmenter.targets.target import runs_of
from tests.hmm.test_calls import INSULIN, LPP, TORA

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module", params=["fast", pytest.param("esm-35m", marks=pytest.mark.slow)])
def model(request):
    return load_model(request.param)


def summaries(model, name):
    proteins = read_proteins(TESTS / "inputs" / name)
    return [each.summary for each in model.predict_many(proteins, targets="topology")]


def test_a_short_viral_protein_crosses_the_membrane_once(model):
    (found,) = summaries(model, "envelope_sars2.fa")
    ((start, end),) = found["membrane_segments"]
    assert found["type"] == "TM"
    assert min(end, 38) - max(start, 8) + 1 >= 15


def test_a_start_without_a_hydrophobic_core_is_no_signal(model):
    assert [each["type"] for each in summaries(model, "mature_gb1.fa")] == ["GLOB"]


def test_a_signal_after_a_later_methionine_is_no_membrane_helix(model):
    found = summaries(model, "upstream_of_start.pep")
    assert [(each["partial"], each["type"]) for each in found] == [("N", "SP")] * 2


def test_a_membrane_protein_that_lacks_its_start_has_no_signal(model):
    found = summaries(model, "edge_gene.faa")
    assert [(each["partial"], each["type"], each["signal_end"]) for each in found] == [("N", "TM", None)] * 2


def test_each_kind_of_signal_is_named(model):
    found = [each.summary for each in model.predict_many([LPP, TORA, INSULIN], targets="topology")]
    assert [each["signal_kind"] for each in found] == ["lipoprotein", "Tat", "Sec"]
    assert found[0]["signal_end"] == 20


def test_the_organism_rules_out_the_kinds_of_bacteria():
    found = load_model("fast", organism="eukaryote").predict_many([LPP, TORA], targets="topology")
    assert [each.summary["signal_kind"] for each in found] == ["Sec", "Sec"]


def test_the_targets_agree_with_one_another(model):
    proteins = [*read_proteins(TESTS.parent / "data" / "proteome.fasta"), Protein("insulin", INSULIN)]
    for each in model.predict_many(proteins, targets="all"):
        topology, disorder = each.outputs["topology"], each.outputs["disorder"]
        for start, end in runs_of("SMB", topology.states):
            assert set(disorder.states[start - 1 : end]) == {"O"}
            assert not disorder.probabilities[start - 1 : end, 0].any()
        assert np.abs(each.phi).min() > 55
        assert np.array_equal(each.phi > 0, np.isin(list(each.outputs["angles"].states), list("lmx")))
        assert model.predict(each.protein, targets="disorder").states == disorder.states


def test_a_barrel_whose_strands_are_helices_is_decoded_again(monkeypatch):
    proteins = {each.id: each for each in read_proteins(TESTS.parent / "data" / "proteome.fasta")}
    model = load_model("fast")
    assert model.predict(proteins["OmpA"], targets="topology").summary["type"] == "BETA"
    monkeypatch.setattr("segmenter.model.run._MOST_HELIX_IN_A_BARREL", 0.0)
    found = model.predict(proteins["OmpA"], targets="topology")
    assert found.summary["type"] == "SP"
    assert found.probabilities[:, found.classes.index("B")].max() < 1e-5
