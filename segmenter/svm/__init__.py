"""Multi-class support vector machines, trained in one step."""

from segmenter.svm.estimator import MSVC

__all__ = ["MSVC"]
