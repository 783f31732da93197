"""A folder that an earlier release began is finished with the same model, and with one set of columns."""

import io
import json
import shutil

import pyarrow.parquet as pq
import pytest

from segmenter.batch import BatchError
from tests.batch.helpers import FIXTURES, FOUR_TARGETS, committed, results

PROTEINS = FIXTURES / "batch-v1" / "proteins.fa"
FAMILY = FIXTURES / "batch-v2" / "family.afa"
FOR_FAST = FIXTURES / "batch-v2-fast" / "proteins.fa"
FIRST_MODEL = FIXTURES / "model-v1.npz"


@pytest.fixture
def resume(batch, folder):
    def run(fixture, *arguments, **options):
        if not folder.exists():
            shutil.copytree(FIXTURES / fixture, folder)
        return batch(*arguments, shard_size=None, **options)

    return run


def assert_same(found, expected, format_name):
    if format_name == "parquet":
        found, expected = (pq.read_table(io.BytesIO(content)).to_pylist() for content in (found, expected))
    assert found == expected


@pytest.mark.parametrize(("name", "format_name"), [("folder", "fas"), ("jsonl",) * 2, ("parquet",) * 2])
def test_version_1_is_finished_in_todays_format(resume, folder, predicted, name, format_name, caplog):
    result = resume(f"batch-v1/{name}", PROTEINS, model=FIRST_MODEL, format=format_name)
    assert (result.shards, result.computed, result.skipped) == (4, 4, 1)
    assert "was begun with an earlier segmenter" in caplog.text
    assert_same(
        result.predictions.read_bytes(), predicted(format_name, PROTEINS, model=FIRST_MODEL), format_name
    )
    assert (folder / "summary.tsv").read_bytes() == predicted("summary", PROTEINS, model=FIRST_MODEL)


def test_version_2_keeps_its_targets_and_its_alignment(resume, folder, predicted):
    options = {"model": FOUR_TARGETS, "targets": "ss3,burial", "aligned": True}
    resume("batch-v2/folder", FAMILY, format="segments", **options)
    for name, format_name in [("predictions.segments", "segments"), ("summary.tsv", "summary")]:
        expected = predicted(format_name, FAMILY, "--aligned", "--targets=ss3,burial", model=FOUR_TARGETS)
        assert (folder / name).read_bytes() == expected


@pytest.mark.parametrize("format_name", ["tsv", "jsonl", "parquet"])
def test_fast_and_all_its_targets_mean_what_they_did_at_the_start(resume, predicted, format_name):
    options = {"model": "fast", "targets": "all", "format": format_name}
    assert resume(f"batch-v2-fast/{format_name}", FOR_FAST, shard=(1, 2), **options).predictions is None
    result = resume(None, FOR_FAST, **options)
    assert (result.model, result.computed) == ("fast@2", 1)
    expected = predicted(format_name, FOR_FAST, "--targets=ss3,ss8,burial,disorder", model="fast@2")
    assert_same(result.predictions.read_bytes(), expected, format_name)


def test_version_3_keeps_its_choice_of_segments(resume, folder, predicted):
    options = {"model": FOUR_TARGETS, "format": "gff3"}
    with pytest.raises(BatchError, match="--states was H,D and is now H D; --min-length was 3 and is now 1"):
        resume("batch-v3/folder", PROTEINS, states=["H", "D"], **options)
    assert json.loads((folder / "manifest.json").read_text())["version"] == 3
    result = resume(None, PROTEINS, states="H,D", min_length=3, **options)
    expected = predicted("gff3", PROTEINS, "--states=H,D", "--min-length=3", model=FOUR_TARGETS)
    assert result.predictions.read_bytes() == expected
    summary = predicted("summary", PROTEINS, "--targets=ss3,disorder", "--min-length=3", model=FOUR_TARGETS)
    assert (folder / "summary.tsv").read_bytes() == summary


def test_a_finished_folder_of_version_3_is_left_as_it_is_until_a_result_is_lost(resume, folder, predicted):
    options = {"model": FOUR_TARGETS, "format": "caid"}
    assert resume("batch-v3/finished", PROTEINS, **options).computed == 0
    assert results(folder) == results(FIXTURES / "batch-v3/finished")
    (folder / "skipped.tsv").unlink()
    assert resume(None, PROTEINS, **options).computed == 1
    assert (folder / "summary.tsv").read_bytes() == predicted(
        "summary", PROTEINS, "--targets=disorder", model=FOUR_TARGETS
    )


def test_version_4_keeps_its_finished_shard_under_the_same_software(
    resume, folder, predicted, software, monkeypatch
):
    recorded = json.loads((FIXTURES / "batch-v4" / "manifest.json").read_text())["software"]
    software(**recorded)
    monkeypatch.setattr("segmenter.batch.run.__version__", recorded["segmenter"])
    shutil.copytree(FIXTURES / "batch-v4", folder)
    before = committed(folder)
    result = resume(None, PROTEINS, model=FIRST_MODEL, templates=False, organism="prokaryote")
    assert (result.shards, result.computed) == (2, 1) and before.items() < committed(folder).items()
    assert result.predictions.read_bytes() == predicted("fas", PROTEINS, model=FIRST_MODEL)
    assert (folder / "summary.tsv").read_bytes() == predicted("summary", PROTEINS, model=FIRST_MODEL)
