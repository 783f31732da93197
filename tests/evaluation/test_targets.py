from dataclasses import replace
from zlib import crc32

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from segmenter.alphabet import AMINO_ACIDS, DSSP_STATES
from segmenter.errors import InputError, ModelError
from segmenter.evaluation import estimate, evaluate
from segmenter.records import LabelledProtein, Protein
from segmenter.targets import State, Target, get_target
from tests.evaluation.stand_in import StandIn
from tests.handmade import labelled

SS3, SS8, BURIAL, DISORDER = TARGETS = [get_target(name) for name in ("ss3", "ss8", "burial", "disorder")]


def guess(protein, target, _stage=None):
    """Coarse, so that there are ties."""
    rng = np.random.default_rng(crc32(protein.sequence.encode()))
    counts = rng.integers(1, 6, size=(len(protein.sequence), len(target.classes)))
    return counts / counts.sum(axis=1, keepdims=True)


def chain(seed, kinds="states rsa disorder", **fields):
    rng = np.random.default_rng(seed)
    length = rng.integers(30, 60)
    sequence, states = ("".join(rng.choice(list(letters), length)) for letters in (AMINO_ACIDS, DSSP_STATES))
    return LabelledProtein(
        Protein(f"p{seed}", sequence, **fields),
        states,
        (rng.random(length) < 0.8) & ("states" in kinds),
        np.where(rng.random(length) < 0.8, rng.random(length), np.nan).astype("f")
        if "rsa" in kinds
        else None,
        rng.integers(-1, 2, length).astype(np.int8) if "disorder" in kinds else None,
    )


def test_each_target_is_scored_on_its_own_labels_as_scikit_learn_and_scipy_do():
    chains = [chain(0), chain(1, "disorder"), chain(2, "states rsa"), chain(3, ""), chain(4, "disorder")]
    scores = evaluate(StandIn(TARGETS, guess), chains, targets="all")
    assert [len(result.final) for result in scores.targets.values()] == [2, 2, 2, 3]

    flags = np.concatenate([chains[n].disorder for n in (0, 1, 4)])
    chances = np.concatenate([guess(chains[n].protein, DISORDER)[:, 0] for n in (0, 1, 4)])[flags >= 0]
    flags = flags[flags >= 0]
    assert scores.figures("disorder")["auc"] == pytest.approx(roc_auc_score(flags, chances))
    assert scores.figures("disorder")["mcc"] == pytest.approx(matthews_corrcoef(flags, chances >= 0.5))

    rsa = np.concatenate([chains[n].rsa for n in (0, 2)])
    values = BURIAL.values[0].means
    expected = np.concatenate([guess(chains[n].protein, BURIAL) @ values for n in (0, 2)])
    correlation = pearsonr(rsa[~np.isnan(rsa)], expected[~np.isnan(rsa)]).statistic
    assert scores.figures("burial")["correlation"] == pytest.approx(correlation, abs=1e-6)
    assert f"Correlation (rsa) {correlation:.3f} [" in " ".join(str(scores).split())

    rows = scores.per_protein()
    assert [row["id"] for row in rows] == ["p0", "p1", "p2", "p4"]
    assert (rows[1]["ss3_residues"], rows[1]["ss3_accuracy"]) == (0, None)
    alone = evaluate(StandIn(TARGETS, guess), chains[4]).figures()
    assert rows[3]["disorder_auc"] == alone["auc"]


def test_weights_give_the_figures_of_a_resample():
    scores = evaluate(StandIn(TARGETS, guess), map(chain, range(6)), targets="burial,disorder")
    drawn = [0, 0, 2, 5, 5, 5]
    for result in scores.targets.values():
        weighted = result.final.figures(np.bincount(drawn)[None])
        assert {name: value[0] for name, value in weighted.items()} == pytest.approx(
            result.final.take(drawn).figures()
        )


def test_a_sequence_is_predicted_once_and_resampled_as_one():
    model, first = StandIn(TARGETS, guess), chain(0)
    relabelled = replace(first, states=first.states[::-1])
    scores = evaluate(model, [first, chain(1), relabelled], targets="all")
    assert [protein.id for protein in model.seen] == ["p0", "p1"]
    assert scores.per_protein()[2]["ss3_accuracy"] == evaluate(model, relabelled).figures()["accuracy"]
    assert np.isnan(estimate(scores.final.take([0, 2]))["accuracy"].low)


def test_a_partial_gene_is_predicted_apart_from_a_whole_one_of_the_same_sequence():
    model, headers = StandIn([SS3], guess), ["", "type:5prime_partial", "other words"]
    evaluate(model, [chain(0, description=header) for header in headers])
    assert [protein.description for protein in model.seen] == headers[:2]


def test_one_sequence_with_two_profiles_is_predicted_twice():
    model, length = StandIn([SS3], guess, needs_profile=True), len(chain(0).states)
    evaluate(model, [chain(0, profile=np.full((length, 20), value, "f")) for value in (1, 2, 1)])
    assert [protein.profile[0, 0] for protein in model.seen] == [1, 2]


def test_targets_without_labels_are_left_out_unless_they_are_named():
    model, chains = StandIn(TARGETS, guess), [labelled("HHHCEE"), chain(0, "disorder")]
    scores = evaluate(model, chains, targets="all")
    assert (list(scores.targets), list(scores.unscored)) == (["ss3", "disorder"], ["ss8", "burial"])
    assert "Left out ss8: the labels hold only three states" in str(scores)
    assert list(evaluate(model, chains[1:]).targets) == ["disorder"]
    with pytest.raises(InputError, match=r"for burial \(the data has labels for disorder\)"):
        evaluate(model, chains[1:], targets="disorder,burial")
    with pytest.raises(InputError, match="burial was not scored"):
        scores.figures("burial")


def test_any_target_can_be_scored():
    states = (State("Y", "proline", "#000000"), State("N", "other", "#FFFFFF"))
    toy = Target(
        "toy", "Toy", states, lambda known: np.array([letter != "P" for letter in known.protein.sequence])
    )
    model = StandIn([toy], lambda protein, *_: np.eye(2)[[int(letter != "P") for letter in protein.sequence]])
    scores = evaluate(model, [labelled("C" * 40)])
    assert (scores.figures()["auc"], scores.summary()["reduction"]) == (1, None)
    assert "Y proline" in str(scores)


@pytest.mark.parametrize("targets", [[SS8], [SS3, SS8]])
def test_a_reduction_sums_the_probabilities_of_eight_states(targets):
    # In the order HGIEBTSC. H leads alone, and with G and I; JPred4 counts those two as coil.
    row = [0.4, 0.2, 0.05, 0.05, 0.05, 0.05, 0.1, 0.1]
    model = StandIn(targets, lambda protein, *_: np.tile(row, (len(protein.sequence), 1)))
    summary = evaluate(model, labelled("CCCH"), reduction="jpred").summary()
    assert (summary["reduction"], summary["accuracy"]) == ("jpred", 75)
    assert summary["log_loss"] == pytest.approx(-(3 * np.log(0.5) + np.log(0.4)) / 4)
    assert evaluate(model, labelled("GGGH"), reduction="jpred").figures()["accuracy"] == 75


def test_a_reduction_that_cannot_apply_is_refused():
    with pytest.raises(ModelError, match="needs a model with eight"):
        evaluate(StandIn([SS3], guess), chain(0), reduction="jpred")
    with pytest.raises(InputError, match="not among the targets"):
        evaluate(StandIn(TARGETS, guess), chain(0), reduction="jpred", targets="burial")


def test_bands_of_depth():
    model = StandIn([SS3], guess)
    chains = [chain(seed, depth=depth) for seed, depth in enumerate([1, 2, 9, 10, 500, None])]
    bands = evaluate(model, chains).summary()["depths"]
    assert [(band["depth"], band["proteins"]) for band in bands] == [("1", 1), ("2-9", 2), ("10+", 2)]
    assert bands[1]["accuracy"] == evaluate(model, chains[1:3]).figures()["accuracy"]


@pytest.mark.parametrize("data", [{"a.csv": "HHH"}, [("MKV", "HHH")], None, b"a.csv"])
def test_other_kinds_of_data_are_refused(data):
    with pytest.raises(InputError, match="paths or LabelledProtein"):
        evaluate(StandIn([SS3], guess), data)
