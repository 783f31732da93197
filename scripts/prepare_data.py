"""Build the training and test tables from the public data sets, without homologues of test chains.

python scripts/prepare_data.py OUT [--source DIR] [--search]
"""

import argparse
import csv
import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from Bio.SeqIO.FastaIO import SimpleFastaParser

DATA = Path(__file__).resolve().parent.parent / "data"
HOMOLOGUES = DATA / "homologues.txt"
CHECKSUMS = DATA / "prepared.sha256"
SOURCES = tomllib.loads((DATA / "manifest.toml").read_text())["files"]
TEST_FILES = {"cb513": "CB513_HHblits.csv", "ts115": "TS115_HHblits.csv", "casp12": "CASP12.csv"}
MAX_IDENTITY = 0.25


class Chain(NamedTuple):
    id: str
    sequence: str
    states: str = ""
    mask: str = ""


def download(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in SOURCES.items():
        if (folder / name).exists():
            continue
        if "path" in source:
            url = "https://raw.githubusercontent.com/{repository}/{commit}/{path}".format(**source)
        else:
            url = "https://github.com/{repository}/archive/{commit}.tar.gz".format(**source)
        print(f"downloading {url}", file=sys.stderr)
        partial, _ = urllib.request.urlretrieve(url, folder / f"{name}.partial")
        Path(partial).replace(folder / name)


def read_flip(path: Path) -> tuple[list[Chain], list[Chain]]:
    with zipfile.ZipFile(path) as archive:
        sequences, masks, labels = (
            dict(SimpleFastaParser(io.StringIO(archive.read(f"splits/{name}.fasta").decode())))
            for name in ("sequences", "mask", "sampled")
        )
    training: list[Chain] = []
    validation: list[Chain] = []
    for header, states in labels.items():
        name, *tags = header.split()
        if "SET=train" in tags:
            part = validation if "VALIDATION=True" in tags else training
            part.append(Chain(name, sequences[name], states, masks[name]))
    return training, validation


def read_cullpdb(path: Path) -> list[Chain]:
    """Distinct chains in the order of their hashes, so that any prefix is a random sample."""
    chains: dict[str, Chain] = {}
    with path.open() as stream:
        for row in csv.DictReader(stream):
            sequence = row["input"].replace("X", "M")  # nearly all are selenomethionine
            states = row["expected"].replace("L", "C")
            chains.setdefault(sequence, Chain(f"cullpdb-{row['id']}", sequence, states, "1" * len(states)))
    return sorted(chains.values(), key=lambda chain: hashlib.sha256(chain.sequence.encode()).hexdigest())


def read_test_set(name: str, path: Path) -> list[Chain]:
    with path.open() as stream:
        rows = list(csv.DictReader(stream, skipinitialspace=True))
    return [
        Chain(
            f"{name}-{number}",
            row["input"].replace(" ", ""),
            row["dssp8"].replace(" ", ""),
            "".join(str(int(float(flag))) for flag in row["disorder"].split()),
        )
        for number, row in enumerate(rows, 1)
    ]


def unpack_jpred(path: Path, out: Path) -> dict[str, list[Chain]]:
    folders = {part: out / f"jpred-{part}" for part in ("training", "blind")}
    for folder in folders.values():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    upstream = SOURCES["jpred4.tar.xz"]["folder"]
    with tarfile.open(path) as archive:
        for member in archive:
            *_, inner = member.name.split(f"{upstream}/")
            parts = PurePosixPath(inner).parts
            if member.isfile() and len(parts) == 2 and parts[0] in folders:
                (folders[parts[0]] / parts[1]).write_bytes(archive.extractfile(member).read())
    return {
        part: [
            Chain(f"jpred-{file.stem}", "".join(file.read_text().splitlines()[1:]))
            for file in sorted(folder.glob("*.fasta"))
        ]
        for part, folder in folders.items()
    }


def find_homologues(training: list[Chain], tests: list[Chain]) -> set[str]:
    """Training ids that align to a test chain. E-values depend on the direction, so both are searched."""
    found: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        for name, chains in (("training", training), ("tests", tests)):
            Path(scratch, name).write_text("".join(f">{chain.id}\n{chain.sequence}\n" for chain in chains))
        for query, target in (("training", "tests"), ("tests", "training")):
            options = ["-s", "7.5", "-e", "1e-3", "-v", "1"]
            subprocess.run(
                ["mmseqs", "easy-search", query, target, "hits", "tmp", *options], cwd=scratch, check=True
            )
            for hit in Path(scratch, "hits").read_text().splitlines():
                *ids, identity = hit.split("\t")[:3]
                if float(identity) > MAX_IDENTITY:
                    found.update(ids)
    return found & {chain.id for chain in training}


def write_table(path: Path, chains: list[Chain]) -> None:
    path.write_bytes("".join("\t".join(row) + "\n" for row in [Chain._fields, *chains]).encode())
    print(f"{path.name}: {len(chains)} chains, {sum(len(chain.sequence) for chain in chains)} residues")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="folder for the prepared sets")
    parser.add_argument("--source", type=Path, help="folder that holds the files of data/manifest.toml")
    parser.add_argument("--search", action="store_true", help="rebuild data/homologues.txt with MMseqs2")
    options = parser.parse_args()
    out, source = options.out, options.source or options.out / "downloads"
    out.mkdir(parents=True, exist_ok=True)
    if options.source is None:
        download(source)

    tests = {name: read_test_set(name, source / file) for name, file in TEST_FILES.items()}
    training = dict(
        zip(("flip-train", "flip-validation"), read_flip(source / "flip-splits.zip"), strict=True)
    )
    training["cullpdb"] = read_cullpdb(source / "cb6133filtered.npy.csv")
    jpred = unpack_jpred(source / "jpred4.tar.xz", out)
    if options.search:
        pooled = ([chain for part in sets.values() for chain in part] for sets in (training, tests))
        found = find_homologues(*pooled) | find_homologues(jpred["training"], jpred["blind"])
        HOMOLOGUES.write_text("".join(f"{name}\n" for name in sorted(found)))
    dropped = set(HOMOLOGUES.read_text().split())

    for file in (out / "jpred-training").iterdir():
        if f"jpred-{file.stem}" in dropped:
            file.unlink()
    checksums = ""
    for name, chains in (training | tests).items():
        table = out / f"{name}.tsv"
        write_table(table, [chain for chain in chains if chain.id not in dropped])
        checksums += f"{hashlib.sha256(table.read_bytes()).hexdigest()}  {table.name}\n"
    if options.search:
        CHECKSUMS.write_text(checksums)
    elif checksums != CHECKSUMS.read_text():
        sys.exit(f"the prepared tables do not match {CHECKSUMS}: a source file has changed")


if __name__ == "__main__":
    main()
