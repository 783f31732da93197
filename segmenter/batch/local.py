"""Worker processes on this machine.

The pools of multiprocessing and of loky outlive a killed parent, and fail every task when one worker dies.
Nor can they give each worker its own GPU, process group and temporary folder.
"""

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
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple

from segmenter._util.scratch import new_scratch_folder
from segmenter.batch.dispatch import Value
from segmenter.batch.folder import BatchError

_ATTEMPTS = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"


class _Notice(NamedTuple):
    """A warning that a worker logged, such as of a download."""

    logger: str
    level: int
    message: str


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES would name each."""
    from segmenter import encoders

    count = encoders.count_gpus()
    allowed = os.environ.get(_GPU_VARIABLE)
    return [name.strip() for name in allowed.split(",")][:count] if allowed else list(map(str, range(count)))


class _Process:
    def __init__(self, gpu: str | None) -> None:
        self.gpu = gpu
        self._scratch = new_scratch_folder()  # since a killed worker cannot tidy up
        self.connection, theirs = Pipe()
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1") | {"TMPDIR": self._scratch.name}
        if gpu is not None:
            environment[_GPU_VARIABLE] = gpu
        environment["PYTHONPATH"] = os.pathsep.join(str(entry) or os.curdir for entry in sys.path)
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    f"from {__name__} import serve; serve({theirs.fileno()}, {self._scratch.name!r})",
                ],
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
        self._notices: set[_Notice] = set()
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
                while isinstance(reply := process.connection.recv(), _Notice):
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

    def _pass_on(self, notice: _Notice) -> None:
        with self._starting:
            is_new = notice not in self._notices  # every worker may say the same
            self._notices.add(notice)
        if is_new:
            logging.getLogger(notice.logger).log(notice.level, "%s", notice.message)

    def _own_process(self) -> _Process:
        thread = threading.get_ident()
        with self._starting:
            if self._closed:
                raise BatchError("the run was stopped")
            last = self._processes.get(thread)
            if last is None or last.connection.closed:
                self._processes[thread] = _Process(last.gpu if last else next(self._gpus))
            return self._processes[thread]


class _NoticeSender(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._connection.send(_Notice(record.name, record.levelno, record.getMessage()))


def serve(descriptor: int, scratch: str) -> None:
    """The whole life of a worker: run each call that arrives, and send back its value or its error."""
    connection = Connection(descriptor)
    logging.getLogger("segmenter").addHandler(_NoticeSender(connection))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # The connection ends when the parent does, even by SIGKILL and in the middle of a long call.
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv_bytes())
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)  # this process, and any program that it started

    threading.Thread(target=listen, daemon=True).start()
    reply: tuple[object, Exception | None]
    while True:
        try:
            reply = (pickle.loads(requests.get())(), None)
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            reply = (None, error)
        with suppress(OSError):
            connection.send(reply)
