"""Secondary structure, in DSSP's eight states and reduced to three."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import DSSP_STATES, REDUCED_STATES, STATE_NAMES, family_of
from segmenter.targets.target import UNLABELLED, Annotation, State, Target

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
_DSSP_TERMS = {
    "H": ("alpha_helix", "SO:0001117"),
    "G": ("three_ten_helix", "SO:0001119"),
    "I": ("pi_helix", "SO:0001118"),
    "E": ("beta_strand", "SO:0001111"),
    "B": ("polypeptide_secondary_structure", "SO:0001078"),
    "T": ("polypeptide_turn_motif", "SO:0001128"),
    "S": ("polypeptide_secondary_structure", "SO:0001078"),
    "C": ("peptide_coil", "SO:0100012"),
}
_THREE_STATE_TERMS = _DSSP_TERMS | {"H": ("peptide_helix", "SO:0001114")}
_ONE_TURN = 3

STATES = Annotation(
    "states",
    DSSP_STATES,
    # A table with both eight and three states is read for its eight.
    headings=(
        *("dssp8", "sst8", "ss8", "q8", "states", "dssp", "ss", "secondary_structure", "secstr"),
        *("dssp3", "sst3", "ss3", "q3", "expected", "structure", "state", "labels", "label", "target"),
    ),
    synonyms={**dict.fromkeys("LP-.~_ ", "C"), "X": "?"},  # P is DSSP 4's polyproline helix
)


def _labels(class_of_byte: NDArray[np.int8], chain: Any) -> NDArray[np.int8]:
    return np.where(chain.mask, class_of_byte[np.frombuffer(chain.states.encode(), np.uint8)], UNLABELLED)


def _target(name: str, title: str, reduction: str, terms: dict[str, tuple[str, str]]) -> Target:
    images = dict(zip(DSSP_STATES, REDUCED_STATES[reduction], strict=True))
    classes = [letter for letter in DSSP_STATES if letter in images.values()]
    states = tuple(
        State(
            letter,
            STATE_NAMES[letter],
            STATE_COLOURS[letter],
            shortest=_ONE_TURN if family_of(letter) == "H" else 1,
            term=terms[letter],
        )
        for letter in classes
    )
    class_of_byte = np.full(256, UNLABELLED, dtype=np.int8)
    class_of_byte[list(DSSP_STATES.encode())] = list(map(classes.index, images.values()))
    return Target(
        name,
        title,
        states,
        partial(_labels, class_of_byte),
        background="C",
        annotations=(STATES,),
        reduction=images,
        reduction_name=reduction,
    )


REDUCTIONS = {
    name: _target("ss3", "Secondary structure", name, _THREE_STATE_TERMS)
    for name in REDUCED_STATES
    if name != "none"
}
THREE_STATES = REDUCTIONS["standard"]
EIGHT_STATES = _target("ss8", "Eight states", "none", _DSSP_TERMS)
TARGETS = (THREE_STATES, EIGHT_STATES)
