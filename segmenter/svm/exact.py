"""Training on the exact kernel, by decomposition.

The kernel matrix (n, n) is never held whole. Each step chooses a working set of examples that break the
optimality (KKT) conditions, factorises their small kernel matrix into explicit features, and hands those to
the same compiled sweep as `solver` does. The scores of all n examples are then updated from cached kernel
rows. The result is the kernel expansion h_k(x) = sum_i c_ik kernel(x_i, x) + b_k, with c of shape (n, Q).
"""

from collections.abc import Callable, Iterator

import numpy as np

from segmenter._util.memory import MEGABYTE, TooLargeError, require_memory
from segmenter.svm.ascent import Ascent
from segmenter.svm.kernels import Matrix, factorise, row_blocks
from segmenter.svm.loops import Array, Indices, combine_rows, kkt_margins
from segmenter.svm.problem import Problem

_WORKING_SET = 256
_PASSES = 6  # over a working set; solving it any better is undone by the next one
_CENTRING_ROWS = 32


class KernelCache:
    """The `capacity` most recently used rows of a symmetric (n, n) matrix."""

    def __init__(self, compute_rows: Callable[[Indices], Matrix], size: int, capacity: int) -> None:
        self._compute_rows = compute_rows
        self._rows = np.empty((capacity, size))
        self._slot_of = np.full(size, -1)
        self._owner = np.full(capacity, -1)
        self._last_use = np.zeros(capacity, dtype=np.int64)
        self._clock = 0

    def block(self, indices: Indices) -> Array:
        """The square submatrix on at most `capacity` indices."""
        return self._rows[np.ix_(self._load(indices), indices)]

    def times(self, coefficients: Array) -> Array:
        """The matrix times `coefficients` (n, Q). Only the rows with a non-zero coefficient are needed."""
        capacity = len(self._rows)
        needed = np.flatnonzero(coefficients.any(axis=1))
        needed = needed[np.argsort(self._slot_of[needed] < 0, kind="stable")]  # use rows before evicting them
        product = np.zeros(coefficients.shape[::-1])
        for start in range(0, len(needed), capacity):
            indices = needed[start : start + capacity]
            by_slot = np.zeros((capacity, coefficients.shape[1]))
            by_slot[self._load(indices)] = coefficients[indices]
            product += combine_rows(self._rows, by_slot)
        return np.ascontiguousarray(product.T)

    def _load(self, indices: Indices) -> Indices:
        self._clock += 1
        slots = self._slot_of[indices]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = indices[slots < 0]
        if len(missing):
            freed = np.argsort(self._last_use, kind="stable")[: len(missing)]
            evicted = self._owner[freed]
            self._slot_of[evicted[evicted >= 0]] = -1
            self._slot_of[missing], self._owner[freed], self._last_use[freed] = freed, missing, self._clock
            for part in row_blocks(len(missing), len(self._slot_of)):
                self._rows[freed[part]] = self._compute_rows(missing[part])
        return self._slot_of[indices]


def _cache_capacity(n_examples: int, cache_size: float) -> int:
    """The kernel rows that fit in `cache_size` MB. Raises TooLargeError if they are too few to work with."""
    row_bytes = 8 * n_examples
    capacity = int(min(n_examples, cache_size * MEGABYTE / row_bytes))
    least = min(2 * _WORKING_SET, max(2, n_examples // 100))
    remedy = "set n_landmarks to train on a Nystrom approximation"
    if capacity < least:
        raise TooLargeError(
            f"the exact kernel problem on {n_examples:,} examples is too large for its memory: it needs "
            f"cache_size={np.ceil(least * row_bytes / MEGABYTE):.0f} (MB) or more, not {cache_size:g}; "
            f"raise it, or {remedy}"
        )
    require_memory(capacity * row_bytes, "the exact problem's kernel cache", f"lower cache_size, or {remedy}")
    return capacity


class KernelAscent(Ascent):
    """`kernel_rows(indices)` returns those rows of the kernel matrix, in a new array.

    The solution's weights are expansion coefficients (n, Q). An epoch is n places in working sets.
    """

    def __init__(
        self, problem: Problem, kernel_rows: Callable[[Indices], Matrix], cache_size: float, seed: int
    ) -> None:
        n_examples = len(problem.labels)
        capacity = _cache_capacity(n_examples, cache_size)
        sample = np.linspace(0, n_examples - 1, min(n_examples, _CENTRING_ROWS), dtype=np.intp)
        rows = kernel_rows(sample)
        # Each example's inner product with the centre, which is the sample's mean in feature space.
        along_centre = rows.mean(axis=0) if problem.fit_intercept else np.zeros(n_examples)
        centre_norm = along_centre[sample].mean()
        self.magnitude = float(np.abs(rows).max())
        super().__init__(problem, float(rows[:, sample].diagonal().mean() - centre_norm), seed)

        def centred_rows(indices: Indices) -> Matrix:
            block = kernel_rows(indices)
            block -= along_centre
            block -= (along_centre[indices] - centre_norm)[:, None]
            return block

        self.centring_sample, self.along_centre = sample, along_centre
        self.cache = KernelCache(centred_rows, n_examples, capacity)
        self.working_size = min(_WORKING_SET, capacity)
        self.working_set, self.working_features = np.empty(0, dtype=np.intp), np.empty((0, 0))
        # Coefficients and their products with the kernel are stacked, since they change in the same way.
        self.state = np.zeros((2, *self.alpha.shape))
        self.proximal_term = np.zeros_like(self.state)

    def advance(self, epochs_done: float, epochs_left: float) -> float:
        n_examples = len(self.alpha)
        n_steps = max(1, n_examples // (4 * self.working_size))
        for _ in range(n_steps):
            self._choose_working_set()
            self._improve_working_set()
        return n_steps * self.working_size / n_examples

    def _choose_working_set(self) -> None:
        problem = self.problem
        if len(self.working_set) == len(self.alpha):
            return
        scores = self.state[1] @ self.inverse_laplacian + self.biases
        margins = kkt_margins(problem.code, scores, problem.labels, problem.C * problem.weights, self.alpha)
        # The worst violators resemble one another, so a set of only those can hardly move, and took eight
        # times as many steps. The random factor makes the choice among violators only mildly greedy.
        priorities = margins * self.random.uniform(size=len(margins)) ** 10
        chosen = np.argpartition(priorities, self.working_size - 1)[: self.working_size]
        factor, order = factorise(self.cache.block(chosen), self.magnitude, tol=1e-13)
        self.working_set, self.working_features = chosen[order], np.ascontiguousarray(factor)
        self.working_features.flags.writeable = False  # shares the explicit solver's compiled sweep

    def _improve_working_set(self) -> None:
        chosen, features = self.working_set, self.working_features
        before, expansion = self.alpha[chosen], np.zeros((self.problem.n_classes, features.shape[1]))
        self.sweep(chosen, features, np.zeros(features.shape[1]), self.state[1, chosen], expansion, _PASSES)
        change = np.zeros_like(self.alpha)
        change[chosen] = self.problem.coefficients(self.alpha[chosen] - before, self.problem.labels[chosen])
        self.state[0] += change
        self.state[1] += self.cache.times(change)

    def running_gram(self) -> Array:
        return self.state[0].T @ self.state[1]

    def set_proximal_term(self, transform: Array) -> None:
        proximal_term = self.state @ transform.T
        self.state += proximal_term - self.proximal_term
        self.proximal_term = proximal_term

    def exact_gram(self, coefficients: Array) -> Array:
        return coefficients.T @ self.cache.times(coefficients)

    def candidates(self) -> Iterator[tuple[Array, Array]]:
        # Built from alpha, because the running coefficients of former support vectors are only nearly zero.
        coefficients = self.problem.coefficients(self.alpha, self.problem.labels)
        proximal = self.proximal_term[0].copy()
        if self.problem.fit_intercept:
            # Coefficients must sum to zero for the centre to drop out. Those of alpha nearly do already, and
            # the centring sample, whose centred features cancel, can absorb any sum at no cost.
            is_support = self.alpha.any(axis=1)
            coefficients[is_support] -= coefficients.sum(axis=0) / max(1, is_support.sum())
            proximal[self.centring_sample] -= proximal.sum(axis=0) / len(self.centring_sample)
        weights = (coefficients + proximal) @ self.inverse_laplacian
        yield weights, self.biases - self.along_centre @ weights

    def evaluate(self, weights: Array) -> tuple[Array, Array]:
        centred_scores = self.cache.times(weights)
        return centred_scores + self.along_centre @ weights, weights.T @ centred_scores
