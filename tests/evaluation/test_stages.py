import json

import pytest

from segmenter.errors import InputError, InputWarning
from segmenter.evaluation import evaluate
from segmenter.evaluation.text import as_text
from segmenter.targets import get_target
from tests.evaluation.stand_in import StandIn
from tests.handmade import labelled, predicted


def constant_model(reduction, **state_after):
    """Each stage gives one state to every residue."""
    target = get_target("ss8" if reduction == "none" else "ss3", reduction)

    def answer(protein, _target, stage):
        return predicted(state_after[stage] * len(protein.sequence), classes=target.classes).probabilities

    return StandIn([target], answer, list(state_after))


def test_each_stage_is_scored_and_the_last_is_the_answer():
    model = constant_model("standard", lem="E", hmm="H")
    summary = evaluate(model, [labelled("HHHE"), labelled("GGGBC", "11110"), labelled("C", "0")]).summary()
    assert [(row["stage"], row["accuracy"]) for row in summary["stages"]] == [("lem", 25), ("hmm", 75)]
    assert (summary["accuracy"], summary["proteins"], summary["residues"]) == (75, 2, 8)
    assert summary["confusion"] == [[6, 0, 0], [2, 0, 0], [0, 0, 0]]
    assert summary["reliability"][8] == pytest.approx({"residues": 8, "probability": 0.8, "correct": 0.75})
    assert summary["three_state"] is None


def test_eight_states_come_with_the_implied_three():
    summary = evaluate(constant_model("none", hmm="G"), [labelled("HHHGGGTTEB")]).summary()
    assert (summary["accuracy"], summary["three_state"]["accuracy"]) == (30, 60)
    lines = [" ".join(line.split()) for line in as_text(summary).splitlines()]
    assert {"Q8 (%) 30.00", "Implied Q3 (%) 60.00", "I pi helix 0 n/a n/a n/a"} <= set(lines)


def test_undefined_figures_are_null_in_json():
    summary = evaluate(constant_model("standard", hmm="H"), [labelled("HHHE")]).summary()
    parsed = json.loads(json.dumps(summary, allow_nan=False))
    assert parsed["per_class"]["E"]["precision"] is None
    assert parsed["intervals"]["accuracy"] is None


@pytest.mark.parametrize("others", [[], [labelled("GGGTS", source="eight.dssp")]])
def test_eight_state_model_refuses_three_state_labels(others):
    with pytest.raises(InputError, match=r"three\.csv: the labels hold only three states"):
        evaluate(constant_model("none", hmm="H"), [*others, labelled("HHHCEE", source="three.csv")])


def test_a_plain_helical_peptide_among_eight_state_files_is_scored():
    proteins = [labelled("GGGTS", source="a.dssp"), labelled("CHHHHC", source="peptide.dssp")]
    assert len(evaluate(constant_model("none", hmm="H"), proteins).final) == 2


def test_labels_that_cannot_be_reduced_as_the_model_was_get_a_warning():
    with pytest.warns(InputWarning, match="reduction, 'jpred'"):
        evaluate(constant_model("jpred", hmm="H"), [labelled("HHHCEE")])
