"""The fitted supervised stages: levels of calibrated M-SVMs, and the linear ensemble over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.loops import calibrate
from segmenter.features.kernel_loops import add_products, new_output, to_panels
from segmenter.features.kernels import Kernel
from segmenter.features.windows import Tracks

Floats = NDArray[np.float32]

_SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Member:
    """The machines of one level that were trained without one fold. They share a kernel."""

    kernel: Kernel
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

    @cached_property
    def _panels(self) -> Floats:
        return to_panels(self.beta.reshape(-1, len(self.priors)))

    def posteriors(self, outputs: Floats) -> NDArray[np.float64]:
        """From one chain's (L, machines, Q) to (L, Q)."""
        length, reach = len(outputs), len(self.beta) // 2
        source = pad_with_priors(outputs, self.priors, reach).reshape(length + 2 * reach, -1)
        out = new_output(length, self._panels)
        add_products(out, source, np.arange(length), 0, self._panels)
        posteriors = np.maximum(out[:length, : len(self.priors)], _SMALLEST_PROBABILITY, dtype=np.float64)
        return posteriors / np.einsum("iq->i", posteriors)[:, None]


def pad_with_priors(outputs: Floats, priors: NDArray[np.float64], reach: int) -> Floats:
    extended = np.empty((len(outputs) + 2 * reach, *outputs.shape[1:]), dtype=np.float32)
    extended[:reach] = extended[reach + len(outputs) :] = priors
    extended[reach : reach + len(outputs)] = outputs
    return extended
