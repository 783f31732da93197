"""Relatives share a fold, and every fold has every class."""

from dataclasses import replace

import numpy as np
import pytest

from segmenter import LabelledProtein, Protein
from segmenter.targets import get_target
from segmenter.training.folds import deal_folds
from tests.synthetic import random_sequence

SS3 = [get_target("ss3")]


def chain(sequence, cluster="", state="C"):
    return LabelledProtein(Protein("x", sequence), state * len(sequence), cluster=cluster)


def mutant(sequence, letter):
    return "".join(letter if place % 10 == 0 else old for place, old in enumerate(sequence))


def deal(chains, folds=2, seed=0):
    lines = []
    return *deal_folds(chains, folds, np.random.default_rng(seed), lines.append, SS3), "\n".join(lines)


@pytest.mark.parametrize(
    ("named", "method"),
    [
        pytest.param(range(18), "the cluster column"),
        pytest.param([], "a search for relatives", marks=pytest.mark.slow),
        pytest.param([0], "the cluster column and a search for relatives", marks=pytest.mark.slow),
    ],
)
def test_relatives_share_a_fold(named, method):
    sequences = [mutant(random_sequence(120, family), letter) for family in range(6) for letter in "AGS"]
    chains = [chain(each, f"family{n // 3}" if n in named else "") for n, each in enumerate(sequences)]
    folds, used, _ = deal(chains, 3)
    assert used == method
    assert not np.ptp(folds.reshape(6, 3), axis=1).any()
    assert np.bincount(folds).tolist() == [6, 6, 6]


def test_copies_of_a_sequence_join_their_clusters():
    chains = [chain(random_sequence(30, n % 7), f"c{n // 2}") for n in range(8)]  # the last is the first
    for seed in range(5):
        assert len(set(deal(chains, seed=seed)[0][[0, 1, 6, 7]])) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_few_families_of_a_rare_class_are_spread(seed):
    states = "E" * 3 + "H" * 6 + "C" * 60
    chains = [chain(random_sequence(30, n), str(n), state) for n, state in enumerate(states)]
    folds, _, said = deal(chains, 3, seed)
    assert [np.bincount(part).tolist() for part in np.split(folds, [3, 9])] == [[1] * 3, [2] * 3, [20] * 3]
    assert not said


@pytest.mark.slow
def test_a_family_that_holds_a_whole_class_is_divided_between_its_close_relatives():
    others = [chain(random_sequence(120, n), str(n // 2)) for n in range(40)]
    rare = [chain(mutant(random_sequence(120, 99 + n // 2), "AG"[n % 2]), "rare", "E") for n in range(12)]
    folds, method, said = deal(rare + others)
    assert np.bincount(folds[:12]).tolist() == [6, 6]
    assert not np.ptp(folds.reshape(-1, 2), axis=1).any()
    assert method.endswith("in part")
    assert "one family holds nearly all of the class E of ss3" in said


@pytest.mark.slow
def test_the_mutants_of_one_protein_are_dealt_out_with_a_remark():
    chains = [chain(mutant(random_sequence(120), letter)) for letter in "AGST"]
    folds, _, said = deal([*chains, replace(chains[0])])
    assert (set(folds), folds[0]) == ({0, 1}, folds[-1])
    assert "fewer than 2 families" in said
