"""The five machines as a scikit-learn classifier.

`MSVC` checks its input and chooses a solver: `solver` for the linear kernel, `nystrom` and then `solver` when
there are landmarks, and `exact` otherwise.
"""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from segmenter.errors import InputError
from segmenter.svm.ascent import Solution
from segmenter.svm.exact import KernelAscent
from segmenter.svm.kernels import KERNELS, Kernel, KernelColumns, Matrix, row_blocks
from segmenter.svm.loops import Array, Indices
from segmenter.svm.nystrom import nystrom_features
from segmenter.svm.problem import Problem, pair_distances
from segmenter.svm.solver import FeatureAscent, FeatureBlocks


class MSVC(ClassifierMixin, BaseEstimator):
    """A multi-class support vector machine that learns all its classes in one problem.

    Class k's score is `<w_k, phi(x)> + b_k`, and the objective is `sum_k ||w_k||^2 / 2 + C * sum_i loss_i`,
    with each loss multiplied by its example's sample weight and class weight.

    Parameters
    ----------
    machine : str
        "ww" (Weston-Watkins), "cs" (Crammer-Singer), "llw" (Lee-Lin-Wahba), "msvm2" (M-SVM2), or "maxnorm",
        which has the loss of "ww" and penalises `max ||w_k - w_l||^2 / 2` instead.
    C : float
        The weight of the loss.
    kernel, gamma, degree, coef0
        "linear", "rbf", "poly" or "precomputed", and its settings, as in `sklearn.svm.SVC`.
    n_landmarks : int, optional
        The number of random examples in a Nystrom approximation. By default the kernel is exact.
    fit_intercept : bool
        Whether to fit biases. They are not penalised.
    class_weight : dict or "balanced", optional
        A weight for each label, 1 for those left out. "balanced" gives every class the same total weight.
    tol : float
        Stop when the duality gap is at most this fraction of the objective.
    max_iter : int, optional
        The most epochs. By default 1,000, and more on small problems.
    cache_size : float
        Megabytes of kernel rows that the exact solver may keep.
    random_state : int, RandomState or None
        Seeds the landmarks and the order in which examples are visited.

    Attributes
    ----------
    primal_objective_, duality_gap_ : float
        The optimum is at least `primal_objective_ * (1 - duality_gap_)`.
    support_, support_vectors_
        The indices and rows of the examples with a non-zero dual variable.
    intercept_, class_weight_ : arrays of shape (Q,)
    coef_ : array of shape (Q, n_features)
        For the linear kernel.
    basis_, dual_coef_
        The scores are `kernel(x, X[basis_]) @ dual_coef_.T + intercept_`. The basis is the support vectors or
        the landmarks. Absent for the exact linear kernel.
    weight_distances_ : array of shape (Q, Q)
        `||w_k - w_l||`.
    margins_ : array of shape (Q, Q)
        The distance from the hyperplane between two classes within which their examples always incur a loss.
        Infinite where two weight vectors coincide, as on the diagonal.
    classes_, n_features_in_, n_iter_
        As elsewhere in scikit-learn.
    """

    def __init__(
        self,
        machine: str = "ww",
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        n_landmarks: int | None = None,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-3,
        max_iter: int | None = None,
        cache_size: float = 256,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.machine = machine
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the machine.

        Parameters
        ----------
        X : array of shape (n, n_features), or (n, n) for a precomputed kernel
            Linear and Nystrom training work in single precision if it is float32, which is twice as fast.
        y : array of shape (n,)
        sample_weight : array of shape (n,), optional
            A weight of 2 poses the same problem as giving the example twice, and 0 as leaving it out.
        """
        self._check_settings()
        points, targets = validate_data(self, X, y, dtype=[np.float64, np.float32], order="C")
        check_classification_targets(targets)
        classes, labels = np.unique(targets, return_inverse=True)
        counts = _checked_weights(sample_weight, len(labels))
        by_class = _class_weights(self.class_weight, classes, labels, counts)
        labels, weights = labels.astype(np.int64), by_class[labels] * counts
        problem = Problem(self.machine, labels, len(classes), float(self.C), self.fit_intercept, weights)
        if self.kernel == "precomputed":
            _check_symmetric(points)
        for stale in ("coef_", "basis_", "dual_coef_"):
            self.__dict__.pop(stale, None)

        solution = self._train(points, problem, counts)
        self.class_weight_ = by_class
        self.classes_, self.intercept_, self.n_iter_ = classes, solution.biases, solution.epochs
        self.primal_objective_, self.duality_gap_ = solution.primal_objective, solution.duality_gap
        self.support_ = solution.support
        self.support_vectors_ = np.empty((0, 0)) if self.kernel == "precomputed" else points[self.support_]
        self.weight_distances_ = pair_distances(solution.gram)
        with np.errstate(divide="ignore"):
            self.margins_ = problem.functional_margin / self.weight_distances_
        if not solution.converged:
            warnings.warn(
                f"the duality gap is {solution.duality_gap:.2g} after {solution.epochs} epochs, above "
                f"tol={self.tol:g}; scale the features, lower C, or raise max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Scores of shape (n, Q). With two classes, the second's lead over the first, shape (n,).

        Parameters
        ----------
        X : array of shape (n, n_features)
            For a precomputed kernel, its values against the training examples.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray:
        """The label with the highest score.

        Parameters
        ----------
        X : array
            As for `decision_function`.
        """
        columns = self._scores(X).argmax(axis=1)
        return self.classes_[columns]

    def hyperplane_distances(self, X: ArrayLike) -> Array:
        """Distances in feature space, shape (n, Q, Q).

        Entry `[i, k, l]` is from point i to the hyperplane between classes k and l, positive on k's side.

        Parameters
        ----------
        X : array
            As for `decision_function`.
        """
        scores = self._scores(X)
        leads = scores[:, :, None] - scores[:, None, :]
        with np.errstate(divide="ignore"):
            return np.divide(leads, self.weight_distances_, out=np.zeros_like(leads), where=leads != 0)

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "classes_")
        points = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        if hasattr(self, "coef_"):
            parts = [points[part] @ self.coef_.T for part in row_blocks(*points.shape)]
        else:
            blocks = row_blocks(len(points), len(self.basis_))
            parts = [self._basis_kernel(points[part]) @ self.dual_coef_.T for part in blocks]
        return np.vstack(parts) + self.intercept_

    def _train(self, X: Matrix, problem: Problem, counts: Array) -> Solution:
        random = check_random_state(self.random_state)
        seed = random.randint(2**31 - 1)
        limits = self.tol, self.max_iter or min(50_000, max(1000, 10**7 // len(X)))
        if self.kernel == "linear" and self.n_landmarks is None:
            solution = FeatureAscent(problem, FeatureBlocks([X]), seed).run(*limits)
            self.coef_ = solution.weights.T
            return solution

        kernel = Kernel(self.kernel, self._gamma_for(X, counts), int(self.degree), float(self.coef0))
        if self.n_landmarks is None:
            columns = KernelColumns(kernel, X, np.arange(len(X)))
            ascent = KernelAscent(problem, lambda rows: columns(X[rows]), self.cache_size, seed)
            solution = ascent.run(*limits)
            self.basis_ = np.flatnonzero(solution.weights.any(axis=1))
            self.dual_coef_ = solution.weights[self.basis_].T
        else:
            landmarks = random.permutation(np.flatnonzero(problem.weights))[: self.n_landmarks]
            self.basis_, transform, features = nystrom_features(kernel, X, landmarks)
            solution = FeatureAscent(problem, FeatureBlocks([features]), seed).run(*limits)
            self.dual_coef_ = (transform @ solution.weights).T
        if self.kernel == "linear":
            self.coef_ = self.dual_coef_ @ X[self.basis_]
        self._basis_kernel = KernelColumns(kernel, X, self.basis_)
        return solution

    def _gamma_for(self, X: Matrix, counts: Array) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        is_scaled = self.gamma == "scale" and self.kernel != "precomputed"
        variance = _weighted_variance(X, counts) if is_scaled else 1
        return 1 / (X.shape[1] * variance) if variance > 0 else 1.0

    def _check_settings(self) -> None:
        def at_least(value: Any, least: float, kind: type = Real) -> bool:
            return isinstance(value, kind) and least <= value < np.inf  # type: ignore[operator]

        def is_positive(value: Any) -> bool:
            return at_least(value, 0) and value > 0

        def is_count(value: Any) -> bool:
            return at_least(value, 1, Integral)

        count_or_none = "None or a positive integer"
        for name, is_valid, expected in (
            ("C", is_positive(self.C), "a positive number"),
            ("kernel", self.kernel in KERNELS, f"one of {', '.join(KERNELS)}"),
            ("gamma", self.gamma in ("scale", "auto") or is_positive(self.gamma), "scale, auto or positive"),
            ("degree", is_count(self.degree), "a positive integer"),
            ("coef0", at_least(self.coef0, 0), "zero or positive"),
            ("n_landmarks", self.n_landmarks is None or is_count(self.n_landmarks), count_or_none),
            ("fit_intercept", self.fit_intercept in (True, False), "True or False"),
            ("tol", at_least(self.tol, 0), "zero or positive"),
            ("max_iter", self.max_iter is None or is_count(self.max_iter), count_or_none),
            ("cache_size", is_positive(self.cache_size), "a positive number of megabytes"),
        ):
            if not is_valid:
                raise InputError(f"{name} must be {expected}, not {getattr(self, name)!r}")


def _check_symmetric(matrix: Matrix) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a precomputed kernel must be square, not of shape {matrix.shape}")
    allowed = 1e-5 * max(matrix.max(), -matrix.min())
    if any(np.abs(matrix[part] - matrix[:, part].T).max() > allowed for part in row_blocks(*matrix.shape)):
        raise InputError("a precomputed kernel must be symmetric")


def _checked_weights(weights: ArrayLike | None, length: int, name: str = "sample_weight") -> Array:
    if weights is None:
        return np.ones(length)
    try:
        array = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.shape != (length,):
        raise InputError(f"{name} must have shape ({length},), not {array.shape}")
    if (wrong := array[~np.isfinite(array) | (array < 0)]).size:
        raise InputError(f"{name} must be finite and not negative, but holds {wrong[0]}")
    return array


def _class_weights(setting: Any, classes: NDArray, labels: Indices, sample_weight: Array) -> Array:
    """The weight of each of `classes`, shape (Q,), from the parameter `class_weight`."""
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, Mapping):
        names = classes.tolist()
        # A fold may lack a class, so a stray label is an error only if it could be a mistyped one.
        stray = [key for key in setting if key not in names]
        if stray and any(name not in setting for name in names):
            raise InputError(f"class_weight names {stray[0]!r}, which is not among the classes {names}")
        return _checked_weights([setting.get(name, 1) for name in names], len(names), "class_weight")
    if not (isinstance(setting, str) and setting == "balanced"):
        raise InputError(f"class_weight must be None, 'balanced' or a dict of labels, not {setting!r}")
    totals = np.bincount(labels, sample_weight)
    return np.divide(
        totals.sum(), np.count_nonzero(totals) * totals, out=np.ones_like(totals), where=totals > 0
    )


def _weighted_variance(X: Matrix, sample_weight: Array) -> float:
    """The variance of all the entries of `X`, as if each row were repeated by its weight."""
    if (sample_weight == 1).all():
        return float(X.var(dtype=np.float64))
    means = X.mean(axis=1, dtype=np.float64)
    variances = X.var(axis=1, dtype=np.float64) + (means - np.average(means, weights=sample_weight)) ** 2
    return float(np.average(variances, weights=sample_weight))
