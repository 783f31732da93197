import numpy as np
import pytest
from scipy.ndimage import correlate1d

from segmenter import InputError, Protein, Runtime, load_model, train
from segmenter.alphabet import encode_residues
from segmenter.encoders.cnn import Cnn, CnnSettings
from segmenter.encoders.profile import split_scores
from tests.synthetic import labelled_chains, random_sequence

SHAPE = {"width": 4, "channels": 16, "hidden": 32, "dilations": (1, 4, 2)}


def random_window(**settings):
    blank, rng = Cnn(CnnSettings(**SHAPE, **settings)), np.random.default_rng(0)
    return blank.with_arrays({name: rng.normal(0, 0.3, size) for name, size in blank.array_shapes().items()})


def by_hand(window, protein):
    def linear(rows, name):
        return rows @ window.arrays[f"{name}/weight"] + window.arrays[f"{name}/bias"]

    def normalised(rows):
        return (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)

    rows = window.arrays["letters"][encode_residues(protein.sequence)]
    if window.needs_profile:
        rows = rows + linear(split_scores(protein.profile), "profile")
    for block, dilation in enumerate(SHAPE["dilations"]):
        if block == 2:
            rows = rows + linear(rows.mean(axis=0), "blocks/2/chain")
        taps = np.zeros((8 * dilation + 1, SHAPE["channels"]))
        taps[::dilation] = window.arrays[f"blocks/{block}/taps"]
        mixed = [correlate1d(*pair, mode="constant") for pair in zip(rows.T, taps.T, strict=True)]
        wide = linear(normalised(np.transpose(mixed)), f"blocks/{block}/widen")
        rows = rows + linear(wide.clip(0), f"blocks/{block}/narrow")
    return linear(normalised(rows), "features")


@pytest.mark.parametrize("reads_profile", [False, True])
@pytest.mark.parametrize("length", [1, 7, 90])
def test_the_graph_matches_numpy(length, reads_profile):
    profile = np.random.default_rng(1).normal(0, 3, (length, 20)).astype(np.float32)
    window, protein = (
        random_window(reads_profile=reads_profile),
        Protein("a", random_sequence(length), "", profile),
    )
    exact, quick = (window.encode([protein], Runtime(precision=name))[0] for name in ("float32", "int8"))
    np.testing.assert_allclose(exact, by_hand(window, protein), atol=1e-4)
    assert 0 < np.abs(quick - exact).mean() < 0.05


def test_training_reuses_the_encoder_of_a_model(tiny_model_path, tmp_path):
    source = tiny_model_path.with_stem("model-v2")
    settings = {"source": str(source), "width": 4, "channels": 16, "hidden": 16, "dilations": [1, 2, 1]}
    level = {"name": "a", "windows": {"window": 3}, "machines": {"ww": 1}, "landmarks": 16}
    train(labelled_chains(10), {"encoders": {"window": settings}, "levels": [level]}).save(
        tmp_path / "own.npz"
    )
    with np.load(source) as theirs, np.load(tmp_path / "own.npz") as ours:
        assert np.array_equal(ours["encoders/window/letters"], theirs["encoders/window/letters"])
        assert b"model-v2" not in ours["manifest"].tobytes()
    assert len(load_model(tmp_path / "own.npz").predict("MKTAYIAK")) == 8
    with pytest.raises(InputError, match="holds no weights for the encoder window"):
        train(labelled_chains(10), {"encoders": {"window": settings | {"width": 5}}, "levels": [level]})
