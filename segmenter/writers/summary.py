"""The table with one row for each protein."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import family_of
from segmenter.records import Output, Prediction
from segmenter.records.table import TARGETS_BEFORE_PLACES, by_name, is_secondary
from segmenter.targets import Value
from segmenter.writers.cells import as_text, fact_cell, header_row, table_row
from segmenter.writers.contents import Contents

_FAMILIES = {"H": "helix", "E": "strand", "C": "coil"}


def summary_header(contents: Contents) -> bytes:
    return header_row(_cells(contents.example, contents))


def summary_row(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    yield table_row(list(_cells(prediction, contents).values()))


def _cells(prediction: Prediction, contents: Contents) -> dict[str, str]:
    outputs = contents.outputs(prediction)
    blocks = [_statistics(output, is_first=output is outputs[0]) for output in outputs]
    if contents.profiled:
        blocks.insert(TARGETS_BEFORE_PLACES, [("depth", fact_cell(prediction.protein.depth))])
    facts = [("description", prediction.description), *contents.facts(prediction).items()]
    blocks.append([(name, fact_cell(fact)) for name, fact in facts])
    return by_name(chain([("id", as_text(prediction.id)), ("length", str(len(prediction)))], *blocks))


def _statistics(output: Output, *, is_first: bool) -> list[tuple[str, str]]:
    target, states = output.target, output.states
    if is_first and is_secondary(target):
        states, names = family_of(states), _FAMILIES
    else:
        names = {letter: f"{target.name}_{letter}" for letter in target.classes}
    confidence = "mean_confidence" if is_first else f"{target.name}_mean_confidence"
    return [
        *((name, f"{states.count(letter) / len(states):.4f}") for letter, name in names.items()),
        (confidence, f"{int(output.confidence.sum()) / len(states):.2f}"),
        *((f"mean_{each.name}", f"{_mean(each, output.values[each.name]):.4f}") for each in target.values),
    ]


def _mean(value: Value, readings: NDArray[np.float64]) -> float:
    if value.circular:
        return float(np.angle(np.exp(1j * np.radians(readings)).sum(), deg=True))
    return float(readings.mean())
