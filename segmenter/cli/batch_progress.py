"""The progress of a batch run: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from segmenter.batch import Progress
from segmenter.cli.messages import is_quiet, say

_SECONDS_BETWEEN_LINES = 30


def describe(progress: Progress, seconds: float) -> str:
    if progress.stalled:
        return f"{progress.done:,} residues done; no worker is left"
    rate = progress.done / seconds if seconds > 0 else 0
    if progress.total is None:
        return f"{progress.done:,} residues, {rate:,.0f}/s, still reading the input"
    text = f"{100 * progress.done // progress.total}% of {progress.total:,} residues"
    if not rate:
        return text
    return f"{text}, {rate:,.0f}/s, {timedelta(seconds=round((progress.total - progress.done) / rate))} left"


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    started = None
    is_watched = sys.stderr is not None and sys.stderr.isatty() and not is_quiet()
    with (_bar if is_watched else _log)() as show:

        def update(progress: Progress) -> None:
            nonlocal started
            started = time.monotonic() if started is None else started
            show(progress, time.monotonic() - started)

        yield update


@contextmanager
def _bar() -> Iterator[Callable[[Progress, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Display

    columns = BarColumn(bar_width=20), TextColumn("{task.description}")
    with Display(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as display:
        task = display.add_task("starting", total=None)
        yield lambda progress, seconds: display.update(
            task, completed=progress.done, total=progress.total, description=describe(progress, seconds)
        )


@contextmanager
def _log() -> Iterator[Callable[[Progress, float], None]]:
    last_line = 0.0
    has_estimated = False

    def show(progress: Progress, seconds: float) -> None:
        nonlocal last_line, has_estimated
        is_first_estimate = not has_estimated and progress.total is not None and progress.done > 0
        if is_first_estimate or seconds - last_line >= _SECONDS_BETWEEN_LINES:
            say(describe(progress, seconds))
            last_line = seconds
            has_estimated |= is_first_estimate

    yield show
