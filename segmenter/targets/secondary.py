"""Secondary structure, in DSSP's eight states and reduced to three."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import SCHEMES, STATE_NAMES, Scheme, family_of
from segmenter.targets.target import UNLABELLED, State, Target

# Okabe and Ito's colour-blind-safe palette, with helices warm and strands blue, and two greys.
STATE_COLOURS = {
    "H": "#D55E00",
    "G": "#E69F00",
    "I": "#CC79A7",
    "E": "#0072B2",
    "B": "#56B4E9",
    "T": "#009E73",
    "S": "#4D4D4D",
    "C": "#B3B3B3",
}
_ONE_TURN = 3


def _labels(scheme: Scheme, chain: Any) -> NDArray[np.int64]:
    return np.where(chain.mask, scheme.encode(chain.states), UNLABELLED)


def _target(name: str, title: str, scheme: Scheme) -> Target:
    states = tuple(
        State(
            letter, STATE_NAMES[letter], STATE_COLOURS[letter], _ONE_TURN if family_of(letter) == "H" else 1
        )
        for letter in scheme.classes
    )
    return Target(name, title, states, partial(_labels, scheme), background="C")


REDUCTIONS = {
    name: _target("ss3", "Secondary structure", scheme) for name, scheme in SCHEMES.items() if name != "none"
}
THREE_STATES = REDUCTIONS["standard"]
EIGHT_STATES = _target("ss8", "Eight states", SCHEMES["none"])
TARGETS = (THREE_STATES, EIGHT_STATES)
