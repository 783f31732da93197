"""The two learned Gaussian kernels on windows, each with its landmarks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import AMINO_ACIDS, PADDING
from segmenter.cascade import kernel_loops as loops
from segmenter.cascade.windows import ONE_HOT, RESIDUE_TRACK, Floats, Rows, Tracks


def substitution_vectors() -> Floats:
    """Centred, unit-length BLOSUM62 rows for each letter code. Unknown is zero; padding has its own axis."""
    from Bio.Align import substitution_matrices

    blosum = substitution_matrices.load("BLOSUM62")
    scores = np.array([[blosum[row][column] for column in AMINO_ACIDS] for row in AMINO_ACIDS])
    scores -= scores.mean(axis=0)
    vectors = np.zeros(ONE_HOT.shape, dtype=np.float32)
    vectors[: len(scores), : len(scores)] = scores / np.linalg.norm(scores, axis=1, keepdims=True)
    vectors[PADDING, -1] = 1
    return vectors


class _Kernel(ABC):
    @abstractmethod
    def add_expansion(self, out: Floats, tracks: Tracks, rows: Rows, coefficients: Floats) -> None:
        """Add the result of `expand` to an array from `new_output`."""

    def expand(self, tracks: Tracks, rows: Rows, coefficients: Floats) -> Floats:
        """kernel(windows at rows, landmarks) @ coefficients, the latter as panels."""
        out = loops.new_output(len(rows), coefficients)
        self.add_expansion(out, tracks, rows, coefficients)
        return out[: len(rows)]


class PositionKernel(_Kernel):
    """exp(-sum_p |weight_p letters[residue_p] - landmark_p|^2), scored as a product of table entries.

    letters (codes, E), weights (positions,), landmarks (m, positions * E).
    """

    def __init__(self, letters: Floats, weights: Floats, landmarks: Floats) -> None:
        self.letters, self.weights, self.landmarks = letters, weights, landmarks
        scaled = weights[:, None, None] * letters.astype(np.float64)
        centres = landmarks.reshape(len(landmarks), len(weights), -1).astype(np.float64)
        distances = (
            np.square(scaled).sum(axis=2)[:, :, None]
            - 2 * np.einsum("pce,mpe->pcm", scaled, centres)
            + np.square(centres).sum(axis=2).T[:, None, :]
        )
        self._table = loops.to_panels(np.exp(-distances).reshape(-1, len(landmarks)))

    def arrays(self) -> dict[str, NDArray]:
        return {"letters": self.letters, "weights": self.weights, "landmarks": self.landmarks}

    def add_expansion(self, out: Floats, tracks: Tracks, rows: Rows, coefficients: Floats) -> None:
        reach = len(self.weights) // 2
        loops.expand_product(out, tracks[RESIDUE_TRACK], rows, reach, self._table, coefficients)


class ProjectionKernel(_Kernel):
    """exp(-|windows @ projection - landmark|^2).

    projection (D, rank) with rows in the order of `gather_windows`, landmarks (m, rank).
    """

    def __init__(
        self, windows: Mapping[str, int], widths: Mapping[str, int], projection: NDArray, landmarks: Floats
    ) -> None:
        self.projection, self.landmarks = projection, landmarks
        self._blocks = []
        start = 0
        for name, positions in windows.items():
            block = projection[start : start + positions * widths[name]].astype(np.float64)
            start += len(block)
            if name == RESIDUE_TRACK:
                by_position = block.reshape(positions, widths[name], -1)
                block = np.einsum("ce,per->pcr", ONE_HOT, by_position).reshape(-1, block.shape[1])
            self._blocks.append((name, positions // 2, loops.to_panels(block)))
        self._landmark_panels = loops.to_panels(2 / np.log(2) * landmarks.T)
        self._landmark_terms = loops.to_panels(-np.square(landmarks).sum(axis=1)[None] / np.log(2))

    def arrays(self) -> dict[str, NDArray]:
        return {"projection": self.projection, "landmarks": self.landmarks}

    def add_expansion(self, out: Floats, tracks: Tracks, rows: Rows, coefficients: Floats) -> None:
        points = loops.new_output(len(rows), self._blocks[0][2])
        for name, reach, panels in self._blocks:
            add = loops.add_lookups if name == RESIDUE_TRACK else loops.add_products
            add(points, tracks[name], rows, reach, panels)
        loops.expand_gaussian(out, points, self._landmark_panels, self._landmark_terms, coefficients)


WindowKernel = PositionKernel | ProjectionKernel


def landmark_gram(kernel: WindowKernel) -> NDArray[np.float64]:
    """The kernel between every pair of landmarks, shape (m, m)."""
    from scipy.spatial.distance import cdist

    return np.exp(-cdist(kernel.landmarks, kernel.landmarks, "sqeuclidean"))
