"""Time whole `segmenter predict` processes, beside its peers. Needs Linux and a quiet machine.

python scripts/benchmark.py PROTEOME.fasta.gz [--psipred FOLDER] [--parts peers threads start length esm]
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from segmenter.features.embedding_cache import CACHE_VARIABLE

from segmenter.cascade.recipe import read_recipe
from segmenter.io import read_proteins
from segmenter.model import BUNDLED

PREDICT = [sys.executable, "-m", "segmenter", "predict"]
PEER_SAMPLE = 100
PLAIN_TRANSFORMERS = """
import sys, torch
from transformers import AutoTokenizer, EsmModel
name, revision, path = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
network = EsmModel.from_pretrained(name, revision=revision, add_pooling_layer=False).eval()
with torch.inference_mode():
    for sequence in open(path).read().split()[1::2]:
        network(**tokenizer(sequence, return_tensors="pt"))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.megabytes:.0f} MB"


def run(command: list, output: Path | str = os.devnull) -> Cost:
    """What one process costs. GNU time reports the peak, which a direct child would inherit from this one."""
    with Path(output).open("wb") as stream, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        timed = ["time", "-f", "%M", "-o", peak.name, *command]
        process = subprocess.Popen(timed, stdout=stream, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        return Cost(
            time.perf_counter() - start, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6
        )


def median_seconds(commands: list[list], rounds: int) -> list[float]:
    """The commands take turns, so that a drift in the machine's speed falls on all of them."""
    seconds = [[run(command).wall for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*seconds, strict=True)]


def write_fasta(path: Path, sequences: list[str]) -> Path:
    path.write_text("".join(f">p{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    return path


def psipred_seconds(folder: Path, fasta: Path) -> float:
    """The three programs of runpsipred_single."""
    programs, data = folder / "bin", folder / "data"
    matrix, first, second = (fasta.with_suffix(suffix) for suffix in (".mtx", ".ss", ".ss2"))
    weights = [data / f"weights.dat{suffix}" for suffix in ("", "2", "3")]
    return (
        run([programs / "seq2mtx", fasta], matrix).cpu
        + run([programs / "psipred", matrix, *weights], first).cpu
        + run([programs / "psipass2", data / "weights_p2.dat", "1", "1.0", "1.0", second, first]).cpu
    )


def peers(options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    residues, rates = sum(map(len, sequences)), {}
    for output_format in ("fas", "tsv"):
        cost = run([*PREDICT, options.proteome, "-j", "1", "-o", scratch / f"out.{output_format}"])
        rate = rates[output_format] = residues / cost.cpu
        print(f"predict -j 1, {output_format}: {rate:,.0f} residues per CPU-second, {cost}")
    timers = {}
    if options.psipred:
        timers["PSIPRED"] = (PEER_SAMPLE, lambda fasta: psipred_seconds(options.psipred, fasta))
    if shutil.which("reprof"):
        timers["reprof"] = (
            PEER_SAMPLE // 5,
            lambda fasta: run(["reprof", "-i", fasta, "-o", scratch / "out"]).cpu,
        )
    for name, (count, seconds) in timers.items():
        sample = random.Random(0).sample(sequences, min(count, len(sequences)))
        total = sum(seconds(write_fasta(scratch / "one.fasta", [sequence])) for sequence in sample)
        rate = sum(map(len, sample)) / total
        print(f"{name}: {rate:,.0f} residues per CPU-second; ratio {rates['fas'] / rate:.1f}")


def threads(options: argparse.Namespace, _sequences: list[str], scratch: Path) -> None:
    cost = run([*PREDICT, options.proteome, "-j", "2", "-o", scratch / "out.fas"])
    print(f"predict -j 2: {cost}")


def start(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    commands = [
        [*PREDICT, write_fasta(scratch / "one.fasta", sequences[:1])],
        [sys.executable, "-c", "import numba, hmmlearn.base"],
        [*PREDICT[:-1], "--help"],
    ]
    ours, imports, usage = median_seconds(commands, rounds=7)
    print(f"one protein: {ours:.2f} s, {ours / imports:.2f} times the imports ({imports:.2f} s)")
    print(f"--help: {usage:.2f} s")


def length(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    for model, sizes in {"fast": (100, 35_000, 350_000, 1_000_000), "esm-8m": (35_000,)}.items():
        for size in sizes:
            cost = run(
                [*PREDICT, write_fasta(scratch / "long.fasta", ["".join(sequences)[:size]]), "-m", model]
            )
            print(f"{model}, one chain of {size:,}: {cost}")


def esm(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    sample = random.Random(0).sample(
        [sequence for sequence in sequences if len(sequence) <= 1022], PEER_SAMPLE
    )
    fasta, spec = write_fasta(scratch / "sample.fasta", sample), read_recipe(BUNDLED / "esm-35m.toml").esm
    commands = [
        [*PREDICT, fasta, "-m", "esm-35m"],
        [sys.executable, "-c", PLAIN_TRANSFORMERS, spec.name, spec.revision, fasta],
    ]
    ours, plain = median_seconds(commands, rounds=5)
    residues = sum(map(len, sample))
    print(
        f"esm-35m, {residues:,} residues: {ours:.1f} s; transformers {plain:.1f} s; ratio {plain / ours:.2f}"
    )


def main() -> None:
    parts = {part.__name__: part for part in (peers, threads, start, length, esm)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--psipred", type=Path, help="a built PSIPRED, with bin/ and data/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("needs GNU time on the PATH")
    os.environ.pop(CACHE_VARIABLE, None)
    sequences = [protein.sequence for protein in read_proteins(options.proteome)]
    print(f"{len(sequences):,} proteins, {sum(map(len, sequences)):,} residues")
    with tempfile.TemporaryDirectory() as scratch:
        run([*PREDICT, write_fasta(Path(scratch, "warm.fasta"), sequences[:1])])  # fills Numba's cache
        for name in options.parts:
            parts[name](options, sequences, Path(scratch))


if __name__ == "__main__":
    main()
