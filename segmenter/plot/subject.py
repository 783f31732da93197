"""One chain as a picture shows it: its prediction, what was observed, and which residues are drawn."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.plot import membrane, styles
from segmenter.plot.numbering import Excerpt
from segmenter.plot.styles import UNKNOWN, Style
from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.targets.target import UNLABELLED

Predictions = Prediction | Iterable[Prediction]
Observations = Iterable[LabelledProtein] | Mapping[str, LabelledProtein]


class Layer(NamedTuple):
    """One target of one chain."""

    output: Output
    style: Style
    observed: str  # the observed states, with UNKNOWN where there are none; or empty
    readings: Mapping[str, NDArray[np.floating]]  # the observed values by name, with NaN for unknown
    is_drawn: bool


class Subject:
    """Residues `start` to `end` of a prediction, as a slice. `numbers` is empty if they count from 1."""

    def __init__(self, prediction: Prediction, chain: LabelledProtein | None, excerpt: Excerpt) -> None:
        if chain is not None and chain.protein.sequence != prediction.sequence:
            raise InputError(f"{prediction.id}: the observed chain's sequence is not the predicted one")
        self.prediction = prediction
        self.numbers = excerpt.renumber(prediction.protein.numbers, len(prediction))
        self.start, self.end = excerpt.locate(self.numbers, len(prediction), prediction.id)
        self.mask = styles.disorder_mask(prediction)
        self.layers = [
            _layer(output, chain, is_first=index == 0)
            for index, output in enumerate(prediction.outputs.values())
        ]

    @property
    def drawn(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.is_drawn]

    def facts(self) -> list[str]:
        """Short phrases for the heading."""
        protein, length = self.prediction.protein, len(self.prediction)
        facts = [f"chain {protein.chain}"] if protein.chain else []
        if self.end - self.start == length:
            facts.append(counted(length, "residue"))
        else:
            first, last = (self.numbers[at] if self.numbers else at + 1 for at in (self.start, self.end - 1))
            facts.append(f"residues {first} to {last}")
        if summary := membrane.summary_of(self.prediction):
            facts += membrane.facts_of(summary)
        if protein.depth is not None:
            facts.append(f"profile of {counted(protein.depth, 'sequence')}")
        layer, shown = self.layers[0], slice(self.start, self.end)
        pairs = zip(layer.observed[shown], layer.output.states[shown], strict=False)
        if agreeing := [seen == said for seen, said in pairs if seen != UNKNOWN]:
            facts.append(f"{np.mean(agreeing):.0%} as observed")
        return facts


def _layer(output: Output, chain: LabelledProtein | None, *, is_first: bool) -> Layer:
    target, observed, readings = output.target, "", {}
    style = styles.style_of(target, is_first=is_first)
    if chain is not None:
        labels = target.observe(chain)
        if (labels != UNLABELLED).any():
            observed = "".join(np.where(labels == UNLABELLED, UNKNOWN, np.array(output.classes)[labels]))
        readings = {name: chain.annotations[name] for name in output.values if name in chain.annotations}
    if target.values and not style.has_lane:
        observed = ""  # the readings say more than their classes
    is_blank = membrane.is_blank(target, output.states + observed)
    return Layer(output, style, observed, readings, is_drawn=is_first or not is_blank)


def several(predictions: Predictions) -> Iterable[Prediction]:
    return [predictions] if isinstance(predictions, Prediction) else predictions


def subjects(predictions: Predictions, observed: Observations, excerpt: Excerpt) -> Iterator[Subject]:
    """A mapping is read as each prediction comes, so the caller may still be filling it."""
    known = observed if isinstance(observed, Mapping) else {chain.protein.id: chain for chain in observed}
    for prediction in several(predictions):
        yield Subject(prediction, known.get(prediction.id), excerpt)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
