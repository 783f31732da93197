"""Scoring predictions against observed structures, with bootstrap intervals over proteins."""

from segmenter.evaluation.evaluating import evaluate
from segmenter.evaluation.results import Evaluation
from segmenter.evaluation.scores import compare, estimate, score
from segmenter.evaluation.topology import score_topology

__all__ = ["Evaluation", "compare", "estimate", "evaluate", "score", "score_topology"]
