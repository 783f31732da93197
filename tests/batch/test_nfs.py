"""A mock of how NFS hides, from one machine, the files that another has written."""

import errno
import io
import os
import threading
from contextlib import contextmanager

import pytest

from tests.batch.helpers import SHARDS


@contextmanager
def remembering_absences(folder, forget):
    """The main thread is a machine that remembers which names it did not find. It lists folders truly."""
    absent = set()

    def looking_up(function):
        def look_up(path, *arguments, **options):
            is_ours = threading.current_thread() is threading.main_thread()
            if not (is_ours and str(path).startswith(f"{folder}/shards/0") and str(path).endswith(".zip")):
                return function(path, *arguments, **options)
            if str(path) in absent:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
            try:
                return function(path, *arguments, **options)
            except FileNotFoundError:
                absent.add(str(path))
                raise

        return look_up

    with pytest.MonkeyPatch.context() as patch:
        for module, name in [(io, "open"), (os, "stat"), (os, "lstat")]:
            patch.setattr(module, name, looking_up(getattr(module, name)))
        patch.setattr("segmenter.batch.session.time", Clock(lambda: forget and absent.clear()))
        yield absent


class Clock:
    def __init__(self, on_sleep):
        self._now = 0
        self._on_sleep = on_sleep

    def monotonic(self):
        return self._now

    def sleep(self, seconds):
        self._now += seconds
        if self._now >= 60:
            self._on_sleep()


def test_no_result_is_looked_up_before_it_exists(batch, folder, predicted):
    with remembering_absences(folder, forget=False) as absent:
        assert batch(shard=(1, 2)).predictions is None
        result = batch(shard=(2, 2))
    assert not absent
    assert (result.computed, result.predictions.read_bytes()) == (SHARDS // 2, predicted("fas"))


def test_the_merge_outwaits_an_absence_that_something_else_left(batch, folder, predicted):
    with remembering_absences(folder, forget=True):
        assert not (folder / "shards/000/000005.zip").exists()
        result = batch()
    assert result.predictions.read_bytes() == predicted("fas")
