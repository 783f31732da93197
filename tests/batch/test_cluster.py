"""A real Dask scheduler and two worker processes, on loopback."""

import json
import logging
import os
import signal
import socket
import subprocess
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from types import SimpleNamespace

import pytest

from segmenter import ModelError
from segmenter.batch import BatchError, run_batch
from segmenter.batch.workers import ClusterWorkers, connect
from tests.batch.helpers import PATIENCE, SHARDS, committed, finish, wait_until

distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(processes, tmp_path):
    file = tmp_path / "scheduler.json"

    def start(*arguments):
        return processes.start("-m", "dask", *arguments, *LOOPBACK, stderr=subprocess.DEVNULL, cwd=tmp_path)

    def address():
        assert scheduler.poll() is None
        with suppress(FileNotFoundError, ValueError):
            return json.loads(file.read_text())["address"]

    scheduler = start("scheduler", "--port", 0, "--scheduler-file", file)
    with distributed.Client(wait_until(address), timeout=PATIENCE, set_as_default=False) as client:
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
        workers = [start("worker", address(), *options) for _ in range(2)]
        client.wait_for_workers(2, timeout=PATIENCE)
        yield SimpleNamespace(address=address(), client=client, scheduler=scheduler, workers=workers)
        client.close(timeout=PATIENCE)


@pytest.mark.slow
def test_a_worker_killed_mid_run_costs_nothing(cluster, start_batch, processes, folder, predicted):
    processes.pause_at("000004.zip")
    run = start_batch("--scheduler", cluster.address, "-f", "tsv")
    victim = processes.paused_pid(run)
    assert victim in [worker.pid for worker in cluster.workers]
    before = committed(folder)
    os.kill(victim, signal.SIGKILL)

    assert finish(run)[0] == 0
    assert (folder / "predictions.tsv").read_bytes() == predicted("tsv")
    assert before.items() < committed(folder).items()


@pytest.mark.slow
def test_the_library_takes_a_client_and_each_worker_loads_the_model_once(
    cluster, processes, proteome, tiny_model_path, predicted, tmp_path, monkeypatch, caplog
):
    def reads():
        return Counter(line.split()[0] for line in processes.log("model-reads"))

    def run(name, model=tiny_model_path):
        return run_batch(proteome, name, model=model, format="tsv", shard_size=1, client=cluster.client)

    monkeypatch.chdir(tiny_model_path.parent)  # which is not where the workers are
    for name in ("first", "second"):
        result = run(tmp_path / name, tiny_model_path.name)
        assert result.computed == 4 * SHARDS
        assert result.predictions.read_bytes() == predicted("tsv")
    assert set(reads().values()) == {1}

    with pytest.raises(ModelError, match=r"proteome\.fa"):
        run(tmp_path / "third", proteome)

    with closing(ClusterWorkers(cluster.client, 0)) as workers:
        workers.result(
            workers.submit(partial(logging.getLogger("segmenter.encoders").warning, "downloading"))
        )
        wait_until(lambda: "downloading" in caplog.text)


@pytest.mark.slow
def test_a_lost_scheduler_is_reported_and_the_run_resumes_locally(
    cluster, start_batch, batch, processes, predicted, monkeypatch
):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "10s")
    processes.pause_at("000004.zip")
    run = start_batch("--scheduler", cluster.address)
    processes.paused_pid(run)
    for process in (cluster.scheduler, *cluster.workers):
        process.kill()
        process.wait()
    code, errors = finish(run)
    assert code == 1 and "error: the Dask cluster failed" in errors
    assert batch().predictions.read_bytes() == predicted("fas")


@pytest.mark.slow
def test_with_no_worker_left_the_run_says_so_and_stops_ready_to_resume(
    in_process_client, batch, folder, predicted, monkeypatch, caplog
):
    monkeypatch.setattr("segmenter.batch.workers._RECOUNT_SECONDS", 0)
    reports = []

    def dismiss_the_worker(progress):
        reports.append(progress)
        if len(reports) == 1:
            logging.getLogger("segmenter").warning("a notice")
        if progress.done and in_process_client.nthreads():
            in_process_client.cluster.scale(0)
            wait_until(lambda: not in_process_client.nthreads())

    with pytest.raises(BatchError, match=r"no Dask worker joined within 0\.5 seconds"):
        batch(client=in_process_client, worker_wait=0.5, on_progress=dismiss_the_worker)
    assert "no Dask worker is left; waiting 0.5 seconds" in caplog.text
    assert caplog.messages.count("a notice") == 1
    assert reports[-1].stalled and not reports[0].stalled
    result = batch()
    assert 0 < result.computed < SHARDS
    assert result.predictions.read_bytes() == predicted("fas")


@pytest.mark.slow
def test_a_worker_lost_just_after_its_result_arrived_costs_nothing(
    in_process_client, batch, predicted, monkeypatch
):
    status = distributed.Future.status.fget
    already_lost = property(lambda future: status(future).replace("finished", "lost"))
    monkeypatch.setattr(distributed.Future, "status", already_lost)
    assert batch(client=in_process_client).predictions.read_bytes() == predicted("fas")


def test_a_scheduler_that_is_not_there_is_reported():
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(BatchError, match=f"cannot reach a Dask scheduler at {address}"):
            connect(address)
