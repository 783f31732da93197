"""The models of the second and third releases still give what they gave then, for every target.

int8 rounds differently on each engine and type of CPU, so a few close calls may change. To store another
release's outputs, use scripts/train/pin_release.py.
"""

from pathlib import Path

import numpy as np
import pytest

from segmenter import ModelError, Protein, load_model

FIXTURES = Path(__file__).parent.parent / "fixtures"
STORED = {**np.load(FIXTURES / "bundled-v2-results.npz"), **np.load(FIXTURES / "bundled-v3-results.npz")}
TARGETS = ["ss3", "ss8", "burial", "disorder", "topology", "angles"]
MODELS = [
    "fast@2",
    "profile@2",
    "fast@3",
    "profile@3",
    pytest.param("esm-35m@3", marks=pytest.mark.slow),
    pytest.param("profile-esm@2", marks=pytest.mark.slow),
    pytest.param("esm-35m@2", marks=pytest.mark.slow),
    pytest.param("esm-150m@1", marks=pytest.mark.large),
    pytest.param("esm-150m@2", marks=pytest.mark.large),
    pytest.param("esm-650m@2", marks=pytest.mark.large),
    pytest.param("esm-650m@3", marks=pytest.mark.large),
]


def stored(places, name):
    """One array or string for the residues of all the proteins."""
    parts = [STORED[f"{place}/{name}"] for place in places]
    return np.concatenate([list(str(part)) if part.dtype.kind == "U" else part for part in parts])


@pytest.mark.parametrize("label", sorted({key.split("/")[0] for key in STORED}))
def test_the_file_is_the_released_one(label):
    assert load_model(label).checksum == STORED[f"{label}/sha256"]


@pytest.mark.parametrize("label", MODELS)
def test_states_and_probabilities_are_the_stored_ones(label):
    places = [
        key.removesuffix("/sequence") for key in STORED if key.startswith(f"{label}/") and "sequence" in key
    ]
    proteins = [
        Protein(place, str(STORED[f"{place}/sequence"]), profile=STORED.get(f"{place}/profile"))
        for place in places
    ]
    try:
        predictions = list(load_model(label).predict_many(proteins, jobs=1, targets="all"))
    except ModelError as error:
        if "cannot fetch" not in str(error):
            raise
        pytest.skip("needs ESM-2's weights from huggingface.co")

    targets = [name for name in TARGETS if f"{places[0]}/{name}/states" in STORED]
    assert list(predictions[0].outputs) == targets
    # In ESM-2, one value that rounds the other way changes every later rounding, so the worst is further off.
    slack = 1.5 if "esm" in label else 1
    agreement = []
    for name in targets:
        outputs = [prediction.outputs[name] for prediction in predictions]
        assert "".join(outputs[0].classes) == STORED[f"{places[0]}/{name}/classes"]
        agreement.append(list("".join(each.states for each in outputs)) == stored(places, f"{name}/states"))
        probabilities = np.concatenate([each.probabilities for each in outputs])
        differences = np.abs(probabilities - stored(places, f"{name}/probabilities"))
        assert differences.mean() < 0.01 and np.quantile(differences, 0.99) < 0.08, name
        assert differences.max() < 0.12 * slack, name
    # The twelve regions of angles and the ranges of a stretched RSA have more close calls.
    assert np.mean(agreement) >= (0.97 if "angles" in targets else 0.99)
    rsa = np.concatenate([prediction.rsa for prediction in predictions])
    # The stretched RSA spans nearly twice the range, and so does its rounding.
    differences, most = np.abs(rsa - stored(places, "rsa")), 0.07 if "angles" in targets else 0.04
    assert np.quantile(differences, 0.99) < most and differences.max() < most * slack
