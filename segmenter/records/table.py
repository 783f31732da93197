"""The columns of a per-residue table, which the TSV, Parquet and DataFrames share."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from segmenter.errors import MissingExtraError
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


def column_names(targets: Sequence[Target], *, aligned: bool, numbered: bool, templated: bool) -> list[str]:
    first, *further = targets
    blocks = [["state", "confidence", *value_names(first, is_first=True)]]
    blocks += [[target.name, *value_names(target, is_first=False)] for target in further]
    blocks.insert(TARGETS_BEFORE_PLACES, ["column"] * aligned + ["chain", "number"] * numbered)
    return ["id", "position", "residue", *chain.from_iterable(blocks), *["template", "identity"] * templated]


def data_frame(protein: Protein, outputs: Sequence[Output]) -> "DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError("to_frame needs pandas; install it with `pip install pandas`") from error

    blocks: list[list[Any]] = [
        [list(output.states), *output.probabilities.T, *output.values.values()] for output in outputs
    ]
    blocks[0].insert(1, outputs[0].confidence.astype(np.int64))
    places: list[Any] = [list(protein.columns)] if protein.columns else []
    if protein.numbers:
        places += [protein.chain, list(protein.numbers)]
    blocks.insert(TARGETS_BEFORE_PLACES, places)
    if found := protein.templates:
        blocks.append([[name or None for name in found.names], found.identities])
    positions = np.arange(1, len(outputs[0].states) + 1)
    values = [protein.id, positions, list(protein.sequence), *chain.from_iterable(blocks)]
    targets = [output.target for output in outputs]
    names = column_names(
        targets, aligned=bool(protein.columns), numbered=bool(protein.numbers), templated=bool(found)
    )
    return pandas.DataFrame(dict(zip(names, values, strict=True)))
