"""The values that pass between readers, models and writers."""

from segmenter.records.labelled import LabelledProtein
from segmenter.records.output import Output, Segment
from segmenter.records.prediction import Prediction
from segmenter.records.protein import Hit, Protein, Templates

__all__ = ["Hit", "LabelledProtein", "Output", "Prediction", "Protein", "Segment", "Templates"]
