"""Predictions laid out in the columns of their alignment, and what most of them agree on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.plot.membrane import is_blank
from segmenter.plot.styles import UNKNOWN, disorder_mask
from segmenter.records import Prediction

MOST_ALIGNED_ROWS = 50  # what one page holds


class Family:
    """The rows of one alignment. Its strings have a letter for each column, and UNKNOWN in a gap."""

    def __init__(self, predictions: Iterable[Prediction]) -> None:
        self.rows = list(islice(predictions, MOST_ALIGNED_ROWS + 1))
        self.width = _common_width(self.rows)
        outputs = {name: [row.outputs[name] for row in self.rows] for name in self.rows[0].outputs}
        self.outputs = {
            name: own
            for index, (name, own) in enumerate(outputs.items())
            if index == 0 or not all(is_blank(output.target, output.states) for output in own)
        }
        self.targets = [own[0].target for own in self.outputs.values()]
        self.places = [
            np.array(row.protein.columns) - 1 if row.protein.columns else np.arange(len(row))
            for row in self.rows
        ]
        self.sequences = self._gapped(row.sequence for row in self.rows)
        self.states = {name: self._gapped(each.states for each in own) for name, own in self.outputs.items()}
        self.masks = self._gapped(map(disorder_mask, self.rows))

    def spread(self, name: str) -> NDArray[np.float64]:
        """In each column, the most that two rows differ in the probability of one class. Shape (width,)."""
        shape = self.width, len(self.rows[0].outputs[name].classes)
        least, most = np.ones(shape), np.zeros(shape)
        for output, places in zip(self.outputs[name], self.places, strict=True):
            least[places] = np.minimum(least[places], output.probabilities)
            most[places] = np.maximum(most[places], output.probabilities)
        return np.maximum(most - least, 0).max(axis=1)

    def _gapped(self, strings: Iterable[str]) -> list[str]:
        grid = np.full((len(self.rows), self.width), UNKNOWN)
        for line, places, letters in zip(grid, self.places, strings, strict=True):
            line[places] = list(letters)
        return ["".join(line) for line in grid]


def consensus(rows: Sequence[str]) -> str:
    """Each column's commonest letter, or a gap where most rows have one. The earliest row settles a tie."""
    letters = []
    for column in zip(*rows, strict=True):
        counts = Counter(column)
        excess_of_gaps = 2 * counts.pop(UNKNOWN, 0) - len(column)
        is_gap = excess_of_gaps > 0 or (excess_of_gaps == 0 and column[0] == UNKNOWN)
        letters.append(UNKNOWN if is_gap else counts.most_common(1)[0][0])
    return "".join(letters)


def _common_width(rows: list[Prediction]) -> int:
    if not rows:
        raise InputError("nothing to draw")
    if len(rows) > MOST_ALIGNED_ROWS:
        raise InputError(
            f"a figure stacks at most {MOST_ALIGNED_ROWS} rows of an alignment: choose some with --id, "
            "or write an HTML page or a table"
        )
    first, *others = rows
    width = first.protein.width or len(first)
    for row in others:
        if (own := row.protein.width or len(row)) != width:
            raise InputError(
                f"not one alignment: {first.id} has {width:,} columns and {row.id} has {own:,}",
                row.protein.source,
                row.protein.line,
            )
        if _classes(row) != _classes(first):
            raise InputError(f"{row.id}: its targets differ from those of {first.id}")
    return width


def _classes(prediction: Prediction) -> dict[str, tuple[str, ...]]:
    return {name: output.classes for name, output in prediction.outputs.items()}
