"""Feeding shards to workers, a bounded number at a time."""

import queue
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from segmenter.batch.shards import Shard
from segmenter.batch.worker import Job, run_shard

Value = TypeVar("Value")

_TASKS_PER_SLOT = 2  # one running and one queued, so that no worker waits for this process
_HEARTBEAT_SECONDS = 1.0


class Workers(Protocol):
    def slots(self) -> int:
        """How many calls can run at once, as of now. Raises BatchError if none has for too long."""

    def submit(self, call: Callable[[], Value]) -> Future[Value]: ...

    def result(self, future: Future[Value]) -> Value: ...

    def close(self) -> None:
        """Abandon whatever has not finished."""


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
    def __init__(self, workers: Workers, job: Job, on_progress: Callable[[Progress], None] | None) -> None:
        self.computed = 0
        self._workers = workers
        self._job = job
        self._on_progress = on_progress
        self._waiting: deque[Shard] = deque()
        self._in_flight: dict[Future[None], Shard] = {}
        self._ended: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        self._done = 0
        self._total = 0
        self._slots = 1

    def add(self, shard: Shard) -> None:
        """Returns at once, so that splitting runs ahead of predicting."""
        self._waiting.append(shard)
        self._total += shard.residues
        while not self._ended.empty():
            self._collect(self._ended.get())
        self._fill()
        self._report(None)

    def finish(self) -> None:
        while self._waiting or self._in_flight:
            self._fill()
            with suppress(queue.Empty):
                self._collect(self._ended.get(timeout=_HEARTBEAT_SECONDS))
            self._report(self._total)

    def _fill(self) -> None:
        self._slots = self._workers.slots()
        limit = _TASKS_PER_SLOT * max(1, self._slots)
        while self._waiting and len(self._in_flight) < limit:
            shard = self._waiting.popleft()
            future = self._workers.submit(partial(run_shard, self._job, shard))
            self._in_flight[future] = shard
            future.add_done_callback(self._ended.put)

    def _collect(self, future: Future[None]) -> None:
        self._workers.result(future)
        self._done += self._in_flight.pop(future).residues
        self.computed += 1

    def _report(self, total: int | None) -> None:
        if self._on_progress:
            self._on_progress(Progress(self._done, total, stalled=not self._slots))
