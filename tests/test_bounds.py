import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import bounds
from segmenter.errors import InputError

seeded = settings(max_examples=50, derandomize=True, deadline=None)


def test_delta_and_margin_risk_by_hand():
    scores = [[3, 1, 0], [2, 2, -2], [0, 1, 0]]
    np.testing.assert_array_equal(bounds.delta(scores), [[1, -1, -1.5], [0, 0, -2], [-0.5, 0.5, -0.5]])
    risks = [bounds.margin_risk(scores, [0, 0, 1], gamma) for gamma in (1e-9, 0.5, 1, 1.1)]
    assert risks == pytest.approx([1 / 3, 1 / 3, 2 / 3, 1])


@pytest.mark.parametrize(("gamma", "expected"), [(0.1, 900), (0.25, 144), (0.5, 36), (0.51, 0)])
def test_natarajan_dimension(gamma, expected):
    bound = bounds.natarajan_dimension_bound(3, 4, gamma, n_examples=500)
    assert bound.value == pytest.approx(expected)
    assert bound.vacuous == (expected >= 500)


def test_component_dimensions_add_up():
    assert bounds.fat_shattering_sum_bound([2, 3, 4]).value == 9
    assert bounds.fat_shattering_sum_bound([2, math.inf]).vacuous


@pytest.mark.parametrize(
    ("n_classes", "distance", "count"),
    [(3, 0.2, 4), (3, 0.3, 16), (3, 0.5, 400), (3, 0.6, math.inf), (4, 0.4, math.inf), (3, 0, 0)],
)
def test_msvm_dimension_at_worked_values(n_classes, distance, count):
    bound = bounds.msvm_fat_shattering_bound(n_classes, distance, 1, 0.1)
    assert (bound.value, bound.vacuous) == (n_classes * count, count == math.inf)


@seeded
@given(st.integers(2, 8), st.floats(0.3, 0.95))
def test_msvm_dimension_is_the_last_count_that_meets_the_inequality(n_classes, share):
    kappa = share * 2 * n_classes / max(1, n_classes - 2)
    count = bounds.msvm_fat_shattering_bound(n_classes, kappa, 1, 1).value / n_classes

    def needed(n):
        return n_classes * math.sqrt(n) / (n_classes - 1 + (n_classes - 2) * math.sqrt(n) / 2)

    assert needed(count) - 1e-9 <= kappa <= needed(count + 1) + 1e-9


@pytest.mark.parametrize(
    ("n_examples", "dimension", "term"),
    [(1000, 10, 2.06), (100_000, 10, 0.29), (100_000, 100, 0.83), (100_000, 900, 2.24)],
)
def test_confidence_term_at_worked_values(n_examples, dimension, term):
    covering = bounds.covering_number_bound(n_examples, 3, dimension)
    risk = bounds.guaranteed_risk(0, n_examples, covering, gamma=1)
    assert risk.value == pytest.approx(term, abs=0.005)
    assert risk.vacuous == (term > 1)
    assert set(risk.unconfirmed) > set(covering.unconfirmed) > set()
    assert "unconfirmed" in str(risk)


def test_covering_number_at_the_finer_radius_and_at_the_ends_of_its_range():
    expected = math.log(2 * (600 * 17**3) ** math.log2(34 * math.e * 300))
    assert bounds.covering_number_bound(100, 3, 1, halved=True).value == pytest.approx(expected)
    assert not bounds.covering_number_bound(100, 3, 0).vacuous
    assert bounds.covering_number_bound(100, 3, 200).vacuous
    assert bounds.covering_number_bound(100, 3, 201).value == math.inf


@seeded
@given(st.integers(3, 6), st.floats(-4, 2), st.floats(0.01, 1), st.booleans())
def test_the_chain_is_vacuous_even_for_a_perfect_machine(n_classes, log_scale, gamma, has_biases):
    scale, y = 10**log_scale, np.arange(3000) % n_classes
    scores = (scale + 10 * has_biases) * np.eye(n_classes)[y]
    bound = bounds.msvm_guaranteed_risk(scores, y, scale * math.sqrt(2), 1, gamma)
    assert bound.vacuous
    assert "biases and thresholds are zero" in bound.assumptions


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (bounds.delta, ([[0, np.nan]],)),
        (bounds.delta, ([0, 1],)),
        (bounds.margin_risk, ([[0, 1]], [2], 0.1)),
        (bounds.margin_risk, ([[0, 1]], [0, 1], 0.1)),
        (bounds.margin_risk, ([[0, 1]], [0], 0)),
        (bounds.natarajan_dimension_bound, (1, 4, 0.1)),
        (bounds.fat_shattering_sum_bound, ([1, -1],)),
        (bounds.msvm_fat_shattering_bound, (3, math.nan, 1, 0.1)),
        (bounds.covering_number_bound, (100, 3, math.nan)),
        (bounds.guaranteed_risk, (0.1, 100, 5, 1.5)),
    ],
)
def test_bad_arguments_are_refused(function, arguments):
    with pytest.raises(InputError):
        function(*arguments)
