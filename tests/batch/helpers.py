import csv
import fcntl
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from segmenter.alphabet import AMINO_ACIDS

FIXTURES = Path(__file__).parent.parent / "fixtures"
FOUR_TARGETS = FIXTURES / "model-v2.npz"
TEMPLATE_MODEL = FIXTURES / "model-v4.npz"
PROFILE_MODEL = FIXTURES / "model-v1-profile-ss8.npz"

SHARD_SIZE = 500
SHARDS = 12  # of the `proteome` fixture, at that size
PATIENCE = 300  # seconds; only a broken run waits this long


def random_fasta(seed, lengths):
    choose = random.Random(seed).choices
    return "".join(
        f">p{number} protein {number}\nM{''.join(choose(AMINO_ACIDS, k=length - 1))}\n"
        for number, length in enumerate(lengths)
    )


def committed(folder):
    """Each shard's result, with what would change if it were written again."""
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("shards/0*/*.zip")
    }


def results(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*") if path.suffix in (".fas", ".tsv")}


def table(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def finish(process):
    """The exit code and standard error."""
    _, errors = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in errors, errors
    return process.returncode, errors


class Processes:
    """Starts Python processes that obey hook/sitecustomize.py, and ends those that are left."""

    def __init__(self, control):
        self.control = control
        self._started = []
        control.mkdir()

    def start(self, *arguments, **options):
        paths = [str(Path(__file__).parent / "hook"), *filter(None, [os.environ.get("PYTHONPATH")])]
        hook = {"BATCH_TEST_CONTROL": str(self.control), "PYTHONPATH": os.pathsep.join(paths)}
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | hook,
            text=True,
            start_new_session=True,
            **{"stderr": subprocess.PIPE} | options,
        )
        self._started.append(process)
        return process

    def pause_at(self, point):
        (self.control / "pause").write_text(point)

    def die_at(self, point):
        (self.control / "die").write_text(point)

    def release(self):
        (self.control / "pause").unlink(missing_ok=True)

    def paused_pid(self, run):
        def has_paused():
            assert run.poll() is None, run.stderr.read()
            return self.log("paused")

        return int(wait_until(has_paused)[0])

    def paused_has_ended(self):
        with (self.control / "paused").open() as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def log(self, name):
        file = self.control / name
        return file.read_text().splitlines() if file.exists() else []

    def close(self):
        for process in self._started:
            with process:
                process.kill()
        self.release()
