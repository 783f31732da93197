"""Retraining joins cascades of several releases, which must still read what they were fitted on."""

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from segmenter.model import resolve_model
from segmenter.model.modelfile import read_model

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
