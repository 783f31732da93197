"""Loaded into every process of a test's run, to stop one at an exact point and to log what each does.

A file is committed by renaming it, so a point is the end of the path that is about to appear.
"""

import fcntl
import os
import signal
import sys
import time
from pathlib import Path

CONTROL = Path(os.environ["BATCH_TEST_CONTROL"])


def reached(instruction, path):
    file = CONTROL / instruction
    return file.exists() and path.endswith(file.read_text())


def pause_once():
    try:
        marker = (CONTROL / "paused").open("x")
    except FileExistsError:
        return
    with marker:
        fcntl.flock(marker, fcntl.LOCK_EX)  # shows that this process lives, which a zombie's pid would not
        print(os.getpid(), file=marker, flush=True)
        while (CONTROL / "pause").exists():
            time.sleep(0.02)


def log(name, text):
    with (CONTROL / name).open("a") as stream:
        print(os.getpid(), text, file=stream)


def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".npz"):
        log("model-reads", arguments[0])
    elif event == "os.rename":
        path = str(arguments[1])
        if reached("die", path):
            log("deaths", path)
            os.kill(os.getpid(), signal.SIGKILL)
        if reached("pause", path):
            pause_once()


sys.addaudithook(watch)
