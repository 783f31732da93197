"""Stacking: classifiers, their calibration and a linear ensemble as one estimator.

This is the scheme of Guermeur (2013) for any table of examples, without the cascade's windows and HMM:

    X (n, D)  ->  N classifiers' scores (n, N, Q)  ->  calibrated probabilities (n, N, Q)  ->  LEM (n, Q)

A classifier is too confident on its own training examples. So the later stages learn from cross-validation,
in which each example is scored by a copy of the classifier that did not see it.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import check_cv, cross_val_predict
from sklearn.utils import assert_all_finite, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d

from segmenter.calibration import PolytomousCalibrator
from segmenter.ensemble import LinearEnsemble
from segmenter.errors import InputError

__all__ = ["StackedEnsemble"]

Array = NDArray[np.float64]

_LEAST_PROBABILITY = 1e-3  # trees and neighbours report zeros, whose logarithm would dominate calibration


class StackedEnsemble(ClassifierMixin, BaseEstimator):
    """Calibrate any classifiers and combine them with a `LinearEnsemble`.

    The calibrators and the ensemble learn from out-of-fold outputs. The classifiers are then refitted on all
    the data. `X` is passed to them as it is, so they decide what it may hold.

    Parameters
    ----------
    estimators : list of classifiers, or of (name, classifier) pairs
        Each needs `decision_function` or `predict_proba`. Searches reach their parameters as
        `name__parameter`; without names, as `0__C`.
    loss, convex
        Those of `LinearEnsemble`.
    cv : int, splitter or list of splits
        A number means stratified folds. Each example must be tested once.
    n_jobs : int, optional
        Classifiers fitted at a time.

    Attributes
    ----------
    estimators_, calibrators_ : list
        In the order of `estimators`. Their labels are indices into `classes_`.
    ensemble_ : LinearEnsemble
    classes_ : array of shape (Q,)
        The label of each column of `predict_proba`.
    """

    def __init__(
        self,
        estimators: Sequence[Any],
        *,
        loss: str = "cross-entropy",
        convex: bool = False,
        cv: Any = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.loss = loss
        self.convex = convex
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the classifiers, their calibrators and the ensemble.

        Parameters
        ----------
        X : array-like of n examples
            Whatever the classifiers take.
        y : array of shape (n,)
        groups : array of shape (n,), optional
            Goes to the splitter: with `cv=GroupKFold()`, related examples stay in one fold.
        """
        classifiers = self._checked_classifiers()
        ensemble = LinearEnsemble(self.loss, self.convex)
        ensemble.check_settings()
        targets = column_or_1d(y, warn=True)
        assert_all_finite(targets, input_name="y")
        check_classification_targets(targets)
        X, targets, groups = indexable(X, targets, groups)
        classes, labels = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class or none; fitting needs at least two")
        splits = list(check_cv(self.cv, labels, classifier=True).split(X, labels, groups))
        for train, _ in splits:
            if len(absent := np.setdiff1d(classes, targets[train])):
                raise InputError(
                    f"a training fold has no example of class {absent[0]}; change cv, or add some"
                )

        fitted = Parallel(self.n_jobs)(
            delayed(_fit_classifier)(classifier, X, labels, splits) for classifier in classifiers
        )
        self.estimators_, self.calibrators_, held_out = (list(column) for column in zip(*fitted, strict=True))
        self.ensemble_ = ensemble.fit(np.stack(held_out, axis=1), labels)
        self.classes_ = classes
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        return self

    def member_probabilities(self, X: Any) -> Array:
        """Each classifier's calibrated probabilities, shape (n, classifiers, Q).

        Parameters
        ----------
        X : array-like of n examples
            Whatever the classifiers take.
        """
        check_is_fitted(self)
        outputs = []
        for classifier, calibrator in zip(self.estimators_, self.calibrators_, strict=True):
            method = _output_method(classifier)
            outputs.append(calibrator.predict_proba(_as_scores(getattr(classifier, method)(X), method)))
        return np.stack(outputs, axis=1)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n, Q).

        Parameters
        ----------
        X : array-like of n examples
            Whatever the classifiers take.
        """
        probabilities = self.member_probabilities(X)
        return self.ensemble_.predict_proba(probabilities)

    def predict(self, X: Any) -> NDArray:
        """The most probable label of each example.

        Parameters
        ----------
        X : array-like of n examples
            Whatever the classifiers take.
        """
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name.

        Parameters
        ----------
        deep : bool
            Include those of the classifiers.
        """
        parameters = super().get_params(deep)
        for name, classifier in self._named() if deep else ():
            if hasattr(classifier, "get_params"):
                parameters |= {f"{name}__{key}": value for key, value in classifier.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters.

        Parameters
        ----------
        **parameters
            Named as by `get_params`.
        """
        self.estimators = parameters.pop("estimators", self.estimators)
        for name, classifier in self._named():
            if keys := [key for key in parameters if key.startswith(f"{name}__")]:
                classifier.set_params(**{key.removeprefix(f"{name}__"): parameters.pop(key) for key in keys})
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = [
            get_tags(classifier).input_tags
            for _, classifier in self._named()
            if isinstance(classifier, BaseEstimator)
        ]
        for tag in ("allow_nan", "pairwise", "sparse"):
            setattr(tags.input_tags, tag, bool(inputs) and all(getattr(each, tag) for each in inputs))
        return tags

    def _named(self) -> list[tuple[str, Any]]:
        """scikit-learn reads parameters before they are checked, so this accepts anything."""
        entries = self.estimators if isinstance(self.estimators, list | tuple) else ()
        return [
            entry if isinstance(entry, tuple) and len(entry) == 2 else (str(index), entry)
            for index, entry in enumerate(entries)
        ]

    def _checked_classifiers(self) -> list[Any]:
        named = self._named()
        if not named or len(dict(named)) < len(named):
            raise InputError("estimators must be a non-empty list of classifiers, with no name used twice")
        for name, classifier in named:
            if not (hasattr(classifier, "fit") and hasattr(classifier, _output_method(classifier))):
                raise InputError(f"estimator {name} needs fit, and decision_function or predict_proba")
            if getattr(classifier, "decision_function_shape", None) == "ovo":
                raise InputError(
                    f"estimator {name} must give one score per class: use decision_function_shape='ovr'"
                )
        return [classifier for _, classifier in named]


def _output_method(classifier: Any) -> str:
    return "decision_function" if hasattr(classifier, "decision_function") else "predict_proba"


def _as_scores(outputs: Array, method: str) -> Array:
    return np.log(outputs + _LEAST_PROBABILITY) if method == "predict_proba" else outputs


def _fit_classifier(
    classifier: Any, X: Any, y: NDArray, splits: list
) -> tuple[Any, PolytomousCalibrator, Array]:
    """The classifier fitted on everything, its calibrator, and its calibrated out-of-fold probabilities."""
    fitted = clone(classifier).fit(X, y)
    method = _output_method(fitted)
    scores = _as_scores(cross_val_predict(classifier, X, y, cv=splits, method=method), method)
    calibrator = PolytomousCalibrator().fit(scores, y)
    return fitted, calibrator, calibrator.predict_proba(scores)
