"""Labelled data as library calls take it: paths, objects, or both."""

import os
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from segmenter.errors import InputError
from segmenter.io.labelled.dataset import read_files, require_labels
from segmenter.io.labelled.request import request_for
from segmenter.records import LabelledProtein
from segmenter.targets import Annotation

Data = str | os.PathLike[str] | LabelledProtein | Iterable[str | os.PathLike[str] | LabelledProtein]


def as_chains(
    data: Data,
    min_plddt: float | None = None,
    *,
    labels: str | Annotation | None = None,
    others: Iterable[Annotation] | None = None,
    progress: Callable[[str], None] | None = None,
) -> list[LabelledProtein]:
    """`labels` is as in `read_labelled`. Given as an Annotation, it has that alphabet and may be absent.

    `others` are the annotations to take from tables as well. `progress` is told what each file was read as.
    """
    request = request_for(labels, others)
    # A DataFrame or a mapping would give its keys, to be mistaken for paths.
    is_collection = (
        isinstance(data, Iterable) and not isinstance(data, str | bytes) and not hasattr(data, "keys")
    )
    items: Any = data if is_collection else [data]
    chains: list[LabelledProtein] = []
    for is_path, run in groupby(items, lambda item: isinstance(item, str | os.PathLike)):
        if is_path:
            chains += read_files(list(run), request, min_plddt, progress)
            continue
        for item in run:
            if not isinstance(item, LabelledProtein):
                raise InputError(f"data must be paths or LabelledProtein objects, not {type(item).__name__}")
            if min_plddt is not None:
                raise InputError("min_plddt applies as structures are read: give it to read_labelled instead")
            chains.append(item)
    require_labels(chains, labels if isinstance(labels, str) else None)
    return chains
