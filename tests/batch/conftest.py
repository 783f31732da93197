import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from segmenter.batch import job, run_batch
from segmenter.cli import main
from segmenter.model.model import Model

collect_ignore_glob = ["*"] if sys.platform == "win32" else []
if sys.platform != "win32":
    from tests.batch.helpers import SHARD_SIZE, SHARDS, Processes, random_fasta


class Threads(ThreadPoolExecutor):
    """Workers that cost no start-up, for tests that are not about processes."""

    def slots(self):
        return 2

    def result(self, future):
        return future.result()

    def close(self):
        self.shutdown(cancel_futures=True)


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr("segmenter.batch.run.LocalWorkers", lambda count, gpus: Threads(1))


@pytest.fixture(scope="session")
def proteome(tmp_path_factory):
    """Four proteins a shard, and one record that is skipped."""
    path = tmp_path_factory.mktemp("input") / "proteome.fa"
    path.write_text(">nothing\n" + random_fasta(1, [3, 97, 150, 250] * SHARDS))
    return path


@pytest.fixture(scope="session")
def predicted(proteome, tiny_model_path, tmp_path_factory):
    """What `segmenter predict` writes in a format."""

    @cache
    def predict(format_name, *inputs, model=tiny_model_path):
        path = tmp_path_factory.mktemp("predict") / f"expected.{format_name}"
        arguments = [*(inputs or [proteome]), "-m", model, "-f", format_name, "-o", path]
        assert main(["predict", *map(str, arguments)]) == 0
        return path.read_bytes()

    return predict


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(threads, proteome, folder, tiny_model_path):
    def run(inputs=proteome, folder=folder, **options):
        return run_batch(inputs, folder, **{"model": tiny_model_path, "shard_size": SHARD_SIZE} | options)

    return run


@pytest.fixture
def software(monkeypatch):
    """The versions that every model reports. Call it with those that an upgrade changes."""
    versions = {"NumPy": "1"}
    monkeypatch.setattr(Model, "software", property(lambda model: dict(versions)))

    def install(**changed):
        versions.update(changed)
        job._open.cache_clear()

    install()
    yield install
    job._open.cache_clear()


@pytest.fixture
def in_process_client():
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1}
    options |= {"host": "127.0.0.1", "protocol": "tcp://", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path / "control")
    yield started
    started.close()


@pytest.fixture
def start_batch(processes, proteome, folder, tiny_model_path):
    def start(*arguments, model=tiny_model_path, **options):
        common = [proteome, "-o", folder, "-m", model, "--shard-size", SHARD_SIZE]
        return processes.start("-m", "segmenter", "batch", *common, *arguments, **options)

    return start
