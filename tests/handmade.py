"""Predictions and labels made by hand, for tests that need no model."""

import re

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, DSSP_STATES
from segmenter.records import LabelledProtein, Output, Prediction, Protein
from segmenter.targets import target_of_classes

THREE = ("H", "E", "C")
EIGHT = tuple(DSSP_STATES)


def protein(length, name="p", description="", source=""):
    return Protein(name, (AMINO_ACIDS * (length // 20 + 1))[:length], description, source=source)


def predicted(states, name="p", classes=THREE, top=0.8, description=""):
    """A prediction that gives `top` to each residue's state, and shares the rest evenly."""
    chosen = np.array(list(states))[:, None] == np.array(classes)
    probabilities = np.where(chosen, top, (1 - top) / (len(classes) - 1))
    return Prediction.of(
        protein(len(states), name, description), [Output(target_of_classes(classes), states, probabilities)]
    )


def labelled(states, mask=None, source=""):
    """`mask` is a string of 1 and 0."""
    scored = np.array([digit == "1" for digit in mask or "1" * len(states)])
    return LabelledProtein(protein(len(states), source=source), states, scored)


_OUT, _IN = "M{9,35}O+", "M{9,35}I+"
_HELICAL = f"I+({_OUT}{_IN})*({_OUT})?|(S{{11,80}}O+|O+(?=M))({_IN}{_OUT})*({_IN})?"
_BARREL = "(S{11,80})?I+(B{5,16}OO+B{5,16}II+)*B{5,16}OO+B{5,16}I+"
LEGAL_TOPOLOGY = re.compile(f"{_HELICAL}|{_BARREL}")
