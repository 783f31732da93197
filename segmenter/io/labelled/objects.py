"""Labelled data as library calls take it: paths, objects, or both."""

import os
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from segmenter.errors import InputError
from segmenter.io.labelled.dataset import read_labelled
from segmenter.records import LabelledProtein

Data = str | os.PathLike[str] | LabelledProtein | Iterable[str | os.PathLike[str] | LabelledProtein]


def as_chains(data: Data, min_plddt: float | None = None) -> list[LabelledProtein]:
    # A DataFrame or a mapping would give its keys, to be mistaken for paths.
    is_collection = (
        isinstance(data, Iterable) and not isinstance(data, str | bytes) and not hasattr(data, "keys")
    )
    items: Any = data if is_collection else [data]
    chains: list[LabelledProtein] = []
    for is_path, run in groupby(items, lambda item: isinstance(item, str | os.PathLike)):
        if is_path:
            chains += read_labelled(list(run), min_plddt=min_plddt)
            continue
        for item in run:
            if not isinstance(item, LabelledProtein):
                raise InputError(f"data must be paths or LabelledProtein objects, not {type(item).__name__}")
            if min_plddt is not None:
                raise InputError("min_plddt applies as structures are read: give it to read_labelled instead")
            chains.append(item)
    return chains
