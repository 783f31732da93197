"""Grammars, against regular expressions and brute force that know nothing of the HMM's states."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from segmenter import InputError
from segmenter.hmm.decoder import Decoder, dense_search, sparse_search
from segmenter.hmm.durations import GrammarArrays
from segmenter.targets import Grammar, Rule, State, Target, get_target
from segmenter.training.hmm import estimate_durations
from tests.handmade import LEGAL_TOPOLOGY


def target_of(letters, **grammar):
    states = tuple(State(letter, letter, "#000000") for letter in letters)
    return Target("toy", "Toy", states, grammar=Grammar(**grammar))


# Each with the same language as a regular expression.
TOYS = {
    "two states of one class": (
        target_of(
            "iMo",
            states={
                "i": Rule(next=("up",)),
                "up": Rule("M", 2, 3, ("o",)),
                "o": Rule(next=("down",)),
                "down": Rule("M", 1, 2, ("i",)),
            },
            start=("i",),
            end=("i", "o"),
        ),
        "i+(M{2,3}o+M{1,2}i+)*(M{2,3}o+)?",
    ),
    "a state that nothing follows": (
        target_of(
            "abc",
            states={
                "a": Rule(longest=2, next=("b", "c")),
                "b": Rule(shortest=2, next=("c",)),
                "c": Rule(next=()),
            },
            start=("a",),
            end=("c",),
        ),
        "a{1,2}(bb+)?c+",
    ),
    "only even lengths": (
        target_of("ab", states={"a": Rule(longest=1), "b": Rule(longest=1)}, start=("a",), end=("b",)),
        "(ab)+",
    ),
}


def random_decoder(target, rng, durations=2):
    classes = len(target.classes)
    chains = [np.repeat(rng.integers(-1, classes, 12), rng.integers(1, 12, 12)) for _ in range(4)]
    model, _ = estimate_durations(GrammarArrays.of(target, durations), chains)
    return Decoder(model, rng.dirichlet([5] * classes), rng.uniform(0.5, 4), rng.uniform(0, 1))


def best_weight(model, target, text, state=None):
    """The largest transition probability of `text`, over every way of cutting it into segments."""
    grammar, best = target.full_grammar, 0.0
    for index, (name, rule) in enumerate(grammar.states.items()):
        weight = model.starts[index] if state is None else model.successors[state, index]
        for length in range(1, len(text) - len(text.lstrip(rule.emits)) + 1):
            hazard = model.hazards[index, min(length, rule.depth(2)) - 1]
            if length < len(text):
                best = max(best, weight * hazard * best_weight(model, target, text[length:], index))
            elif name in grammar.end and length >= rule.shortest:
                best = max(best, weight)
            weight *= 1 - hazard
    return best


@pytest.mark.slow
@pytest.mark.parametrize("name", TOYS)
@pytest.mark.parametrize("length", range(1, 8))
def test_small_cases_agree_with_brute_force(name, length):
    (target, pattern), rng = TOYS[name], np.random.default_rng(length)
    decoder = random_decoder(target, rng)
    texts = list(map("".join, product(target.classes, repeat=length)))
    weights = np.array([best_weight(decoder.durations, target, text) for text in texts])
    assert (weights > 0).tolist() == [bool(re.fullmatch(pattern, text)) for text in texts]
    assert decoder.durations.has_path(length) == weights.any()
    paths = np.array([[target.classes.index(letter) for letter in text] for text in texts])
    for _ in range(5 if weights.any() else 0):
        posteriors = rng.dirichlet([0.4] * len(target.classes), length) + 1e-6
        emissions = (posteriors / decoder.priors**decoder.prior_exponent) ** decoder.posterior_exponent
        best = (weights * emissions[np.arange(length), paths].prod(axis=1)).argmax()
        assert target.decode(decoder.decode(posteriors)) == texts[best]


def adversarial(classes, lengths, rng):
    """Certain of classes that come in any order and in runs of any length."""
    wanted = np.repeat(rng.integers(classes, size=sum(lengths)), rng.choice([1, 3, 20, 90], sum(lengths)))
    return np.eye(classes)[wanted[: sum(lengths)]] + 1e-6 * rng.uniform(1, 2, (sum(lengths), classes))


@pytest.mark.parametrize("seed", range(3))
def test_no_topology_breaks_the_grammar_on_adversarial_posteriors(seed):
    topology, rng = get_target("topology"), np.random.default_rng(seed)
    lengths = [1, 2, 10, 11, 12, *rng.integers(1, 400, 40)]
    for learned in (topology, topology.subclasses):
        decoder = replace(random_decoder(learned, rng), sides=(3, 4), side_weight=0.3, side_reach=15 * seed)
        path = decoder.decode(adversarial(len(learned.classes), lengths, rng), np.array(lengths))
        chains = np.split(topology.parents_of(learned)[path], np.cumsum(lengths)[:-1])
        texts = list(map(topology.decode, chains))
        assert all(map(LEGAL_TOPOLOGY.fullmatch, texts))
        assert set("".join(texts)) == set("SMBIO")


def topology_decoder(side_reach):
    topology = get_target("topology")
    texts = ["S" * 20 + "O" * 200, "S" * 20 + "O" * 40 + "M" * 20 + "I" * 40, "O" * 40 + "M" * 20 + "I" * 40]
    model, _ = estimate_durations(
        GrammarArrays.of(topology, 3), [topology.encode(np.array(list(t))) for t in texts]
    )
    return Decoder(model, np.full(5, 0.2), 1.0, 0.0, (3, 4), 0.3, side_reach=side_reach)


def stretches(*parts):
    """Posteriors from pairs of a length and the probabilities of some classes."""
    rows = [[given.get(letter, 1e-4) for letter in "SMBIO"] for _, given in parts]
    return np.repeat(rows, [length for length, _ in parts], axis=0)


def test_a_long_domain_cannot_pay_for_a_helix_that_the_machines_do_not_see():
    secreted = stretches((20, {"S": 1}), (30, {"O": 1}), (2000, {"I": 0.8, "O": 0.19, "M": 0.01}))
    everywhere, near = (get_target("topology").decode(topology_decoder(r).decode(secreted)) for r in (0, 15))
    assert "M" in everywhere
    assert near == "S" * 20 + "O" * 2030


@pytest.mark.parametrize(("before", "after"), ["IO", "OI"])
def test_the_residues_beside_a_helix_decide_its_orientation(before, after):
    likely = [{side: 0.9, other: 0.1} for side, other in ((before, after), (after, before))]
    # The last and longest stretch says the opposite.
    posteriors = stretches((30, likely[0]), (20, {"M": 1}), (30, likely[1]), (500, likely[0]))
    path = get_target("topology").decode(topology_decoder(15).decode(posteriors))
    assert path == before * 30 + "M" * 20 + after * 530


def test_the_weight_of_the_sides_never_reaches_into_another_chain():
    decoder, lengths = topology_decoder(15), np.full(60, 40)
    posteriors = adversarial(5, lengths, np.random.default_rng(0)) ** 0.1
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    posteriors[np.arange(len(posteriors)) // 40 % 2 == 0] = [1e-3, 1e-3, 1e-3, 1e-30, 0.997]
    alone = np.concatenate([decoder.decode(chain) for chain in np.split(posteriors, len(lengths))])
    np.testing.assert_array_equal(decoder.decode(posteriors, lengths), alone)


@pytest.mark.parametrize(
    "target", [get_target("ss8"), get_target("topology"), *(t for t, _ in TOYS.values())]
)
def test_the_sparse_loop_finds_the_paths_of_hmmlearn(target):
    rng, lengths = np.random.default_rng(0), np.array([2, 4, 60, 300])
    model = random_decoder(target, rng, 6).durations
    emissions = np.log(adversarial(len(target.classes), lengths, rng)) * rng.uniform(0.1, 1, (366, 1))
    found, expected = (search(model, emissions, lengths) for search in (sparse_search, dense_search))
    np.testing.assert_array_equal(model.emits[found], model.emits[expected])


def test_training_counts_each_state_of_a_class_apart_and_nothing_forbidden():
    target, _ = TOYS["two states of one class"]
    texts = ["iMMMoMi", "iMM?oMi", "iiooi"]
    model, broken = estimate_durations(
        GrammarArrays.of(target, 1), [target.encode(np.array(list(t))) for t in texts]
    )
    assert broken == 1
    model.check()
    # Beside one pseudocount each: "up" passed its second residue once, and "down" ended at its first twice.
    np.testing.assert_allclose(model.hazards[[1, 3]], [[0, 1 / 3, 1], [3 / 4, 1, 1]])
    np.testing.assert_array_equal(model.successors, np.roll(np.eye(4), 1, axis=1))
    np.testing.assert_array_equal(model.starts, [1, 0, 0, 0])
    with pytest.raises(ValueError, match="hmm/starts"):
        replace(model, starts=np.array([0.5, 0, 0.5, 0])).check()


def test_which_lengths_have_a_path_is_known_for_any_length():
    model = random_decoder(TOYS["only even lengths"][0], np.random.default_rng(0)).durations
    assert [model.has_path(length) for length in (999_999, 1_000_000)] == [False, True]


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ({"states": {"x": Rule()}}, "emits 'x', but the classes are a, b"),
        ({"states": {"a": Rule("b")}}, "no state of the grammar emits the class 'a'"),
        ({"states": {"a": Rule(next=("z",))}}, "a.next names 'z'"),
        ({"states": {"a": Rule(next=("a", "b"))}}, "follows itself"),
        ({"states": {"a": Rule(longest=10**9)}}, "at most 2,000"),
        ({"states": {"a": Rule(next=())}, "start": ("a",)}, "reaches the state 'b'"),
        ({"states": {"a": Rule(next=())}, "end": ("b",)}, "can end after the state 'a'"),
    ],
)
def test_a_grammar_that_cannot_be_meant_is_refused(grammar, message):
    with pytest.raises(InputError, match=message):
        GrammarArrays.of(target_of("ab", **grammar), 3)


@pytest.mark.parametrize(
    ("decoded", "merit"),
    [
        ("I" * 12 + "M" * 18 + "O" * 10, 2),
        ("O" * 12 + "M" * 18 + "I" * 10, 1.5),  # turned over
        ("I" * 16 + "M" * 18 + "O" * 6, 1),  # the protein is found, but not its helix
        ("I" * 40, 0),
    ],
)
def test_the_merit_of_a_topology_counts_the_protein_its_segments_and_their_sides(decoded, merit):
    assert get_target("topology").decoding_score(["I" * 10 + "M" * 20 + "O" * 10], [decoded]) == merit
