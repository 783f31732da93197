"""Dealing proteins into folds, with relatives together and every class in every fold.

Later stages learn what a class looks like from machines that were trained on the other folds. If one fold
held a whole class, they would learn that a low score means that class, and the model would never predict it.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from segmenter.errors import InputError
from segmenter.records import LabelledProtein
from segmenter.targets import Target
from segmenter.templates import families_of

Indices = NDArray[np.int64]

# A family is divided if it holds nearly all of a class, in enough proteins for the class to be learned.
_NEARLY_ALL, _ENOUGH_PROTEINS = 0.8, 10
_IDENTITIES = (0.0, 0.5, 0.8, 1.0)  # relatives this close stay together in each further division


def deal_folds(
    chains: Sequence[LabelledProtein],
    folds: int,
    rng: np.random.Generator,
    progress: Callable[[str], None],
    targets: Sequence[Target] = (),
) -> tuple[Indices, str]:
    """Each chain's fold, and what kept relatives together. The classes of `targets` are spread evenly."""
    sequences = [chain.protein.sequence for chain in chains]
    if (distinct := len(set(sequences))) < folds:
        raise InputError(f"{folds} folds need {folds} distinct proteins; the data has {distinct}")
    families, method = _families(chains, progress)
    counts, subjects = _class_counts(chains, targets)
    causes: dict[str, None] = {}
    for identity in _IDENTITIES:
        crowded, cause = _crowded(families, counts, subjects, folds)
        if not cause:
            break
        causes[cause] = None
        members = np.flatnonzero(crowded)
        parts = np.full(len(chains), -1)
        parts[members] = _search([sequences[index] for index in members], identity)
        families = _joined(zip(families, parts, strict=True))
    for cause in causes:
        progress(f"{cause}, so relatives there are in different folds: those figures may be optimistic")
    dealt = _balanced(_sums(families, counts), folds, rng)[families]
    return dealt, method + (", in part" if causes else "")


def _families(chains: Sequence[LabelledProtein], progress: Callable[[str], None]) -> tuple[Indices, str]:
    """Chains are joined by the name of their cluster, and one without a name joins its relatives."""
    # Also by sequence, since a copy under another name would give its twin's labels away.
    sequences = [chain.protein.sequence for chain in chains]
    names = [chain.cluster or index for index, chain in enumerate(chains)]
    is_unnamed = np.array([not chain.cluster for chain in chains])
    if not is_unnamed.any():
        return _joined(names, sequences), "the cluster column"
    progress(f"finding families among {len(set(sequences)):,} sequences")
    found = _search(sequences, 0.0)
    found = np.where(np.isin(found, found[is_unnamed]), found, -1 - np.arange(len(chains)))
    method = "a search for relatives" if is_unnamed.all() else "the cluster column and a search for relatives"
    return _joined(names, sequences, found), method


def _search(sequences: Sequence[str], min_identity: float) -> Indices:
    copies = _numbered(sequences)
    if min_identity == 1:
        return copies
    return families_of(list(dict.fromkeys(sequences)), min_identity)[copies]


def _numbered(keys: Iterable[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _joined(*keyings: Iterable[Hashable]) -> Indices:
    """A family number for each chain, where chains that share a key of any keying are relatives."""
    numbers = np.array([_numbered(keys) for keys in keyings])
    firsts = np.concatenate([np.unique(row, return_index=True)[1][row] for row in numbers])
    size = numbers.shape[1]
    links = coo_array((np.ones(len(firsts)), (np.tile(np.arange(size), len(numbers)), firsts)), (size, size))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _class_counts(chains: Sequence[LabelledProtein], targets: Sequence[Target]) -> tuple[Indices, list[str]]:
    """Each chain's residues in all and in each class, (chains, columns), and what each column counts."""
    columns = [np.array([[len(chain.protein.sequence)] for chain in chains])]
    subjects = ["the data"]
    for target in targets:
        classes = np.arange(len(target.classes))[:, None]
        columns.append(np.array([(target.observe(chain) == classes).sum(axis=1) for chain in chains]))
        subjects += [f"the class {letter} of {target.name}" for letter in target.classes]
    return np.hstack(columns), subjects


def _sums(families: Indices, counts: NDArray) -> Indices:
    sums = np.zeros((families.max() + 1, counts.shape[1]), dtype=np.int64)
    np.add.at(sums, families, counts)
    return sums


def _crowded(
    families: Indices, counts: Indices, subjects: list[str], folds: int
) -> tuple[NDArray[np.bool_], str]:
    """The chains of the families that must be divided, and why."""
    sums = _sums(families, counts)
    if len(sums) < folds:
        return np.ones(len(families), dtype=bool), f"the data has fewer than {folds} families"
    holds = (sums > _NEARLY_ALL * sums.sum(axis=0)) & (_sums(families, counts > 0) >= _ENOUGH_PROTEINS)
    held = [subject for subject, is_held in zip(subjects, holds.any(axis=0), strict=True) if is_held]
    return holds.any(axis=1)[families], f"one family holds nearly all of {held[0]}" if held else ""


def _balanced(counts: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """The fold of each family. The weightiest go first, each to the fold that has least of what it brings."""
    totals = np.maximum(counts.sum(axis=0), 1).astype(np.float64)
    order = rng.permutation(len(counts))
    order = order[np.argsort(-(counts / totals).max(axis=1)[order], kind="stable")]
    loads, dealt = np.zeros((folds, counts.shape[1])), np.empty(len(counts), dtype=np.int64)
    for family in order:
        dealt[family] = (loads * (counts[family] / totals**2)).sum(axis=1).argmin()
        loads[dealt[family]] += counts[family]
    return dealt
