"""Dealing proteins into folds, with relatives together."""

import heapq
import shutil
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.apps.mmseqs import MMseqs
from segmenter.errors import InputError
from segmenter.records import LabelledProtein


def deal_folds(
    chains: Sequence[LabelledProtein], folds: int, rng: np.random.Generator, progress: Callable[[str], None]
) -> tuple[NDArray[np.int64], str]:
    """Each chain's fold, and what kept relatives together."""
    sequences = list(dict.fromkeys(chain.protein.sequence for chain in chains))
    if len(sequences) < folds:
        raise InputError(f"{folds} folds need {folds} distinct proteins; the data has {len(sequences)}")
    # By sequence, since a copy under another name would give its twin's labels away.
    family_of: dict[str, object] = {sequence: index for index, sequence in enumerate(sequences)}
    if any(chain.cluster for chain in chains):
        method = "the cluster column"
        named = {chain.protein.sequence: chain.cluster for chain in chains if chain.cluster}
    elif shutil.which("mmseqs"):
        method = "MMseqs2"
        progress(f"clustering {len(sequences):,} sequences with MMseqs2")
        named = dict(zip(sequences, map(str, MMseqs().cluster(sequences)), strict=True))
    else:
        method, named = "", {}
    if method and len(set((family_of | named).values())) >= folds:
        family_of |= named
    else:
        cause = (
            f"{method} gives fewer than {folds} families"
            if method
            else "there is no cluster column and no mmseqs"
        )
        progress(f"{cause}, so folds separate proteins, not families: the calibration may be optimistic")
        method = "sequence"

    sizes: Counter[object] = Counter()
    for chain in chains:
        sizes[family_of[chain.protein.sequence]] += len(chain.states)
    families = list(sizes)
    families = sorted(
        (families[index] for index in rng.permutation(len(families))), key=lambda name: -sizes[name]
    )
    loads, fold_of = [(0, fold) for fold in range(folds)], {}
    for family in families:
        load, fold_of[family] = loads[0]
        heapq.heapreplace(loads, (load + sizes[family], fold_of[family]))
    return np.array([fold_of[family_of[chain.protein.sequence]] for chain in chains]), method
