"""The table with one row for each protein."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import family_of
from segmenter.records import Output, Prediction
from segmenter.records.table import TARGETS_BEFORE_PLACES, is_secondary
from segmenter.targets import Target, Value
from segmenter.writers.cells import PLACES, as_text, header_row, one_line, table_row
from segmenter.writers.contents import Contents, require_distinct

_FAMILIES = {"H": "helix", "E": "strand", "C": "coil"}


def summary_header(contents: Contents) -> bytes:
    blocks = [_statistic_names(target, is_first=not index) for index, target in enumerate(contents.targets)]
    blocks.insert(TARGETS_BEFORE_PLACES, ["depth"] * contents.profiled)
    names = ["id", "length", *(name for block in blocks for name in block), "description"]
    names += contents.fact_columns
    require_distinct(names)
    return header_row(names)


def summary_row(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    protein = prediction.protein
    blocks = [
        _statistics(each, is_first=not index) for index, each in enumerate(contents.outputs(prediction))
    ]
    blocks.insert(TARGETS_BEFORE_PLACES, [_fact_cell(protein.depth)] * contents.profiled)
    cells = [as_text(protein.id), str(len(prediction)), *(cell for block in blocks for cell in block)]
    yield table_row([*cells, *map(_fact_cell, [protein.description, *contents.facts(prediction).values()])])


def _statistic_names(target: Target, *, is_first: bool) -> list[str]:
    if is_first and is_secondary(target):
        shares = list(_FAMILIES.values())
    else:
        shares = [f"{target.name}_{letter}" for letter in target.classes]
    confidence = "mean_confidence" if is_first else f"{target.name}_mean_confidence"
    return [*shares, confidence, *(f"mean_{value.name}" for value in target.values)]


def _statistics(output: Output, *, is_first: bool) -> list[str]:
    states, letters = output.states, output.classes
    if is_first and is_secondary(output.target):
        states, letters = family_of(states), tuple(_FAMILIES)
    return [
        *(f"{states.count(letter) / len(states):.4f}" for letter in letters),
        f"{int(output.confidence.sum()) / len(states):.2f}",
        *(f"{_mean(value, output.values[value.name]):.4f}" for value in output.target.values),
    ]


def _mean(value: Value, readings: NDArray[np.float64]) -> float:
    if value.circular:
        return float(np.angle(np.exp(1j * np.radians(readings)).sum(), deg=True))
    return float(readings.mean())


def _fact_cell(fact: Any) -> str:
    """Nothing for None, and "4..26,40..62" for a list of segments. A spreadsheet takes 4-26 for a date."""
    if isinstance(fact, list):
        fact = ",".join("..".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in fact)
    if isinstance(fact, float | np.floating):
        return f"{fact:.{PLACES}f}"
    return as_text(one_line(fact)) if isinstance(fact, str) else "" if fact is None else str(fact)
