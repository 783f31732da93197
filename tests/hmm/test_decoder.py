from itertools import groupby, product

import numpy as np
import pytest

from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import GrammarArrays
from segmenter.targets import get_target
from segmenter.training.hmm import estimate_durations

SHORTEST = [3, 1, 1]


def random_decoder(rng, depth):
    runs = [np.repeat(rng.integers(0, 3, 10), rng.integers(1, 6, 10)) for _ in range(3)]
    durations, _ = estimate_durations(GrammarArrays.of(get_target("ss3"), depth), runs)
    bonuses = tuple(rng.normal(size=3)) if depth == 3 else ()
    return Decoder(
        durations, rng.dirichlet([5, 5, 5]), rng.uniform(0.5, 4), rng.uniform(0, 1), bonuses=bonuses
    )


def path_weight(decoder, posteriors, path):
    """Segment by segment, without the expanded states."""
    model = decoder.durations
    segments = [(label, len(list(run))) for label, run in groupby(path)]
    if any(length < SHORTEST[label] for label, length in segments):
        return 0.0
    weight = model.starts[path[0]]
    for index, (label, length) in enumerate(segments):
        hazards = [model.hazards[label][min(step, model.hazards.shape[1] - 1)] for step in range(length)]
        weight *= np.prod([1 - hazard for hazard in hazards[:-1]])
        if index + 1 < len(segments):
            weight *= hazards[-1] * model.successors[label, segments[index + 1][0]]
    posteriors = posteriors * np.exp(decoder.bonuses or 0)
    emissions = (posteriors / decoder.priors**decoder.prior_exponent) ** decoder.posterior_exponent
    return weight * np.prod(emissions[np.arange(len(path)), path])


@pytest.mark.parametrize("seed", range(21))
def test_decoding_finds_the_brute_force_optimum(seed):
    rng = np.random.default_rng(seed)
    decoder, length = random_decoder(rng, 3 + seed % 2), 1 + seed % 7
    posteriors = rng.dirichlet([0.8, 0.4, 0.4], length) + 1e-6
    best = max(
        product(range(3), repeat=length), key=lambda path: path_weight(decoder, posteriors, list(path))
    )
    assert tuple(decoder.decode(posteriors)) == best


@pytest.mark.parametrize("length", [1, 2, 3, 4, 50, 2000])
def test_no_helix_is_shorter_than_three_even_at_the_ends(length):
    rng = np.random.default_rng(length)
    posteriors = rng.dirichlet([0.2, 0.2, 0.2], length) + 1e-6
    posteriors[[0, -1]] = [1, 1e-6, 1e-6]
    path = random_decoder(rng, 6).decode(posteriors)
    assert len(path) == length
    assert all(len(list(run)) >= 3 for label, run in groupby(path) if label == 0)


def test_durations_of_a_worked_example():
    model, broken = estimate_durations(
        GrammarArrays.of(get_target("ss3"), 3), [np.array([2, 0, 0, 0, 0, 1, 1, 2])]
    )
    assert broken == 0
    # With pseudocounts: the helix passes its third step once and ends there once.
    np.testing.assert_allclose(model.hazards, [[0, 0, 1 / 2], [1 / 3, 2 / 3, 1 / 2], [2 / 3, 1 / 2, 1 / 2]])
    np.testing.assert_allclose(model.successors, [[0, 2 / 3, 1 / 3], [1 / 3, 0, 2 / 3], [2 / 3, 1 / 3, 0]])
    np.testing.assert_allclose(model.starts, [1 / 4, 1 / 4, 1 / 2])
    np.testing.assert_allclose(model.transitions.sum(axis=1), 1)
