import io
from dataclasses import replace

import numpy as np
import pytest

from segmenter import InputError, Model
from segmenter.alphabet import PADDING
from segmenter.evaluation import evaluate
from segmenter.features.windows import WIDEST_WINDOW, gather_windows
from segmenter.model.modelfile import write_cascade
from segmenter.training import train
from segmenter.training.corpus import Corpus
from tests.synthetic import labelled_chains, small_recipe

CHAINS = labelled_chains(60)


def accuracy(cascade, chains):
    final = evaluate(Model(cascade, "test"), chains, jobs=1).final
    return final.figures(np.ones(len(final)))["accuracy"]


def as_bytes(cascade):
    stream = io.BytesIO()
    write_cascade(cascade, stream)
    return stream.getvalue()


def test_a_seed_fixes_the_file_and_another_changes_it():
    first, again, other = (train(CHAINS, small_recipe(), seed) for seed in (1, 1, 2))
    assert as_bytes(first) == as_bytes(again)
    assert not np.array_equal(first.combiner.beta, other.combiner.beta)


@pytest.mark.parametrize(
    ("machine", "loss"),
    [("ww", "cross-entropy"), ("cs", "quadratic"), ("llw", "l1"), ("msvm2", "l1"), ("maxnorm", "quadratic")],
)
def test_any_machine_and_loss_learns(machine, loss):
    cascade = train(CHAINS, small_recipe({machine: 1.0}, ensemble={"loss": loss}))
    assert accuracy(cascade, labelled_chains(20, seed=1)) > 70


def test_eight_states_learn_even_with_one_absent():
    cascade = train(labelled_chains(80, states="HECGTSB"), small_recipe(reduction="none"))
    assert accuracy(cascade, labelled_chains(20, seed=1, states="HECGTSB")) > 55


def test_a_profile_is_used():
    recipe = small_recipe()
    recipe = replace(recipe, levels=(replace(recipe.levels[1], windows={"profile": 3}),))
    cascade = train(labelled_chains(40, with_profiles=True), recipe)
    assert accuracy(cascade, labelled_chains(10, seed=1, with_profiles=True)) > 95
    with pytest.raises(InputError, match="chain0 has no profile"):
        train(CHAINS, recipe)


def test_held_out_figures_show_no_skill_on_unrelated_labels():
    """Even with every chain given twice, and a kernel that could memorise them."""
    rng = np.random.default_rng(0)
    noise = [
        replace(chain, states="".join(rng.choice(list("HEC"), len(chain.states)))) for chain in CHAINS[:16]
    ]
    recipe = small_recipe()
    level = replace(recipe.levels[1], windows={"residues": 21}, landmarks=64, rank=16, kernel_epochs=100)
    cascade = train(noise * 2, replace(recipe, levels=(level,)))
    assert cascade.provenance["stages"]["lem"]["accuracy"] < 42


def test_masked_labels_are_never_read():
    masked = [replace(chain, mask=np.arange(len(chain.states)) >= 10) for chain in CHAINS]
    spoiled = [replace(chain, states="E" * 10 + chain.states[10:]) for chain in masked]
    first, second = (train(chains, small_recipe()) for chains in (masked, spoiled))
    assert np.array_equal(first.combiner.beta, second.combiner.beta)
    assert np.array_equal(first.decoder.durations.hazards, second.decoder.durations.hazards)


def test_the_widest_window_never_reaches_the_next_protein():
    corpus = Corpus(CHAINS[:3], small_recipe(), np.random.default_rng(0))
    corpus.encode(None, 1, print)
    ends = np.array([corpus.spans[1].start, corpus.spans[1].stop - 1])
    first, last = gather_windows(corpus.tracks, {"residues": WIDEST_WINDOW}, ends, np.arange(PADDING + 1))
    assert set(first[: WIDEST_WINDOW // 2]) == set(last[-(WIDEST_WINDOW // 2) :]) == {PADDING}


@pytest.mark.parametrize(
    ("chains", "settings", "cause"),
    [
        ([], {}, "2 folds need 2 distinct proteins"),
        (CHAINS[:1] * 5, {}, "the data has 1"),
        (
            [replace(chain, mask=np.arange(len(chain.states)) < 2) for chain in CHAINS[:6]],
            {},
            "fewer landmarks",
        ),
        (labelled_chains(5, states="H"), {}, "at least two classes"),
        (CHAINS, {"reduction": "none"}, "only three states"),
    ],
)
def test_unusable_data_is_refused(chains, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(chains, small_recipe(**settings))
