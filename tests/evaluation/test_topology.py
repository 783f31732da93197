import math

import numpy as np
import pytest
from scipy import stats

from segmenter.errors import InputError
from segmenter.evaluation import score_topology
from segmenter.evaluation.topology import FIGURES, count_topology

HELIX = "I" * 10 + "M" * 20 + "O" * 10


def totals(pairs):
    return dict(zip(FIGURES, map(tuple, sum(count_topology(*pair) for pair in pairs).tolist()), strict=True))


def counts(observed, predicted):
    return totals([(observed, predicted)])


def helix(start, end, before="I", after="O"):
    return before * start + "M" * (end - start) + after * (40 - end)


@pytest.mark.parametrize(
    ("observed", "predicted", "right"),
    [
        ((10, 30), (15, 35), 1),
        ((10, 30), (5, 25), 1),
        ((10, 30), (16, 30), 0),
        ((10, 30), (10, 36), 0),
        ((10, 20), (15, 25), 1),  # they share half
        ((10, 19), (15, 24), 0),
    ],
)
def test_a_segment_is_right_if_its_ends_are_near_and_it_overlaps_by_half(observed, predicted, right):
    found = counts(helix(*observed), helix(*predicted))
    assert found["helix_recall"] == found["helix_precision"] == (right, 1)
    assert found["helical_found"] == (1, 1)


def test_a_segment_wholly_among_unknown_labels_is_ignored():
    observed = HELIX + "?" * 20
    assert counts(observed, HELIX + "M" * 15 + "I" * 5)["helix_precision"] == (1, 1)
    assert counts(observed, HELIX[:-1] + "M" * 16 + "I" * 5)["helix_precision"] == (1, 2)


@pytest.mark.parametrize(
    ("observed", "predicted", "expected"),
    [
        (HELIX, HELIX, (1, 1)),
        (HELIX, helix(10, 30, "O", "I"), (0, 1)),
        (helix(10, 30, "?", "O"), HELIX, (1, 1)),
        (helix(10, 30, "O", "?"), helix(10, 30, "S", "I"), (1, 1)),
        (helix(0, 20), helix(2, 20), (1, 1)),
        (helix(10, 30, "?", "?"), HELIX, (0, 0)),
    ],
)
def test_orientation_comes_from_either_neighbour(observed, predicted, expected):
    assert counts(observed, predicted)["helix_orientation"] == expected


def test_each_figure_counts_its_own_proteins():
    barrel, secreted = HELIX.replace("M", "B"), "S" * 20 + "O" * 20
    pairs = [
        (barrel, HELIX),
        ("I" * 40, HELIX),
        (HELIX.replace("I", "?"), helix(10, 30, "S")),
        (secreted, secreted),
        (secreted, "S" * 21 + "O" * 19),
        ("?" * 40, barrel),
    ]
    found = totals(pairs)
    assert (found["helical_false"], found["membrane_false"]) == ((2, 4), (1, 3))
    assert (found["barrel_found"], found["barrel_false"], found["helix_precision"]) == (
        (0, 1),
        (0, 4),
        (1, 1),
    )
    assert (found["signal_found"], found["exact_sites"], found["signal_false"]) == ((2, 2), (1, 2), (0, 1))


def test_intervals_agree_with_scipy():
    is_found = np.random.default_rng(0).random(200) < 0.7
    observed, predicted = [HELIX] * 200, [HELIX if found else "I" * 40 for found in is_found]
    figures = score_topology(observed, predicted)
    low, high = stats.bootstrap(
        [100 * is_found], np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert figures["helical_found"] == pytest.approx((100 * is_found.mean(), low, high), abs=1)
    assert math.isnan(figures["barrel_found"].value)


@pytest.mark.parametrize(
    ("observed", "predicted", "cause"),
    [
        ([HELIX], [HELIX.lower()], "protein 1 has the label 'i'"),
        ([HELIX], [HELIX[1:]], "40 observed and 39 predicted"),
        ([HELIX], [], "two lists"),
        (HELIX, HELIX, "two lists"),
    ],
)
def test_strings_that_do_not_pair_are_refused(observed, predicted, cause):
    with pytest.raises(InputError, match=cause):
        score_topology(observed, predicted)
