"""The pool's chains with their ProMod3 profiles."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import read_labelled
from segmenter.records import LabelledProtein

Pair = tuple[LabelledProtein, np.ndarray | None]


def with_frequencies(prepared: Path, table: str) -> list[Pair]:
    """Chains and their profiles, zero where unknown. A ProMod3 chain inside a whole chain gives way to it."""
    with np.load(prepared / "promod-profiles.npz") as archive:
        rows = np.split(archive["frequencies"].astype(np.float32), archive["offsets"][1:-1])
        profiles = dict(zip(archive["ids"].tolist(), rows, strict=True))
    chains = read_labelled(prepared / table)
    stretches = defaultdict(list)
    for chain in chains:
        if chain.protein.id in profiles:
            stretches[chain.cluster].append(chain.protein)
    found, absorbed = {}, set()
    for chain in chains:
        sequence = chain.protein.sequence
        is_stretch = chain.protein.id in profiles
        for stretch in (
            [chain.protein] if is_stretch else stretches[chain.cluster] if chain.mask.any() else []
        ):
            if (start := sequence.find(stretch.sequence)) >= 0:
                counts = profiles[stretch.id]
                frequencies = found.setdefault(chain, np.zeros((len(sequence), len(AMINO_ACIDS)), np.float32))
                frequencies[start : start + len(counts)] = counts / counts.sum(axis=1, keepdims=True)
                if not is_stretch:
                    absorbed.add(stretch.id)
    return [(chain, found.get(chain)) for chain in chains if chain.protein.id not in absorbed]
