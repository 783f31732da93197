"""The values that pass between readers, models and writers."""

from segmenter.records.prediction import Output, Prediction, Segment
from segmenter.records.protein import LabelledProtein, Protein

__all__ = ["LabelledProtein", "Output", "Prediction", "Protein", "Segment"]
