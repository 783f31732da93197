"""Time whole `segmenter batch` processes on a proteome, and check their output against `segmenter predict`.

    python -m scripts.measure.batch PROTEOME.fasta.gz [--parts j1 j2 dask array scale]

Needs the extra `cluster`, which also brings psutil, and a quiet machine with at least two cores.
Exits 1 if an output differs or a target is missed.
"""

import argparse
import gzip
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from segmenter.io.text import open_text

PARTS = ("j1", "j2", "dask", "array", "scale")
SEGMENTER = [sys.executable, "-m", "segmenter"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
SAMPLE_SECONDS = 0.2
EXTRAPOLATED_PROTEINS = 250_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    proteins: int
    residues: int


def tree_memory(roots: Sequence[subprocess.Popen]) -> int:
    """Summed resident sizes, which count shared libraries once for each process."""
    total = 0
    for root in roots:
        with suppress(psutil.Error):
            process = psutil.Process(root.pid)
            for member in (process, *process.children(recursive=True)):
                total += member.memory_info().rss
    return total


def measure(commands: list[list[str]], beside: Sequence[subprocess.Popen] = ()) -> tuple[float, int]:
    """Wall time of commands run together, and the peak memory of their trees and those `beside` them."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        processes = [subprocess.Popen(command, stderr=log) for command in commands]
        peak = 0
        for process in processes:
            while process.poll() is None:
                peak = max(peak, tree_memory([*processes, *beside]))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        if any(process.returncode for process in processes):
            log.seek(0)
            sys.exit(f"{' '.join(commands[0])} failed:\n{log.read()}")
    return seconds, peak


@contextmanager
def dask_cluster(scratch: Path) -> Iterator[tuple[str, list[subprocess.Popen]]]:
    """Ready for tasks, but with no model loaded."""
    from distributed import Client

    file = str(scratch / "scheduler.json")
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(scratch)]
    with ExitStack() as stack:
        processes = []
        for arguments in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *LOOPBACK]
            process = subprocess.Popen(command, env=os.environ | ONE_THREAD, stderr=subprocess.DEVNULL)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        with Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes


def write_copies(proteome: Path, target: Path, copies: int) -> None:
    """With distinct ids, and compressed if the original is."""
    compressed = proteome.suffix == ".gz"
    with gzip.open(target, "wt", compresslevel=1) if compressed else target.open("w") as stream:
        for copy in range(copies):
            for _, line in open_text(proteome).lines():
                print(f">copy{copy}_{line[1:]}" if line.startswith(">") else line, file=stream)


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments = arguments
        self.scratch = scratch
        self.options = ["-m", arguments.model, "-f", arguments.format]
        self.runs: dict[str, Run] = {}
        self.passed = True

    def check(self, claim: str, holds: bool) -> None:
        print(f"{'ok  ' if holds else 'MISS'} {claim}", flush=True)
        self.passed &= holds

    def predict(self) -> str:
        """The reference output's checksum. This also warms the compiled code's cache and the disk's."""
        output = self.scratch / f"reference.{self.arguments.format}"
        measure([[*SEGMENTER, "predict", str(self.arguments.proteome), *self.options, "-o", str(output)]])
        return checksum(output)

    def batch(
        self, part: str, source: Path, tasks: list[list[str]], beside: Sequence[subprocess.Popen] = ()
    ) -> Path:
        folder = self.scratch / part
        command = [*SEGMENTER, "batch", str(source), "-o", str(folder), *self.options]
        seconds, peak = measure([[*command, *task] for task in tasks], beside)
        totals = json.loads((folder / "finished.json").read_text())["totals"]
        run = self.runs[part] = Run(seconds, peak, totals["proteins"], totals["residues"])
        print(
            f"{part:5} {run.residues:>12,} residues {seconds:8.1f} s "
            f"{run.residues / seconds:>10,.0f} residues/s {peak / 1e6:7.0f} MB",
            flush=True,
        )
        return folder / f"predictions.{self.arguments.format}"

    def run_part(self, part: str) -> Path:
        proteome = self.arguments.proteome
        if part == "dask":
            with dask_cluster(self.scratch) as (address, processes):
                return self.batch(part, proteome, [["--scheduler", address]], processes)
        if part == "array":
            tasks = [["-j", "1", "--shard", f"{number}/2", "--shard-size", "123456"] for number in (1, 2)]
            return self.batch(part, proteome, tasks)
        if part == "scale":
            copies = self.scratch / f"copies{proteome.suffix}"
            write_copies(proteome, copies, self.arguments.copies)
            return self.batch(part, copies, [["-j", "2"]])
        return self.batch(part, proteome, [["-j", part.removeprefix("j")]])

    def compare(self) -> None:
        if not (two := self.runs.get("j2")):
            return
        if one := self.runs.get("j1"):
            ratio = one.seconds / two.seconds
            self.check(f"two workers are {ratio:.2f} times as fast as one (at least 1.7)", ratio >= 1.7)
        if dask := self.runs.get("dask"):
            ratio = dask.seconds / two.seconds
            self.check(
                f"Dask takes {ratio:.2f} times as long as the local pool (at most 1.25)", ratio <= 1.25
            )
        if large := self.runs.get("scale"):
            copies = self.arguments.copies
            self.check(
                f"{large.proteins:,} proteins from {copies} copies", large.proteins == copies * two.proteins
            )
            ratio = large.seconds / two.seconds
            self.check(f"time grows {ratio:.2f} times (at most {1.1 * copies:g})", ratio <= 1.1 * copies)
            ratio = large.peak_bytes / two.peak_bytes
            self.check(f"peak memory grows {ratio:.2f} times (at most 1.2)", ratio <= 1.2)
        basis = large or two
        core_hours = 2 * basis.seconds / basis.proteins * EXTRAPOLATED_PROTEINS / 3600
        print(
            f"Extrapolation, not a measurement: {EXTRAPOLATED_PROTEINS:,} proteins of mean length "
            f"{basis.residues / basis.proteins:.0f} would take {core_hours:,.0f} core-hours"
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("proteome", type=Path, help="a FASTA file")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="ratios need j2 among them")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--format", default="fas", choices=("fas", "tsv", "jsonl", "gff3", "jalview"))
    parser.add_argument("--copies", type=int, default=10, help="the size of the part `scale`")
    parser.add_argument("--no-identity", action="store_true", help="do not run `predict` to compare with")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        reference = None if arguments.no_identity else benchmark.predict()
        for part in dict.fromkeys(arguments.parts):
            output = benchmark.run_part(part)
            if reference and part != "scale":
                benchmark.check(f"{part} is byte-identical with predict", checksum(output) == reference)
        benchmark.compare()
    return 0 if benchmark.passed else 1


if __name__ == "__main__":
    sys.exit(main())
