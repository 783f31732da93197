"""The workers of a Dask cluster. The one place that imports Dask."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from segmenter.batch.dispatch import Value
from segmenter.batch.folder import BatchError
from segmenter.errors import MissingExtraError, SegmenterError

if TYPE_CHECKING:
    from distributed import Client

WORKER_WAIT = 600  # seconds

_RETRIES = 2  # for a task that raises; the scheduler itself repeats one whose worker is lost
_RECOUNT_SECONDS = 2.0
_NOTICES = "segmenter"  # the logger whose warnings, such as of a download, are for the user

_log = logging.getLogger(__name__)


def connect(address: str) -> "Client":
    """For the command line, where one message replaces the tracebacks that Dask logs for a lost scheduler."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError(
            "--scheduler needs Dask; install segmenter with the extra `cluster`: pip install '.[cluster]'"
        ) from error
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise BatchError(f"cannot reach a Dask scheduler at {address}: {error}") from error


class ClusterWorkers:
    """Leaves the client open, since it is the caller's."""

    def __init__(self, client: "Client", patience: float) -> None:
        self._client = client
        self._patience = patience
        self._tasks: WeakSet[Any] = WeakSet()
        with _cluster_failures():
            # A worker in this process shares the logger, and would forward each notice for ever.
            self._is_forwarding = os.getpid() not in client.run(os.getpid, on_error="ignore").values()
            if self._is_forwarding:
                client.forward_logging(_NOTICES, logging.WARNING)
        self._deserted_at: float | None = None
        self._slots = 0
        self._counted_at = -float("inf")

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._recount()
        return self._slots

    def submit(self, call: Callable[[], Value]) -> Future[Value]:
        # Not by Dask's executor, which fails a task whose worker is lost as the result arrives.
        with _cluster_failures():
            task = self._client.submit(call, pure=False, retries=_RETRIES)
            self._tasks.add(task)
            return asyncio.run_coroutine_threadsafe(self._fetch(task), self._client.loop.asyncio_loop)

    def result(self, future: Future[Value]) -> Value:
        while not future.done():
            self.slots()
            wait([future], _RECOUNT_SECONDS)
        with _cluster_failures():
            return future.result()

    def close(self) -> None:
        was_forwarding, self._is_forwarding = self._is_forwarding, False
        with suppress(BatchError), _cluster_failures():
            self._client.cancel(list(self._tasks))
            if was_forwarding and self._client.status == "running":
                self._client.unforward_logging(_NOTICES)

    async def _fetch(self, task: Any) -> Any:
        return await self._client.gather(task, asynchronous=True)

    def _recount(self) -> None:
        """The first worker may take as long as a queue does. The clock runs only once the last has gone."""
        with _cluster_failures():
            before, self._slots = self._slots, sum(self._client.nthreads().values())
        self._counted_at = now = time.monotonic()
        if self._slots:
            self._deserted_at = None
        elif before:
            self._deserted_at = now
            _log.warning("no Dask worker is left; waiting %g seconds for another", self._patience)
        if self._deserted_at is not None and now - self._deserted_at >= self._patience:
            raise BatchError(
                f"no Dask worker joined within {self._patience:g} seconds of the last one's going. "
                "The finished shards are kept: start workers, and run the same command again"
            )


@contextmanager
def _cluster_failures() -> Iterator[None]:
    try:
        yield
    except SegmenterError:
        raise
    except Exception as error:  # Dask's errors for lost workers, schedulers and modules share no base
        detail = " ".join(str(error).split()) or "the scheduler is gone, or the task was cancelled"
        raise BatchError(f"the Dask cluster failed ({type(error).__name__}): {detail}") from error
