"""Swiss-Prot as a search database, and a sample of it for a model to label."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from Bio.SeqIO.FastaIO import SimpleFastaParser

from . import mmseqs
from .chains import Chain, distinct, shuffled

_LENGTHS = range(40, 1001)
_CLUSTERING_SENSITIVITY = 2
_SAMPLED_PER_KEPT = 3


def read(folder: Path) -> list[Chain]:
    """The distinct sequences of metastudent-data's three BLAST databases."""
    return distinct(
        chain for part in ("BPO", "MFO", "CCO") for chain in _entries(folder / part / "goasp.fasta")
    )


def _entries(database: Path) -> Iterator[Chain]:
    command = ["blastdbcmd", "-db", database.name, "-entry", "all"]
    with subprocess.Popen(command, cwd=database.parent, stdout=subprocess.PIPE, text=True) as process:
        for header, sequence in SimpleFastaParser(process.stdout):
            yield Chain(header.split()[0].split("|")[0], sequence)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def representatives(proteins: Sequence[Chain], count: int) -> list[Chain]:
    """One protein for each cluster in a sample by hash. About `count` are left without homologues."""
    sample = shuffled(protein for protein in proteins if len(protein.sequence) in _LENGTHS)[
        : _SAMPLED_PER_KEPT * count
    ]
    heads = set(mmseqs.cluster(sample, _CLUSTERING_SENSITIVITY).values())
    return [protein for protein in sample if protein.id in heads]
