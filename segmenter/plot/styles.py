"""How a target is drawn, worked out from its description. Figures and the report both follow this."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.records import Prediction
from segmenter.targets import State, Target, Value
from segmenter.targets.disorder import DISORDER
from segmenter.targets.topology import TOPOLOGY

UNKNOWN = " "  # in a string of states: nothing was observed, or an alignment has a gap
DISORDERED = "D"
MASK_MEANING = "disordered, so structure means little"

MEMBRANE_FEATURES = "SMB"  # the other two classes are loops
# The top and foot of each class's bar, and of the membrane, from -1 (outside) to 1 (inside).
MEMBRANE_EXTENTS = {"S": (-1.0, -0.1), "M": (-1.0, 1.0), "B": (-1.0, 1.0), "O": (-1.0, -0.8), "I": (0.8, 1.0)}
BILAYER = (-0.5, 0.5)

# The least identity of each shade of a template, in percent, with its colour and its key.
TEMPLATE_SHADES = (
    (0, "#D5EBC8", "template under 40% identical"),
    (40, "#A5D494", "40 to 69%"),
    (70, "#66B86B", "70% or more"),
)

Symbols = Literal["cartoon", "membrane", "strip"]

_FAMILY_LABELS = {"H": "Helix probability", "E": "Strand probability", "C": "Turn or bend"}


class Track(NamedTuple):
    """A graph along the chain, read from its foot: a continuous value, or else stacked probabilities."""

    label: str
    letters: str = ""
    value: Value | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.value.bounds if self.value else (0, 1)

    def heights(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Values as heights from 0 to 1."""
        low, high = self.bounds
        return np.clip((values - low) / (high - low), 0, 1)


class Style(NamedTuple):
    """What one target puts under the sequence."""

    symbols: Symbols  # how its states are drawn, observed ones too
    has_lane: bool  # if not, its tracks stand for its states
    tracks: tuple[Track, ...]
    is_masked: bool  # it describes a fold, and so is hatched where the chain is disordered


def style_of(target: Target, *, is_first: bool) -> Style:
    """The first target is drawn in full. Each later one takes a single line, or one for each value."""
    letters = "".join(letter for letter in target.classes if letter != target.background)
    if target.values:
        tracks = tuple(Track(value.title, value=value) for value in target.values)
        return Style("strip", is_first and not _has_angles(target), tracks, is_masked=True)
    if has_cartoon(target):
        tracks = tuple(
            Track(label, own)
            for family, label in _FAMILY_LABELS.items()
            if (own := "".join(letter for letter in letters if family_of(letter) == family))
        )
        return Style("cartoon", True, tracks * is_first, is_masked=True)
    if is_topology(target):
        letters = "".join(letter for letter in letters if letter in MEMBRANE_FEATURES)
        return Style("membrane", True, (Track("Probability", letters),) * is_first, is_masked=False)
    if len(letters) == 1 and not is_first:
        return Style("strip", False, (Track(f"{target.title} probability", letters),), is_masked=False)
    return Style("strip", True, (Track("Probability", letters),) * is_first, is_masked=False)


def has_cartoon(target: Target) -> bool:
    """Letters alone do not tell: burial has a B and an E too."""
    return all(STATE_NAMES.get(state.letter) == state.name for state in target.states)


def is_topology(target: Target) -> bool:
    return all(state in TOPOLOGY.states for state in target.states)


def is_blank(target: Target, states: str) -> bool:
    """Whether this is a topology with no signal peptide and no membrane segment, and so nothing to draw."""
    return is_topology(target) and not any(letter in states for letter in MEMBRANE_FEATURES)


def name_of(state: State, target: Target) -> str:
    """A class that has no name but its letter needs its target's to be understood."""
    return f"{target.title} {state.letter}" if state.name == state.letter else state.name


def percent(fraction: float) -> int:
    """Rounded, but never up to 100: a mutant is not identical to its template."""
    return min(round(100 * fraction), 99 + (fraction == 1))


def template_shade(identity: float) -> int:
    """An index into TEMPLATE_SHADES."""
    return sum(percent(identity) >= least for least, _, _ in TEMPLATE_SHADES[1:])


def _has_angles(target: Target) -> bool:
    return any(value.circular for value in target.values)


def report_targets(targets: Sequence[Target]) -> tuple[Target, ...]:
    """Those of a model's targets that a report shows unless the user chooses: all but angles."""
    return (targets[0], *(target for target in targets[1:] if not _has_angles(target)))


def figure_targets(targets: Sequence[Target]) -> tuple[Target, ...]:
    """The same for a figure, which has one cartoon at most, and continuous values at the foot."""
    first, *others = offered = report_targets(targets)
    further_cartoons = list(filter(has_cartoon, offered))[1:]
    kept = [target for target in others if target not in further_cartoons]
    return (first, *sorted(kept, key=lambda target: bool(target.values)))


def disorder_mask(prediction: Prediction) -> str:
    """A letter for each residue, which is DISORDERED where a fold's states mean little."""
    output = prediction.outputs.get(DISORDER.name)
    if output is None or DISORDER.state(DISORDERED) not in output.target.states:
        return UNKNOWN * len(prediction)
    return output.states
