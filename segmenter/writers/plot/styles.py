"""How a target is shown, worked out from its description. Figures and the page both follow this."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.errors import InputError
from segmenter.records import LabelledProtein, Prediction
from segmenter.targets import Target
from segmenter.targets.disorder import DISORDER
from segmenter.targets.target import UNLABELLED

UNKNOWN = " "  # in a string of states: nothing was observed, or an alignment has a gap
DISORDERED = "D"
MASK_MEANING = "disordered: other states mean little"

Predictions = Prediction | Iterable[Prediction]
Observations = Iterable[LabelledProtein] | Mapping[str, LabelledProtein]


class Stack(NamedTuple):
    """The classes of a probability track. What they leave empty is the background class."""

    rising: list[str]  # from the foot up
    hanging: list[str]  # from the top down


def several(predictions: Predictions) -> Iterable[Prediction]:
    return [predictions] if isinstance(predictions, Prediction) else predictions


def has_cartoon(target: Target) -> bool:
    """Letters alone do not tell: burial has a B and an E too."""
    return all(STATE_NAMES.get(state.letter) == state.name for state in target.states)


def stack_of(target: Target) -> Stack:
    shown = [letter for letter in target.classes if letter != target.background]
    if not has_cartoon(target):
        return Stack(shown, [])
    rising = [letter for family in "HC" for letter in shown if family_of(letter) == family]
    return Stack(rising, [letter for letter in shown if family_of(letter) == "E"])


def quantity_name(target: Target) -> str:
    """A short name is taken for an abbreviation."""
    return target.quantity.upper() if len(target.quantity) <= 3 else target.quantity


def quantity_range(target: Target) -> tuple[float, float]:
    values = [state.value for state in target.states]
    return min(0.0, *values), max(1.0, *values)


def on_track(target: Target, values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Values of the target's quantity as heights from 0 to 1."""
    low, high = quantity_range(target)
    return np.clip((values - low) / (high - low), 0, 1)


def disorder_mask(prediction: Prediction, target: Target) -> str:
    """A letter for each residue: DISORDERED where the states of `target` mean little."""
    disorder = prediction.outputs.get(DISORDER.name)
    return disorder.states if disorder and target.name != DISORDER.name else UNKNOWN * len(prediction)


def by_id(observed: Observations) -> Mapping[str, LabelledProtein]:
    return observed if isinstance(observed, Mapping) else {chain.protein.id: chain for chain in observed}


def observation_of(prediction: Prediction, observed: Mapping[str, LabelledProtein]) -> LabelledProtein | None:
    chain = observed.get(prediction.id)
    if chain is not None and chain.protein.sequence != prediction.sequence:
        raise InputError(f"{prediction.id}: the observed chain's sequence is not the predicted one")
    return chain


def observed_states(prediction: Prediction, chain: LabelledProtein | None) -> dict[str, str]:
    """The states of each target that `chain` has labels for, with UNKNOWN where it has none."""
    states = {}
    for name, output in prediction.outputs.items() if chain else ():
        labels = output.target.observe(chain)
        if (labels != UNLABELLED).any():
            states[name] = "".join(np.where(labels == UNLABELLED, UNKNOWN, np.array(output.classes)[labels]))
    return states


def facts_of(prediction: Prediction, observed: Mapping[str, str]) -> list[str]:
    """Short phrases for a chain's heading."""
    protein = prediction.protein
    facts = [f"chain {protein.chain}"] if protein.chain else []
    facts.append(counted(len(prediction), "residue"))
    if protein.depth is not None:
        facts.append(f"profile of {counted(protein.depth, 'sequence')}")
    for name in list(observed)[:1]:
        pairs = zip(observed[name], prediction.outputs[name].states, strict=True)
        agreement = np.mean([seen == said for seen, said in pairs if seen != UNKNOWN])
        facts.append(f"{name} {agreement:.0%} as observed")
    return facts


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
