"""The table with one row for each protein."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import family_of
from segmenter.records import Output, Prediction
from segmenter.records.table import TARGETS_BEFORE_PLACES
from segmenter.targets import Target, Value
from segmenter.writers.cells import header_row, one_line, table_cell
from segmenter.writers.layout import Layout, is_secondary, require_distinct

_FAMILIES = {"H": "helix", "E": "strand", "C": "coil"}


def fact_names(target: Target) -> list[str]:
    """What this target says about a whole protein, such as "signal_end"."""
    return list(target.summarise(""))


def with_hiding_targets(targets: Sequence[Target], available: Sequence[Target]) -> tuple[Target, ...]:
    """What to predict for a summary of `targets`. It takes topology to tell a signal from disorder."""
    names = {target.name for target in targets}
    return (*targets, *(each for each in available if each.name not in names and names & set(each.hides)))


def summary_header(layout: Layout) -> bytes:
    blocks = [_statistic_names(target, is_first=not index) for index, target in enumerate(layout.targets)]
    blocks.insert(TARGETS_BEFORE_PLACES, ["depth"] * layout.profiled)
    names = ["id", "length", *(name for block in blocks for name in block)]
    if layout.described:
        names += ["description", *(name for target in _by_facts(layout) for name in fact_names(target))]
    require_distinct(names)
    return header_row(names)


def summary_row(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    protein = prediction.protein
    shown = {target.name: prediction.shown(target.name) for target in layout.targets}
    blocks = [_statistics(output, is_first=not index) for index, output in enumerate(shown.values())]
    blocks.insert(TARGETS_BEFORE_PLACES, [_fact_cell(protein.depth)] * layout.profiled)
    cells = [table_cell(protein.id), str(len(prediction)), *(cell for block in blocks for cell in block)]
    if layout.described:
        cells.append(table_cell(one_line(protein.description)))
        for target in _by_facts(layout):
            cells += map(_fact_cell, target.summarise(shown[target.name].states).values())
    yield ("\t".join(cells) + "\n").encode()


def _by_facts(layout: Layout) -> list[Target]:
    """The target with most to say leads, so these columns do not move with the order of the request."""
    return sorted(layout.targets, key=lambda target: (-len(fact_names(target)), target.name))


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
    """Nothing for None, and "4-26,40-62" for a list of segments."""
    if isinstance(fact, list):
        fact = ",".join("-".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in fact)
    return table_cell(fact) if isinstance(fact, str) else "" if fact is None else str(fact)
