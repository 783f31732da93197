"""A labelled chain, and the files that hold chains."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

STATE_COLUMNS = ("id", "sequence", "states", "mask")
LABEL_COLUMNS = (*STATE_COLUMNS, "rsa", "disorder", "phi", "psi")
TOPOLOGY_COLUMNS = ("id", "sequence", "topology")
_SEED_LENGTH = 12


class Chain(NamedTuple):
    """One row of a table. A kind of label that the chain lacks is an empty string."""

    id: str
    sequence: str
    states: str = ""
    mask: str = ""
    rsa: str = ""
    disorder: str = ""
    cluster: str = ""
    phi: str = ""
    psi: str = ""
    topology: str = ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def shuffled(chains: Iterable[Chain]) -> list[Chain]:
    """Chains in the order of their sequences' hashes, so that any prefix is a random sample."""
    return sorted(chains, key=lambda chain: (digest(chain.sequence), chain.id))


def distinct(chains: Iterable[Chain]) -> list[Chain]:
    """The first chain with each sequence."""
    first: dict[str, Chain] = {}
    for chain in chains:
        first.setdefault(chain.sequence, chain)
    return list(first.values())


def find_substrings(parts: Sequence[Chain], wholes: Sequence[Chain]) -> Iterator[tuple[Chain, Chain, int]]:
    """Each (part, whole, start) where the part's sequence occurs verbatim in another chain."""
    seeds = defaultdict(list)
    for part in parts:
        seeds[part.sequence[:_SEED_LENGTH]].append(part)
    for whole in wholes:
        sequence = whole.sequence
        for start in range(len(sequence) - _SEED_LENGTH + 1):
            for part in seeds.get(sequence[start : start + _SEED_LENGTH], ()):
                if part.id != whole.id and sequence.startswith(part.sequence, start):
                    yield part, whole, start


def write_fasta(path: Path, chains: Iterable[Chain]) -> None:
    with path.open("w", newline="\n") as stream:
        stream.writelines(f">{chain.id}\n{chain.sequence}\n" for chain in chains)


def write_table(path: Path, chains: Sequence[Chain], columns: Sequence[str]) -> None:
    rows = [columns, *([getattr(chain, column) for column in columns] for chain in chains)]
    path.write_bytes("".join("\t".join(row) + "\n" for row in rows).encode())
    print(f"{path.name}: {len(chains)} chains, {sum(len(chain.sequence) for chain in chains)} residues")
