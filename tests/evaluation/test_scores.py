import numpy as np
import pytest
from scipy import stats

from segmenter.errors import InputError
from segmenter.evaluation import compare, estimate, score
from segmenter.targets import get_target
from tests.handmade import EIGHT, labelled, predicted

STANDARD = "ss3"


def random_pairs(seed, n_proteins=40):
    rng = np.random.default_rng(seed)
    pairs = []
    for _ in range(n_proteins):
        truth = np.repeat(rng.choice(list("HEC"), rng.integers(4, 20)), 5)
        guess = np.where(rng.random(len(truth)) < rng.uniform(0, 0.8), "C", truth)
        pairs.append((labelled("".join(truth)), predicted("".join(guess), top=rng.uniform(0.4, 0.99))))
    return pairs


def test_residues_are_pooled_but_sov_is_a_mean_over_proteins():
    pairs = [(labelled("HHHHHH"), predicted("HHHHHH")), (labelled("EE"), predicted("CC"))]
    figures = score(pairs, STANDARD).figures()
    assert (figures["accuracy"], figures["sov"]) == (75, 50)
    assert figures["log_loss"] == pytest.approx(-(6 * np.log(0.8) + 2 * np.log(0.1)) / 8)
    assert figures["ece"] == pytest.approx(0.8 - 0.75)
    assert (figures["recall/H"], figures["recall/E"], figures["precision/C"]) == (1, 0, 0)


def test_masked_residues_and_wholly_masked_proteins_do_not_count():
    pairs = [(labelled("HHHEE", "11100"), predicted("HHHCC")), (labelled("EE", "00"), predicted("CC"))]
    scores = score(pairs, STANDARD)
    assert (len(scores), scores.total("confusion").sum(), scores.figures()["sov"]) == (1, 3, 100)
    with pytest.raises(InputError, match="nothing to evaluate"):
        score(pairs[1:], STANDARD)


@pytest.mark.parametrize(("reduction", "accuracy"), [("standard", 100), ("jpred", 40), ("strict", 20)])
def test_labels_are_reduced_as_the_target_says(reduction, accuracy):
    assert (
        score([(labelled("GGGBT"), predicted("HHHEC"))], get_target("ss3", reduction)).figures()["accuracy"]
        == accuracy
    )


def test_columns_are_matched_by_class_and_merged_when_reduced():
    reordered = score([(labelled("HHHE"), predicted("HHHE", classes=("C", "H", "E")))], STANDARD)
    merged = score([(labelled("HHH"), predicted("GGG", classes=EIGHT, top=0.3))], STANDARD)
    assert reordered.figures()["log_loss"] == pytest.approx(-np.log(0.8))
    assert merged.figures()["log_loss"] == pytest.approx(-np.log(0.3 + 2 * 0.1))
    assert merged.figures()["accuracy"] == 100


def test_mismatched_pairs_are_refused():
    with pytest.raises(ValueError, match="another sequence"):
        score([(labelled("HHH"), predicted("HHHH"))], STANDARD)
    with pytest.raises(ValueError, match="cannot be scored"):
        score([(labelled("HHH"), predicted("HHH"))], "ss8")
    with pytest.raises(ValueError, match="the state '-' is not among"):
        score([(labelled("HHH"), predicted("H--"))], STANDARD)
    with pytest.raises(ValueError, match="same proteins"):
        compare(score(random_pairs(0), STANDARD), score(random_pairs(1), STANDARD))


def test_weights_give_the_figures_of_scoring_a_resample_afresh():
    pairs = random_pairs(0, 10)
    drawn = np.random.default_rng(0).integers(10, size=10)
    weighted = score(pairs, STANDARD).figures(np.bincount(drawn, minlength=10))
    assert weighted == pytest.approx(score([pairs[n] for n in drawn], STANDARD).figures())


def test_interval_agrees_with_scipy_and_follows_the_seed():
    scores = score(random_pairs(0), STANDARD)
    expected = stats.bootstrap(
        [scores.sums["sov"]], np.mean, method="percentile", random_state=0
    ).confidence_interval
    found = estimate(scores)["sov"]
    assert (found.low, found.high) == pytest.approx(expected, abs=0.06 * (expected.high - expected.low))
    assert found == estimate(scores)["sov"] != estimate(scores, seed=1)["sov"]


def test_pairing_finds_a_small_steady_gain_that_separate_intervals_hide():
    pairs = random_pairs(0)
    better = [(known, predicted(known.states[:3] + guess.states[3:])) for known, guess in pairs]
    first, second = score(better, STANDARD), score(pairs, STANDARD)
    assert estimate(first)["accuracy"].low < estimate(second)["accuracy"].high
    assert compare(first, second)["accuracy"].low > 0
    assert compare(first, first)["accuracy"] == (0, 0, 0)
