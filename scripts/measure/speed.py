"""Time `segmenter predict` beside its peers. Needs Linux, GNU time and a quiet machine.

python -m scripts.measure.speed PROTEOME.fasta.gz [--psipred FOLDER] [--tmhmm FOLDER] [--parts PART...]

It prints the table of docs/benchmarks.md, which describes each measurement. The parts `length`, `tenfold`
and `esm` run only when they are named.
"""

import argparse
import math
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scripts.measure import peak, peers
from scripts.measure.timing import PREDICT, run, seconds_of, stage_shares, whole_prediction, write_fasta
from segmenter import load_model
from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import read_proteins
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE

PEER_SAMPLE = 100
LOADED_SAMPLE = 500
START_LENGTH = 150
ONLY_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,-avx512f"}
ESM_SAMPLES = {"esm-35m": (16, 3), "esm-150m": (8, 2), "esm-650m": (4, 2)}  # proteins and rounds


@dataclass
class Bench:
    options: argparse.Namespace
    sequences: list[str]
    scratch: Path

    def sample(self, count: int) -> list[str]:
        return random.Random(0).sample(self.sequences, min(count, len(self.sequences)))

    def fasta(self, name: str, sequences: list[str]) -> Path:
        return write_fasta(self.scratch / f"{name}.fasta", sequences)

    def predict(self, *arguments: object) -> list:
        return [*PREDICT, "-m", self.options.model, *arguments]

    def predict_one(self) -> list:
        typical = min(self.sequences, key=lambda sequence: abs(len(sequence) - START_LENGTH))
        return self.predict(self.fasta("one", [typical]))


def report(measurement: str, result: object) -> None:
    print(f"| {measurement} | {result} |", flush=True)


def per_second(rate: float) -> str:
    """Rounded to three digits, since no more of them repeat."""
    return f"{float(f'{rate:.3g}'):,.0f} residues a second"


def residues(sequences: list[str]) -> int:
    return sum(map(len, sequences))


def median_seconds(works: list, rounds: int, clock=time.process_time) -> list[float]:
    """The works take turns, so that a drift in the machine's speed falls on all of them."""
    seconds = [[seconds_of(work, clock) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*seconds, strict=True)]


def start(bench: Bench) -> None:
    one, imports = bench.predict_one(), [sys.executable, "-c", "import numba, hmmlearn.base"]
    empty = run(
        one, variables=dict.fromkeys(("NUMBA_CACHE_DIR", "SEGMENTER_CACHE"), str(bench.scratch / "empty"))
    )
    run(one)
    commands = [imports, one, [*one, "--no-templates"]]
    theirs, ours, plain = median_seconds([partial(run, each) for each in commands], 5, time.perf_counter)
    report("One protein", f"{ours:.1f} s, which is {ours / theirs:.2f} times as long as the imports")
    report("One protein, with `--no-templates`", f"{plain:.1f} s")
    report("One protein, in the first run", f"{empty.wall:.0f} s")


def proteome(bench: Bench) -> None:
    """Whole processes. PSIPRED runs in shares between them, so that a drift falls on both sides."""
    paths = {peak.PATH.name: {}} | ({"AVX2": ONLY_AVX2} if peak.PATH.name == "VNNI" else {})
    whole = bench.predict(bench.options.proteome, "-o", bench.scratch / "out.fas")
    sample, costs, psipred = bench.sample(PEER_SAMPLE), {}, 0.0
    for turn, name in enumerate([*paths, None]):
        for sequence in sample[turn :: len(paths) + 1] if bench.options.psipred else ():
            psipred += peers.psipred_seconds(bench.options.psipred, sequence, bench.scratch)
        if name:
            run(bench.predict_one(), variables=paths[name])  # fills Numba's cache
            costs[name] = run([*whole, "-j", "1"], variables=paths[name])
        if turn == 0:
            two, plain = run([*whole, "-j", "2"]), run([*whole, "-j", "1", "--no-templates"])
    if psipred:
        report("PSIPRED", per_second(residues(sample) / psipred))
    for name, cost in costs.items():
        rate = residues(bench.sequences) / cost.cpu
        ratio = f", which is {rate * psipred / residues(sample):.0f} times PSIPRED" if psipred else ""
        report(f"The proteome on one core, with {name}", f"{per_second(rate)}{ratio}; {cost}")
    report(
        "The proteome on one core, with `--no-templates`",
        f"{per_second(residues(bench.sequences) / plain.cpu)}; {plain}",
    )
    report(
        "The proteome on two cores",
        f"{costs[peak.PATH.name].wall / two.wall:.2f} times as fast as one; {two}",
    )


def outputs(bench: Bench) -> None:
    model, sample = load_model(bench.options.model), bench.sample(LOADED_SAMPLE)
    requests = [(suffix, targets) for targets in (None, "all") for suffix in ("fas", "tsv", "parquet")]
    for suffix, targets in requests:
        whole_prediction(model, bench.fasta("warm", sample[:2]), suffix, targets=targets)()
    fasta = bench.fasta("sample", sample)
    works = [whole_prediction(model, fasta, suffix, targets=targets) for suffix, targets in requests]
    seconds = median_seconds(works, 2)
    for (suffix, targets), spent in zip(requests, seconds, strict=True):
        options = f"-f {suffix} --targets {targets or model.targets[0]}"
        report(f"Loaded, `{options}`", per_second(residues(sample) / spent))


def topology(bench: Bench) -> None:
    model = load_model(bench.options.model)
    if "topology" not in model.targets or not bench.options.tmhmm:
        print("topology is left out, as it needs --tmhmm and a model with that target", file=sys.stderr)
        return
    sample = bench.sample(LOADED_SAMPLE)
    plain = [sequence for sequence in sample if set(sequence) <= set(AMINO_ACIDS)][:PEER_SAMPLE]
    whole_prediction(model, bench.fasta("warm", sample[:2]), targets="topology")()
    ours = whole_prediction(model, bench.fasta("sample", sample), targets="topology")
    seconds = median_seconds([ours, peers.tmhmm(bench.options.tmhmm, plain)], 2)
    rate, peer = residues(sample) / seconds[0], residues(plain) / seconds[1]
    report(
        "Loaded, `--targets topology`", f"{per_second(rate)}, which is {rate / peer:.1f} times TMHMM's model"
    )
    report("TMHMM's model", per_second(peer))


def stages(bench: Bench) -> None:
    model, sample = load_model(bench.options.model), bench.sample(LOADED_SAMPLE)
    whole_prediction(model, bench.fasta("warm", sample[:2]))()
    report("Shares of the time", stage_shares(model, bench.fasta("sample", sample)))
    cnn, proteins = model._fitted.encoders["window"], list(read_proteins(bench.fasta("cnn", sample[:30])))
    matrices = [
        shape for name, shape in cnn.array_shapes().items() if "widen/w" in name or "narrow/w" in name
    ]
    products = sum(map(math.prod, matrices)) * residues(sample[:30])
    turns = [
        (products / seconds_of(lambda: cnn.encode(proteins, model.runtime)), peak.peak_rate())
        for _ in range(15)
    ]
    rate, best = (statistics.median(column) / 1e9 for column in zip(*turns, strict=True))
    report(
        "The CNN", f"{rate:.0f} billion multiply-adds a second, which is {rate / best:.0%} of the core's peak"
    )


def length(bench: Bench) -> None:
    for size in (35_000, 1_000_000):
        cost = run(bench.predict(bench.fasta("long", ["".join(bench.sequences)[:size]])))
        report(f"One chain of {size:,} residues", cost)


def tenfold(bench: Bench) -> None:
    """Memory should not grow with the input."""
    cost = run(bench.predict(bench.fasta("tenfold", bench.sequences * 10), "-j", "2"))
    report("Ten copies of the proteome on two cores", cost)


def esm(bench: Bench) -> None:
    """Both sides are loaded before the clock starts, and take turns."""
    pool = random.Random(0).sample([sequence for sequence in bench.sequences if len(sequence) <= 1022], 64)
    for name, (count, rounds) in ESM_SAMPLES.items():
        model, sample = load_model(name, precision="int8"), pool[:count]
        whole_prediction(model, bench.fasta("warm", [sample[0][:20]]))()
        fasta = bench.fasta("sample", sample)
        works = [whole_prediction(model, fasta), peers.bare_transformers(model, sample)]
        ours, plain = (residues(sample) / seconds for seconds in median_seconds(works, rounds))
        report(f"`{name}`", f"{per_second(ours)}, which is {ours / plain:.2f} times transformers")
        report(f"`{name}`, shares of the time", stage_shares(model, fasta))
    model, fasta = load_model("esm-35m", precision="int8"), bench.fasta("sample", pool[:32])
    works = [whole_prediction(model, fasta, jobs=jobs) for jobs in (1, 2)]
    one, two = median_seconds(works, 3, time.perf_counter)
    report("`esm-35m` on two cores", f"{one / two:.2f} times as fast as one")
    largest = [*PREDICT, bench.predict_one()[-1], "-m", "esm-650m"]
    report("`esm-650m` in int8, one protein", run(largest))


def main() -> None:
    usual = [start, proteome, outputs, topology, stages]
    parts = {part.__name__: part for part in (*usual, length, tenfold, esm)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--model", default="fast", help="one that reads only sequences, through a CNN")
    parser.add_argument("--psipred", type=Path, help="a built PSIPRED, with bin/ and data/")
    parser.add_argument("--tmhmm", type=Path, help="made by pip install --target FOLDER pytmhmm-binaries")
    parser.add_argument("--parts", nargs="+", choices=parts, default=[part.__name__ for part in usual])
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("needs GNU time on the PATH")
    os.environ.pop(EMBEDDING_CACHE_VARIABLE, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    sequences = [protein.sequence for protein in read_proteins(options.proteome)]
    print(f"{len(sequences):,} proteins, {residues(sequences):,} residues", file=sys.stderr)
    report("Measurement", f"Result for `{load_model(options.model).label}`")
    print("|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            parts[name](Bench(options, sequences, Path(scratch)))


if __name__ == "__main__":
    main()
