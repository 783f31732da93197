"""Bringing a folder from any state to a finished one: splitting, predicting and merging what is missing."""

import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from segmenter._util.files import atomic_write, writing_to
from segmenter.batch import shards
from segmenter.batch.folder import Folder
from segmenter.batch.job import Job, run_shard
from segmenter.batch.manifest import (
    Manifest,
    Totals,
    finished_totals,
    require_replaceable,
    write_finished,
    write_manifest,
)
from segmenter.batch.shards import Reader, Shard, ShardList
from segmenter.batch.workers import Workers
from segmenter.errors import InputError, OutputError
from segmenter.writers.contents import Contents
from segmenter.writers.formats import JOINABLE_FORMATS
from segmenter.writers.summary import summary_header

Share = Callable[[Shard], bool]

_TASKS_PER_SLOT = 2  # one running and one queued, so that no worker waits for this process
_HEARTBEAT_SECONDS = 1.0
_VISIBLE_SECONDS = 70  # NFS may go by an old listing of a folder for a minute
_SKIPPED_HEADER = b"id\tsource\tline\treason\n"


@dataclass(frozen=True)
class Progress:
    """How far a call has come. Shards that were finished before it are left out.

    Parameters
    ----------
    done, total : int
        Residues. `total` is None while the input is still being split.
    stalled : bool
        The cluster has no worker left.
    """

    done: int
    total: int | None
    stalled: bool = False


class Dispatcher:
    """Feeds shards to the workers, a bounded number at a time."""

    def __init__(self, workers: Workers, job: Job, on_progress: Callable[[Progress], None] | None) -> None:
        self.computed = 0
        self._workers = workers
        self._job = job
        self._on_progress = on_progress
        self._waiting: deque[Shard] = deque()
        self._in_flight: dict[Future[None], Shard] = {}
        self._done = 0
        self._total = 0

    def add(self, shard: Shard) -> None:
        """Returns at once, so that splitting runs ahead of predicting."""
        self._waiting.append(shard)
        self._total += shard.residues
        self._advance(0, None)

    def finish(self) -> None:
        while self._waiting or self._in_flight:
            self._advance(_HEARTBEAT_SECONDS, self._total)

    def _advance(self, patience: float, total: int | None) -> None:
        """Hand out waiting shards, collect those that end within `patience` seconds, and report."""
        slots = self._workers.slots()
        while self._waiting and len(self._in_flight) < _TASKS_PER_SLOT * max(1, slots):
            shard = self._waiting.popleft()
            self._in_flight[self._workers.submit(partial(run_shard, self._job, shard))] = shard
        for future in wait(self._in_flight, patience, FIRST_COMPLETED).done:
            self._workers.result(future)
            self._done += self._in_flight.pop(future).residues
            self.computed += 1
        if self._on_progress:
            self._on_progress(Progress(self._done, total, stalled=not slots))


@dataclass(frozen=True)
class Session:
    folder: Folder
    manifest: Manifest
    contents: tuple[Contents, Contents]  # of the predictions, and of the summary
    read: Reader
    workers: Workers
    dispatcher: Dispatcher

    def run(self, task: tuple[int, int] | None) -> tuple[Totals, bool]:
        """The totals of the whole input, and whether the results are merged."""
        if totals := finished_totals(self.folder, self.manifest):
            return totals, True
        if task is not None:
            number, count = task
            listed = self._predict(lambda shard: shard.index % count == number - 1)
            if not all(map(self._seems_finished, reversed(listed.shards))):
                return listed.totals, False
        with self.folder.lock("merge"):
            listed = self._predict(lambda shard: True)
            self.workers.close()
            if not finished_totals(self.folder, self.manifest):
                self._merge(listed)
        return listed.totals, True

    def _seems_finished(self, shard: Shard) -> bool:
        """A result that lies beside its input may be from before an upgrade, so only then is it read."""
        if self.folder.has(self.folder.shard_input(shard.index)):
            return shards.is_finished(self.folder, shard)
        return self.folder.has(self.folder.shard_result(shard.index))

    def _predict(self, is_mine: Share) -> ShardList:
        if (listed := self._resume(is_mine)) is None:
            with self.folder.lock("split"):
                # Another task of a job array may have done it meanwhile.
                listed = self._resume(is_mine) or self._split(is_mine)
        self.dispatcher.finish()
        return listed

    def _resume(self, is_mine: Share) -> ShardList | None:
        """Queue the unfinished shards, or return None if the input must be split to get some of them."""
        listed = shards.read_list(self.folder, self.manifest)
        if listed is None:
            return None
        missing = [
            shard for shard in filter(is_mine, listed.shards) if not shards.is_finished(self.folder, shard)
        ]
        if not all(shards.read_input(self.folder, shard) for shard in missing):
            return None
        for shard in missing:
            self.dispatcher.add(shard)
        return listed

    def _split(self, is_mine: Share) -> ShardList:
        def queue_if_mine(shard: Shard) -> None:
            if is_mine(shard):
                self.dispatcher.add(shard)

        if not self.folder.has(self.folder.manifest):  # discarded by a task that failed while this one waited
            write_manifest(self.folder, self.manifest)
        try:
            return shards.split(self.folder, self.manifest, self.read, queue_if_mine)
        except InputError:
            # This input can never be finished, and its manifest would refuse the corrected one.
            if not self.folder.has(self.folder.shard_list) and not self.folder.has(self.folder.finished):
                self.workers.close()
                with suppress(OutputError):
                    self.folder.clear()
            raise

    def _merge(self, listed: ShardList) -> None:
        """Writes all the results aside before it moves any into place."""
        folder, staging, format_name = self.folder, Folder(self.folder.merging), self.manifest.format
        predictions, summary, skipped = staging.results(format_name)
        shutil.rmtree(staging.path, ignore_errors=True)
        try:
            with writing_to(folder.path):
                staging.path.mkdir()
                parts = (self._part(shard, shards.PREDICTIONS) for shard in listed.shards)
                with atomic_write(predictions) as stream:
                    JOINABLE_FORMATS[format_name].join_parts(parts, self.contents[0], stream)
                parts = (self._part(shard, shards.SUMMARY) for shard in listed.shards)
                _join(summary, summary_header(self.contents[1]), chain.from_iterable(parts))
                _join(skipped, _SKIPPED_HEADER, shards.member_chunks(folder.shard_list, shards.SKIPPED))
                write_finished(staging, self.manifest, listed.totals)
                require_replaceable(folder, list(folder.results(format_name)), staging)
                for path in (*folder.results(format_name), folder.finished):
                    path.unlink(missing_ok=True)  # so that a kill cannot leave results of two merges
                for path in (skipped, summary, predictions, staging.finished):
                    path.replace(folder.path / path.name)
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)

    def _part(self, shard: Shard, name: str) -> Iterator[bytes]:
        """Waits for a result that a worker on another machine has written, and this one cannot see yet."""
        path, deadline = self.folder.shard_result(shard.index), time.monotonic() + _VISIBLE_SECONDS
        while not (self.folder.has(path) and path.exists()) and time.monotonic() < deadline:
            time.sleep(0.5)
        return shards.member_chunks(path, name, shard)


def _join(path: Path, header: bytes, chunks: Iterable[bytes]) -> None:
    with atomic_write(path) as stream:
        stream.writelines(chain([header], chunks))
