"""Retraining joins cascades of several releases, which must still read what they were fitted on."""

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scripts.train import membranes
from segmenter.io import read_proteins
from segmenter.model import resolve_model
from segmenter.model.modelfile import read_model
from tests.handmade import LEGAL_TOPOLOGY
from tests.synthetic import random_sequence

ROOT = Path(__file__).parents[1]
RELEASES = tomllib.loads((ROOT / "data/manifest.toml").read_text())["models"]
KEPT = [(label, earlier) for label, release in RELEASES.items() for earlier in release.get("keeps", {})]


def fitted(label):
    return read_model(resolve_model(label))[0]


@pytest.mark.parametrize(("label", "earlier"), KEPT)
def test_a_kept_cascade_keeps_its_standardisers(label, earlier):
    now, then = fitted(label), fitted(earlier)
    tracks = then.recipe.with_targets(tuple(RELEASES[label]["keeps"][earlier])).tracks
    scaled = [track for track in tracks if track in then.standardisers]
    assert scaled
    for track in scaled:
        np.testing.assert_array_equal(now.standardisers[track].mean, then.standardisers[track].mean)
        np.testing.assert_array_equal(now.standardisers[track].scale, then.standardisers[track].scale)


def test_cascades_that_scale_a_track_differently_are_not_joined():
    pytest.importorskip("torch")
    from scripts.train.retrain import shared_scales

    first = fitted("fast@2")
    scales = first.standardisers["window"]
    second = replace(first, standardisers={"window": replace(scales, mean=scales.mean + 0.1)})
    assert shared_scales([first, first]) == first.standardisers
    with pytest.raises(SystemExit, match="scale the track window differently"):
        shared_scales([first, second])


def test_constructs_keep_each_helix_on_its_residues():
    loop = random_sequence(120).replace("L", "A")
    chains = [
        membranes.labelled("anchored", loop[:60] + "L" * 20 + loop, "I" * 60 + "M" * 20 + "O" * 120),
        membranes.labelled("secreted", "A" * 20 + loop, "S" * 20 + "O" * 120),
    ]
    made = {chain.protein.id: chain for chain in membranes.constructs(chains, 1)}
    assert set(made) == {
        "secreted:mature",
        *(f"anchored:{kind}" for kind in ("fusion", "tag", "fragment", "short")),
    }
    for name, chain in made.items():
        labels = membranes.labels_of(chain)
        assert LEGAL_TOPOLOGY.fullmatch(labels), name
        assert labels.find("M" * 20) == chain.protein.sequence.find("L" * 20), name
        assert chain.cluster == name.partition(":")[0]


def test_the_proteins_that_the_tests_check_are_not_taught():
    (envelope,) = read_proteins(ROOT / "tests/inputs/envelope_sars2.fa")
    relative = membranes.labelled("relative", "MK" + envelope.sequence[20:40], "I" * 22)
    other = membranes.labelled("other", random_sequence(50), "I" * 50)
    assert membranes.unlike_the_tests([relative, other]) == [other]
