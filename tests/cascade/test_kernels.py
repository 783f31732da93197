import numpy as np
import pytest
from scipy.spatial.distance import cdist

from segmenter.alphabet import PADDING
from segmenter.cascade.kernel_loops import to_panels
from segmenter.cascade.kernels import PositionKernel, ProjectionKernel, substitution_vectors
from segmenter.cascade.windows import MARGIN, ONE_HOT, Layout, gather_windows


def floats(rng, *shape, scale=1.0):
    return rng.normal(0, scale, shape).astype(np.float32)


def chain(rng, length):
    padded = Layout([length]).track
    tracks = {"residues": padded(rng.integers(0, 21, length)), "other": padded(floats(rng, length, 5))}
    return tracks, np.arange(MARGIN, MARGIN + length)


def plain_windows(values, width, padding):
    edge = [padding] * (width // 2)
    extended = np.array([*edge, *values, *edge], dtype=float)
    return np.array([extended[start : start + width].ravel() for start in range(len(values))])


# Sizes on both sides of the register tile, the cache block and the vector width.
SIZES = [(1, 1, 1), (3, 16, 12), (32, 17, 16), (33, 40, 17), (101, 64, 35)]


@pytest.mark.parametrize(("length", "landmarks", "outputs"), SIZES)
def test_product_form_matches_numpy(length, landmarks, outputs):
    rng = np.random.default_rng(length)
    tracks, rows = chain(rng, length)
    letters, weights = substitution_vectors(), rng.uniform(0.1, 0.5, 7).astype(np.float32)
    centres, coefficients = floats(rng, landmarks, 7 * 21, scale=0.1), floats(rng, landmarks, outputs)
    points = plain_windows(letters[tracks["residues"][rows]], 7, letters[PADDING]) * np.repeat(weights, 21)
    expected = np.exp(-cdist(points, centres, "sqeuclidean")) @ coefficients

    found = PositionKernel(letters, weights, centres).expand(tracks, rows, to_panels(coefficients))
    np.testing.assert_allclose(found[:, :outputs], expected, atol=1e-5)


@pytest.mark.parametrize("rank", [3, 32])
@pytest.mark.parametrize(("length", "landmarks", "outputs"), SIZES)
def test_projected_kernel_matches_numpy(length, landmarks, outputs, rank):
    rng = np.random.default_rng(length)
    tracks, rows = chain(rng, length)
    windows = {"other": 41, "residues": 3}
    inputs = np.hstack(
        [
            plain_windows(tracks["other"][rows], 41, np.zeros(5)),
            plain_windows(ONE_HOT[tracks["residues"][rows]], 3, ONE_HOT[PADDING]),
        ]
    )
    projection = floats(rng, inputs.shape[1], rank, scale=0.06 / rank**0.5).astype(np.float16)
    centres, coefficients = floats(rng, landmarks, rank, scale=rank**-0.5), floats(rng, landmarks, outputs)
    expected = np.exp(-cdist(inputs @ projection.astype(float), centres, "sqeuclidean")) @ coefficients

    kernel = ProjectionKernel(windows, {"other": 5, "residues": 21}, projection, centres)
    found = kernel.expand(tracks, rows, to_panels(coefficients))
    np.testing.assert_allclose(found[:, :outputs], expected, atol=1e-5)
    np.testing.assert_allclose(gather_windows(tracks, windows, rows), inputs, atol=1e-7)
    some = rows[::3].copy()
    assert np.array_equal(kernel.expand(tracks, some, to_panels(coefficients)), found[::3])


def test_compiled_exponential_is_accurate_near_and_negligible_far():
    distances = np.r_[np.linspace(0, 6, 500), 30, 1e4].astype(np.float32)
    one = np.ones((1, 1), dtype=np.float32)
    kernel = ProjectionKernel({"other": 1}, {"other": 1}, one, 0 * one)
    found = kernel.expand({"other": distances[:, None]}, np.arange(len(distances)), to_panels(one))[:, 0]
    np.testing.assert_allclose(found, np.exp(-(distances.astype(float) ** 2)), rtol=1e-5, atol=1e-17)
