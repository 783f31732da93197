"""What a process, or a piece of work in this one, costs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from segmenter import Model
from segmenter.cascade.stages import Lem, Level
from segmenter.hmm.decoder import Decoder
from segmenter.io import read_proteins, write_predictions
from segmenter.model.fitted import Fitted
from segmenter.templates import TemplateSearch

PREDICT = [sys.executable, "-m", "segmenter", "predict"]
STAGES = {
    "search": (TemplateSearch, "attach"),
    "encoders": (Fitted, "tracks"),
    "M-SVMs": (Level, "probabilities"),
    "LEM": (Lem, "posteriors"),
    "HMM": (Decoder, "decode"),
}

Work = Callable[[], object]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.1f} s and {self.megabytes:.0f} MB"


def run(command: list, output: Path | str = os.devnull, variables: Mapping[str, str] = {}) -> Cost:
    """What one process costs. GNU time reports the peak, which a direct child would inherit from this one."""
    with Path(output).open("wb") as stream, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        timed = ["time", "-f", "%M", "-o", peak.name, *command]
        process = subprocess.Popen(
            timed, stdout=stream, stderr=subprocess.DEVNULL, env=os.environ | variables
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        wall, megabytes = time.perf_counter() - start, int(peak.read()) * 1024 / 1e6
        return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes)


def seconds_of(work: Work, clock: Callable[[], float] = time.process_time) -> float:
    begun = clock()
    work()
    return clock() - begun


def write_fasta(path: Path, sequences: list[str]) -> Path:
    path.write_text("".join(f">p{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    return path


def whole_prediction(model: Model, fasta: Path, suffix: str = "fas", jobs: int = 1, targets=None) -> Work:
    """Reading, predicting and writing, with the model already loaded."""
    output = fasta.with_name(f"out.{suffix}")
    return lambda: write_predictions(model.predict_many(read_proteins(fasta), jobs, targets=targets), output)


def stage_shares(model: Model, fasta: Path) -> str:
    """Only the stages' own calls are timed: a profiler would slow the many small calls inside them."""
    proteins, predictions = [], []
    seconds = {"reading": seconds_of(lambda: proteins.extend(read_proteins(fasta)))} | dict.fromkeys(
        STAGES, 0
    )

    def timed(stage: str, method: Callable) -> Callable:
        def call(*arguments, **options):
            begun = time.process_time()
            result = method(*arguments, **options)
            seconds[stage] += time.process_time() - begun
            return result

        return call

    with ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        predicting = seconds_of(lambda: predictions.extend(model.predict_many(proteins, 1)))
    seconds["records"] = predicting - sum(seconds[stage] for stage in STAGES)
    seconds["writing"] = seconds_of(lambda: write_predictions(predictions, fasta.with_name("out.fas")))
    return ", ".join(f"{stage} {part / sum(seconds.values()):.1%}" for stage, part in seconds.items())
