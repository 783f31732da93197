"""Topology's calls: against a sum over every path, and on proteins whose answer is known."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from segmenter import load_model
from segmenter.hmm import topology as calling
from segmenter.hmm.durations import GrammarArrays
from segmenter.hmm.topology import Calibration, TypeDecoder
from segmenter.targets.signals import core_end, kind_of_signal
from segmenter.targets.topology import WITH_CLEAVAGE
from segmenter.training.hmm import Sample, estimate_durations, with_calls
from tests.handmade import LEGAL_TOPOLOGY

CLASSES = "".join(WITH_CLEAVAGE.classes)
LPP = "MKATKLVLGAVILGSTLLAGCSSNAKIDQLSSDVQTLNAKVDQLSNDVNAMRSDVQAAKDDAARANQRLDNMATKYRK"
TORA = "MNNNDLFQASRRRFLAQLGGLTVAGMLGPSLLTPRRATAAQAATDAVISKEGILTGSHWGAIRATVKDGRFVAAKPFELDKYPSKMIAGLPDHVHNAAR"
INSULIN = (
    "MALWMRLLPLLALLALWGPDPAAAFVNQHLCGSHLVEALYLVCGERGFFYTPKTRREAEDLQVGQVELGGGPGAGSLQPLALEGSLQKRGIVEQCCTSI"
)
# Its last signal residues, FSSA, are a lipobox by chance.
VASOPRESSIN = (
    "MPDTMLPACFLGLLAFSSACYFQNCPRGGKRAMSDLELRQCLPCGPGGKGRCFGPSICCADELGCFVGTAEALRCQEENYLPSPCQSGQKACGSGG"
)


def decoder_of(target, rng, calibration=None):
    chains = [np.repeat(rng.integers(-1, 6, 12), rng.integers(1, 4, 12)) for _ in range(4)]
    durations, _ = estimate_durations(GrammarArrays.of(target, 2), chains)
    return TypeDecoder(durations, np.full(6, 1 / 6), 1.0, 0.0, calibration=calibration or Calibration())


def every_path(model, grammar, length, state=None):
    """Each string of this length that the grammar allows, with its transition probability."""
    for index, (name, rule) in enumerate(grammar.states.items()):
        weight = model.starts[index] if state is None else model.successors[state, index]
        for size in range(1, length + 1):
            hazard = model.hazards[index, min(size, rule.depth(2)) - 1]
            if size == length and weight and name in grammar.end:
                yield rule.emits * size, weight
            if size < length and weight * hazard:
                for rest, chance in every_path(model, grammar, length - size, index):
                    yield rule.emits * size + rest, weight * hazard * chance
            weight *= 1 - hazard


def places(text):
    return np.arange(len(text)), list(map(CLASSES.index, text))


@pytest.mark.parametrize("seed", range(8))
def test_the_calls_are_sums_over_every_path(seed, monkeypatch):
    monkeypatch.setattr(calling, "core_end", lambda sequence: 0)
    rng, length, whole = np.random.default_rng(seed), 11, WITH_CLEAVAGE.grammar
    rules = {
        name: changed(rule, shortest=1, longest=rule.longest and min(rule.longest, 2))
        for name, rule in whole.states.items()
    }
    target = replace(WITH_CLEAVAGE, grammar=changed(whole, states=rules))
    slope, *offsets = rng.uniform(0.1, 0.5), *rng.normal(0, 2, 3)
    decoder = decoder_of(target, rng, Calibration(slope, *offsets))
    posteriors = rng.dirichlet([1, 1, 4, 1, 1, 1], length)

    sums, paths = Counter(), []
    for text, chance in every_path(decoder.durations, target.full_grammar, length):
        if len(re.findall("B+", text)) != 2:
            evidence = posteriors[places(text)].prod()
            kind = ("S" in text, "M" in text, "B" in text)
            sums[kind] += chance * evidence**0.5
            paths.append((text, kind, chance * evidence**0.5, chance))
    types = {kind: total**slope * np.exp(np.dot(kind, offsets)) for kind, total in sums.items()}
    types = {kind: weight / sum(types.values()) for kind, weight in types.items()}
    by_type = {kind: np.zeros((length, 6)) for kind in types}
    for text, kind, weight, _ in paths:
        by_type[kind][places(text)] += weight / sums[kind]
    marginals, best = sum(types[kind] * by_type[kind] for kind in types), max(types, key=types.get)
    shown = max(
        (chance * by_type[best][places(text)].prod() ** 8, text)
        for text, kind, _, chance in paths
        if kind == best and (not best[0] or text.index("C") == by_type[best][:, 5].argmax())
    )[1]

    found = decoder.call("A" * length, posteriors)
    assert len(types) == 6
    assert target.decode(found.labels) == shown
    np.testing.assert_allclose(found.probabilities, marginals, atol=1e-5)
    assert found.calls == pytest.approx(
        {
            "type_probability": sum(
                each for kind, each in types.items() if kind == best or (kind[2] and best[2])
            ),
            "signal_kind": "Sec" if best[0] else None,
            "signal_probability": marginals[0, 0],
            "cleavage_probability": marginals[shown.index("C"), 5] if best[0] else None,
        },
        abs=1e-5,
    )


def posteriors_of(text, doubt=1e-3):
    return np.where(np.array(list(text))[:, None] == np.array(list(CLASSES)), 1 - 5 * doubt, doubt)


@pytest.mark.parametrize("seed", range(3))
def test_adversarial_posteriors_give_legal_states_and_true_probabilities(seed):
    rng = np.random.default_rng(seed)
    decoder = decoder_of(WITH_CLEAVAGE, rng)
    for length in (1, 2, 11, 12, 90, *rng.integers(1, 400, 10), 20_000):
        wanted = np.repeat(rng.choice(list(CLASSES), length), rng.choice([1, 3, 10, 90], length))[:length]
        found = decoder.call((LPP * length)[:length], posteriors_of(wanted, 1e-12))
        text = WITH_CLEAVAGE.decode(found.labels).replace("C", "S")
        assert LEGAL_TOPOLOGY.fullmatch(text)
        assert len(re.findall("B+", text)) != 2
        assert found.probabilities[0, 0] == pytest.approx(found.calls["signal_probability"], abs=1e-3)
        np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("sequence", "organism", "kind", "length"),
    [(LPP, None, "lipoprotein", 20), (LPP, "eukaryote", "Sec", 24), ("MSKDETQ" * 12, None, None, 0)],
)
def test_the_letters_decide_where_a_signal_can_end(sequence, organism, kind, length):
    decoder = replace(decoder_of(WITH_CLEAVAGE, np.random.default_rng(0)), sides=(3, 4), side_weight=0.0)
    found = decoder.call(sequence, posteriors_of(("S" * 23 + "C").ljust(len(sequence), "O")), organism)
    assert (found.calls["signal_kind"], WITH_CLEAVAGE.decode(found.labels).find("C") + 1) == (kind, length)
    assert found.probabilities[np.arange(len(sequence)), found.labels].min() > 0.5


@pytest.mark.parametrize(
    ("sequence", "predicted", "organism", "expected"),
    [
        (LPP, 18, None, ("lipoprotein", 20)),
        (LPP, 15, None, ("Sec", 15)),
        (TORA, 39, None, ("Tat", 39)),
        (TORA, 39, "eukaryote", ("Sec", 39)),
        (INSULIN, 24, "prokaryote", ("Sec", 24)),
        (VASOPRESSIN, 19, None, ("Sec", 19)),
        (LPP.replace("KID", "KIC"), 20, None, ("lipoprotein", 20)),
        (LPP.replace("KID", "KIC"), 24, None, ("Sec", 24)),
        (LPP.replace("KID", "KIC"), 24, "prokaryote", ("lipoprotein", 20)),
    ],
)
def test_kinds_of_signal(sequence, predicted, organism, expected):
    assert kind_of_signal(sequence, predicted, organism) == expected


@pytest.mark.parametrize(("organism", "kind", "length"), [(None, "Tat", 39), ("eukaryote", None, 0)])
def test_the_consensus_of_tat_is_a_signal_that_the_machines_need_not_see(organism, kind, length):
    decoder = replace(decoder_of(WITH_CLEAVAGE, np.random.default_rng(0)), sides=(3, 4), side_weight=0.0)
    posteriors = posteriors_of("I" * len(TORA), 1e-9)
    posteriors[38, 5] = 0.1
    found = decoder.call(TORA, posteriors, organism)
    assert (found.calls["signal_kind"], WITH_CLEAVAGE.decode(found.labels).find("C") + 1) == (kind, length)
    assert found.calls["type_probability"] == pytest.approx(0.7 if kind else 1, abs=0.02)


def test_a_core_is_eight_hydrophobic_residues():
    assert [core_end(each) for each in ("KKK" + "A" * 9, "KKK" + "A" * 6 + "KKK", "AAA")] == [10, 12, 3]


def test_calibration_learns_how_often_the_machines_are_wrong():
    """The machines see a helix in every chain, but only three in four have one."""
    helical, recipe = "I" * 10 + "M" * 20 + "O" * 10, load_model("fast@3")._fitted.recipe
    labels = WITH_CLEAVAGE.encode(np.array(list(("I" * 40 + helical * 3) * 25)))
    sample = Sample(recipe.plan("topology"), ["A" * 40] * 100, labels, posteriors_of(helical * 100))
    decoder = with_calls(decoder_of(WITH_CLEAVAGE, np.random.default_rng(0)), sample)
    calls = decoder.call("A" * 40, posteriors_of(helical)).calls
    assert calls["type_probability"] == pytest.approx(0.75, abs=0.02)
