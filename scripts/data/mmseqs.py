"""Homologue searches and clustering with MMseqs2."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scripts.data.chains import Chain, write_fasta

MAX_IDENTITY = 0.25
MAX_E_VALUE = 1e-3
SENSITIVITY = 7.5
_FAINT_E_VALUE = 3


class _Hit(NamedTuple):
    query: str
    target: str
    identity: float
    e_value: float

    @property
    def is_homologue(self) -> bool:
        return self.identity > MAX_IDENTITY and self.e_value <= MAX_E_VALUE


def _run(command: str, inputs: Sequence[Sequence[Chain]], suffix: str, options: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        names = [f"{number}.fasta" for number in range(len(inputs))]
        for name, chains in zip(names, inputs, strict=True):
            write_fasta(Path(scratch, name), chains)
        arguments = ["mmseqs", command, *names, "out", "tmp", "-v", "1", *options.split()]
        subprocess.run(arguments, cwd=scratch, check=True)
        return [line.split("\t") for line in Path(scratch, f"out{suffix}").read_text().splitlines()]


def _search(queries: Sequence[Chain], targets: Sequence[Chain], options: str) -> list[_Hit]:
    rows = _run("easy-search", (queries, targets), "", f"-s {SENSITIVITY} {options}")
    return [_Hit(row[0], row[1], float(row[2]), float(row[10])) for row in rows]


def aligned_ranges(
    queries: Sequence[Chain], targets: Sequence[Chain], e_value: float
) -> list[tuple[str, int, int]]:
    """For each hit, the query's id, and its first and last aligned position."""
    rows = _run("easy-search", (queries, targets), "", f"-s {SENSITIVITY} -e {e_value}")
    return [(row[0], int(row[6]), int(row[7])) for row in rows]


def _matching(queries: Sequence[Chain], targets: Sequence[Chain]) -> set[str]:
    hits = _search(queries, targets, f"-e {MAX_E_VALUE}")
    return {name for hit in hits if hit.is_homologue for name in (hit.query, hit.target)}


def homologues(training: Sequence[Chain], tests: Sequence[Chain], both_ways: bool = True) -> set[str]:
    """Training ids that align to a test chain, in a set so large that E-values need correcting.

    The test chains are the queries. An E-value grows with the lengths of the query and the database, which
    gives the one of the opposite search. With `both_ways` that search is also run, at ten times the cost.
    """
    lengths = {chain.id: len(chain.sequence) for chain in (*training, *tests)}
    training_size, test_size = (sum(lengths[chain.id] for chain in part) for part in (training, tests))
    found = set()
    for hit in _search(tests, training, f"-e {_FAINT_E_VALUE} --max-seqs 1000"):
        opposite = hit.e_value * (lengths[hit.target] * test_size) / (lengths[hit.query] * training_size)
        if hit._replace(e_value=min(hit.e_value, opposite)).is_homologue:
            found.add(hit.target)
    if both_ways:
        others = [chain for chain in training if chain.id not in found]
        found |= _matching(others, tests) & {chain.id for chain in others}
    return found


def cluster(chains: Sequence[Chain], sensitivity: float) -> dict[str, str]:
    """Each id's representative: a longer chain that aligns to half of it or more, at 25% identity."""
    options = f"--min-seq-id {MAX_IDENTITY} -c 0.5 --cov-mode 1 -s {sensitivity} --cluster-steps 2"
    return {member: head for head, member in _run("easy-cluster", (chains,), "_cluster.tsv", options)}


def representatives(chains: Sequence[Chain], identity: float) -> set[str]:
    """One id for each group of close relatives, in linear time."""
    options = f"--min-seq-id {identity} -c 0.8 --cov-mode 1"
    return {head for head, _ in _run("easy-linclust", (chains,), "_cluster.tsv", options)}
