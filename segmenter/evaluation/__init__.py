"""Scoring predictions against observed structures, with bootstrap intervals over proteins."""

from segmenter.evaluation.bootstrap import Estimate, compare, estimate
from segmenter.evaluation.results import Evaluation, TargetEvaluation
from segmenter.evaluation.scores import Scores, score
from segmenter.evaluation.stages import evaluate

__all__ = ["Estimate", "Evaluation", "Scores", "TargetEvaluation", "compare", "estimate", "evaluate", "score"]
