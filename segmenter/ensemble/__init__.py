"""Linear ensemble methods: combining classifiers' probabilities into probabilities."""

from segmenter.ensemble.estimator import LinearEnsemble

__all__ = ["LinearEnsemble"]
