"""Local workers, given plain functions so that they load no model."""

import io
import logging
import os
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from segmenter.batch import BatchError
from segmenter.batch.workers import LocalWorkers


@pytest.mark.parametrize(
    ("options", "allowed", "expected"),
    [
        ({"device": "cuda"}, None, (3, ["0", "1", "2"])),
        ({"device": "cuda", "jobs": 6}, "4, 5,GPU-ab12", (6, ["4", "5", "GPU-ab12"])),
        ({"device": "cuda:1"}, None, (1, [])),
    ],
)
def test_there_is_a_worker_for_each_gpu(batch, monkeypatch, options, allowed, expected):
    def started(count, gpus):
        raise BatchError((count, gpus))

    monkeypatch.setattr("segmenter.encoders.count_gpus", lambda: 3)
    monkeypatch.setattr("segmenter.batch.run.LocalWorkers", started)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed or "")
    with pytest.raises(BatchError) as caught:
        batch(model="esm-8m", **options)
    assert caught.value.args == (expected,)


def test_there_are_no_more_workers_than_a_containers_quota_has_cores(batch, monkeypatch):
    def started(count, gpus):
        raise BatchError(count)

    quota, exists, usual_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *rest, **options: (
            io.StringIO("300000 100000") if path == quota else usual_open(path, *rest, **options)
        ),
    )
    monkeypatch.setattr("segmenter.batch.run.LocalWorkers", started)
    with pytest.raises(BatchError, match=r"^3$"):
        batch()


@pytest.mark.slow
def test_workers_see_their_own_gpus_pass_on_notices_and_leave_nothing(tmp_path, caplog):
    # Each call lasts until both have begun, so they are on different workers.
    meet = 'touch "$CUDA_VISIBLE_DEVICES"; until [ -e 4 ] && [ -e 7 ]; do sleep 0.05; done'
    notice = partial(logging.getLogger("segmenter.encoders").warning, "downloading %s", "a network")
    os.mkfifo(tmp_path / "held")
    with closing(LocalWorkers(2, ["4", "7"])) as workers:
        for call in (partial(subprocess.run, meet, shell=True, cwd=tmp_path, timeout=120), notice):
            for future in [workers.submit(call), workers.submit(call)]:
                future.result()
        scratch = Path(workers.submit(tempfile.gettempdir).result())
        workers.submit(partial(subprocess.run, "sleep 1000 > held", shell=True, cwd=tmp_path))
        held = (tmp_path / "held").open()
    with held:
        assert held.read() == ""  # which returns once the worker's child has ended
    assert caplog.messages == ["downloading a network"]
    assert not scratch.exists()
