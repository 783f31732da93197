"""Training any of the five machines on explicit features, shape (n, D).

The weights W = features' c, shape (D, Q), are kept up to date as the dual variables change. Visiting an
example then costs D Q operations whatever n is, so an epoch is linear in n. This is how the cascade trains on
millions of residues: `nystrom` first turns their kernel into explicit features.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from segmenter.errors import InputError
from segmenter.svm.ascent import Ascent
from segmenter.svm.kernels import Matrix
from segmenter.svm.loops import Array, combine_rows, score_rows
from segmenter.svm.problem import Problem

HELD_BYTES = 1_000_000_000
_CENTRING_ROWS = 2048  # any centre gives the same optimum, so a sample's mean will do


class FeatureBlocks:
    """C-contiguous blocks of rows. They are held uncopied if all `count` rows fit, and else kept in `folder`.

    The files keep single precision. Whitened features differ in size by orders of magnitude, and the machines
    must be solved on the very numbers that prediction computes.
    """

    def __init__(self, blocks: Iterable[Matrix], count: int = 0, folder: Path | None = None) -> None:
        self._blocks: list[Matrix | Path] = []
        self.spans: list[slice] = []
        start = 0
        for rows in blocks:
            self.spans.append(slice(start, start + len(rows)))
            if folder is None or count * rows[:1].nbytes <= HELD_BYTES:
                self._blocks.append(rows.view())
            else:
                np.save(path := folder / f"{start}.npy", rows)
                self._blocks.append(path)
            start += len(rows)

    def __getitem__(self, index: int) -> Matrix:
        block = self._blocks[index]
        rows = np.load(block) if isinstance(block, Path) else block
        rows.flags.writeable = False  # or read-only input would compile every loop a second time
        return rows

    def __iter__(self) -> Iterator[tuple[slice, Matrix]]:
        return ((span, self[index]) for index, span in enumerate(self.spans))


class FeatureAscent(Ascent):
    """Visits the blocks in random order, so each should be a fair sample of the examples.

    An epoch is n visits to examples. The solution has the better of the last and the averaged weights.
    """

    def __init__(self, problem: Problem, features: FeatureBlocks, seed: int) -> None:
        self.features, first = features, features[0]
        sample = first[:: max(1, len(first) // _CENTRING_ROWS)]
        self.centre = sample.mean(axis=0) if problem.fit_intercept else np.zeros_like(first[0])
        super().__init__(problem, float(np.square(sample - self.centre).sum(axis=1).mean()), seed)
        self.expansion = np.zeros((problem.n_classes, first.shape[1]), dtype=first.dtype)
        self.proximal_term = np.zeros_like(self.expansion)
        self.mean_weights = np.zeros(self.expansion.shape)
        self.mean_biases = np.zeros(problem.n_classes)

    def advance(self, epochs_done: float, epochs_left: float) -> float:
        # Early on, examples set aside soon matter again; later, most of the work is on the few still moving.
        planned = min(1 + epochs_done / 4, 5, epochs_left)
        spans, spent, no_scores = self.features.spans, 0.0, np.empty((0, self.problem.n_classes))
        for index in self.random.permutation(len(spans)).tolist():
            visits, expansion, biases = self.sweep(
                spans[index], self.features[index], self.centre, no_scores, self.expansion, planned
            )
            if not np.isfinite(expansion).all():
                raise InputError("the features contain NaN or infinity, or are too large")
            before, spent = epochs_done + spent, spent + visits / len(self.alpha)
            # With noisy labels the iterate jitters about the optimum. This mean favours recent epochs.
            share = 1 - (before / (epochs_done + spent)) ** 6
            self.mean_weights += share * (self.inverse_laplacian @ expansion - self.mean_weights)
            self.mean_biases += share * (biases - self.mean_biases)
        return spent

    def running_gram(self) -> Array:
        expansion = self.expansion.astype(np.float64)
        return expansion @ expansion.T

    def set_proximal_term(self, transform: Array) -> None:
        proximal_term = (transform @ self.expansion).astype(self.expansion.dtype)
        self.expansion += proximal_term - self.proximal_term
        self.proximal_term = proximal_term

    def exact_gram(self, coefficients: Array) -> Array:
        expansion = np.sum([combine_rows(rows, coefficients[span]) for span, rows in self.features], axis=0)
        return expansion @ expansion.T

    def candidates(self) -> Iterator[tuple[Array, Array]]:
        latest = self.inverse_laplacian @ self.expansion
        for weights, biases in ((latest, self.biases), (self.mean_weights, self.mean_biases)):
            weights = weights - weights.mean(axis=0)  # rounding must not break the sum-to-zero constraint
            yield np.ascontiguousarray(weights.T), biases - weights @ self.centre

    def evaluate(self, weights: Array) -> tuple[Array, Array]:
        scores, by_class = np.empty(self.alpha.shape), np.ascontiguousarray(weights.T)
        for span, rows in self.features:
            scores[span] = score_rows(rows, by_class)
        return scores, weights.T @ weights
