"""Scoring predictions against observed structures, with bootstrap intervals over proteins."""

from segmenter.evaluation.bootstrap import Estimate, compare, estimate
from segmenter.evaluation.evaluating import evaluate
from segmenter.evaluation.results import Evaluation
from segmenter.evaluation.scores import Scores, TargetEvaluation, score
from segmenter.evaluation.topology import TopologyScores, score_topology

__all__ = [
    "Estimate",
    "Evaluation",
    "Scores",
    "TargetEvaluation",
    "TopologyScores",
    "compare",
    "estimate",
    "evaluate",
    "score",
    "score_topology",
]
