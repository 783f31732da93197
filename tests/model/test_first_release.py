"""The models of the first release give what they gave then, when ESM-2 ran on transformers."""

from pathlib import Path

import numpy as np
import pytest

from segmenter import ModelError, Protein, load_model
from segmenter.io import read_profile

STORED = dict(np.load(Path(__file__).parent.parent / "fixtures" / "bundled-v1-results.npz"))
NAMES = sorted({key.split("/")[0] for key in STORED})


@pytest.mark.parametrize("name", NAMES)
def test_the_file_is_the_released_one(name):
    assert load_model(f"{name}@1").checksum == STORED[f"{name}/sha256"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.large) if "650m" in n else n for n in NAMES]
)
def test_states_and_probabilities_are_the_stored_ones(name, inputs):
    model = load_model(f"{name}@1")
    profile = read_profile(inputs / "width4.pssm").profile if model.needs_profile else None
    places = [key.removesuffix("/states") for key in STORED if key.startswith(f"{name}/") and "states" in key]
    assert places
    for place in places:
        try:
            found = model.predict(Protein("a", str(STORED[f"{place}/sequence"])), profile)
        except ModelError as error:
            if "cannot fetch" not in str(error):
                raise
            pytest.skip("needs ESM-2's weights from huggingface.co")
        assert found.states == STORED[f"{place}/states"]
        np.testing.assert_allclose(found.probabilities, STORED[f"{place}/probabilities"], atol=0.002)
