"""Where shards are predicted: in processes on this machine, or on a Dask cluster.

The pools of multiprocessing and of loky outlive a killed parent, and fail every task when one worker dies.
Nor can they give each worker its own GPU, process group and temporary folder.
"""

import asyncio
import itertools
import logging
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

from segmenter.batch.folder import BatchError
from segmenter.errors import MissingExtraError, SegmenterError

if TYPE_CHECKING:
    from distributed import Client

Value = TypeVar("Value")

WORKER_WAIT = 600  # seconds

_ATTEMPTS = 3  # for a local worker that dies, or a Dask task that raises; Dask itself replaces a lost worker
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"
_RECOUNT_SECONDS = 2.0
_NOTICES = "segmenter"  # the logger whose warnings, such as of a download, are for the user

_log = logging.getLogger(__name__)


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES would name each."""
    from segmenter import encoders

    count = encoders.count_gpus()
    allowed = os.environ.get(_GPU_VARIABLE)
    return [name.strip() for name in allowed.split(",")][:count] if allowed else list(map(str, range(count)))


class _Process:
    def __init__(self, gpu: str | None) -> None:
        self.gpu = gpu
        # A killed worker cannot tidy up, so its temporary files go where this process can.
        self._scratch = TemporaryDirectory(prefix="segmenter-", ignore_cleanup_errors=True)
        self.connection, theirs = Pipe()
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1") | {"TMPDIR": self._scratch.name}
        if gpu is not None:
            environment[_GPU_VARIABLE] = gpu
        environment["PYTHONPATH"] = os.pathsep.join(str(entry) or os.curdir for entry in sys.path)
        program = f"from {__name__} import serve; serve({theirs.fileno()}, {self._scratch.name!r})"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent alone
            )

    def kill(self) -> int:
        """End the worker, and any search that it started."""
        if self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        code = self._process.wait()
        self._scratch.cleanup()
        return code


class LocalWorkers:
    """Each thread of a pool drives one process, started when it is first needed and again if it dies."""

    def __init__(self, count: int, gpus: Sequence[str] = ()) -> None:
        self._gpus = itertools.cycle(gpus or [None])
        self._notices: set[str] = set()
        self._count = count
        self._threads = ThreadPoolExecutor(count, "segmenter-batch")
        self._processes: dict[int, _Process] = {}
        self._starting = threading.Lock()
        self._closed = False

    def slots(self) -> int:
        return self._count

    def submit(self, call: Callable[[], Value]) -> Future[Value]:
        return self._threads.submit(self._run, call)

    def result(self, future: Future[Value]) -> Value:
        return future.result()

    def close(self) -> None:
        with self._starting:
            self._closed = True
            processes = list(self._processes.values())
        for process in processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in processes:
            process.connection.close()

    def _run(self, call: Callable[[], Value]) -> Value:
        for _ in range(_ATTEMPTS):
            process = self._own_process()
            try:
                process.connection.send(call)
                while isinstance(reply := process.connection.recv(), logging.LogRecord):
                    self._pass_on(reply)
                value, error = reply
            except (EOFError, OSError):
                code = process.kill()
                process.connection.close()
                continue
            if error is not None:
                raise error
            return value
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        raise BatchError(
            f"a worker died {_ATTEMPTS} times on the same task ({cause}); "
            "if memory ran out, run the command again with a smaller -j"
        )

    def _pass_on(self, notice: logging.LogRecord) -> None:
        with self._starting:
            is_new = notice.message not in self._notices  # every worker may say the same
            self._notices.add(notice.message)
        if is_new:
            logging.getLogger(notice.name).log(notice.levelno, "%s", notice.message)

    def _own_process(self) -> _Process:
        thread = threading.get_ident()
        with self._starting:
            if self._closed:
                raise BatchError("the run was stopped")
            last = self._processes.get(thread)
            if last is None or last.connection.closed:
                self._processes[thread] = _Process(last.gpu if last else next(self._gpus))
            return self._processes[thread]


def serve(descriptor: int, scratch: str) -> None:
    """The whole life of a worker: run each call that arrives, and send back its value or its error."""
    connection = Connection(descriptor)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def send(message: object) -> None:
        with suppress(OSError):
            connection.send(message)

    def listen() -> None:
        # The connection ends when the parent does, even by SIGKILL and in the middle of a long call.
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv_bytes())
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)  # this process, and any program that it started

    logging.getLogger(_NOTICES).addHandler(QueueHandler(SimpleNamespace(put_nowait=send)))
    threading.Thread(target=listen, daemon=True).start()
    reply: tuple[object, Exception | None]
    while True:
        try:
            reply = (pickle.loads(requests.get())(), None)
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            reply = (None, error)
        send(reply)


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
        """How many calls can run at once, as of now. Raises BatchError if none has for too long."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._recount()
        return self._slots

    def submit(self, call: Callable[[], Value]) -> Future[Value]:
        # Not by Dask's executor, which fails a task whose worker is lost as the result arrives.
        with _cluster_failures():
            task = self._client.submit(call, pure=False, retries=_ATTEMPTS - 1)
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


Workers = LocalWorkers | ClusterWorkers  # closing either abandons whatever has not finished


@contextmanager
def _cluster_failures() -> Iterator[None]:
    try:
        yield
    except SegmenterError:
        raise
    except Exception as error:  # Dask's errors for lost workers, schedulers and modules share no base
        detail = " ".join(str(error).split()) or "the scheduler is gone, or the task was cancelled"
        raise BatchError(f"the Dask cluster failed ({type(error).__name__}): {detail}") from error
