"""Outputs that agree with one another, whichever were asked for."""

from itertools import combinations

import numpy as np
import pytest

from segmenter import InputError, LabelledProtein, Protein, load_model
from segmenter.cascade.decisions import decide
from segmenter.cascade.recipe import parse_recipe
from segmenter.cascade.windows import Layout
from segmenter.targets import Value, get_target
from tests.handmade import LEGAL_TOPOLOGY
from tests.synthetic import random_sequence

SEQUENCES = [random_sequence(length, length) for length in (1, 2, 3, 40, 300)]
THREE_OF_EIGHT = str.maketrans("HGIEBTSC", "HHHEECCC")


@pytest.fixture(scope="module", params=["model-v3.npz", "fast@3", "fast"])
def model(request, tiny_model_path):
    return load_model(request.param if "fast" in request.param else tiny_model_path.with_name(request.param))


@pytest.fixture(scope="module")
def predictions(model):
    return list(model.predict_many([Protein("p", sequence) for sequence in SEQUENCES], targets="all"))


def test_eight_states_reduce_to_the_three(predictions):
    for three, eight in ((each.outputs["ss3"], each.outputs["ss8"]) for each in predictions):
        assert eight.states.translate(THREE_OF_EIGHT) == three.states
        np.testing.assert_allclose(
            np.add.reduceat(eight.probabilities, [0, 3, 5], axis=1), three.probabilities
        )


def test_the_burial_letter_is_the_range_that_holds_the_printed_rsa(predictions):
    for each in predictions:
        printed = [float(f"{value:.4f}") for value in each.rsa]
        ranges = ["B" if rsa < 0.1 else "P" if rsa < 0.25 else "M" if rsa < 0.5 else "E" for rsa in printed]
        assert list(each.outputs["burial"].states) == ranges


def test_subclasses_never_show(predictions):
    for each in predictions:
        assert LEGAL_TOPOLOGY.fullmatch(each.outputs["topology"].states)
        for name in ("burial", "topology"):
            probabilities = each.outputs[name].probabilities
            assert probabilities.shape == (len(each), len(get_target(name).classes))
            np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_no_result_depends_on_the_other_targets_that_were_asked_for(model, predictions):
    whole = predictions[-1]
    for names in [*combinations(model.targets, 1), ("ss8", "ss3"), ("angles", "topology")]:
        found = model.predict(whole.protein, targets=names)
        assert tuple(found.outputs) == names
        for name, output in found.outputs.items():
            assert output.states == whole.outputs[name].states
            np.testing.assert_array_equal(output.probabilities, whole.outputs[name].probabilities)
        assert all(np.array_equal(values, whole.values[name]) for name, values in found.values.items())


def test_an_angle_is_averaged_on_the_circle():
    angle = Value("a", "A", (170, -170, 0), circular=True)
    found = angle.expected(np.array([[0.75, 0.25, 0], [0.25, 0.75, 0], [0, 0, 1]]))
    turn = np.degrees(np.arctan(0.5 * np.tan(np.radians(10))))
    np.testing.assert_allclose(found, [180 - turn, turn - 180, 0])


def test_angles_from_one_basin_lean_towards_the_median():
    """Seven parts alpha (psi -42) to three of the bridge region (2): the mean is -29 and the median -42."""
    cascade = load_model("fast")._fitted.cascades["angles"]
    posteriors = np.full((2, 12), 1e-15)
    posteriors[0, [0, 2]], posteriors[1, [0, 9]] = (0.7, 0.3), (0.45, 0.55)
    found = decide(cascade, posteriors, Layout([2]), {}).values
    assert -42 < found["psi"][0] < -41
    np.testing.assert_allclose([found["phi"][1], found["psi"][1]], [59, 40])


def test_angles_fall_in_the_nearest_region_across_the_seam():
    annotations = {"phi": [np.nan, -60, -150, 60], "psi": [120, -45, -178, 45]}
    target, chain = get_target("angles"), LabelledProtein(Protein("p", "MAVG"), annotations=annotations)
    labels = target.observe(chain)
    assert (labels[0], target.decode(labels[1:])) == (-1, "ael")


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ({"ss3": {"within": "ss8"}}, "do not lie within"),
        ({"ss8": {"within": "burial"}}, "do not lie within"),
        ({"ss8": {"within": "disorder"}}, "not among the recipe's targets"),
        ({"ss8": {"subclasses": True}}, "has no subclasses"),
        ({"ss8": {"constrained_by": "ss3"}}, "ss3 cannot constrain ss8"),
        ({"ss8": {"constrained_by": "topology"}}, "not among the recipe's targets"),
        ({"burial": {"subclasses": True, "calls": True}}, "calls need topology"),
        ({"burial": {"one_basin": True}}, "has no basins"),
    ],
)
def test_a_recipe_cannot_ask_for_an_agreement_that_has_no_meaning(only, message):
    levels = [{"name": "a", "windows": {"residues": 1}, "machines": {"ww": 1}}]
    with pytest.raises(InputError, match=message):
        parse_recipe({"targets": ["ss3", "ss8", "burial"], "levels": levels, "only": only})
