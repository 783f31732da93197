"""`segmenter batch`."""

import re
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter._util.text import counted
from segmenter.cli import options
from segmenter.cli.inputs import Tally
from segmenter.cli.messages import is_quiet, say

if TYPE_CHECKING:
    from segmenter.batch import BatchResult, Progress
    from segmenter.io.entries import Skipped

_SKIPS_SHOWN = 10
_SECONDS_BETWEEN_LINES = 30

_INPUTS_HELP = "Files that `predict` reads, or folders of them."
_OUTPUT_HELP = "The folder for the results and the work so far."
_FORMAT_HELP = (
    "fas, fasta, mature, summary, segments, tsv, csv, jsonl, parquet, gff3, tmhmm, phobius, "
    "signalp, 3line, caid or jalview."
)
_SCHEDULER_HELP = "Use the Dask cluster at this address. Its workers must be able to see DIR."
_WAIT_HELP = "How long to wait when the last Dask worker is gone."
_SHARD_HELP = (
    "In a job array of N tasks, do the share of task I, counted from 1. The task that "
    "finishes last writes the results."
)
_SIZE_HELP = (
    "The size of each piece of work, which is the most that a killed worker can lose.  "
    "[default: about a hundredth of the input]"
)
_RESTART_HELP = "If DIR was begun with another input or option, delete that work and start again."


def command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help=_INPUTS_HELP, show_default=False)],
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help=_OUTPUT_HELP)],
    *,
    model: options.ModelName = options.DEFAULT_MODEL,
    format_name: Annotated[str, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)] = "fas",
    targets: options.Targets = None,
    listing: options.Listing,
    choosing: options.Choosing,
    running: options.Running,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help=_SCHEDULER_HELP)] = None,
    worker_wait: Annotated[int, typer.Option(metavar="SECONDS", min=0, help=_WAIT_HELP)] = 600,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help=_SHARD_HELP)] = None,
    shard_size: Annotated[int | None, typer.Option(metavar="RESIDUES", min=1, help=_SIZE_HELP)] = None,
    restart: Annotated[bool, typer.Option("--restart", help=_RESTART_HELP)] = False,
    profiles: options.Profiles,
    reading: options.Reading,
) -> None:
    """Predict a proteome or more into a folder. If it is stopped, run it again to resume.

    Examples:
      segmenter batch proteome.fasta.gz -o results
      segmenter batch genomes/ -o results --targets all -f parquet
      segmenter batch database.fasta.gz -o results --shard 3/50
    """
    from segmenter.batch import run_batch
    from segmenter.batch.workers import connect

    _check_usage(output, format_name.lower(), running.jobs, scheduler)
    task = None if shard is None else _parse_task(shard)
    tally = Tally()

    def show_skip(skipped: "Skipped") -> None:
        if tally.skipped < _SKIPS_SHOWN:
            tally.skip(skipped)

    try:
        with ExitStack() as stack:
            client = None if scheduler is None else stack.enter_context(connect(scheduler))
            if client is not None and not client.nthreads():
                say(f"waiting for a worker to join {scheduler}")
            result = run_batch(
                inputs,
                output,
                model=model,
                format=format_name.lower(),
                targets=targets,
                states=listing.states or (),
                min_length=listing.min_length,
                client=client,
                worker_wait=worker_wait,
                restart=restart,
                shard=task,
                shard_size=shard_size,
                organism=choosing.organism,
                runtime=running.runtime,
                on_progress=_ProgressDisplay(stack).show,
                on_skip=show_skip,
                on_note=tally.note,
                **asdict(reading),
                **asdict(profiles),
                **choosing.arguments,
            )
    except KeyboardInterrupt:
        say("interrupted; run the same command again to resume")
        raise
    _summarise(result, tally, Path(output))


def _check_usage(output: str, format_name: str, jobs: int | None, scheduler: str | None) -> None:
    from segmenter.writers.formats import JOINABLE_FORMATS

    if not output or output == "-":
        raise typer.BadParameter("name a folder", param_hint="-o")
    if format_name not in JOINABLE_FORMATS:
        raise typer.BadParameter(
            f"{format_name!r} is not one of {', '.join(JOINABLE_FORMATS)}; "
            "for a file per protein, use `segmenter predict -o FOLDER/`",
            param_hint="-f",
        )
    if scheduler is not None and not scheduler.strip():
        raise typer.BadParameter("the address is empty", param_hint="--scheduler")
    if jobs is not None and scheduler is not None:
        raise typer.BadParameter("with --scheduler, the cluster sets the number of workers", param_hint="-j")


def _parse_task(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})/(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise typer.BadParameter(f"{text!r} is not I/N with I from 1 to N, as in 3/8", param_hint="--shard")
    return int(match[1]), int(match[2])


def _summarise(result: "BatchResult", tally: Tally, output: Path) -> None:
    work = f"computed {result.computed:,} of {counted(result.shards, 'shard')}"
    if result.predictions is None:
        say(f"{work}; the task that finishes last merges, as does the same command without --shard")
        return
    tally.proteins, tally.residues, tally.skipped = result.proteins, result.residues, result.skipped
    tally.summarise(result.model)
    skipped = f", and skipped records in {output / 'skipped.tsv'}" if result.skipped else ""
    say(f"{work} in this run; predictions are in {result.predictions}{skipped}")


def _describe(progress: "Progress", seconds: float) -> str:
    if progress.stalled:
        return f"{progress.done:,} residues done; no worker is left"
    rate = progress.done / seconds if seconds > 0 else 0
    if progress.total is None:
        return f"{progress.done:,} residues, {rate:,.0f}/s, still reading the input"
    text = f"{100 * progress.done // progress.total}% of {progress.total:,} residues"
    if not rate:
        return text
    return f"{text}, {rate:,.0f}/s, {timedelta(seconds=round((progress.total - progress.done) / rate))} left"


class _ProgressDisplay:
    """A bar on a terminal, until `stack` closes, and plain lines in a log."""

    def __init__(self, stack: ExitStack) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, TextColumn
        from rich.progress import Progress as Bar

        self._started: float | None = None
        self._last_line, self._has_estimated = 0.0, False
        columns = BarColumn(bar_width=20), TextColumn("{task.description}")
        self._bar = Bar(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
        self._task = self._bar.add_task("starting", total=None)
        self._is_watched = sys.stderr is not None and sys.stderr.isatty() and not is_quiet()
        if self._is_watched:
            stack.enter_context(self._bar)

    def show(self, progress: "Progress") -> None:
        self._started = time.monotonic() if self._started is None else self._started
        seconds = time.monotonic() - self._started
        text = _describe(progress, seconds)
        is_first_estimate = not self._has_estimated and progress.total is not None and progress.done > 0
        if self._is_watched:
            self._bar.update(self._task, completed=progress.done, total=progress.total, description=text)
        elif is_first_estimate or seconds - self._last_line >= _SECONDS_BETWEEN_LINES:
            say(text)
            self._last_line = seconds
            self._has_estimated |= is_first_estimate
