"""`predict` with -o given more than once."""

import os
from pathlib import Path

import pytest

from segmenter.cli import main
from segmenter.errors import OutputError
from segmenter.io import write_predictions
from tests.io.predictions import CHAIN, invent, written
from tests.writers.membranes import MEMBRANE_FASTA, MembraneModel


@pytest.fixture
def predict(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("segmenter.model.load_model", MembraneModel)
    Path("five.fa").write_text(MEMBRANE_FASTA)
    Path("one.fa").write_text("".join(MEMBRANE_FASTA.splitlines(keepends=True)[4:6]))
    return lambda line: (main(["predict", *line.split()]), *capsys.readouterr())


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.suffix != ".fa")


@pytest.mark.slow
def test_each_file_is_as_in_a_run_of_its_own(predict, monkeypatch):
    extensions = "summary fas tsv.gz parquet html ss2 horiz caid tmhmm 3line pml fasta mature gff3".split()  # noqa: SIM905
    calls, real = [], MembraneModel.predict_many
    with monkeypatch.context() as patch:
        patch.setattr(MembraneModel, "predict_many", lambda *a, **k: calls.append(k) or real(*a, **k))
        code, out, err = predict("one.fa -q " + " ".join(f"-o a.{each}" for each in extensions))
    assert (code, out, err, len(calls)) == (0, "", "", 1)
    for each in extensions:
        assert predict(f"one.fa -o b.{each}")[0] == 0
        assert Path(f"a.{each}").read_bytes() == Path(f"b.{each}").read_bytes(), each


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        ("-f summary -o a.tsv -f phobius -o b.txt", {"a.tsv": "id\tlength", "b.txt": "SEQ"}),
        ("-o a.tsv -o b.txt -f phobius", {"a.tsv": "id\tposition", "b.txt": "SEQ"}),
        ("-f tsv -o a.tsv -o b.gff3", {"a.tsv": "id\tposition", "b.gff3": "##gff"}),
    ],
)
def test_formats_go_to_the_outputs_that_they_are_meant_for(predict, options, starts):
    assert predict(f"five.fa {options}")[0] == 0
    assert {name: Path(name).read_text()[: len(start)] for name, start in starts.items()} == starts


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("-f summary -o a.tsv -o b.gff3", 2, "name a format for each"),
        ("-f tsv -f csv -o a -o b -o c", 2, "name a format for each"),
        ("-o a.tsv -o ./a.tsv", 2, "named twice"),
        ("-o - -o /dev/stdout", 2, "named twice"),
        ("-o a.tsv --min-length 3", 2, "only for the formats"),
        ("-o a.tsv -o new/ -o b.ss2", 1, "holds one chain"),
        ("-o a.tsv -o new/ -o b.pml", 1, "colours one structure"),
        ("-o a.tsv -o absent/b.tsv", 1, "absent/b.tsv: cannot write"),
        ("-o a.tsv -o five.fa", 1, "also an input"),
        ("-o a.tsv -o b.gff3 --targets ss3 --states D", 1, "not among the predicted states"),
    ],
)
def test_a_refusal_of_one_output_leaves_none(predict, options, code, message):
    found, out, err = predict(f"five.fa {options}")
    assert (found, out, files()) == (code, "", [])
    assert message in err


def test_one_folder_takes_several_formats_and_lists_them_all(predict):
    Path("odd.fa").write_text(f">a|1\n{CHAIN}\n>b\n{CHAIN}\n")
    assert predict("odd.fa -f ss2 -f horiz -o out/")[0] == 0
    assert files()[1:] == ["out/a_1.horiz", "out/a_1.ss2", "out/b.horiz", "out/b.ss2", "out/file-names.txt"]
    assert Path("out/file-names.txt").read_text() == "file\tid\na_1.ss2\ta|1\na_1.horiz\ta|1\n"


def test_of_several_formats_for_one_file_the_last_is_written_with_a_warning(predict):
    _, out, err = predict("one.fa -f ss2 -f horiz")
    assert out.startswith("# PSIPRED HFORMAT")
    assert "warning: one file holds one format, so writing only horiz" in err


def test_only_targets_that_no_output_holds_are_warned_of(predict):
    assert predict("one.fa -q --targets ss3,disorder -o a.ss2 -o a.caid")[2] == ""
    assert "writing only ss3 and disorder" in predict("one.fa --targets all -o a.ss2 -o a.caid")[2]


@pytest.mark.parametrize(("option", "regions"), [("", ""), ("--min-length 1", "22..25")])
def test_a_summary_lists_short_disordered_regions_only_when_asked(predict, option, regions):
    header, row = (line.split("\t") for line in predict(f"one.fa -f summary {option}")[1].splitlines())
    assert row[header.index("disordered_regions")] == regions


def test_chosen_states_bring_their_targets(predict):
    rows = predict("five.fa -f segments --states topology:M,disordered --min-length 20")[1].splitlines()
    assert {tuple(row.split("\t")[1:5]) for row in rows[1:]} == {("disorder", "D", "1", "25")}
    rows = predict("one.fa -f segments --states topology:M")[1].splitlines()
    assert rows[1:] == ["receptor\ttopology\tM\t52\t70\t19\t0.8000"]


def test_the_library_reads_its_predictions_once_for_several_files(tmp_path):
    write_predictions(iter([invent()]), [tmp_path / "a.ss2", tmp_path / "a.horiz"])
    assert [(tmp_path / f"a.{name}").read_text() for name in ("ss2", "horiz")] == [
        written(name, invent()) for name in ("ss2", "horiz")
    ]


def test_a_closed_pipe_does_not_lose_the_other_files_in_silence(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with (
        os.fdopen(writer, "wb", buffering=0) as pipe,
        pytest.raises(OutputError, match="no other was finished"),
    ):
        write_predictions([invent()], [pipe, tmp_path / "a.tsv"])
    assert not list(tmp_path.iterdir())
