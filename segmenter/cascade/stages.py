"""The fitted supervised stages: levels of calibrated M-SVMs, and the linear ensemble method (LEM) over them.

For n residues, Q classes and a level's M machines, with the equations of Guermeur (2013):

    scores          h_k(x) = sum_a coefficient_ak kernel(x, landmark_a) + b_k       (n, M, Q)
    calibration     v_k(x) = softmax_k(slope_k h_k(x) + offset_k)                   (n, M, Q)
    LEM             g_k(x) = sum_jl beta_kjl v_jl(x), j = (offset, machine)         (n, Q)

The estimators `PolytomousCalibrator` and `LinearEnsemble` fit the last two, and a model keeps only their
numbers. Every cascade applies those here, in compiled loops whose sums have a fixed order, and never through
the estimators. tests/cascade/test_stages.py holds the two forms equal.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.kernel_loops import add_products, calibrate, new_output, to_panels
from segmenter.cascade.kernels import WindowKernel
from segmenter.cascade.windows import Floats, Layout, Rows, Tracks

_SMALLEST_PROBABILITY = 1e-6
# Of the two recalibration parameters. While the damping is under 2, the classes keep their order.
CALIBRATION_BOUNDS = ((0.25, 4.0), (-1.9, 1.9))


@dataclass(frozen=True)
class Standardiser:
    """Brings each column of a track to zero mean and unit variance over the training residues."""

    mean: Floats
    scale: Floats

    def apply(self, rows: Floats) -> None:
        rows -= self.mean
        rows *= self.scale


@dataclass(frozen=True)
class FoldModel:
    """The machines of one level that were trained without one fold. They share a kernel."""

    kernel: WindowKernel
    coefficients: Floats  # (landmarks, machines, Q)
    biases: Floats  # (machines, Q)

    @cached_property
    def panels(self) -> Floats:
        return to_panels(self.coefficients.reshape(len(self.coefficients), -1))

    def scores(self, tracks: Tracks, rows: Rows) -> Floats:
        """Shape (rows, machines * Q)."""
        return self.kernel.expand(tracks, rows, self.panels)[:, : self.biases.size] + self.biases.ravel()


@dataclass(frozen=True)
class Level:
    fold_models: tuple[FoldModel, ...]
    slopes: Floats  # (machines, Q), of the calibrators
    offsets: Floats  # (machines, Q)
    shares: Floats  # (machines,), the convex combination that later levels read

    def probabilities(self, tracks: Tracks, rows: Rows) -> Floats:
        """Each machine's calibrated output, from its scores averaged over the folds: (rows, machines, Q)."""
        sums = new_output(len(rows), self.fold_models[0].panels)
        for fold_model in self.fold_models:
            fold_model.kernel.add_expansion(sums, tracks, rows, fold_model.panels)
        return calibrated(sums[: len(rows)], *self._calibrator_of_sums)

    @cached_property
    def _calibrator_of_sums(self) -> tuple[Floats, Floats]:
        """Slopes and offsets that also average over the folds and add the biases, which saves two passes."""
        biases = np.mean([fold_model.biases for fold_model in self.fold_models], axis=0, dtype=np.float64)
        offsets = self.offsets + self.slopes * (biases - biases.mean(axis=1, keepdims=True))
        return self.slopes / np.float32(len(self.fold_models)), offsets.astype(np.float32)

    def consensus(self, probabilities: Floats) -> Floats:
        """Shape (rows, Q)."""
        return np.einsum("imq,m->iq", probabilities, self.shares)


def calibrated(scores: Floats, slopes: Floats, offsets: Floats) -> Floats:
    out = np.empty((len(scores), *slopes.shape), dtype=np.float32)
    calibrate(out, scores, slopes, offsets)
    return out


@dataclass(frozen=True)
class Lem:
    """The linear ensemble. Its classifiers are every machine at every window offset."""

    beta: Floats  # (offsets, machines, Q read, Q written)
    priors: NDArray[np.float64]  # (Q,), which stand in for machines beyond a chain end
    calibration: tuple[float, float] = (1.0, 0.0)  # see `recalibrated`

    @cached_property
    def _panels(self) -> Floats:
        return to_panels(self.beta.reshape(-1, len(self.priors)))

    def posteriors(self, outputs: Floats, layout: Layout) -> NDArray[np.float64]:
        """From (residues, machines, Q) to (residues, Q)."""
        source = layout.track(outputs, self.priors).reshape(layout.size, -1)
        out = new_output(len(outputs), self._panels)
        add_products(out, source, layout.rows, len(self.beta) // 2, self._panels)
        return recalibrated(out[: len(outputs), : len(self.priors)], *self.calibration)


def recalibrated(probabilities: NDArray, exponent: float, damping: float) -> NDArray[np.float64]:
    """In proportion to (p * exp(-damping * p)) ** exponent.

    An SVM's scores level off at its margin, so the LEM is too sure of middling residues and not sure
    enough of clear ones. No exponent alone can mend both.
    """
    weights = np.maximum(probabilities, _SMALLEST_PROBABILITY, dtype=np.float64)
    if (exponent, damping) != (1, 0):
        weights = np.exp(exponent * (np.log(weights) - damping * weights))
    return weights / np.einsum("iq->i", weights)[:, None]
