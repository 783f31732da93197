import numpy as np
from scipy.signal import lfilter

from segmenter import Runtime
from segmenter.alphabet import encode_residues
from segmenter.cascade.windows import MARGIN, PADDING, WIDEST_WINDOW, Layout, context_tracks, gather_windows
from segmenter.encoders.encoder import Settings
from segmenter.encoders.letters import Composition
from segmenter.records import Protein
from tests.synthetic import random_sequence


def running_means(values, rate):
    forward, backward = (lfilter([rate], [1, rate - 1], side, axis=0) for side in (values, values[::-1]))
    return forward, backward[::-1]


def test_rare_letters_are_read_as_documented():
    assert encode_residues("UOBZJ*").tolist() == encode_residues("CKXXXX").tolist()


def test_composition_matches_scipy_filters():
    sequence = random_sequence(120)
    (found,) = Composition(Settings()).encode([Protein("a", sequence)], Runtime())
    centred = np.eye(20)[encode_residues(sequence)] - 0.05
    place = np.arange(120)
    expected = np.c_[
        5 * sum(running_means(centred, 1 / 15)),
        np.tile(20 * centred.mean(axis=0), (120, 1)),
        np.full(120, np.log(120 / 200)),
        place / 120 - 0.5,
        0.95**place,
        0.95 ** place[::-1],
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_surroundings_match_scipy_filters():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(4), 90).astype(np.float32)
    priors = np.array([0.1, 0.2, 0.3, 0.4])
    found = context_tracks("a", probabilities, priors, {"a:surroundings"}, Layout([90]))
    found = found["a:surroundings"][MARGIN:-MARGIN]
    centred = 3 * (probabilities - priors)
    excess = np.maximum(centred - 0.5, 0)
    columns = [3 * side for rate in (0.1, 0.025) for side in running_means(centred, rate)]
    columns += [4 * side for side in running_means(excess, 0.04)]
    columns += [np.tile(mean, (90, 1)) for mean in (4 * centred.mean(axis=0), 6 * excess.mean(axis=0))]
    np.testing.assert_allclose(found, np.stack(columns, axis=2).reshape(90, -1), atol=1e-5)


def test_the_widest_window_never_reaches_the_next_protein():
    layout = Layout([3, 50, 1])
    tracks = {"residues": layout.track(np.zeros(54, dtype=np.uint8))}
    first, last = gather_windows(
        tracks, {"residues": WIDEST_WINDOW}, layout.rows[[3, 52]], np.arange(PADDING + 1)
    )
    assert set(first[: WIDEST_WINDOW // 2]) == set(last[-(WIDEST_WINDOW // 2) :]) == {PADDING}
