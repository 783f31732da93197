"""Burial: ordered ranges of relative solvent accessibility (RSA)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.target import UNLABELLED, Annotation, State, Target, Value

CUTS = (0.1, 0.25, 0.5)
_FINE_CUTS = (0.02, 0.1, 0.25, 0.375, 0.5, 0.65, 0.8)
# The mean RSA of each range in ProMod3's structures.
_MEANS = (0.024, 0.171, 0.366, 0.624)
_FINE_MEANS = (0.003, 0.055, 0.171, 0.311, 0.434, 0.566, 0.709, 0.875)
# A mean over uncertain classes shrinks towards the middle of the scale. Stretching it back keeps its
# correlation, lowers its absolute error, and puts more residues in the right range.
_MIDDLE, _STRETCH = 0.24, 1.25
_READ_OUT = tuple(_MIDDLE + _STRETCH * (mean - _MIDDLE) for mean in _FINE_MEANS)


def _labels(cuts: tuple[float, ...], chain: Any) -> NDArray[np.integer]:
    return np.where(np.isnan(chain.rsa), UNLABELLED, np.digitize(chain.rsa, np.array(cuts, np.float32)))


_FOUR_RANGES = Target(
    "burial",
    "Burial",
    (
        State("B", "buried", "#253494"),
        State("P", "partly buried", "#2C7FB8"),
        State("M", "moderately exposed", "#7FCDBB"),
        State("E", "exposed", "#EDF8B1"),
    ),
    partial(_labels, CUTS),
    annotations=(Annotation("rsa", bounds=(0, 1), headings=("rasa", "rel_asa")),),
    values=(Value("rsa", "RSA", _MEANS, cuts=CUTS),),
    reduction=dict(zip("12345678", "BBPMMEEE", strict=True)),
)
# An expected value cannot pass the mean of the last class, so reading out high RSA takes narrower ranges.
_EIGHT_RANGES = replace(
    _FOUR_RANGES,
    states=tuple(
        replace(_FOUR_RANGES.state(letter), letter=digit) for digit, letter in _FOUR_RANGES.reduction.items()
    ),
    labels=partial(_labels, _FINE_CUTS),
    values=(Value("rsa", "RSA", _READ_OUT, cuts=_FINE_CUTS),),
)
BURIAL = replace(_FOUR_RANGES, subclasses=_EIGHT_RANGES)
TARGETS = (BURIAL,)
