"""The workers of a Dask cluster. The one place that imports Dask."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from segmenter.batch.dispatch import Value
from segmenter.batch.folder import BatchError
from segmenter.errors import MissingExtraError, SegmenterError

if TYPE_CHECKING:
    from distributed import Client

_RETRIES = 2  # for a task that raises; the scheduler itself repeats one whose worker is lost
_RECOUNT_SECONDS = 2.0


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

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._executor = client.get_executor(pure=False, retries=_RETRIES)
        self._slots = 0
        self._counted_at = -float("inf")

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            with _cluster_failures():
                self._slots = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._slots

    def submit(self, call: Callable[[], Value]) -> Future[Value]:
        with _cluster_failures():
            return self._executor.submit(call)

    def result(self, future: Future[Value]) -> Value:
        with _cluster_failures():
            return future.result()

    def close(self) -> None:
        with suppress(BatchError), _cluster_failures():
            self._executor.shutdown(wait=False)


@contextmanager
def _cluster_failures() -> Iterator[None]:
    try:
        yield
    except SegmenterError:
        raise
    except Exception as error:  # Dask's errors for lost workers, schedulers and modules share no base
        detail = " ".join(str(error).split()) or "the scheduler is gone, or the task was cancelled"
        raise BatchError(f"the Dask cluster failed ({type(error).__name__}): {detail}") from error
