"""The columns of a per-residue table, which the TSV, Parquet and DataFrames share."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from segmenter.errors import MissingExtraError, OutputError
from segmenter.records.output import Output
from segmenter.records.protein import Protein
from segmenter.targets import Target
from segmenter.targets.secondary import EIGHT_STATES, THREE_STATES

if TYPE_CHECKING:
    from pandas import DataFrame

# The columns that place a residue follow at most this many targets. They were last when no model had more,
# and a program may still count on where they are.
TARGETS_BEFORE_PLACES = 4


def is_secondary(target: Target) -> bool:
    return target.name in (THREE_STATES.name, EIGHT_STATES.name)


def value_names(target: Target, *, is_first: bool) -> list[str]:
    """The names of a target's probabilities, and then of its continuous values."""
    prefix = "" if is_first else f"{target.name}_"
    return [*(f"{prefix}p_{state}" for state in target.classes), *(value.name for value in target.values)]


def by_name(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A user's target may be called anything, and a reader would take one of two such columns at random."""
    table = {}
    for name, cells in columns:
        if name in table:
            raise OutputError(
                f"the table would have two columns named {name!r}; put the target of that name first, "
                "or choose a format such as jsonl"
            )
        table[name] = cells
    return table


def residue_columns(protein: Protein, outputs: Sequence[Output]) -> dict[str, Any]:
    """The cells of each column, or the one value that all its rows have."""
    blocks = []
    for index, output in enumerate(outputs):
        block: list[tuple[str, Any]] = [(output.target.name if index else "state", list(output.states))]
        if index == 0:
            block.append(("confidence", output.confidence.astype(np.int64)))
        values = *output.probabilities.T, *output.values.values()
        blocks.append([*block, *zip(value_names(output.target, is_first=index == 0), values, strict=True)])
    places: list[tuple[str, Any]] = [("column", list(protein.columns))] if protein.columns else []
    if protein.numbers:
        places += [("chain", protein.chain), ("number", list(protein.numbers))]
    blocks.insert(TARGETS_BEFORE_PLACES, places)
    if found := protein.templates:
        blocks.append([("template", [name or None for name in found.names]), ("identity", found.identities)])
    positions = np.arange(1, len(outputs[0].states) + 1)
    first = [("id", protein.id), ("position", positions), ("residue", list(protein.sequence))]
    return by_name(chain(first, *blocks))


def data_frame(protein: Protein, outputs: Sequence[Output]) -> "DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError("to_frame needs pandas; install it with `pip install pandas`") from error
    return pandas.DataFrame(residue_columns(protein, outputs))
