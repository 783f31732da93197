"""A folder that an earlier release began is finished as that release would have."""

import csv
import io
import json
import shutil

import pyarrow.parquet as pq
import pytest

from segmenter.batch import BatchError
from tests.batch.helpers import FIXTURES, FOUR_TARGETS, committed


def test_a_half_finished_folder_of_version_1_resumes_in_a_later_release(
    batch, folder, predicted, monkeypatch
):
    monkeypatch.setattr("segmenter.batch.manifest.__version__", "99.0")
    proteins = FIXTURES / "batch-v1" / "proteins.fa"
    shutil.copytree(FIXTURES / "batch-v1" / "folder", folder)
    before = committed(folder)
    result = batch(proteins, shard_size=None)
    assert (result.shards, result.computed, result.skipped) == (4, 2, 1)
    assert len(before) == 2 and before.items() < committed(folder).items()
    assert result.predictions.read_bytes() == predicted("fas", proteins)


@pytest.mark.parametrize("format_name", ["jsonl", "parquet"])
def test_a_folder_of_version_1_keeps_its_own_fields(batch, folder, format_name):
    shutil.copytree(FIXTURES / "batch-v1" / format_name, folder)
    (folder / "shards/plan.zip").unlink()  # so that the input is split again, and must split as it did
    result = batch(FIXTURES / "batch-v1" / "proteins.fa", format=format_name, shard_size=None)
    if format_name == "parquet":
        rows, rest = pq.read_table(result.predictions).to_pylist(), "confidence p_H p_E p_C"
    else:
        rows = list(map(json.loads, result.predictions.read_text().splitlines()))
        rest = "classes confidence probabilities segments"
    assert (result.computed, len(rows)) == (2, result.proteins)
    assert {" ".join(row) for row in rows} == {f"id description sequence states {rest}"}


def test_a_half_finished_folder_of_version_2_resumes(batch, folder, predicted):
    family = FIXTURES / "batch-v2" / "family.afa"
    shutil.copytree(FIXTURES / "batch-v2" / "folder", folder)
    options = {"model": FOUR_TARGETS, "targets": "ss3,burial", "aligned": True}
    result = batch(family, format="segments", shard_size=None, **options)
    assert (result.shards, result.computed) == (2, 1)
    expected = predicted("segments", family, "--aligned", "--targets=ss3,burial", model=FOUR_TARGETS)
    assert result.predictions.read_bytes() == expected
    today = predicted("summary", family, "--aligned", "--targets=ss3,burial", model=FOUR_TARGETS)
    without_descriptions = [line.rpartition(b"\t")[0] for line in today.splitlines()]
    assert (folder / "summary.tsv").read_bytes().splitlines() == without_descriptions


def records_of(content, format_name):
    if format_name == "parquet":
        return pq.read_table(io.BytesIO(content)).to_pylist()
    lines = content.decode().splitlines()
    return list(map(json.loads, lines) if format_name == "jsonl" else csv.DictReader(lines, delimiter="\t"))


def fields_of(record):
    return [(name, fields_of(value) if isinstance(value, dict) else None) for name, value in record.items()]


@pytest.mark.parametrize("format_name", ["tsv", "jsonl", "parquet"])
def test_all_targets_of_fast_resume_as_version_0_1_began_them(batch, folder, predicted, format_name, caplog):
    """Since then the CNN has another engine, and `fast` means a later model with more targets."""
    proteins = FIXTURES / "batch-v2-fast" / "proteins.fa"
    shutil.copytree(FIXTURES / "batch-v2-fast" / format_name, folder)
    before = committed(folder)
    result = batch(proteins, model="fast", targets="all", format=format_name, shard_size=None)
    assert (result.model, result.computed) == ("fast@2", 1) and before.items() < committed(folder).items()
    assert "begun with other versions or another processor" in caplog.text

    found = records_of(result.predictions.read_bytes(), format_name)
    today = predicted(format_name, proteins, "--targets=ss3,ss8,burial,disorder", model="fast@2")
    expected = records_of(today, format_name)
    assert list(map(fields_of, found)) == list(map(fields_of, expected))
    assert found[len(found) // 2 :] == expected[len(found) // 2 :]
    widths = [line.count("\t") for line in (folder / "summary.tsv").read_text().splitlines()]
    assert widths == [widths[0]] * 3


def test_a_half_finished_folder_of_version_3_resumes_with_its_choice_of_segments(batch, folder, predicted):
    proteins = FIXTURES / "batch-v1" / "proteins.fa"
    shutil.copytree(FIXTURES / "batch-v3" / "folder", folder)
    options = {"model": FOUR_TARGETS, "format": "gff3", "shard_size": None}
    with pytest.raises(BatchError, match="--states was H,D and is now H D; --min-length was 3 and is now 1"):
        batch(proteins, states=["H", "D"], **options)
    result = batch(proteins, states="H,D", min_length=3, **options)
    assert (result.shards, result.computed) == (2, 1)
    expected = predicted("gff3", proteins, "--states=H,D", "--min-length=3", model=FOUR_TARGETS)
    assert result.predictions.read_bytes() == expected
    summary = predicted("summary", proteins, "--targets=ss3,disorder", model=FOUR_TARGETS)
    assert (folder / "summary.tsv").read_bytes() == summary
