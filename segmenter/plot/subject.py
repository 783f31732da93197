"""One chain as a picture shows it: its prediction, what was observed, and which residues are drawn."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter._util.text import counted
from segmenter.errors import InputError
from segmenter.plot import styles
from segmenter.plot.styles import UNKNOWN, Style
from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.records.protein import Hit
from segmenter.targets.target import UNLABELLED, runs_of

Predictions = Prediction | Iterable[Prediction]
Observations = Iterable[LabelledProtein] | Mapping[str, LabelledProtein]

_NEARBY = 40  # residues on each side
RESIDUE_NUMBER = re.compile(r"(-?\d+)(.*)")


@dataclass(frozen=True)
class Excerpt:
    """How to number a chain, and then which of its numbers to draw, both ends included."""

    range: tuple[int, int] | None = None
    first_number: int | None = None

    def __post_init__(self) -> None:
        if self.range is not None and (len(self.range) != 2 or self.range[0] > self.range[1]):
            raise ValueError(f"range takes a first and a last number, as in (94, 312), not {self.range}")

    def renumber(self, numbers: Sequence[str], length: int) -> Sequence[str]:
        """A structure's numbers all move by the same amount, so they keep their jumps and insertion codes."""
        if self.first_number is None:
            return numbers
        parsed = list(map(RESIDUE_NUMBER.fullmatch, numbers))
        first = next((int(match[1]) - index for index, match in enumerate(parsed) if match), None)
        if first is None:
            return [str(self.first_number + index) for index in range(length)]
        return [f"{int(match[1]) - first + self.first_number}{match[2]}" if match else "" for match in parsed]

    def locate(self, numbers: Sequence[str], length: int, name: str) -> tuple[int, int]:
        """The slice from the first residue that is in the range to the last."""
        if self.range is None:
            return 0, length
        low, high = self.range
        parsed = enumerate(map(RESIDUE_NUMBER.fullmatch, numbers))
        known = {index: int(match[1]) for index, match in parsed if match}
        known = known or {index: index + 1 for index in range(length)}
        inside = [index for index, number in known.items() if low <= number <= high]
        if not inside:
            raise InputError(
                f"{name}: nothing is numbered {low} to {high}; "
                f"its numbers run from {min(known.values())} to {max(known.values())}"
            )
        return inside[0], inside[-1] + 1


class ChainLayer(NamedTuple):
    """One target of one chain."""

    output: Output
    style: Style
    observed: str  # the observed states, with UNKNOWN where there are none; or empty
    readings: Mapping[str, NDArray[np.floating]]  # the observed values by name, with NaN for unknown
    is_drawn: bool


class TemplateLane(NamedTuple):
    """A chain's templates, spelt with a letter each so that they are drawn like states."""

    letters: str  # the one that counts most at each residue, or UNKNOWN
    stretches: str  # the one that does so most often nearby, whose name is written there
    hits: Mapping[str, Hit]  # by letter, in their order along the chain

    @classmethod
    def of(cls, prediction: Prediction) -> "TemplateLane":
        found, first = prediction.templates, ord(UNKNOWN) + 1
        if found is None:
            return cls(UNKNOWN * len(prediction), UNKNOWN * len(prediction), {})
        letters, stretches = (
            "".join(map(chr, (indices + first).tolist()))
            for indices in (found.leading, _commonest_nearby(found.leading))
        )
        used = dict.fromkeys(letters.replace(UNKNOWN, ""))
        return cls(letters, stretches, {letter: found.hits[ord(letter) - first] for letter in used})


def _commonest_nearby(leading: NDArray[np.int32]) -> NDArray[np.int32]:
    """Templates that are equally close take the lead in turns, in runs too short for a name."""
    commonest, most = np.full_like(leading, -1), np.zeros(len(leading))
    for index in np.unique(leading[leading >= 0]):
        first, last = np.flatnonzero(leading == index)[[0, -1]]
        span = slice(first, last + 1)
        votes = np.convolve(leading[span] == index, np.hanning(2 * _NEARBY + 1))[_NEARBY:-_NEARBY]
        commonest[span] = np.where(votes > most[span], index, commonest[span])
        most[span] = np.maximum(votes, most[span])
    return commonest


class Subject:
    """Residues `start` to `end` of a prediction, as a slice. `numbers` is empty if they count from 1."""

    def __init__(self, prediction: Prediction, chain: LabelledProtein | None, excerpt: Excerpt) -> None:
        if chain is not None and chain.protein.sequence != prediction.sequence:
            raise InputError(f"{prediction.id}: the observed chain's sequence is not the predicted one")
        self.prediction = prediction
        self.numbers = excerpt.renumber(prediction.protein.numbers, len(prediction))
        self.start, self.end = excerpt.locate(self.numbers, len(prediction), prediction.id)
        self.summary = prediction.summary
        self.templates = TemplateLane.of(prediction)
        self.mask = styles.disorder_mask(prediction)
        self.layers = [
            _layer(output, chain, is_first=index == 0)
            for index, output in enumerate(prediction.outputs.values())
        ]

    @property
    def drawn(self) -> list[ChainLayer]:
        return [layer for layer in self.layers if layer.is_drawn]

    def number(self, position: int) -> str:
        """What the ruler calls the residue at this position, counted from 1."""
        return (self.numbers[position - 1] or f"position {position}") if self.numbers else str(position)

    def ranges(self, regions: Iterable[tuple[int, int]]) -> str:
        return ", ".join(f"{self.number(start)}..{self.number(end)}" for start, end in regions)

    def describe_template(self, letter: str) -> str:
        hit, letters = self.templates.hits[letter], self.templates.letters
        runs = runs_of(letter, letters)
        places = self.ranges(runs)
        if len(runs) > 3:
            places = f"{letters.count(letter):,} of the residues {self.ranges([(runs[0][0], runs[-1][1])])}"
        return f"{hit.name}, {styles.percent(hit.identity)}% identical, at {places}"

    def facts(self) -> list[str]:
        """Short phrases for the heading."""
        protein, length = self.prediction.protein, len(self.prediction)
        facts = [f"chain {protein.chain}"] if protein.chain else []
        if self.end - self.start == length:
            facts.append(counted(length, "residue"))
        else:
            facts.append(f"residues {self.number(self.start + 1)} to {self.number(self.end)}")
        if protein.depth is not None:
            facts.append(f"profile of {counted(protein.depth, 'sequence')}")
        layer, shown = self.layers[0], slice(self.start, self.end)
        pairs = zip(layer.observed[shown], layer.output.states[shown], strict=False)
        if agreeing := [seen == said for seen, said in pairs if seen != UNKNOWN]:
            facts.append(f"{np.mean(agreeing):.0%} as observed")
        return facts


def _layer(output: Output, chain: LabelledProtein | None, *, is_first: bool) -> ChainLayer:
    target, observed, readings = output.target, "", {}
    style = styles.style_of(target, is_first=is_first)
    if chain is not None:
        labels = target.observe(chain)
        if (labels != UNLABELLED).any():
            observed = "".join(np.where(labels == UNLABELLED, UNKNOWN, np.array(output.classes)[labels]))
        readings = {name: chain.annotations[name] for name in output.values if name in chain.annotations}
    if target.values and not style.has_lane:
        observed = ""  # the readings say more than their classes
    is_blank = styles.is_blank(target, output.states + observed)
    return ChainLayer(output, style, observed, readings, is_drawn=is_first or not is_blank)


def several(predictions: Predictions) -> Iterable[Prediction]:
    return [predictions] if isinstance(predictions, Prediction) else predictions


def subjects(predictions: Predictions, observed: Observations, excerpt: Excerpt) -> Iterator[Subject]:
    """A mapping is read as each prediction comes, so the caller may still be filling it."""
    known = observed if isinstance(observed, Mapping) else {chain.protein.id: chain for chain in observed}
    for prediction in several(predictions):
        yield Subject(prediction, known.get(prediction.id), excerpt)
