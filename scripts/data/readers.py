"""A reader for each public set."""

import csv
import io
import json
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from Bio.SeqIO.FastaIO import SimpleFastaParser

from scripts.data.chains import Chain, shuffled

_UNKNOWN_SCORE = 999
_CHEZOD_ORDERED_FROM = 8
_TRIZOD_DISORDERED_FROM = 0.4


def read_recent(path: Path) -> dict[str, list[Chain]]:
    """The parts "validation" and "test". X is nearly always selenomethionine."""
    parts: dict[str, list[Chain]] = {}
    with lzma.open(path, "rt") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            chain = Chain(
                row["id"], row["sequence"].replace("X", "M"), row["states"], "1" * len(row["states"])
            )
            parts.setdefault(row["part"], []).append(chain)
    return {part: shuffled(chains) for part, chains in parts.items()}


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


def read_jpred(path: Path, upstream: str) -> dict[str, dict[str, bytes]]:
    """The files of "training" and "blind", by name. `upstream` is their folder in the repository."""
    files: dict[str, dict[str, bytes]] = {"training": {}, "blind": {}}
    with tarfile.open(path) as archive:
        for member in archive:
            *_, inner = member.name.split(f"{upstream}/")
            parts = PurePosixPath(inner).parts
            if member.isfile() and len(parts) == 2 and parts[0] in files:
                files[parts[0]][parts[1]] = archive.extractfile(member).read()
    return files


def jpred_id(file_name: str) -> str:
    return f"jpred-{PurePosixPath(file_name).stem}"


def jpred_chains(files: dict[str, bytes]) -> list[Chain]:
    return [
        Chain(jpred_id(name), "".join(content.decode().splitlines()[1:]))
        for name, content in sorted(files.items())
        if name.endswith(".fasta")
    ]


def read_netsurfp(path: Path) -> list[Chain]:
    """The training file alone: the archive's "validation" file is three of the test sets."""
    with zipfile.ZipFile(path) as archive, archive.open("Train_HHblits.csv") as stream:
        rows = list(csv.DictReader(io.TextIOWrapper(stream), skipinitialspace=True))
    chains = []
    for number, row in enumerate(rows, 1):
        sequence, states = (row[column].replace(" ", "") for column in ("seq", "dssp8"))
        mask = "".join(flag[0] for flag in row["disorder"].split())  # 1.0 means resolved
        unresolved = mask.translate(str.maketrans("01", "10"))
        chains.append(Chain(f"netsurfp-{number}", sequence, states, mask, disorder=unresolved))
    return chains


def read_test2018(path: Path) -> list[Chain]:
    with path.open() as stream:
        return [
            Chain(f"test2018-{row['id']}", row["seq"], row["dssp8"].replace("L", "C"), "1" * len(row["seq"]))
            for row in csv.DictReader(stream)
        ]


def read_caid(path: Path) -> list[Chain]:
    lines = path.read_text().split()
    return [
        Chain(f"caid3-{header[1:]}", sequence, disorder=labels)
        for header, sequence, labels in zip(lines[::3], lines[1::3], lines[2::3], strict=True)
    ]


def read_chezod(path: Path) -> tuple[list[Chain], list[Chain]]:
    """The training chains and the test chains."""
    training: list[Chain] = []
    test: list[Chain] = []
    with lzma.open(path, "rt") as stream:
        for header, sequence in SimpleFastaParser(stream):
            name, *fields = header.split()
            tags = dict(field.split("=", 1) for field in fields)
            labels = _disorder(map(float, tags["TARGET"].split(";")), lambda z: z < _CHEZOD_ORDERED_FROM)
            part = test if tags["SET"] == "test" else training
            part.append(Chain(f"chezod-{name}", sequence, disorder=labels))
    return training, test


def read_trizod(path: Path) -> list[Chain]:
    with lzma.open(path, "rt") as stream:
        return [
            Chain(
                f"trizod-{row['id']}",
                row["x_0"].upper(),
                disorder=_disorder(row["y"], lambda score: score >= _TRIZOD_DISORDERED_FROM),
            )
            for row in map(json.loads, stream)
        ]


def _disorder(scores: Iterable[float], is_disordered: Callable[[float], bool]) -> str:
    return "".join("-" if score == _UNKNOWN_SCORE else "01"[is_disordered(score)] for score in scores)
