"""Each model from the second release on still gives what it gave when it was released, target by target.

The outputs are those of float32, since int8 rounds differently on each type of processor. To store another
release's, use scripts/train/pin_release.py.
"""

from pathlib import Path

import numpy as np
import pytest

from segmenter import ModelError, Protein, load_model

STORED = dict(np.load(Path(__file__).parent.parent / "fixtures" / "released-outputs.npz"))
LABELS = sorted({key.split("/")[0] for key in STORED})
# Embeddings and the stored probabilities are both rounded to half precision.
TOLERANCES = {"probabilities": 0.003, "rsa": 0.003, "phi": 0.5, "psi": 0.5}


def marked(label):
    is_large = label.startswith(("esm-150m", "esm-650m"))
    return pytest.param(label, marks=[pytest.mark.large if is_large else pytest.mark.slow] * ("esm" in label))


@pytest.mark.parametrize("label", LABELS)
def test_the_file_is_the_released_one(label):
    assert load_model(label).checksum == STORED[f"{label}/sha256"]


@pytest.mark.parametrize("label", list(map(marked, LABELS)))
def test_states_and_probabilities_are_the_stored_ones(label):
    model = load_model(label, precision="float32")
    places = [
        key.removesuffix("/sequence") for key in STORED if key.startswith(f"{label}/") and "sequence" in key
    ]
    assert places
    for place in places:
        protein = Protein(place, str(STORED[f"{place}/sequence"]), profile=STORED.get(f"{place}/profile"))
        try:
            found = model.predict(protein, targets="all")
        except ModelError as error:
            if "cannot fetch" not in str(error):
                raise
            pytest.skip("needs ESM-2's weights from huggingface.co")
        assert ["".join(each.classes) for each in found.outputs.values()] == STORED[
            f"{label}/classes"
        ].tolist()
        for name, output in found.outputs.items():
            stored = STORED[f"{place}/{name}/probabilities"]
            assert np.abs(output.probabilities - stored).max() < TOLERANCES["probabilities"], name
            # One residue may lie on the very edge between two states.
            assert sum(map(str.__ne__, output.states, str(STORED[f"{place}/{name}/states"]))) <= 1, name
        for name, values in found.values.items():
            assert np.abs((values - STORED[f"{place}/{name}"] + 180) % 360 - 180).max() < TOLERANCES[name], (
                name
            )
