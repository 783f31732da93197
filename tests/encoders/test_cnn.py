"""The compiled CNN against a NumPy network. test_cpu_paths.py runs these again on the other paths."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.ndimage import correlate1d

from segmenter import InputError, Protein, Runtime, load_model, train
from segmenter._util.jit import jit
from segmenter._util.jit.tiles import ROWS, choose_path, multiply_tile, pack_matrix
from segmenter._util.jit.vectors import LANES
from segmenter.alphabet import encode_residues
from segmenter.encoders.cnn import Cnn, CnnSettings
from segmenter.encoders.convolutions import LARGEST_WEIGHT, Convolutions, Shape
from segmenter.encoders.encoder import tiled
from segmenter.encoders.profile import split_scores
from tests.synthetic import labelled_chains, random_sequence

SHAPE = {"width": 4, "channels": 16, "hidden": 32, "dilations": (1, 4, 2)}
PRECISIONS = ("float32", "int8")


def random_arrays(shapes):
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(0, size[0] ** -0.5 if name.endswith("weight") else 0.3, size).astype(np.float32)
        for name, size in shapes.items()
    }


def random_cnn(**settings):
    blank = Cnn(CnnSettings(**SHAPE | settings))
    return blank.with_arrays(random_arrays(blank.array_shapes()))


def by_hand(arrays, dilations, sequence, tracks, precision):
    def layer(name):
        return arrays[f"{name}/weight"].astype(float), arrays[f"{name}/bias"].astype(float)

    def linear(rows, name):
        return rows @ layer(name)[0] + layer(name)[1]

    def normalised(rows):
        return (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)

    def rounded(values, steps, lowest, highest):
        return np.rint(values / steps).clip(lowest, highest) * steps

    def rounded_matrix(matrix):
        return rounded(matrix, np.abs(matrix).max(axis=0) / 64, -64, 64)

    def feed_forward(rows, block):
        (up, up_bias), (down, down_bias) = layer(f"{block}/widen"), layer(f"{block}/narrow")
        if precision == "float32":
            return (rows @ up + up_bias).clip(0) @ down + down_bias
        up = up - up.mean(axis=0)
        steps = np.maximum(6 * np.linalg.norm(up, axis=0) + up_bias, 1e-3) / 255
        hidden = rounded(rounded(rows, 6 / 127, -128, 127) @ rounded_matrix(up) + up_bias, steps, 0, 255)
        return hidden / steps @ rounded_matrix(down * steps[:, None]) + down_bias

    rows = arrays["letters"][encode_residues(sequence)].astype(float)
    rows += sum(linear(track, name) for name, track in tracks.items())
    for block, dilation in enumerate(dilations):
        if block % 3 == 2:
            rows = rows + linear(rows.mean(axis=0), f"blocks/{block}/chain")
        taps = np.zeros((8 * dilation + 1, rows.shape[1]))
        taps[::dilation] = arrays[f"blocks/{block}/taps"]
        mixed = [correlate1d(*pair, mode="constant") for pair in zip(rows.T, taps.T, strict=True)]
        rows = rows + feed_forward(normalised(np.transpose(mixed)), f"blocks/{block}")
    return linear(normalised(rows), "features")


def assert_agree(found, expected, precision):
    assert found.shape == expected.shape
    errors = np.abs(found - expected).max(axis=1)
    if precision == "float32":
        assert errors.max() < 1e-4
    else:  # A value halfway between two bytes may go either way, and its neighbours then move a little.
        assert np.quantile(errors, 0.25) < 1e-4
        assert errors.max() < 0.1


@jit
def multiply(sums, tile, panels):
    multiply_tile(sums, tile, panels)


def tile_product(rows, matrix, path):
    tile = np.ascontiguousarray(rows.reshape(ROWS, -1, LANES).transpose(1, 0, 2), dtype=path.dtypes[0])
    sums = np.empty((matrix.shape[1] // LANES, ROWS, LANES), np.float32)
    multiply(sums, tile, pack_matrix(matrix, path))
    return sums.transpose(1, 0, 2).reshape(ROWS, -1)


@pytest.mark.parametrize(("depth", "columns"), [(16, 32), (96, 192), (1024, 64)])
def test_the_integer_sums_are_exact(depth, columns):
    rng = np.random.default_rng(depth)
    rows = rng.integers(0, 256, (ROWS, depth))
    matrix = rng.integers(-LARGEST_WEIGHT, LARGEST_WEIGHT + 1, (depth, columns))
    rows[0], matrix[:, 0], matrix[:, 1] = 255, LARGEST_WEIGHT, -LARGEST_WEIGHT  # which must not saturate
    assert np.array_equal(tile_product(rows, matrix, choose_path(quantised=True)), rows @ matrix)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("reads_profile", [False, True])
@pytest.mark.parametrize("length", [1, 3, 4, 5, 6, 7, ROWS - 1, ROWS, ROWS + 1, 90, 2047, 2048, 2049, 4100])
def test_features_match_numpy_at_every_length(length, reads_profile, precision):
    profile = np.random.default_rng(1).normal(0, 3, (length, 20)).astype(np.float32)
    encoder, sequence = random_cnn(reads_profile=reads_profile), random_sequence(length)

    def run(tile):
        tracks = {"profile": split_scores(profile[tile])} if reads_profile else {}
        return by_hand(encoder.arrays, SHAPE["dilations"], sequence[tile], tracks, precision)

    (found,) = encoder.encode([Protein("a", sequence, "", profile)], Runtime(precision=precision))
    assert_agree(found, tiled(run, length, 2048, SHAPE["width"]), precision)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("shape", "widths"),
    [
        (Shape(3, 5, 7, (1, 64, 2)), {"a": 1, "b": 33}),
        (Shape(48, 160, 320, (1, 2, 1)), {"esm": 960}),
        (Shape(70, 33, 17, (3,)), {}),
        (Shape(2, 8, 8, ()), {"a": 3}),
    ],
)
def test_features_match_numpy_at_any_size(shape, widths, precision):
    arrays, sequence = random_arrays(Convolutions(shape, widths, {}).array_shapes()), random_sequence(50)
    rng = np.random.default_rng(2)
    tracks = {name: rng.normal(size=(50, width)).astype(np.float16) for name, width in widths.items()}
    found = Convolutions(shape, widths, arrays).run(
        [sequence], [np.hstack([np.empty((50, 0)), *tracks.values()])], precision
    )[0]
    assert_agree(found, by_hand(arrays, shape.dilations, sequence, tracks, precision), precision)


def test_int8_stays_close_to_float32():
    encoder, protein = random_cnn(), Protein("a", random_sequence(300))
    exact, quick = (encoder.encode([protein], Runtime(precision=name))[0] for name in PRECISIONS)
    assert 0 < np.linalg.norm(quick - exact) < 0.04 * np.linalg.norm(exact)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_features_depend_on_neither_neighbours_nor_threads(precision):
    encoder, runtime, rng = (
        random_cnn(reads_profile=True),
        Runtime(precision=precision),
        np.random.default_rng(3),
    )
    proteins = [
        Protein("a", random_sequence(length), "", rng.normal(0, 3, (length, 20)).astype(np.float32))
        for length in (500, 1, 2500, 13, 24, 700, 5)
    ]
    together = encoder.encode(proteins, runtime)
    copy = pickle.loads(pickle.dumps(encoder))
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda protein: copy.encode([protein], runtime)[0], proteins))
    assert all(map(np.array_equal, together, alone))


def test_a_track_of_another_shape_is_refused():
    shape = Shape(**SHAPE)
    network = Convolutions(shape, {"a": 3}, random_arrays(Convolutions(shape, {"a": 3}, {}).array_shapes()))
    with pytest.raises(ValueError, match=r"have shape \(3, 3\), not \(4, 3\)"):
        network.run(["MKTA"], [np.zeros((3, 3))], "int8")


def test_the_engine_is_part_of_the_fingerprint(monkeypatch):
    before = random_cnn().fingerprint(Runtime())
    monkeypatch.setattr("segmenter.encoders.convolutions.ENGINE", "another")
    assert random_cnn().fingerprint(Runtime()) != before


@pytest.mark.slow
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
    with pytest.raises(InputError, match="trained with width = 4, but the recipe has 5"):
        train(labelled_chains(10), {"encoders": {"window": settings | {"width": 5}}, "levels": [level]})
