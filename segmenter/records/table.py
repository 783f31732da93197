"""The columns of a per-residue table, which the TSV, Parquet and DataFrames share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from segmenter.errors import MissingExtraError
from segmenter.records.output import Output
from segmenter.records.protein import Protein
from segmenter.targets import Target

if TYPE_CHECKING:
    from pandas import DataFrame


def value_names(target: Target, *, is_first: bool) -> list[str]:
    """The names of a target's probabilities, and then of its continuous values."""
    prefix = "" if is_first else f"{target.name}_"
    return [*(f"{prefix}p_{state}" for state in target.classes), *(value.name for value in target.values)]


def column_names(targets: Sequence[Target], *, aligned: bool, numbered: bool) -> list[str]:
    first, *further = targets
    names = ["id", "position", "residue", "state", "confidence", *value_names(first, is_first=True)]
    for target in further:
        names += [target.name, *value_names(target, is_first=False)]
    return names + ["column"] * aligned + ["chain", "number"] * numbered


def data_frame(protein: Protein, outputs: Sequence[Output]) -> "DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError("to_frame needs pandas; install it with `pip install pandas`") from error

    values: list[Any] = [protein.id, np.arange(1, len(outputs[0].states) + 1), list(protein.sequence)]
    for output in outputs:
        values.append(list(output.states))
        if output is outputs[0]:
            values.append(output.confidence.astype(np.int64))
        values.extend(output.probabilities.T)
        values.extend(output.values.values())
    if protein.columns:
        values.append(list(protein.columns))
    if protein.numbers:
        values += [protein.chain, list(protein.numbers)]
    targets = [output.target for output in outputs]
    names = column_names(targets, aligned=bool(protein.columns), numbered=bool(protein.numbers))
    return pandas.DataFrame(dict(zip(names, values, strict=True)))
