"""Training any of the five machines on explicit features, shape (n, D).

The weights W = features' c, shape (D, Q), are kept up to date as the dual variables change. Visiting an
example then costs D Q operations whatever n is, so an epoch is linear in n. This is how the cascade trains on
millions of residues: `nystrom` first turns their kernel into explicit features.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter.errors import InputError
from segmenter.svm import loops
from segmenter.svm.ascent import Ascent, Solution
from segmenter.svm.loops import combine_rows, score_rows
from segmenter.svm.problem import MACHINES, Problem
from segmenter.svm.weighting import checked_weights

HELD_BYTES = 1_000_000_000


class FeatureBlocks:
    """Held in memory while all `count` rows will fit, and else kept in `folder`.

    The files keep single precision. Whitened features differ in size by orders of magnitude, and the machines
    must be solved on the very numbers that prediction computes.
    """

    def __init__(self, count: int, folder: Path | None = None) -> None:
        self._count, self._folder = count, folder
        self._blocks: list[NDArray[np.floating] | Path] = []
        self.spans: list[slice] = []

    def append(self, rows: NDArray[np.floating]) -> None:
        start = self.spans[-1].stop if self.spans else 0
        self.spans.append(slice(start, start + len(rows)))
        if self._folder is None or self._count * rows[:1].nbytes <= HELD_BYTES:
            self._blocks.append(rows.view())
        else:
            np.save(path := self._folder / f"{start}.npy", rows)
            self._blocks.append(path)

    def __getitem__(self, index: int) -> NDArray[np.floating]:
        block = self._blocks[index]
        rows = np.load(block) if isinstance(block, Path) else block
        rows.flags.writeable = False  # or read-only input would compile every loop a second time
        return rows

    def __iter__(self) -> Iterator[tuple[slice, NDArray[np.floating]]]:
        return ((span, self[index]) for index, span in enumerate(self.spans))


__all__ = ["MACHINES", "Solution", "solve"]

Array = NDArray[np.float64]

_CENTRING_ROWS = 2048  # any centre gives the same optimum, so a sample's mean will do


def solve(
    features: NDArray[np.floating],
    labels: ArrayLike,
    n_classes: int,
    machine: str,
    *,
    C: float,
    tol: float,
    max_epochs: int,
    fit_intercept: bool = True,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
) -> Solution:
    """Minimise the machine's objective until the relative duality gap is at most `tol`.

    A run that stops early returns the better of its last and its averaged weights, with biases refitted to
    them.

    Parameters
    ----------
    features : C-contiguous float32 or float64 array of shape (n, D)
        Never copied.
    labels : array of shape (n,)
        Class indices.
    n_classes : int
        A class may have no example.
    machine : str
        One of `MACHINES`.
    C : float
        The weight of the loss.
    tol : float
    max_epochs : int
        An epoch is n visits to examples.
    fit_intercept : bool
        Whether to fit biases.
    seed : int
        Seeds the order of the visits.
    sample_weight : array of shape (n,), optional
        Multiplies each example's loss.
    """
    labels = np.ascontiguousarray(labels, dtype=np.int64)
    if features.ndim != 2 or labels.shape != features.shape[:1]:
        raise InputError(f"features of shape {features.shape} do not match labels of shape {labels.shape}")
    if features.dtype not in (np.float32, np.float64) or not features.flags.c_contiguous:
        raise InputError("features must be a C-contiguous float32 or float64 array")
    problem = Problem(
        machine, labels, n_classes, float(C), fit_intercept, checked_weights(sample_weight, len(labels))
    )
    blocks = FeatureBlocks(len(features))
    blocks.append(features)
    return solve_blocks(problem, blocks, tol, max_epochs, seed)


def solve_blocks(
    problem: Problem, features: FeatureBlocks, tol: float, max_epochs: int, seed: int
) -> Solution:
    """`solve`, visiting the blocks in random order. Each should be a fair sample of the examples."""
    return _FeatureAscent(problem, features, seed).run(tol, max_epochs)


class _FeatureAscent(Ascent):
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
        blocks, spent = len(self.features.spans), 0.0
        for index in self.random.permutation(blocks).tolist():
            visits, expansion, biases = self._sweep(index, planned)
            if not np.isfinite(expansion).all():
                raise InputError("the features contain NaN or infinity, or are too large")
            before, spent = epochs_done + spent, spent + visits / len(self.alpha)
            # With noisy labels the iterate jitters about the optimum. This mean favours recent epochs.
            share = 1 - (before / (epochs_done + spent)) ** 6
            self.mean_weights += share * (self.inverse_laplacian @ expansion - self.mean_weights)
            self.mean_biases += share * (biases - self.mean_biases)
        return spent

    def _sweep(self, index: int, epochs: float) -> tuple[int, Array, Array]:
        problem, span = self.problem, self.features.spans[index]
        return loops.sweep(
            problem.code,
            problem.C,
            self.features[index],
            self.centre,
            problem.labels[span],
            problem.sample_weight[span],
            np.empty((0, problem.n_classes)),
            self.inverse_laplacian,
            self.bias_scale,
            self.alpha[span],
            self.expansion,
            self.biases,
            int(np.ceil(epochs * (span.stop - span.start))),
            int(self.random.integers(2**31)),
        )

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
