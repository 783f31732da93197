import csv
import gzip
import io
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

from segmenter import InputError, InputWarning, ModelError, Prediction, Protein
from segmenter.alphabet import DSSP_STATES
from segmenter.batch import BatchError, BatchResult
from segmenter.batch.worker import summary_row
from segmenter.io import read_profile
from tests.batch.helpers import SHARDS, random_fasta, results


def table(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


@pytest.mark.parametrize("format_name", ["fas", "tsv", "jsonl", "gff3", "jalview"])
@pytest.mark.parametrize("shard_size", [1, 777, None])
def test_text_is_that_of_predict_whatever_the_shard_size(batch, predicted, format_name, shard_size):
    result = batch(format=format_name, shard_size=shard_size)
    assert result.predictions.name == f"predictions.{format_name}"
    assert result.predictions.read_bytes() == predicted(format_name)


def test_parquet_has_the_rows_of_predict_in_groups_of_several_shards(batch, predicted, monkeypatch):
    monkeypatch.setattr("segmenter.io.writers.parquet._JOINED_GROUP_BYTES", 30_000)
    merged = pq.ParquetFile(batch(format="parquet").predictions)
    assert merged.read().equals(pq.read_table(io.BytesIO(predicted("parquet"))))
    assert 1 < merged.num_row_groups < SHARDS


def test_the_result_counts_the_input(batch, folder):
    assert batch() == BatchResult(folder / "predictions.fas", 48, 6000, 1, SHARDS, SHARDS)
    assert not list(folder.rglob("*.jsonl")), "a finished shard keeps no copy of its input"


def test_the_summary_agrees_with_the_predictions(batch, folder):
    proteins = list(map(json.loads, batch(format="jsonl").predictions.read_text().splitlines()))
    for row, protein in zip(table(folder / "summary.tsv"), proteins, strict=True):
        states = np.array(list(protein["states"]))
        assert (row["id"], int(row["length"])) == (protein["id"], len(states))
        fractions = [float(row[name]) for name in ("helix", "strand", "coil")]
        assert fractions == pytest.approx([np.mean(states == state) for state in "HEC"], abs=1e-4)
        assert float(row["mean_confidence"]) == pytest.approx(np.mean(protein["confidence"]), abs=0.01)


def test_eight_states_are_summarised_by_family():
    prediction = Prediction(Protein("=1+1", "A" * 8), DSSP_STATES, tuple(DSSP_STATES), np.eye(8))
    assert summary_row(prediction) == b"'=1+1\t8\t0.3750\t0.2500\t0.3750\t9.00\n"


def test_every_record_is_in_exactly_one_table(batch, folder, inputs, predicted):
    names = ["dna.fa", "dup_ids.fa", "empty_record.fa", "plain.fa", "stop_inside.fa", "uniprot_header.fa"]
    files = [inputs / name for name in names]
    skips, notes = [], []
    result = batch(files, shard_size=1, on_skip=skips.append, on_note=notes.append)

    summary, skipped = table(folder / "summary.tsv"), table(folder / "skipped.tsv")
    headers = sum(line.startswith(">") for file in files for line in file.read_text().splitlines())
    assert len(summary) + len(skipped) == headers
    assert len({row["id"] for row in summary}) == len(summary)
    assert [(row["source"], row["line"]) for row in skipped] == [(str(files[0]), "1"), (str(files[2]), "1")]
    assert [row["reason"] for row in skipped] == [skip.reason for skip in skips]
    assert "duplicate id" in {note.kind for note in notes}
    assert result.predictions.read_bytes() == predicted("fas", *files)


def test_the_library_warns_once_of_each_kind_of_note(batch, inputs):
    with pytest.warns(InputWarning, match="renamed from") as caught:
        batch([inputs / "plain.fa"] * 4)
    assert len(caught) == 1


def test_a_folder_gives_its_sequence_files_in_order_of_name(batch, tmp_path):
    data = tmp_path / "data"
    (data / "b").mkdir(parents=True)
    for name in ("c.FASTA", "a.fa", "b/inner.faa.gz", ".hidden.fa", "notes.md"):
        text = random_fasta(2, [30]).replace("p0", name).encode()
        (data / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    (data / "b" / "loop").symlink_to(data)

    for output in ("first", "first", "second"):
        with pytest.warns(InputWarning, match=r"left out .*notes\.md: "):
            batch(data, data / output)
        assert [row["id"] for row in table(data / output / "summary.tsv")] == [
            "a.fa",
            "b/inner.faa.gz",
            "c.FASTA",
        ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.fa", "no such file"),
        ("empty.fa", "no sequences found"),
        ("dna.fa", "nothing could be predicted: 1 record skipped"),
        ("truncated.fa.gz", "truncated.fa.gz"),
    ],
)
def test_unusable_input_leaves_a_folder_that_takes_the_corrected_input(batch, folder, inputs, name, message):
    with pytest.raises(InputError, match=message):
        batch(inputs / name)
    assert not list(folder.glob("[!.]*"))
    assert batch().proteins == 48


def test_strict_stops_at_a_late_bad_record_and_leaves_no_result(batch, folder, inputs, tmp_path):
    late = tmp_path / "late.fa"
    late.write_text(random_fasta(3, [300] * 10) + (inputs / "dna.fa").read_text())
    with pytest.raises(InputError, match=r"late\.fa, line 21: .*nucleotides"):
        batch(late, strict=True)
    assert not results(folder)
    assert batch(late, strict=True, allow_nucleotides=True).proteins == 11


def test_input_that_changes_while_it_is_read_is_refused(batch, proteome, folder, tmp_path):
    growing = shutil.copy(proteome, tmp_path / "growing.fa")

    def append(skipped):
        with growing.open("a") as stream:
            stream.write(">late\nMKTAYIAKQR\n")

    with pytest.raises(InputError, match="changed while it was being read"):
        batch(growing, on_skip=append)
    assert not results(folder)


def test_pipes_and_empty_folders_are_refused(batch, tmp_path):
    with pytest.raises(InputError, match="not a pipe"):
        batch("-")
    with pytest.raises(InputError, match="holds no sequence files"):
        batch(tmp_path)
    with pytest.raises(InputError, match="also the output folder"):
        batch(tmp_path, tmp_path)


@pytest.mark.parametrize("name", ["predictions.fas", "summary.tsv", "shards", "manifest.json"])
def test_a_file_of_the_users_is_never_overwritten(batch, folder, name):
    folder.mkdir()
    (folder / name).write_text("{}")
    with pytest.raises(BatchError, match=f"{name}: .*choose another folder"):
        batch()
    assert (folder / name).read_text() == "{}"


def test_other_files_may_share_the_folder(batch, folder):
    folder.mkdir()
    (folder / "job.log").write_text("started")
    assert batch().predictions.exists()
    assert (folder / "job.log").read_text() == "started"


def test_profiles_reach_the_model_exactly_and_are_part_of_the_run(batch, inputs, tmp_path, monkeypatch):
    seen = []

    def predict_many(proteins, jobs):
        for protein in proteins:
            seen.append(protein.profile)
            length = len(protein.sequence)
            yield Prediction(protein, "C" * length, tuple("HEC"), np.full((length, 3), 1 / 3))

    profiles = tmp_path / "profiles"
    profiles.mkdir()
    shutil.copy(inputs / "inserts.a3m", profiles / "a.a3m")
    with pytest.raises(ModelError, match="would ignore --profile"):
        batch(inputs / "multi.fa", profile=profiles)

    model = SimpleNamespace(name="m", checksum="0", classes=tuple("HEC"), needs_profile=True)
    model.predict_many = predict_many
    monkeypatch.setattr("segmenter.batch.worker._model", lambda request: model)
    result = batch(inputs / "multi.fa", profile=profiles)
    assert (result.proteins, result.skipped) == (1, 1)
    np.testing.assert_array_equal(seen[-1], read_profile(profiles / "a.a3m").profile)

    shutil.copy(inputs / "with_ss.a3m", profiles / "a.a3m")
    with pytest.raises(BatchError, match=r"the content of --profile .* has changed"):
        batch(inputs / "multi.fa", profile=profiles)


@pytest.mark.parametrize(
    "options",
    [{"format": "ss2"}, {"jobs": 0}, {"shard_size": 0}, {"shard": (0, 2)}, {"jobs": 1, "client": object()}],
)
def test_bad_arguments_are_refused_before_any_work(batch, folder, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        batch(**options)
    assert not folder.exists()
