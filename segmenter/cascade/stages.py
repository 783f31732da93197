"""The fitted supervised stages: levels of calibrated M-SVMs, and the linear ensemble over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.kernel_loops import add_products, new_output, to_panels
from segmenter.cascade.kernels import WindowKernel
from segmenter.cascade.loops import calibrate
from segmenter.cascade.windows import Layout, Tracks

Floats = NDArray[np.float32]

_SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Standardiser:
    """Brings each column of a track to zero mean and unit variance over the training residues."""

    mean: Floats
    scale: Floats

    def apply(self, rows: Floats) -> None:
        rows -= self.mean
        rows *= self.scale


@dataclass(frozen=True)
class Member:
    """The machines of one level that were trained without one fold. They share a kernel."""

    kernel: WindowKernel
    coefficients: Floats  # (landmarks, machines, Q)
    biases: Floats  # (machines, Q)

    @cached_property
    def _panels(self) -> Floats:
        return to_panels(self.coefficients.reshape(len(self.coefficients), -1))

    def scores(self, tracks: Tracks, rows: NDArray[np.int64]) -> Floats:
        """Shape (rows, machines * Q)."""
        return self.kernel.expand(tracks, rows, self._panels)[:, : self.biases.size] + self.biases.ravel()


@dataclass(frozen=True)
class Level:
    members: tuple[Member, ...]
    slopes: Floats  # (machines, Q), of the calibrators
    offsets: Floats  # (machines, Q)
    shares: Floats  # (machines,), the convex combination that later levels read

    def probabilities(self, tracks: Tracks, rows: NDArray[np.int64]) -> Floats:
        """Each machine's calibrated output, from its scores averaged over members: (rows, machines, Q)."""
        scores = self.members[0].scores(tracks, rows)
        for member in self.members[1:]:
            scores += member.scores(tracks, rows)
        scores /= len(self.members)
        return calibrated(scores, self.slopes, self.offsets)

    def consensus(self, probabilities: Floats) -> Floats:
        """Shape (rows, Q)."""
        return np.einsum("imq,m->iq", probabilities, self.shares)


def calibrated(scores: Floats, slopes: Floats, offsets: Floats) -> Floats:
    out = np.empty((len(scores), *slopes.shape), dtype=np.float32)
    calibrate(out, scores, slopes, offsets)
    return out


@dataclass(frozen=True)
class Combiner:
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


# Of a power and a bend. Below a bend of 2, the classes keep their order.
CALIBRATION_BOUNDS = ((0.25, 4.0), (-1.9, 1.9))


def recalibrated(probabilities: NDArray, power: float, bend: float) -> NDArray[np.float64]:
    """In proportion to (p * exp(-bend * p)) ** power.

    An SVM's scores level off at its margin, so the LEM is too sure of middling residues and not sure
    enough of clear ones. No exponent alone can mend both.
    """
    weights = np.maximum(probabilities, _SMALLEST_PROBABILITY, dtype=np.float64)
    if (power, bend) != (1, 0):
        weights = np.exp(power * (np.log(weights) - bend * weights))
    return weights / np.einsum("iq->i", weights)[:, None]
