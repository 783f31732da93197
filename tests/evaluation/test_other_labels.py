"""A user's own labels, continuous values and membrane topology."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.dummy import DummyClassifier
from sklearn.metrics import matthews_corrcoef

from segmenter.errors import InputError, ModelError
from segmenter.evaluation import evaluate, score
from segmenter.records import LabelledProtein, Output, Prediction, Protein
from segmenter.targets import Annotation, State, Target, Value, get_target
from tests.evaluation.stand_in import StandIn
from tests.evaluation.test_targets import SS3, chain, guess

ANGLES, TOPOLOGY = get_target("angles"), get_target("topology")
SITE = Target(
    "site",
    "Site",
    (State("0", "0", "#FFFFFF"), State("1", "1", "#000000")),
    annotations=(Annotation("site", "01"),),
)
SEQUENCE, SITES = "MKNVTWAADNRQFYWKRDAV", "00100000000000000000"


def every_asparagine(protein, target, stage):
    if target != SITE:
        return guess(protein, target)
    return np.eye(2)[[int(letter == "N") for letter in protein.sequence]]


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "data").write_text(text)
        return tmp_path / "data"

    return write


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (f">a\n{SEQUENCE}\n{SITES}\n", None),
        (f">a\n{SEQUENCE}\n{SITES}\n", "site"),
        (f"seq,site\n{SEQUENCE},{SITES}\n", None),
        (f"seq,label\n{SEQUENCE},{SITES}\n", "label"),
    ],
)
@pytest.mark.parametrize("targets", [[SITE], [SS3, SITE]])
def test_a_model_reads_its_own_labels_and_is_set_beside_guessing(targets, text, labels, write):
    scores = evaluate(StandIn(targets, every_asparagine), write(text), labels=labels)
    observed, predicted = [int(label) for label in SITES], [int(letter == "N") for letter in SEQUENCE]
    assert scores.figures()["mcc"] == pytest.approx(matthews_corrcoef(observed, predicted))
    commonest = DummyClassifier().fit(predicted, observed).score(predicted, observed)
    assert scores.figures()["baseline_accuracy"] == 100 * commonest
    assert "Always guessing 0 (%) 95.00" in " ".join(str(scores).split())


def test_labels_that_the_model_never_saw_are_refused(write):
    with pytest.raises(InputError, match=r"line 3: a has '2' at position 3 of its site"):
        evaluate(StandIn([SITE], every_asparagine), write(">a\nMKV\n012\n"))
    with pytest.raises(ModelError, match="labels named 'disorder', but from site"):
        evaluate(StandIn([SITE], every_asparagine), write(">a\nMKV\n010\n"), labels="disorder")


def test_angles_are_scored_the_shorter_way_round():
    rng, protein = np.random.default_rng(0), chain(0).protein
    phi, psi = rng.uniform(-180, 180, (2, len(protein.sequence)))
    phi[0] = psi[-1] = np.nan
    scores = evaluate(
        StandIn([ANGLES], guess), LabelledProtein(protein, annotations={"phi": phi, "psi": psi})
    )
    for value, observed in zip(ANGLES.values, (phi, psi), strict=True):
        predicted = guess(protein, ANGLES) @ np.exp(1j * np.radians(value.means))
        errors = np.abs(np.angle(predicted[1:-1] / np.exp(1j * np.radians(observed[1:-1])), deg=True))
        assert scores.per_protein()[0][f"angles_{value.name}_error"] == pytest.approx(errors.mean(), abs=1e-3)
        assert f"Mean error ({value.name}, degrees) {errors.mean():.1f}" in " ".join(str(scores).split())


def test_each_plain_value_has_a_correlation_from_the_models_own_read_out():
    target = replace(SITE, values=(Value("depth", "Depth", (0, 1)), Value("shift", "Shift", (0, 1))))
    depth, shift, first, second = np.random.default_rng(0).random((4, len(SEQUENCE)))
    shift[:3] = np.nan
    known = LabelledProtein(
        Protein("a", SEQUENCE), annotations={"site": SITES, "depth": depth, "shift": shift}
    )
    output = Output(target, SITES, np.full((len(SITES), 2), 0.5), {"depth": first, "shift": second})
    figures = score([(known, Prediction.of(known.protein, [output]))], target).figures()
    assert figures["correlation"] == pytest.approx(pearsonr(depth, first).statistic, abs=1e-5)
    assert figures["shift_correlation"] == pytest.approx(pearsonr(shift[3:], second[3:]).statistic, abs=1e-5)


def membrane_model():
    """The HMM calls every leucine a membrane helix, and the LEM calls none."""

    def answer(protein, target, stage):
        states = protein.sequence.translate(str.maketrans("KLD", "IMO" if stage == "hmm" else "IIO"))
        return (
            np.eye(5)[target.encode(np.array(list(states)))] if target == TOPOLOGY else guess(protein, target)
        )

    return StandIn([SS3, TOPOLOGY], answer)


def test_topology_is_scored_by_segments_at_each_stage(write):
    rows = [
        ("K" * 5 + "L" * 20 + "D" * 5, "U" * 3 + "1" * 4 + "H" * 20 + "2" * 3),
        ("K" * 9 + "L" * 21, "1" * 30),
    ]
    scores = evaluate(membrane_model(), write("".join(f">p\n{one}\n{labels}\n" for one, labels in rows)))
    summary = json.loads(json.dumps(scores.summary(), allow_nan=False))
    assert [stage["helix_recall"] for stage in summary["stages"]] == [0, 100]
    assert (summary["counts"]["helical_false"], summary["barrel_found"]) == ([1, 1], None)
    assert summary["intervals"]["helix_orientation"] == [100, 100]
    assert [row["topology_helix_recall"] for row in scores.per_protein()] == [100, None]
    assert "Helical proteins found 100.0 [100.0, 100.0] 1 of 1" in " ".join(str(scores).split())


@pytest.mark.parametrize("options", [{"targets": "topology"}, {"labels": "topology"}])
def test_asking_for_topology_says_what_the_labels_are(options, write):
    path = write(">a\nKKKLLLLDDD\niiiMMMMooo\n")
    assert evaluate(membrane_model(), path, **options).figures()["accuracy"] == 100
    with pytest.raises(InputError, match="--labels topology"):
        evaluate(membrane_model(), path)


def test_digits_are_disorder_only_if_that_is_asked_for(write):
    model, path = StandIn([SS3, get_target("disorder")], guess), write(f">a\n{SEQUENCE}\n{SITES}\n")
    for targets in (None, "all"):
        with pytest.raises(InputError, match="add --labels disorder"):
            evaluate(model, path, targets=targets)
    assert evaluate(model, path, targets="disorder").figures()["baseline_accuracy"] == 95
