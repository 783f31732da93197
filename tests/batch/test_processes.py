"""Whole runs with real worker processes, stopped at exact points."""

import os
import pty
import resource
import signal
from contextlib import suppress

import pytest

from segmenter.batch import BatchError
from tests.batch.helpers import SHARDS, committed, finish, results, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def assert_resumes(batch, folder, predicted, tmp_path):
    def check():
        kept = committed(folder)
        batch(folder=tmp_path / "undisturbed")
        assert results(folder).items() <= results(tmp_path / "undisturbed").items(), "a partial result"
        result = batch()
        assert result.computed == SHARDS - len(kept)
        assert kept.items() <= committed(folder).items()
        assert result.predictions.read_bytes() == predicted("fas")
        assert results(folder) == results(tmp_path / "undisturbed")
        assert not list((folder / "shards").rglob("*.partial"))

    return check


def test_two_workers_give_the_bytes_of_predict_though_one_is_killed(
    start_batch, processes, folder, predicted
):
    processes.pause_at("000005.zip")
    run = start_batch("-j", 2, "-f", "tsv")
    os.kill(processes.paused_pid(run), signal.SIGKILL)
    code, errors = finish(run)
    assert code == 0
    assert (folder / "predictions.tsv").read_bytes() == predicted("tsv")
    assert not list(folder.rglob("*.partial"))
    assert "of 6,000 residues" in errors and " left\n" in errors and "\x1b" not in errors


@pytest.mark.parametrize(
    "point",
    ["000007.jsonl", "000005.zip", "out/predictions.fas"],
    ids=["splitting", "committing a shard", "publishing"],
)
def test_sigkill_loses_only_unfinished_work(start_batch, processes, assert_resumes, point):
    processes.pause_at(point)
    run = start_batch("-j", 1)
    processes.paused_pid(run)
    run.kill()
    # Workers share the parent's standard error, so its end shows that they died with the parent.
    assert finish(run)[0] == -signal.SIGKILL
    wait_until(processes.paused_has_ended)
    assert_resumes()


@pytest.mark.parametrize(("number", "expected_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interruption_ends_the_run_cleanly(
    start_batch, processes, folder, assert_resumes, number, expected_code
):
    processes.pause_at("000005.zip")
    # A test run in a shell's background would pass on its indifference to SIGINT.
    run = start_batch("-j", 1, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    processes.paused_pid(run)
    os.killpg(run.pid, number)
    code, errors = finish(run)
    assert code == expected_code
    assert ("run the same command again" in errors) == (number == signal.SIGINT)
    assert len(committed(folder)) == 5 and not results(folder) and not list(folder.rglob("*.partial"))
    assert_resumes()


def test_a_shard_that_kills_every_worker_is_reported(start_batch, processes, assert_resumes):
    processes.die_at("000002.zip")
    code, errors = finish(start_batch("-j", 1))
    assert code == 1
    assert "a worker died 3 times on the same task (Killed" in errors
    assert len(processes.log("deaths")) == 3
    assert_resumes()


def test_a_failed_write_is_one_line_and_leaves_no_result(start_batch, batch, folder, predicted, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # the limit would cut .pyc files too
    expected = predicted("tsv")
    limit = len(expected) // 2
    run = start_batch(
        "-j", 1, "-f", "tsv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    code, errors = finish(run)
    assert code == 1
    assert errors.endswith("predictions.tsv: cannot write: File too large\n")
    assert not results(folder)
    result = batch(format="tsv")
    assert (result.computed, result.predictions.read_bytes()) == (0, expected)


def test_a_second_run_is_refused_while_the_first_goes_on(batch, predicted):
    refused = []

    def intrude(progress):
        for shard in [] if refused else [None, (1, 2)]:
            with pytest.raises(BatchError, match="another run is using this folder") as caught:
                batch(shard=shard)
            refused.append(caught)

    assert batch(on_progress=intrude).predictions.read_bytes() == predicted("fas")
    assert len(refused) == 2


def test_the_tasks_of_a_job_array_run_together(start_batch, batch, processes, folder, predicted):
    processes.pause_at("000004.zip")
    first, second = (start_batch("-j", 1, "-f", "tsv", "--shard", f"{number}/2") for number in (1, 2))
    processes.paused_pid(first)
    code, errors = finish(second)
    assert code == 0 and "computed 6 of 12 shards; the task that finishes last merges" in errors
    with pytest.raises(BatchError, match="another run"):
        batch(format="tsv")
    processes.release()
    assert finish(first)[0] == 0
    assert (folder / "predictions.tsv").read_bytes() == predicted("tsv")


def test_a_script_needs_no_main_guard(processes, proteome, folder, tiny_model_path, predicted, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from segmenter.batch import run_batch\n"
        "run_batch(sys.argv[1], sys.argv[2], model=sys.argv[3], jobs=1)\n"
    )
    assert finish(processes.start(script, proteome, folder, tiny_model_path)) == (0, "")
    assert (folder / "predictions.fas").read_bytes() == predicted("fas")


def test_a_workers_error_is_shown_as_one_line(start_batch, folder, tmp_path):
    (tmp_path / "weights").mkdir()
    code, errors = finish(start_batch("-j", 1, "--esm-weights", tmp_path / "weights", model="esm-8m"))
    assert code == 1
    assert errors.startswith(f"segmenter: error: {tmp_path}/weights: no config") and errors.count("\n") == 1
    assert not folder.exists()


def test_a_terminal_gets_a_bar_with_rate_and_time_left(start_batch, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    ours, theirs = pty.openpty()
    run = start_batch("-j", 1, stderr=theirs)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert run.wait() == 0
    assert b"\x1b[" in shown and b"100% of 6,000 residues" in shown and b"/s, 0:00:00 left" in shown
