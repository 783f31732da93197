"""From what a caller gives to the chains that a model can run on."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from segmenter.errors import InputError
from segmenter.io.labelled import read_labelled
from segmenter.io.profiles.source import AnyProfileSource
from segmenter.records import LabelledProtein, Protein

Data = str | os.PathLike[str] | LabelledProtein | Iterable[str | os.PathLike[str] | LabelledProtein]


def as_chains(data: Data, min_plddt: float | None) -> list[LabelledProtein]:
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


def with_profiles(proteins: Sequence[Protein], profiles: AnyProfileSource | None) -> list[Protein]:
    """Each protein with the profile that `profiles` gives it, or else with its own."""
    if profiles is not None:
        return [replace(protein, alignment=()) for protein in profiles.attach_many(proteins)]
    for protein in proteins:
        if protein.profile is None:
            reason = (
                f"the model needs a profile, and {protein.id} has none; add --profile FOLDER or --database"
            )
            raise InputError(reason, protein.source, protein.line)
    return list(proteins)
