import errno
import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from segmenter import ModelError
from segmenter.batch import BatchError, Progress, shards
from segmenter.batch.folder import Folder
from segmenter.batch.job import run_shard
from segmenter.batch.manifest import peek_manifest, write_manifest
from segmenter.errors import OutputError
from segmenter.model import resolve_model
from tests.batch.conftest import Threads
from tests.batch.helpers import FOUR_TARGETS, SHARDS, committed, results


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def test_a_finished_folder_is_left_alone(batch, folder):
    merged = batch().predictions.stat().st_ino, committed(folder)
    again = batch(shard_size=None, jobs=1)
    assert (again.computed, again.proteins, again.skipped) == (0, 48, 1)
    assert (again.predictions.stat().st_ino, committed(folder)) == merged

    shutil.rmtree(folder / "shards")
    assert batch() == again


def test_damaged_totals_are_not_reported(batch, folder):
    batch()
    shutil.rmtree(folder / "shards")
    record = folder / "finished.json"
    record.write_text(record.read_text().replace('"proteins": 48', '"proteins": 49'))
    assert batch().proteins == 48


@pytest.mark.parametrize("name", ["predictions.fas", "summary.tsv", "finished.json", "shards/plan.zip"])
def test_other_losses_cost_no_prediction(batch, folder, name):
    batch()
    expected = results(folder)
    (folder / name).unlink()
    assert batch().computed == 0
    assert results(folder) == expected


@pytest.mark.parametrize("name", ["predictions.fas", "summary.tsv", "skipped.tsv"])
@pytest.mark.parametrize("lost", [None, "finished.json"])
def test_an_edited_result_is_never_replaced(batch, folder, inputs, name, lost):
    batch(inputs / "multi.fa")
    expected = results(folder)
    (folder / name).write_bytes(expected[name] + b"my notes\n")
    if lost:
        (folder / lost).unlink()
    edited = results(folder)
    for options in (
        {},
        {"restart": True},
        {"restart": True, "strict": True},
        {"restart": True, "format": "tsv"},
    ):
        with pytest.raises(BatchError, match="may hold your own changes"):
            batch(inputs / "multi.fa", **options)
        assert results(folder) == edited
    (folder / name).unlink()
    assert batch(inputs / "multi.fa").computed == 0
    assert results(folder) == expected


@pytest.mark.parametrize("format_name", ["fas", "tsv"])
@pytest.mark.parametrize("spelling", ["out/predictions.fas", "out/shards/../predictions.fas", "link.fas"])
def test_restart_never_deletes_its_own_input(batch, folder, inputs, tmp_path, spelling, format_name):
    batch(inputs / "multi.fa")
    (tmp_path / "link.fas").symlink_to(folder / "predictions.fas")
    before = results(folder), committed(folder)
    with pytest.raises(OutputError, match="also an input"):
        batch(tmp_path / spelling, format=format_name, restart=True)
    assert (results(folder), committed(folder)) == before


def test_an_upgrade_computes_the_finished_shards_again(batch, folder, software, predicted, caplog):
    batch(shard=(1, 2))
    before = committed(folder)
    software(NumPy="2")
    assert batch(shard=(2, 2)).predictions is None, "the other task's shards are from before"
    assert "was begun with NumPy 1 and not 2, so its finished shards are computed again" in caplog.text
    result = batch(shard=(1, 2))
    assert result.computed == len(before) and not before.items() & committed(folder).items()
    assert result.predictions.read_bytes() == predicted("fas")
    software(NumPy="3")
    assert batch().computed == 0, "a finished folder is one set of numbers already"


def test_going_back_to_the_first_software_keeps_what_was_not_yet_replaced(batch, software):
    batch(shard=(1, 2))
    software(NumPy="2")
    batch(shard=(1, SHARDS))
    software(NumPy="1")
    assert batch().computed == SHARDS // 2 + 1


def test_another_device_keeps_the_finished_shards(batch, software, caplog):
    batch(shard=(1, 3))
    software(PyTorch="2")
    assert batch(shard=(2, 3)).computed == SHARDS // 3 and not caplog.text
    software(PyTorch="3")
    assert batch().computed == SHARDS


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-30]),
        lambda path: flip(path, path.stat().st_size // 2),
        lambda path: shutil.copy(path.with_name("000006.zip"), path),
    ],
    ids=["lost", "emptied", "truncated", "one bit", "another shard's"],
)
def test_only_a_damaged_shard_is_redone(batch, folder, predicted, harm):
    batch().predictions.unlink()
    intact = committed(folder)
    del intact["000005.zip"]
    harm(folder / "shards/000/000005.zip")
    result = batch()
    assert result.computed == 1
    assert intact.items() < committed(folder).items()
    assert result.predictions.read_bytes() == predicted("fas")


def test_a_damaged_shard_input_is_split_again(batch, folder, predicted):
    batch(shard=(1, 2))
    flip(folder / "shards/000/000001.jsonl", -20)
    result = batch()
    assert result.computed == SHARDS // 2
    assert result.predictions.read_bytes() == predicted("fas")


@pytest.fixture
def one_shard(batch, tmp_path):
    """The job and the shard that a worker is given, with the shard's input in `tmp_path`."""

    def stop(job, shard):
        raise BatchError(job, shard)

    (tmp_path / "in.fa").write_text(">a\nMKTAYIAKQR\n")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(BatchError) as caught:
        patch.setattr("segmenter.batch.session.run_shard", stop)
        batch(tmp_path / "in.fa", tmp_path)
    return caught.value.args


def test_running_a_shard_is_idempotent_even_at_the_same_time(one_shard, tmp_path):
    job, shard = one_shard
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_shard, [job] * 4, [shard] * 4))
    first = committed(tmp_path)
    run_shard(job, shard)
    assert shards.is_finished(job.folder, shard)
    assert committed(tmp_path) == first


def test_no_changed_byte_of_a_result_goes_unnoticed(one_shard):
    job, shard = one_shard
    run_shard(job, shard)
    path = job.folder.shard_result(0)
    original = path.read_bytes()

    def members():
        with zipfile.ZipFile(path) as archive:
            return archive.read(shards.PREDICTIONS), archive.read(shards.SUMMARY)

    expected = members()
    for position in range(len(original)):
        changed = original[position] ^ (0x01, 0x08, 0xFF)[position % 3]
        path.write_bytes(original[:position] + bytes([changed]) + original[position + 1 :])
        assert not shards.is_finished(job.folder, shard) or members() == expected


def test_a_worker_refuses_another_model_other_software_and_a_folder_that_it_cannot_see(one_shard, tmp_path):
    job, shard = one_shard
    with pytest.raises(ModelError, match="not the model the run began with"):
        run_shard(replace(job, model=replace(job.model, checksum="0" * 64)), shard)
    with pytest.raises(BatchError, match=r"has NumPy \S+ and not 1; install the same versions"):
        run_shard(replace(job, manifest=structs.replace(job.manifest, software={"NumPy": "1"})), shard)
    with pytest.raises(BatchError, match="shared file system"):
        run_shard(replace(job, folder=Folder(tmp_path / "elsewhere")), shard)


@pytest.mark.slow
def test_input_is_compared_by_content(batch, proteome, tmp_path, caplog):
    batch(shard=(1, 2))
    moved = shutil.copy(proteome, tmp_path / "moved.fa")
    assert batch(moved).computed == SHARDS // 2
    assert not caplog.text

    batch(moved, tmp_path / "other")
    status = moved.stat()
    moved.write_text(moved.read_text().replace("protein 7", "protein X"))
    os.utime(moved, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(BatchError, match=r"the content of the input .*moved\.fa has changed"):
        batch(moved, tmp_path / "other")


def test_a_model_is_compared_by_content(batch, tiny_model_path, tmp_path):
    model = shutil.copy(tiny_model_path, tmp_path / "model.npz")
    batch(model=model, shard=(1, 2))
    with zipfile.ZipFile(model, "a") as archive:
        archive.comment = b"retrained"
    with pytest.raises(BatchError, match=r"the content of the model .*model\.npz has changed"):
        batch(model=model)
    assert batch().computed == SHARDS // 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"format": "tsv"}, "the format was fas and is now tsv"),
        ({"shard_size": 7}, "--shard-size was 500 and is now 7"),
        ({"strict": True}, "--strict was off and is now on"),
        ({"allow_nucleotides": True}, "--allow-nucleotides was off and is now on"),
        ({"templates": False}, "--no-templates was off and is now on"),
        ({"organism": "eukaryote"}, "--organism was not given and is now eukaryote"),
        ({"min_length": 1}, "--min-length was not given and is now 1"),
        ({"inputs": [__file__, __file__]}, "the number of input files was 1 and is now 2"),
        ({"inputs": __file__}, r"the input was .*proteome\.fa and is now .*test_resume\.py"),
    ],
)
def test_a_change_is_refused_with_its_reason_and_harms_nothing(batch, folder, change, reason):
    batch()
    before = results(folder), committed(folder)
    with pytest.raises(BatchError, match=f"cannot resume: {reason}"):
        batch(**change)
    assert (results(folder), committed(folder)) == before


def test_other_targets_or_another_precision_are_refused(batch, folder):
    batch(model=FOUR_TARGETS, targets="ss3,disorder", shard=(1, SHARDS))
    with pytest.raises(BatchError, match="--targets was ss3,disorder and is now ss3"):
        batch(model=FOUR_TARGETS)
    write_manifest(Folder(folder), structs.replace(peek_manifest(Folder(folder)), precision="int8"))
    with pytest.raises(BatchError, match="--precision was int8 and is now float32"):
        batch(model=FOUR_TARGETS, targets="ss3,disorder")


def test_a_renamed_model_file_keeps_its_first_name_in_the_results(
    batch, tiny_model_path, tmp_path, predicted
):
    batch(format="jsonl", shard=(1, 2))
    result = batch(format="jsonl", model=shutil.copy(tiny_model_path, tmp_path / "renamed.npz"))
    assert result.predictions.read_bytes() == predicted("jsonl")


def test_a_bare_name_resumes_with_the_version_that_began(batch, inputs, monkeypatch, caplog):
    def run(model, **options):
        lines = batch(inputs / "multi.fa", model=model, format="jsonl", shard_size=1, **options).predictions
        return lines and {json.loads(line)["model"] for line in lines.read_text().splitlines()}

    def after_an_upgrade(name):
        return FOUR_TARGETS if name == "fast" else resolve_model(name)

    run("fast@1", shard=(1, 2))
    for module in ("model", "batch.run"):
        monkeypatch.setattr(f"segmenter.{module}.resolve_model", after_an_upgrade)
    assert run("fast") == {"fast@1"}
    assert "using fast@1, which began this folder" in caplog.text
    with pytest.raises(BatchError, match="the model was fast@1 and is now"):
        run(FOUR_TARGETS)


@pytest.mark.slow
def test_restart_deletes_only_other_work_and_only_what_a_run_wrote(batch, folder, inputs, predicted):
    batch(format="tsv", shard_size=1)
    mine = [folder / name for name in ("job.log", "predictions.jsonl", "shards/000/notes.txt")]
    for path in mine:
        path.write_text("mine")
    with pytest.raises(BatchError, match=r"predictions\.jsonl: this is not as batch wrote it"):
        batch(format="jsonl", restart=True)
    with Folder(folder).lock("run", shared=True), pytest.raises(BatchError, match="another run"):
        batch(restart=True, shard=(1, 2))
    assert len(committed(folder)) == 48

    # Every task of a job array passes it, and none may undo another's work.
    tasks = [batch(restart=True, shard=(number, 2)) for number in (1, 2)]
    assert [task.computed for task in tasks] == [SHARDS // 2] * 2
    assert tasks[1].predictions.read_bytes() == predicted("fas")
    assert len(committed(folder)) == SHARDS and not (folder / "predictions.tsv").exists()
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_restart_spares_another_programs_manifest(batch, folder):
    folder.mkdir()
    (folder / "manifest.json").write_text('{"name": "a web page"}')
    with pytest.raises(BatchError, match="not the manifest of a batch run"):
        batch(restart=True)
    assert "a web page" in (folder / "manifest.json").read_text()


def test_shards_of_another_run_are_never_merged(batch, folder, inputs, predicted):
    batch(inputs / "multi.fa", shard=(1, 2), shard_size=1)
    (folder / "manifest.json").unlink()
    assert batch().predictions.read_bytes() == predicted("fas")


def test_a_newer_or_damaged_manifest_is_refused(batch, folder):
    batch()
    manifest = folder / "manifest.json"
    text = manifest.read_text()
    manifest.write_text(json.dumps({"kind": "segmenter batch", "version": 99}))
    with pytest.raises(BatchError, match=r"format version 99.*upgrade segmenter"):
        batch()
    for damaged in (
        text.replace('"strict": false', '"strict": []'),
        text.replace('"fas"', '"../x"'),
        text.replace('"tiny"', '"tint"'),
        text.replace('"version": 4', '"version": 2'),
        text[:100],
    ):
        manifest.write_text(damaged)
        with pytest.raises(BatchError, match=r"manifest\.json: damaged"):
            batch()
    assert batch(restart=True, format="tsv").computed == SHARDS
    assert not (folder / "predictions.fas").exists()


@pytest.mark.parametrize("successes", [0, 3, 20, 26, 28])
def test_a_full_disk_is_reported_and_the_rerun_keeps_what_was_finished(batch, folder, predicted, successes):
    remaining = iter(range(successes))

    def fsync(descriptor):
        if next(remaining, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OutputError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        batch()
    assert not results(folder) and not list(folder.rglob("*.partial"))
    kept = committed(folder)
    result = batch()
    assert result.computed == SHARDS - len(kept)
    assert result.predictions.read_bytes() == predicted("fas")


@pytest.mark.parametrize("count", [1, 5, SHARDS + 2])
def test_the_last_task_of_a_job_array_merges(batch, folder, predicted, count):
    tasks = [batch(shard=(number, count)) for number in range(count, 0, -1)]
    assert [task.predictions for task in tasks] == [None] * (count - 1) + [folder / "predictions.fas"]
    assert sum(task.computed for task in tasks) == SHARDS
    assert tasks[-1].predictions.read_bytes() == predicted("fas")


def test_the_merging_task_redoes_another_tasks_damaged_shard(batch, folder, predicted):
    batch(shard=(1, 2))
    flip(folder / "shards/000/000000.zip", 400)
    result = batch(shard=(2, 2))
    assert result.computed == SHARDS // 2 + 1
    assert result.predictions.read_bytes() == predicted("fas")


def test_progress_counts_only_what_is_left(batch):
    batch(shard=(1, 3))
    reports = []
    batch(on_progress=reports.append)
    assert reports[-1] == Progress(4000, 4000)
    assert [report.done for report in reports] == sorted(report.done for report in reports)


def test_the_number_of_tasks_in_flight_is_bounded(batch, monkeypatch):
    in_flight, peaks = set(), []

    class Counting(Threads):
        def submit(self, call):
            future = super().submit(call)
            if call.func is run_shard:
                in_flight.add(future)
                peaks.append(len(in_flight))
            return future

        def result(self, future):
            in_flight.discard(future)
            return future.result()

    batch(shard=(1, 48), shard_size=1)
    monkeypatch.setattr("segmenter.batch.run.LocalWorkers", lambda count, gpus: Counting(1))
    batch(shard_size=1)
    assert len(peaks) == 47 and max(peaks) <= 2 * Counting().slots()
