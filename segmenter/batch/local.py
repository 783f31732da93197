"""Worker processes on this machine.

multiprocessing's pools would run the caller's script again in each worker, outlive a killed parent, and break
for good when one worker dies.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from segmenter.batch.dispatch import Value
from segmenter.batch.folder import BatchError

_ATTEMPTS = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Process:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(str(entry) or os.curdir for entry in sys.path)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent alone
            )

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()


class LocalWorkers:
    """Each thread of a pool drives one process, started when it is first needed and again if it dies."""

    def __init__(self, count: int) -> None:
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
                value, error = process.connection.recv()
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

    def _own_process(self) -> _Process:
        thread = threading.get_ident()
        with self._starting:
            if self._closed:
                raise BatchError("the run was stopped")
            if thread not in self._processes or self._processes[thread].connection.closed:
                self._processes[thread] = _Process()
            return self._processes[thread]


def serve(descriptor: int) -> None:
    """The whole life of a worker: run each call that arrives, and send back its value or its error."""
    connection = Connection(descriptor)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # The connection ends when the parent does, even by SIGKILL and in the middle of a long call.
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv_bytes())
        os._exit(0)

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
