"""Swiss-Prot as a search database, and its varied part for a model to label."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from Bio.SeqIO.FastaIO import SimpleFastaParser

from scripts.data import mmseqs
from scripts.data.chains import Chain, distinct, shuffled

_LENGTHS = range(40, 1001)
_CLUSTER_IDENTITY = 0.6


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


def representatives(proteins: Sequence[Chain]) -> list[Chain]:
    """One protein for each cluster, in the order of their hashes."""
    usable = shuffled(protein for protein in proteins if len(protein.sequence) in _LENGTHS)
    heads = mmseqs.representatives(usable, _CLUSTER_IDENTITY)
    return [protein for protein in usable if protein.id in heads]
