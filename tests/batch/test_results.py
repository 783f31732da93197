import gzip
import io
import json
import re
import shutil
import tracemalloc

import numpy as np
import pyarrow.parquet as pq
import pytest

from segmenter import InputError, InputWarning, ModelError, SegmenterError, train
from segmenter.batch import BatchError, BatchResult
from segmenter.records import LabelledProtein, Protein
from segmenter.runtime import Runtime
from segmenter.writers.formats import JOINABLE_FORMATS
from tests.batch.helpers import FOUR_TARGETS, PROFILE_MODEL, SHARDS, random_fasta, results, table
from tests.synthetic import random_sequence
from tests.writers.membranes import MEMBRANE_FASTA


@pytest.fixture(scope="module")
def membranes(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "membranes.fa"
    path.write_text(MEMBRANE_FASTA)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("format_name", sorted(JOINABLE_FORMATS.keys() - {"parquet"}))
def test_text_is_that_of_predict_for_every_target(batch, folder, predicted, membranes, format_name):
    result = batch(membranes, format=format_name, model="fast", targets="all", shard_size=100)
    assert (result.predictions.name, result.shards) == (f"predictions.{format_name}", 3)
    assert result.predictions.read_bytes() == predicted(format_name, membranes, "--targets=all", model="fast")


@pytest.mark.slow
def test_the_summary_is_that_of_predict_with_the_same_choices(batch, folder, predicted, membranes):
    batch(membranes, model="fast", targets="all", min_length=2, organism="eukaryote", templates=False)
    options = ["--targets=all", "--min-length=2", "--organism=eukaryote", "--no-templates"]
    assert (folder / "summary.tsv").read_bytes() == predicted("summary", membranes, *options, model="fast")
    assert re.fullmatch(
        r"(\d+\.\.\d+,?)+", "".join(row["disordered_regions"] for row in table(folder / "summary.tsv"))
    )


@pytest.mark.slow
def test_parquet_has_the_rows_of_predict_in_groups_of_several_shards(batch, predicted, monkeypatch):
    monkeypatch.setattr("segmenter.writers.parquet._JOINED_GROUP_BYTES", 30_000)
    merged = pq.ParquetFile(batch(format="parquet").predictions)
    assert merged.read().equals(pq.read_table(io.BytesIO(predicted("parquet"))))
    assert 1 < merged.num_row_groups < SHARDS


def test_the_result_counts_the_input(batch, folder):
    assert batch() == BatchResult(48, 6000, 1, SHARDS, folder / "predictions.fas", SHARDS, "tiny")
    assert not list(folder.rglob("*.jsonl")), "a finished shard keeps no copy of its input"


def test_the_summary_agrees_with_the_predictions(batch, folder):
    result = batch(format="jsonl", model=FOUR_TARGETS, targets=["ss3", "burial"])
    proteins = list(map(json.loads, result.predictions.read_text().splitlines()))
    for row, protein in zip(table(folder / "summary.tsv"), proteins, strict=True):
        states, burial = protein["states"], protein["outputs"]["burial"]
        expected = {"length": len(states)}
        for name, state in [("helix", "H"), ("strand", "E"), ("coil", "C")]:
            expected[name] = states.count(state) / len(states)
        expected |= {"mean_confidence": np.mean(protein["confidence"])}
        expected |= {f"burial_{state}": burial["states"].count(state) / len(states) for state in "BPME"}
        expected |= {
            "burial_mean_confidence": np.mean(burial["confidence"]),
            "mean_rsa": np.mean(protein["rsa"]),
        }
        assert (row.pop("id"), row.pop("description")) == (protein["id"], protein["description"])
        assert row.pop("partial") == ""
        assert list(row) == list(expected)
        assert list(map(float, row.values())) == pytest.approx(list(expected.values()), abs=0.0051)


def test_the_summary_keeps_its_columns_by_default_and_names_any_other_target(batch, tmp_path):
    for targets, columns in [(None, "helix strand coil"), ("disorder", "disorder_D disorder_O")]:
        folder = batch(folder=tmp_path / columns, model=FOUR_TARGETS, targets=targets).predictions.parent
        header = " ".join(table(folder / "summary.tsv")[0])
        assert header.startswith(f"id length {columns} mean_confidence description")


@pytest.mark.slow
def test_a_protein_that_the_grammar_cannot_fit_is_skipped(batch, folder, tmp_path):
    """No run is shorter than 25, so the grammar also forbids a short protein for warming up."""
    labels = {"span": "x" * 30 + "y" * 30}
    chains = [
        LabelledProtein(Protein(f"p{n}", random_sequence(60, n)), cluster=f"p{n}", annotations=labels)
        for n in range(10)
    ]
    grammar = {"states": {letter: {"shortest": 25} for letter in "xy"}}
    level = {
        "name": "a",
        "windows": {"residues": 1},
        "machines": {"ww": 1},
        "landmarks": 8,
        "kernel_steps": 1,
    }
    model = tmp_path / "spans.npz"
    train(chains, {"targets": ["span"], "labels": {"span": {"grammar": grammar}}, "levels": [level]}).save(
        model
    )
    (tmp_path / "in.fa").write_text(random_fasta(4, [40, 20, 60]))

    with pytest.raises(InputError, match=r"in\.fa, line 3: .*allows no chain of 20 residues"):
        batch(tmp_path / "in.fa", model=model, strict=True)
    result = batch(tmp_path / "in.fa", model=model)
    assert (result.proteins, result.residues, result.skipped) == (2, 100, 1)
    assert [(row["id"], row["line"]) for row in table(folder / "skipped.tsv")] == [("p1", "3")]
    assert [row["id"] for row in table(folder / "summary.tsv")] == ["p0", "p2"]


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


def test_profiles_reach_the_model_exactly_and_are_part_of_the_run(batch, inputs, tmp_path, predicted):
    profiles = tmp_path / "profiles"
    profiles.mkdir()
    shutil.copy(inputs / "inserts.a3m", profiles / "a.a3m")
    with pytest.raises(ModelError, match="would ignore --profile"):
        batch(inputs / "multi.fa", profile=profiles)

    options = {"profile": profiles, "model": PROFILE_MODEL, "format": "jsonl"}
    written = batch(inputs / "multi.fa", **options).predictions.read_bytes()
    assert written == predicted("jsonl", inputs / "multi.fa", "--profile", profiles, model=PROFILE_MODEL)
    assert b'"depth":3' in written

    shutil.copy(inputs / "with_ss.a3m", profiles / "a.a3m")
    with pytest.raises(BatchError, match=r"the content of --profile .* has changed"):
        batch(inputs / "multi.fa", **options)


def test_columns_of_an_alignment_come_through_the_shards(batch, tmp_path):
    (tmp_path / "family.afa").write_text(">a\nMK-LV\n>b\n-KALV\n")
    rows = table(batch(tmp_path / "family.afa", aligned=True, format="tsv", shard_size=1).predictions)
    assert "".join(row["column"] for row in rows) == "1245" + "2345"


def test_a_structure_anywhere_among_the_inputs_gives_the_table_its_numbers(batch, inputs, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "one.pdb").write_text(
        "".join(
            f"ATOM  {n:5d}  CA  {name} B{n + 40:4d}    {3.8 * n:8.3f}   0.000   0.000  1.00  0.00\n"
            for n, name in enumerate(["MET", "LYS", "LEU", "VAL", "GLU"], 1)
        )
    )
    rows = table(batch([inputs / "plain.fa", tmp_path / "models"], format="tsv", shard_size=1).predictions)
    assert [row["chain"] + row["number"] for row in rows[-6:]] == ["", "B41", "B42", "B43", "B44", "B45"]


@pytest.mark.slow
def test_long_descriptions_fill_a_shard_as_residues_do(batch, tmp_path, monkeypatch):
    monkeypatch.setattr("segmenter.batch.shards._SHARD_BYTES", 1_000_000)
    wordy = tmp_path / "wordy.fa"
    wordy.write_text("".join(f">p{number} {'word ' * 40_000}\nMKTAYIAKQR\n" for number in range(140)))
    batch(folder=tmp_path / "warm", shard_size=None)
    tracemalloc.start()
    try:
        result = batch(wordy, shard_size=10**6)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.shards == 28
    assert peak < wordy.stat().st_size / 2


@pytest.mark.parametrize(
    "options",
    [
        *({"jobs": value} for value in (0, "2", 1.5)),
        *({"shard": value} for value in ((0, 2), (1,), "1/2")),
        {"format": "ss2"},
        {"shard_size": 0},
        {"jobs": 1, "client": object()},
        {"client": "an address"},
        {"model": object()},
        {"inputs": [3]},
        {"folder": ""},
        {"worker_wait": -1},
        {"precision": "half"},
        {"runtime": Runtime(), "device": "cuda"},
    ],
)
def test_bad_arguments_are_refused_before_any_work(batch, folder, options):
    with pytest.raises(SegmenterError, match=next(iter(options))) as caught:
        batch(**options)
    assert isinstance(caught.value, TypeError if "model" in options else ValueError)
    assert not folder.exists()
