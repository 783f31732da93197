"""Burial: ordered ranges of relative solvent accessibility (RSA)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.target import UNLABELLED, State, Target

CUTS = (0.1, 0.25, 0.5)


def _labels(chain: Any) -> NDArray[np.integer]:
    if chain.rsa is None:
        return np.full(len(chain.states), UNLABELLED)
    return np.where(np.isnan(chain.rsa), UNLABELLED, np.digitize(chain.rsa, np.array(CUTS, np.float32)))


# The values are the mean RSA of each range in ProMod3's structures.
BURIAL = Target(
    "burial",
    "Burial",
    (
        State("B", "buried", "#253494", value=0.024),
        State("P", "partly buried", "#2C7FB8", value=0.171),
        State("M", "moderately exposed", "#7FCDBB", value=0.366),
        State("E", "exposed", "#EDF8B1", value=0.624),
    ),
    _labels,
    quantity="rsa",
)
TARGETS = (BURIAL,)
