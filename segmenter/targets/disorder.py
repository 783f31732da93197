"""Intrinsic disorder: residues that a crystal does not resolve, or that NMR finds mobile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.target import UNLABELLED, State, Target


def _labels(chain: Any) -> NDArray[np.integer]:
    if chain.disorder is None:
        return np.full(len(chain.states), UNLABELLED)
    return np.where(chain.disorder < 0, UNLABELLED, 1 - chain.disorder)


DISORDER = Target(
    "disorder",
    "Disorder",
    (State("D", "disordered", "#7B3294"), State("O", "ordered", "#D9D9D9")),
    _labels,
    background="O",
)
TARGETS = (DISORDER,)
