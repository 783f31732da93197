import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from segmenter.training.kernel_learning import PositionWeights, Projection, gradients, learn_kernel


@pytest.mark.parametrize("kind", ["position", "projection"])
def test_gradients_match_finite_differences(kind):
    rng = np.random.default_rng(0)
    windows, labels = rng.normal(size=(30, 6)), rng.integers(0, 3, 30)
    metric = PositionWeights(3, windows) if kind == "position" else Projection(2, windows, rng)
    metric.parameters = metric.parameters.astype(float)
    landmarks, readout = metric.embed(rng.normal(size=(4, 6))), rng.normal(size=(5, 3))

    def loss(values, array):
        array.flat = values
        kernel = np.exp(-cdist(metric.embed(windows), landmarks, "sqeuclidean"))
        return -log_softmax(kernel @ readout[:-1] + readout[-1], axis=1)[np.arange(30), labels].sum()

    found = gradients(metric, landmarks, readout, windows, labels)
    for array, gradient in zip((metric.parameters, landmarks, readout), found, strict=True):
        np.testing.assert_allclose(
            gradient.ravel(), approx_fprime(array.flatten(), loss, 1e-7, array), atol=1e-4
        )


def test_the_informative_position_gets_the_largest_weight():
    rng = np.random.default_rng(0)
    windows = rng.normal(size=(5000, 10)).astype(np.float32)
    labels = (np.hypot(windows[:, 6], windows[:, 7]) > 1.2).astype(np.int64)
    metric = PositionWeights(5, windows)
    batches = ((windows[rows], labels[rows]) for rows in rng.integers(5000, size=(400, 512)))
    learn_kernel(metric, windows[:16], batches, 2, 400, rng)
    assert metric.parameters[3] > 2 * np.abs(np.delete(metric.parameters, 3)).max()
