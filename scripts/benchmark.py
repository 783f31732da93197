"""Time whole `segmenter predict` processes, beside its peers. Needs Linux and a quiet machine.

python scripts/benchmark.py PROTEOME.fasta.gz [--psipred FOLDER] [--parts PART...]
"""

import argparse
import cProfile
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from segmenter import Model, load_model
from segmenter.cascade.stages import Lem, Level
from segmenter.hmm.decoder import Decoder
from segmenter.io import read_proteins, write_predictions
from segmenter.model.fitted import Fitted
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE

PREDICT = [sys.executable, "-m", "segmenter", "predict"]
PEER_SAMPLE = 100
START_LENGTH = 150
RUNS = (("fas", "ss3"), ("fas", "all"))
ESM_SAMPLES = {"esm-35m": (16, 3), "esm-150m": (8, 2), "esm-650m": (4, 2)}  # proteins and rounds
STAGES = {
    "encoders": Fitted.tracks,
    "M-SVMs": Level.probabilities,
    "LEM": Lem.posteriors,
    "HMM": Decoder.decode,
}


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
    for output_format, targets in RUNS:
        output = scratch / f"out.{output_format}"
        cost = run([*PREDICT, options.proteome, "-j", "1", "--targets", targets, "-o", output])
        rate = rates[output_format, targets] = residues / cost.cpu
        print(f"predict -j 1, {output_format}, {targets}: {rate:,.0f} residues per CPU-second, {cost}")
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
        print(f"{name}: {rate:,.0f} residues per CPU-second; ratio {next(iter(rates.values())) / rate:.1f}")


def threads(options: argparse.Namespace, _sequences: list[str], scratch: Path) -> None:
    cost = run([*PREDICT, options.proteome, "-j", "2", "-o", scratch / "out.fas"])
    print(f"predict -j 2: {cost}")


def start(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    typical = min(sequences, key=lambda sequence: abs(len(sequence) - START_LENGTH))
    one = [*PREDICT, write_fasta(scratch / "one.fasta", [typical])]
    largest = [*one, "-m", "esm-650m", "--precision", "int8"]
    run(largest)  # prepares the network
    commands = {"fast": one, "esm-650m, int8": largest, "--help": [*PREDICT[:-1], "--help"]}
    imports, *ours = median_seconds(
        [[sys.executable, "-c", "import numba, hmmlearn.base"], *commands.values()], 5
    )
    print(f"imports: {imports:.2f} s; the protein has {len(typical)} residues")
    for (name, command), seconds in zip(commands.items(), ours, strict=True):
        print(
            f"{name}: {seconds:.2f} s, {seconds / imports:.2f} x the imports, {run(command).megabytes:.0f} MB"
        )


def length(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    for model, sizes in {"fast": (35_000, 1_000_000), "esm-8m": (35_000,)}.items():
        for size in sizes:
            cost = run(
                [*PREDICT, write_fasta(scratch / "long.fasta", ["".join(sequences)[:size]]), "-m", model]
            )
            print(f"{model}, one chain of {size:,}: {cost}")


def seconds_of(work: Callable[[], object]) -> float:
    begun = time.perf_counter()
    work()
    return time.perf_counter() - begun


def whole_prediction(model: Model, sample: list[str], scratch: Path, jobs: int = 1) -> Callable[[], object]:
    fasta = write_fasta(scratch / f"sample-{len(sample)}.fasta", sample)
    return lambda: write_predictions(model.predict_many(read_proteins(fasta), jobs), scratch / "out.tsv")


def stage_shares(work: Callable[[], object]) -> str:
    with cProfile.Profile() as profile:
        total = seconds_of(work)
    spent = {entry.code: entry.totaltime for entry in profile.getstats()}
    shares = {stage: spent[method.__code__] / total for stage, method in STAGES.items()}
    return ", ".join(
        f"{stage} {share:.1%}" for stage, share in (shares | {"rest": 1 - sum(shares.values())}).items()
    )


def bare_transformers(model: Model, sample: list[str]) -> Callable[[], object]:
    import torch
    from transformers import AutoTokenizer, EsmModel

    torch.set_num_threads(1)
    settings = model._fitted.encoders["esm"].settings
    tokenizer = AutoTokenizer.from_pretrained(settings.name, revision=settings.revision)
    network = EsmModel.from_pretrained(
        settings.name, revision=settings.revision, add_pooling_layer=False
    ).eval()
    forward = torch.inference_mode()(lambda sequence: network(**tokenizer(sequence, return_tensors="pt")))
    forward(sample[0][:20])
    return lambda: [forward(sequence) for sequence in sample]


def esm(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    """Both sides are loaded before the clock starts, and take turns."""
    pool = random.Random(0).sample([sequence for sequence in sequences if len(sequence) <= 1022], 64)
    for name, (count, rounds) in ESM_SAMPLES.items():
        model, sample = load_model(name, precision="int8"), pool[:count]
        whole_prediction(model, [sample[0][:20]], scratch)()
        works = [whole_prediction(model, sample, scratch), bare_transformers(model, sample)]
        times = [[seconds_of(work) for work in works] for _ in range(rounds)]
        ours, plain = (
            sum(map(len, sample)) / statistics.median(column) for column in zip(*times, strict=True)
        )
        print(f"{name}: {ours:,.0f} residues/s; transformers {plain:,.1f}; ratio {ours / plain:.2f}")
        print(f"{name}: {stage_shares(works[0])}")
    model = load_model("esm-35m", precision="int8")
    works = [whole_prediction(model, pool[:32], scratch, jobs) for jobs in (1, 2)]
    ratios = [seconds_of(works[0]) / seconds_of(works[1]) for _ in range(3)]
    print(f"esm-35m: two threads are {statistics.median(ratios):.2f} times as fast as one")


def stages(_options: argparse.Namespace, sequences: list[str], scratch: Path) -> None:
    work = whole_prediction(load_model("fast"), sequences[:300], scratch)
    work()
    print(f"fast: {stage_shares(work)}")


def main() -> None:
    parts = {part.__name__: part for part in (peers, threads, start, length, esm, stages)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--psipred", type=Path, help="a built PSIPRED, with bin/ and data/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("needs GNU time on the PATH")
    os.environ.pop(EMBEDDING_CACHE_VARIABLE, None)
    sequences = [protein.sequence for protein in read_proteins(options.proteome)]
    print(f"{len(sequences):,} proteins, {sum(map(len, sequences)):,} residues")
    with tempfile.TemporaryDirectory() as scratch:
        run([*PREDICT, write_fasta(Path(scratch, "warm.fasta"), sequences[:1])])  # fills Numba's cache
        for name in options.parts:
            parts[name](options, sequences, Path(scratch))


if __name__ == "__main__":
    main()
