"""Calibration: the stage that turns a machine's scores into class probabilities.

An M-SVM's scores h, shape (n, Q), rank the classes, but their size says little. Each machine therefore gets
its own polytomous (multinomial) logistic regression, with a slope a_k and an offset o_k for each class:

    p_k(x) = exp(a_k h_k(x) + o_k) / sum_l exp(a_l h_l(x) + o_l)        shape (n, Q)

This is the post-processing of Guermeur (2013), which extends Platt's sigmoid to Q classes. The parameters
maximise the likelihood of examples that the machine was not trained on, since its scores on its own training
examples are too good. That problem is convex, and Newton's method solves it in a few steps.

The estimator here finds the parameters. The cascade stores them, and applies the same formula in a compiled
loop of its own.
"""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from segmenter._util.checks import encode_labels, finite_floats
from segmenter.errors import InputError

__all__ = ["PolytomousCalibrator"]

Array = NDArray[np.float64]

_CHUNK = 8192  # examples at a time, so that the temporaries stay in cache
_WARM_START_SIZE = 20_000


class PolytomousCalibrator(ClassifierMixin, BaseEstimator):
    """Polytomous logistic regression: `softmax(slopes_ * centred scores + offsets_)`.

    Fit it on scores of examples that the classifier was not trained on. Scores have shape (n, Q) and are
    centred across classes; for two classes, a vector (n,) in favour of the second will do.

    Parameters
    ----------
    ridge : float
        Penalty on the squared parameters, added to the summed (not the mean) log loss. It keeps them finite
        when the scores separate the classes, or when a class has no example.
    tol : float
        Newton's method stops when it expects the mean log loss to fall by less than this.
    max_iter : int
        The most Newton steps.

    Attributes
    ----------
    slopes_, offsets_ : arrays of shape (Q,)
        The last offset is zero.
    classes_ : array of shape (Q,)
        The label of each column.
    n_iter_ : int
        Newton steps taken.
    """

    def __init__(self, ridge: float = 1e-3, tol: float = 1e-12, max_iter: int = 100) -> None:
        self.ridge = ridge
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, scores: ArrayLike, y: ArrayLike) -> Self:
        """Find the slopes and offsets by maximum likelihood.

        Parameters
        ----------
        scores : array of shape (n, Q), or (n,) for two classes
        y : array of shape (n,)
            Q distinct labels, sorted like the columns, or column indices if a class is absent.
        """
        if not (0 < self.ridge < np.inf and self.tol >= 0 and self.max_iter >= 1):
            raise InputError("need ridge > 0, tol >= 0 and max_iter >= 1")
        centred = _centred(scores)
        n_examples, n_classes = centred.shape
        self.classes_, labels = encode_labels(y, n_examples, n_classes)
        scale = centred.std() or 1.0  # so that the ridge does not depend on the scores' unit
        by_class = np.ascontiguousarray(centred.T) / scale

        parameters = np.zeros(2 * n_classes)
        if (stride := n_examples // _WARM_START_SIZE) > 2:
            sample = np.ascontiguousarray(by_class[:, ::stride])
            parameters, _ = self._newton(sample, labels[::stride], parameters, ridge=max(self.ridge, 1.0))
        parameters, self.n_iter_ = self._newton(by_class, labels, parameters, self.ridge)
        if self.n_iter_ == self.max_iter:
            message = f"calibration did not converge in {self.max_iter} steps; raise max_iter or ridge"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.slopes_ = parameters[:n_classes] / scale
        self.offsets_ = parameters[n_classes:] - parameters[-1]
        return self

    def predict_proba(self, scores: ArrayLike) -> Array:
        """Probabilities of shape (n, Q).

        Parameters
        ----------
        scores : array of shape (n, Q), or (n,) for two classes
        """
        check_is_fitted(self)
        centred = _centred(scores)
        if centred.shape[1] != len(self.slopes_):
            raise InputError(f"scores have {centred.shape[1]} columns, but had {len(self.slopes_)} in fit")
        return softmax(self.slopes_ * centred + self.offsets_, axis=1)

    def predict(self, scores: ArrayLike) -> NDArray:
        """The most probable label, which need not be the one with the highest score.

        Parameters
        ----------
        scores : array of shape (n, Q), or (n,) for two classes
        """
        columns = self.predict_proba(scores).argmax(axis=1)
        return self.classes_[columns]

    def _newton(
        self, scores: Array, labels: NDArray[np.int64], start: Array, ridge: float
    ) -> tuple[Array, int]:
        parameters = start
        loss, gradient, hessian = _loss_and_derivatives(scores, labels, parameters, ridge)
        for iteration in range(self.max_iter):
            step = -np.linalg.solve(hessian, gradient)
            if -gradient @ step / 2 <= self.tol * len(labels):
                return parameters, iteration
            for length in 0.5 ** np.arange(40):
                trial = _loss_and_derivatives(scores, labels, parameters + length * step, ridge)
                if trial[0] < loss + 1e-4 * length * (gradient @ step):
                    break
            else:
                return parameters, iteration  # what is left to gain is below the rounding of the loss
            parameters = parameters + length * step
            loss, gradient, hessian = trial
        return parameters, self.max_iter


def _centred(scores: ArrayLike) -> Array:
    array = finite_floats(scores, "scores").astype(np.float64, copy=False)
    if array.ndim == 1:
        array = np.column_stack([np.zeros_like(array), array])
    if array.ndim != 2 or array.shape[1] < 2:
        raise InputError(f"scores must have shape (examples, classes >= 2), not {array.shape}")
    return array - array.mean(axis=1, keepdims=True)


def _loss_and_derivatives(
    scores: Array, labels: NDArray[np.int64], parameters: Array, ridge: float
) -> tuple[float, Array, Array]:
    """The penalised log loss, its gradient and its Hessian in (slopes, offsets), for scores (Q, n)."""
    n_classes = len(scores)
    slopes, offsets = parameters.reshape(2, n_classes, 1)
    loss, gradient = ridge * parameters @ parameters / 2, ridge * parameters
    hessian = ridge * np.eye(2 * n_classes)
    for start in range(0, len(labels), _CHUNK):
        chunk, truth = scores[:, start : start + _CHUNK], labels[start : start + _CHUNK]
        true_entries = (truth, np.arange(len(truth)))
        logits = slopes * chunk + offsets
        logits -= logits.max(axis=0)
        probabilities = np.exp(logits)
        totals = probabilities.sum(axis=0)
        probabilities /= totals
        loss += np.log(totals).sum() - logits[true_entries].sum()

        moments = np.vstack([probabilities * chunk, probabilities])
        expected = moments.sum(axis=1)
        observed = [np.bincount(truth, weights, n_classes) for weights in (chunk[true_entries], None)]
        gradient += expected - np.concatenate(observed)
        first, zeroth = np.diag(expected[:n_classes]), np.diag(expected[n_classes:])
        second = np.diag(np.einsum("ki,ki->k", moments[:n_classes], chunk))
        hessian += np.block([[second, first], [first, zeroth]]) - moments @ moments.T
    return float(loss), gradient, hessian
