"""Learning a Gaussian kernel: its metric and its Nystrom landmarks.

The kernel is exp(-|u(x) - u(x')|^2), where u is linear. The metric and landmarks are moved by Adam to lower
the cross-entropy of a throw-away softmax on the kernel values. The M-SVMs are then solved on the kernel,
which no longer moves.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from segmenter.cascade.windows import Floats

BATCH = 512
_RATE = 0.01
_LANDMARK_RATE = 6.0
_READOUT_RATE = 3.0


class PositionWeights:
    """u(x) scales each window position by its own factor."""

    def __init__(self, positions: int, sample: Floats) -> None:
        scale = 1 / np.sqrt(sample.var(axis=0).sum())
        self.parameters = np.full(positions, scale, dtype=np.float32)
        self.rate = float(0.3 * scale)

    def embed(self, windows: Floats) -> Floats:
        return windows * np.repeat(self.parameters, windows.shape[1] // len(self.parameters))

    def gradient(self, windows: Floats, by_points: Floats) -> Floats:
        return np.einsum("nd,nd->d", windows, by_points).reshape(len(self.parameters), -1).sum(axis=1)


class Projection:
    """u(x) is a low-rank linear map, which can also weigh positions against one another."""

    def __init__(self, rank: int, sample: Floats, rng: np.random.Generator) -> None:
        scale = 1 / np.sqrt(rank * np.square(sample).mean(axis=0).sum())
        self.parameters = rng.normal(0, 0.5 * scale, (sample.shape[1], rank)).astype(np.float32)
        self.rate = float(7 * scale)

    def embed(self, windows: Floats) -> Floats:
        return windows @ self.parameters

    def gradient(self, windows: Floats, by_points: Floats) -> Floats:
        return windows.T @ by_points


# Each has `parameters`, their step size `rate` relative to the landmarks', u as `embed`, and a `gradient`
# that gives the derivative by the parameters from the derivative by `embed(windows)`.
Metric = PositionWeights | Projection


def gaussian(points: Floats, landmarks: Floats) -> Floats:
    """exp(-|point - landmark|^2), shape (points, landmarks)."""
    values = points @ (2 * landmarks.T)
    values -= np.einsum("nd,nd->n", points, points)[:, None]
    values -= np.einsum("md,md->m", landmarks, landmarks)
    np.maximum(values, -30, out=values)  # subnormal results would slow every later product
    return np.exp(values, out=values)


def gradients(
    metric: Metric, landmarks: Floats, readout: Floats, windows: Floats, labels: NDArray[np.integer]
) -> tuple[Floats, Floats, Floats]:
    """Derivatives of the summed cross-entropy by metric, landmarks and readout (last row: the bias)."""
    points = metric.embed(windows)
    values = gaussian(points, landmarks)
    residuals = softmax(values @ readout[:-1] + readout[-1], axis=1)
    residuals[np.arange(len(labels)), labels] -= 1
    by_readout = np.vstack([values.T @ residuals, residuals.sum(axis=0)])
    values *= residuals @ (2 * readout[:-1].T)
    by_points = values @ landmarks - values.sum(axis=1)[:, None] * points
    by_landmarks = values.T @ points - values.sum(axis=0)[:, None] * landmarks
    return metric.gradient(windows, by_points), by_landmarks, by_readout


class _Adam:
    def __init__(self, parameters: Floats, rate: float) -> None:
        self.parameters, self.rate = parameters, rate
        self.mean, self.square = np.zeros_like(parameters), np.zeros_like(parameters)

    def step(self, gradient: Floats, size: float) -> None:
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient * gradient - self.square)
        self.parameters -= (self.rate * size) * self.mean / (np.sqrt(self.square) + 1e-6)


def learn_kernel(
    metric: Metric,
    starts: Floats,
    batches: Iterable[tuple[Floats, NDArray[np.integer]]],
    classes: int,
    steps: int,
    rng: np.random.Generator,
    dropout: float = 0.0,
    decay: float = 0.0,
) -> Floats:
    """Train `metric` in place on batches of (windows, labels), and return the landmarks, in its space.

    The landmarks begin at the windows `starts`.
    """
    landmarks = metric.embed(starts)
    readout = np.zeros((len(landmarks) + 1, classes), dtype=np.float32)
    optimisers = (
        _Adam(metric.parameters, metric.rate),
        _Adam(landmarks, _LANDMARK_RATE / np.sqrt(landmarks.shape[1]).item()),
        _Adam(readout, _READOUT_RATE),
    )
    # Drawing a mask for every batch would cost more than its products, so each takes a stretch of one.
    draws = rng.random(2 * BATCH * starts.shape[1] if dropout else 0, dtype=np.float32)
    kept = (draws >= dropout) / np.float32(1 - dropout)
    for step, (windows, labels) in zip(range(steps), batches, strict=False):
        if dropout:
            first = rng.integers(len(kept) // 2)
            windows *= kept[first : first + windows.size].reshape(windows.shape)
        size = _RATE * min((step + 1) / 20, 1 - step / steps)
        found = gradients(metric, landmarks, readout, windows, labels)
        for optimiser, gradient in zip(optimisers, found, strict=True):
            optimiser.step(gradient, size)
        metric.parameters *= 1 - size * decay
    return landmarks
