"""The pooled chains that train the current models: homologues, clusters and the validation split."""

import lzma
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from scripts.data import mmseqs
from scripts.data.chains import Chain, digest, distinct, find_substrings, shuffled

MIN_LENGTH = 20  # a search cannot tell whether a shorter chain is a test chain's homologue
_VALIDATION_SHARE = 0.03
_DISORDER_VALIDATION_SHARE = 0.3
_CLUSTERING_SENSITIVITY = 5.5
_HELD_OUT_PERCENT = 8


def find_homologues(chains: Sequence[Chain], tests: Sequence[Chain], both_ways: bool = True) -> set[str]:
    """Ids of the chains that align to a test chain, or that hold one or are part of one.

    MMseqs2 masks regions of low complexity, so it can miss a verbatim copy of a disordered chain.
    """
    found = mmseqs.homologues(distinct(chains), distinct(tests), both_ways)
    found.update(part.id for part, _, _ in find_substrings(chains, tests))
    found.update(whole.id for _, whole, _ in find_substrings(tests, chains))
    sequences = {chain.sequence for chain in chains if chain.id in found}
    return {chain.id for chain in chains if chain.sequence in sequences}


def find_clusters(chains: Sequence[Chain]) -> dict[str, str]:
    """Each id's representative. A chain that is part of another always goes with the longest such."""
    longest_first = sorted(shuffled(chains), key=lambda chain: -len(chain.sequence))
    rank = {chain.id: number for number, chain in enumerate(longest_first)}
    holder: dict[str, str] = {}
    for part, whole, _ in find_substrings(chains, longest_first):
        if rank[whole.id] < rank[part.id]:
            holder.setdefault(part.id, whole.id)
    heads = mmseqs.cluster(
        [chain for chain in longest_first if chain.id not in holder], _CLUSTERING_SENSITIVITY
    )
    return {chain.id: heads[holder.get(chain.id, chain.id)] for chain in chains}


def write_clusters(path: Path, heads: Mapping[str, str]) -> None:
    """One cluster a line, its representative first. A chain alone in its cluster is left out."""
    members: dict[str, list[str]] = {}
    for name, head in sorted(heads.items()):
        if name != head:
            members.setdefault(head, [head]).append(name)
    path.write_bytes(lzma.compress("".join(" ".join(names) + "\n" for names in members.values()).encode()))


def read_clusters(path: Path) -> dict[str, str]:
    lines = lzma.decompress(path.read_bytes()).decode().splitlines()
    return {name: names[0] for names in map(str.split, lines) for name in names}


def split(
    chains: Sequence[Chain], heads: Mapping[str, str], disorder_validation: Collection[str]
) -> tuple[list[Chain], list[Chain]]:
    """Training and validation chains, by a hash of their cluster.

    Clusters with an id in `disorder_validation` are held out more often, as few others have long
    disordered regions.
    """
    chains = [chain._replace(cluster=heads.get(chain.id, chain.id)) for chain in shuffled(chains)]
    favoured = {chain.cluster for chain in chains if chain.id in disorder_validation}
    training: list[Chain] = []
    validation: list[Chain] = []
    for chain in chains:
        share = _DISORDER_VALIDATION_SHARE if chain.cluster in favoured else _VALIDATION_SHARE
        held_out = int(digest(chain.cluster)[:8], 16) < share * 16**8
        (validation if held_out else training).append(chain)
    return training, validation


def is_held_out(cluster: str) -> bool:
    """Whether this training family is kept from the encoders, for the cascades to learn on."""
    return zlib.crc32(cluster.encode()) % 100 < _HELD_OUT_PERCENT
