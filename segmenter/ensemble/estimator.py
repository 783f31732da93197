"""The linear ensemble as an estimator: Problem 2 of Guermeur (2013).

Fitting minimises a mean loss over the polytope of weights. Each step replaces the loss by its quadratic
model, minimises that by gradient projection, and moves towards the result. It stops on the Frank-Wolfe gap,
which bounds how much lower the loss can go. The l1 loss is linear, so its optimum is a vertex (Problem 3).
"""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from segmenter._util.checks import encode_labels, finite_floats
from segmenter.ensemble.losses import FLOOR, CrossEntropy, Quadratic, Sample
from segmenter.ensemble.polytope import Array, best_vertex, frank_wolfe_gap, minimise_quadratic, split_weights
from segmenter.errors import InputError

LOSSES = ("cross-entropy", "quadratic", "l1")

_SUM_TOLERANCE = 1e-3  # admits probabilities that were rounded to four places, or to half precision
_NEGLIGIBLE_GAP = 1e-10  # a relative gap means nothing when the classifiers are perfect


class LinearEnsemble(ClassifierMixin, BaseEstimator):
    """A linear map from N classifiers' probabilities to probabilities: `g_k = sum_jl coef_[k, j, l] P[j, l]`.

    Inputs `P` have shape (examples, classifiers, classes), and should come from examples that the
    classifiers were not trained on.

    Parameters
    ----------
    loss : str
        "cross-entropy" or "quadratic", which estimate the class posteriors, or "l1", whose closed-form
        solution selects one classifier.
    convex : bool
        Learn only a weighted mean of the classifiers.
    tol : float
        Stop when the Frank-Wolfe gap is at most this fraction of the objective.
    max_iter : int
        The most quadratic models to minimise. Each costs up to two passes over the data.

    Attributes
    ----------
    coef_ : array of shape (Q, N, Q)
        beta, equal to `classifier_weights_[:, None] * class_weights_`.
    classifier_weights_ : array of shape (N,)
        Theta, summing to 1.
    class_weights_ : array of shape (Q, N, Q)
        theta. Column `[:, j, l]` shares classifier j's output l among the classes.
    objective_, gap_ : float
        The mean training loss, and the Frank-Wolfe gap. No loss is below `objective_ - gap_`.
    classes_ : array of shape (Q,)
        The label of each column.
    n_iter_ : int
        Quadratic models minimised.
    """

    def __init__(
        self, loss: str = "cross-entropy", convex: bool = False, tol: float = 1e-5, max_iter: int = 100
    ) -> None:
        self.loss = loss
        self.convex = convex
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, P: ArrayLike, y: ArrayLike) -> Self:
        """Find the weights with the least mean loss.

        Parameters
        ----------
        P : array of shape (n, N, Q)
            Each classifier's probabilities.
        y : array of shape (n,)
            Q distinct labels, sorted like the columns, or column indices if a class is absent.
        """
        self.check_settings()
        probabilities = _as_probabilities(P)
        self.classes_, labels = encode_labels(y, len(probabilities), probabilities.shape[2])
        sample = Sample(probabilities, labels)
        if self.loss == "l1":
            gradient = -2 * sample.class_sums()
            self.coef_ = best_vertex(gradient, self.convex)
            self.objective_, self.gap_, self.n_iter_ = 2 + float(np.vdot(gradient, self.coef_)), 0.0, 0
        else:
            self._descend(sample)
        self.classifier_weights_, self.class_weights_ = split_weights(self.coef_)
        return self

    def check_settings(self) -> None:
        """Raise InputError for parameters that `fit` would refuse."""
        if self.loss not in LOSSES:
            raise InputError(f"unknown loss {self.loss!r}; choose from {', '.join(LOSSES)}")
        if not (self.tol >= 0 and self.max_iter >= 1):
            raise InputError(f"need tol >= 0 and max_iter >= 1, not {self.tol} and {self.max_iter}")

    def predict_proba(self, P: ArrayLike) -> Array:
        """Probabilities of shape (n, Q). Each is raised by 1e-12, so none is zero.

        Parameters
        ----------
        P : array of shape (n, N, Q)
            Each classifier's probabilities.
        """
        check_is_fitted(self)
        probabilities = _as_probabilities(P)
        if probabilities.shape[1:] != self.coef_.shape[1:]:
            raise InputError(
                f"P's rows have shape {probabilities.shape[1:]}, not {self.coef_.shape[1:]} as in fit"
            )
        chunks = np.array_split(probabilities, len(probabilities) // 4096 + 1)
        combined = np.vstack([np.tensordot(chunk, self.coef_, axes=((1, 2), (1, 2))) for chunk in chunks])
        combined = np.maximum(combined, 0) + FLOOR
        return combined / combined.sum(axis=1, keepdims=True)

    def predict(self, P: ArrayLike) -> NDArray:
        """The most probable label of each example.

        Parameters
        ----------
        P : array of shape (n, N, Q)
            Each classifier's probabilities.
        """
        columns = self.predict_proba(P).argmax(axis=1)
        return self.classes_[columns]

    def _descend(self, sample: Sample) -> None:
        """Gradient projection on successive quadratic models of the loss.

        Correlated classifiers need thousands of projection steps. On a model, those do not touch the data.
        """
        loss = Quadratic(sample) if self.loss == "quadratic" else CrossEntropy(sample)
        (n_classes, n_classifiers, _), convex = sample.shape, bool(self.convex)
        theta = np.eye(n_classes) if convex else 0.9 * np.eye(n_classes) + 0.1 / n_classes
        beta = np.repeat(theta[:, None, :], n_classifiers, axis=1) / n_classifiers
        for iteration in range(self.max_iter + 1):
            objective, gradient, hessians = loss.derivatives(beta)
            gap = frank_wolfe_gap(beta, gradient, convex)
            allowed_gap = max(self.tol * objective, _NEGLIGIBLE_GAP)
            if gap <= allowed_gap or iteration == self.max_iter:
                break
            target = minimise_quadratic(beta, gradient, hessians, convex, max(gap / 100, allowed_gap / 4))
            length = loss.step_length(beta, target - beta)
            beta = (1 - length) * beta + length * target
        if gap > allowed_gap:
            message = (
                f"the ensemble stopped with a gap of {gap:.2g} on a loss of {objective:.4g}; raise max_iter"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.coef_, self.objective_, self.gap_, self.n_iter_ = beta, objective, gap, iteration


def _as_probabilities(P: ArrayLike) -> NDArray[np.floating]:
    array = finite_floats(P, "P")
    if array.ndim != 3 or array.shape[2] < 2:
        raise InputError(f"P must have shape (examples, classifiers, classes >= 2), not {array.shape}")
    is_wrong = np.abs(np.einsum("ijl->ij", array) - 1) > _SUM_TOLERANCE
    if array.min() < -1e-9:
        is_wrong |= array.min(axis=2) < -1e-9
    if is_wrong.any():
        example, classifier = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        raise InputError(
            f"P[{example}, {classifier}] = {array[example, classifier]} is not a row of probabilities, "
            "non-negative and summing to 1; calibrate scores first"
        )
    return array
