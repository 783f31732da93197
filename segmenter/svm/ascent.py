"""The outer loop of training, which the solvers on explicit features and on the kernel share.

It raises the dual D of `problem` a few epochs at a time. When D levels off, it computes a feasible D and the
primal P of the current weights, and stops if the relative duality gap (P - D) / P is at most `tol`.

Biases add the equalities sum_i c_ik = 0, which an update of a single example cannot keep. They are met by the
method of multipliers: each example gets a constant feature B, so that b = b0 + B^2 sum_i c_i, and the
multipliers b0 are moved to b after each round. At convergence the equalities hold, and b is unpenalised.
B^2 is called `bias_scale`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segmenter.errors import InputError
from segmenter.svm import loops
from segmenter.svm.kernels import Matrix
from segmenter.svm.loops import Array, Indices
from segmenter.svm.pairs import PairMultipliers
from segmenter.svm.problem import Problem


@dataclass(frozen=True, eq=False)
class Solution:
    """A trained machine, whose scores are `features @ weights + biases`."""

    weights: Array  # (D, Q); from the kernel solver (n, Q), the features being kernel values
    biases: Array  # (Q,), summing to zero
    gram: Array  # (Q, Q), the inner products of the classes' weight vectors
    support: Indices  # the examples with a dual variable above zero
    primal_objective: float
    duality_gap: float  # the optimum is at least primal_objective * (1 - duality_gap)
    epochs: int
    converged: bool


class Ascent(ABC):
    """The state of the dual, and the steps that do not depend on how the weights are stored.

    With biases, translating the features changes nothing. Subclasses therefore centre them, which conditions
    the dual far better.
    """

    def __init__(self, problem: Problem, variance: float, seed: int) -> None:
        """`variance` is the mean squared norm of the centred features."""
        n_examples, n_classes = len(problem.labels), problem.n_classes
        self.problem = problem
        self.random = np.random.default_rng(seed)
        self.alpha = np.zeros((n_examples, n_classes))
        self.biases = np.zeros(n_classes)
        self._multipliers = np.zeros(n_classes)
        # The lower limit keeps biases moving if C or the features are tiny.
        least_bias_scale = 1 / (problem.C * problem.total_weight)
        self.bias_scale = max(variance / 10, least_bias_scale) if problem.fit_intercept else 0.0
        # The max-norm machine's weights are its expansion times this matrix; for the others it stays I.
        self._pairs = PairMultipliers(n_classes) if problem.machine == "maxnorm" else None
        self.inverse_laplacian = self._pairs.inverse_laplacian if self._pairs else np.eye(n_classes)

    @abstractmethod
    def advance(self, epochs_done: float, epochs_left: float) -> float:
        """Improve `alpha` and `biases` for a while, and return the number of epochs spent."""

    @abstractmethod
    def running_gram(self) -> Array:
        """The Gram matrix (Q, Q) of the expansion `sum_i c_ik phi(x_i)`, from running sums."""

    @abstractmethod
    def set_proximal_term(self, transform: Array) -> None:
        """For the max-norm machine: restart from `alpha`'s expansion plus `transform` times this one."""

    @abstractmethod
    def exact_gram(self, coefficients: Array) -> Array:
        """The Gram matrix (Q, Q) of the expansion with these coefficients (n, Q), computed afresh."""

    @abstractmethod
    def candidates(self) -> Iterator[tuple[Array, Array]]:
        """Primal points worth trying, as (weights, biases) for the uncentred features."""

    @abstractmethod
    def evaluate(self, weights: Array) -> tuple[Array, Array]:
        """The scores without biases (n, Q) and the inner products (Q, Q) of a candidate."""

    def sweep(
        self,
        examples: slice | Indices,
        features: Matrix,
        centre: Matrix,
        scores: Array,
        expansion: Matrix,
        passes: float,
    ) -> tuple[int, Array, Array]:
        """`loops.sweep` over some examples, given their features and any scores that `expansion` lacks."""
        problem, alpha = self.problem, self.alpha[examples]
        visits_and_means = loops.sweep(
            problem.code,
            features,
            centre,
            problem.labels[examples],
            problem.C * problem.weights[examples],
            scores,
            self.inverse_laplacian,
            self.bias_scale,
            alpha,
            expansion,
            self.biases,
            int(np.ceil(passes * len(alpha))),
            int(self.random.integers(2**31)),
        )
        self.alpha[examples] = alpha
        return visits_and_means

    def run(self, tol: float, max_epochs: int) -> Solution:
        """Train until the gap is at most `tol`. A run that stops short has its biases refitted."""
        epochs, next_check, previous, gap = 0.0, 0.0, 0.0, 1.0
        while True:
            epochs += self.advance(epochs, max_epochs - epochs)
            is_last = epochs >= max_epochs
            gram = self.running_gram()
            estimate = self.problem.dual(self.alpha, float(np.vdot(gram, self.inverse_laplacian)))
            # A certificate costs several passes, and is hopeless while the dual climbs by more than tol.
            has_settled = abs(estimate - previous) <= max(tol, gap / 1000) * abs(estimate)
            if is_last or (has_settled and epochs >= next_check):
                solution = self._certify(tol, min(int(np.ceil(epochs)), max_epochs), refit_biases=is_last)
                if is_last or solution.converged:
                    return solution
                gap = solution.duality_gap
                next_check = epochs * (1.1 if gap < 2 * tol else 1.3) + 2
            previous = estimate
            self.biases, self._multipliers = 2 * self.biases - self._multipliers, self.biases
            if self._pairs:
                self._pairs.update(self.inverse_laplacian @ gram @ self.inverse_laplacian)
                self.set_proximal_term(self._pairs.proximal_matrix @ self.inverse_laplacian)
                self.inverse_laplacian = self._pairs.inverse_laplacian

    def _certify(self, tol: float, epochs: int, refit_biases: bool) -> Solution:
        problem = self.problem
        feasible = problem.feasible(self.alpha)
        gram = self.exact_gram(problem.coefficients(feasible, problem.labels))
        dual = max(
            0.0, problem.dual(feasible, self._pairs.least_penalty(gram) if self._pairs else gram.trace())
        )
        del feasible

        def assess(weights: Array, biases: Array) -> tuple[float, Array, Array, Array, Array]:
            scores, gram = self.evaluate(weights)
            biases = biases - biases.mean()
            return problem.primal(scores, biases, gram), weights, biases, scores, gram

        trials = (assess(*candidate) for candidate in self.candidates())
        primal, weights, biases, scores, gram = min(trials, key=lambda trial: trial[0])
        if not np.isfinite(primal):
            raise InputError("the objective is not finite: scale the features, and check them for NaN")
        if refit_biases and problem.fit_intercept:
            refitted = problem.best_biases(scores, biases)
            if (lowered := problem.primal(scores, refitted, gram)) < primal:
                primal, biases = lowered, refitted
        gap = max(0.0, 1 - dual / primal)
        support = np.flatnonzero(self.alpha.any(axis=1))
        return Solution(weights, biases, gram, support, primal, gap, epochs, gap <= tol)
