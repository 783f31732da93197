"""`predict` with several targets, structures and alignments."""

import csv
import json
import shutil

import pytest

from segmenter.cli import main
from tests.io.predictions import CHAIN, FOUR
from tests.writers.structures import save_structure

NUMBERS = ["-1", "0", "1", "1A", "2", "3", "10", "11", "12", "13"]


@pytest.fixture
def predict(inputs, tiny_model_path, capsys, monkeypatch):
    monkeypatch.chdir(inputs)

    def run(*arguments, model="model-v2.npz"):
        code = main(["predict", "-m", str(tiny_model_path.with_name(model)), *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


def table(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def test_further_targets_leave_the_first_ones_columns_as_they_are(predict):
    alone = table(predict("plain.fa", "-f", "tsv")[1])
    together = table(predict("plain.fa", "-f", "tsv", "--targets", "all")[1])
    assert list(alone[0]) == ["id", "position", "residue", "state", "confidence", "p_H", "p_E", "p_C"]
    assert all(few.items() < many.items() for few, many in zip(alone, together, strict=True))
    assert {*FOUR[1:], "rsa"} < set(together[0])


def test_targets_come_in_the_order_asked_for(predict):
    found = json.loads(predict("plain.fa", "-f", "jsonl", "--targets", "disorder,ss3")[1])
    assert (found["target"], list(found["outputs"]), found["model"]) == ("disorder", ["ss3"], "model-v2")


def test_caid_picks_disorder_by_itself(predict):
    rows = table(predict("plain.fa", "-f", "tsv", "--targets", "disorder")[1])
    code, out, err = predict("plain.fa", "-f", "caid")
    chances = [float(line.split("\t")[2]) for line in out.splitlines()[1:]]
    assert (code, "warning" in err) == (0, False)
    assert chances == pytest.approx([float(row["p_D"]) for row in rows], abs=6e-4)
    assert "caid holds only disorder" in predict("plain.fa", "-f", "caid", model="model-v1.npz")[2]


@pytest.mark.parametrize("name", ["ss2", "pml"])
def test_a_format_of_one_target_says_which_it_wrote(predict, name):
    _, out, err = predict("plain.fa", "-f", name, "--targets", "all")
    assert out == predict("plain.fa", "-f", name)[1]
    assert "writing only ss3" in err


def test_a_format_refuses_targets_that_it_cannot_hold(predict):
    code, out, err = predict("plain.fa", "-f", "ss2", "--targets", "burial")
    assert (code, out, "only three states" in err) == (1, "", True)


def test_the_report_has_every_target_and_the_skipped_records(predict, tmp_path):
    (tmp_path / "in.fa").write_text(f">a\n{CHAIN}\n>left_out\n")
    page = predict(tmp_path / "in.fa", "-f", "html")[1]
    assert "left_out" in page
    assert page == predict(tmp_path / "in.fa", "-f", "html", "--targets", "all")[1]


@pytest.mark.parametrize("before", [[], ["plain.fa"]])
def test_a_structure_adds_its_chain_and_numbers_wherever_it_comes(predict, tmp_path, before):
    save_structure(tmp_path / "s.cif", {"B": NUMBERS})
    rows = table(predict(*before, tmp_path / "s.cif", "-f", "tsv")[1])
    assert [(row["chain"], row["number"]) for row in rows if row["number"]] == [("B", n) for n in NUMBERS]
    assert sum(row["chain"] == "" for row in rows) == 60 * len(before)


def test_aligned_rows_keep_their_columns(predict, tmp_path):
    rows = [CHAIN, f"--{CHAIN[2:30]}---{CHAIN[33:59]}-"]
    (tmp_path / "family.fa").write_text(f">a\n{rows[0]}\n>b\n{rows[1]}\n")
    lines = predict(tmp_path / "family.fa", "--aligned")[1].splitlines()
    assert lines[1::3] == rows
    assert [letter == "-" for letter in lines[5]] == [letter == "-" for letter in rows[1]]
    found = table(predict(tmp_path / "family.fa", "--aligned", "-f", "tsv")[1])
    assert [int(row["column"]) for row in found if row["id"] == "b"] == [*range(3, 31), *range(34, 60)]


def test_the_database_is_never_overwritten(predict, tmp_path):
    database = shutil.copyfile("multi.fa", tmp_path / "known.fa")
    assert "also an input" in predict("plain.fa", "--database", database, "-o", database)[2]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs MMseqs2")
def test_a_search_reports_its_depth_and_keeps_the_alignment(predict, tmp_path, monkeypatch):
    monkeypatch.setenv("SEGMENTER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "known.fa").write_text(f">near\n{CHAIN.replace('L', 'I')}\n")
    search = ["--database", tmp_path / "known.fa", "--alignments", tmp_path / "kept"]
    out = predict("plain.fa", *search, "-f", "jsonl", model="model-v1-profile-ss8.npz")[1]
    assert json.loads(out)["depth"] == 2
    assert len(list((tmp_path / "kept").glob("*.a3m"))) == 1


@pytest.mark.slow
def test_an_aligned_figure_is_the_one_that_plot_draws(predict, tiny_model_path, tmp_path):
    (tmp_path / "family.fa").write_text(f">a\n{CHAIN[:12]}\n>b\n--{CHAIN[2:12]}\n")
    arguments = [str(tmp_path / "family.fa"), "--aligned", "-o"]
    assert predict(*arguments, tmp_path / "a.svg", model=tiny_model_path.name)[0] == 0
    assert main(["plot", "-m", str(tiny_model_path), *arguments, str(tmp_path / "b.svg")]) == 0
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


def test_quiet_leaves_only_warnings_and_errors(predict, tmp_path):
    (tmp_path / "in.fa").write_text(f">a\n{CHAIN}\n>left_out\n")
    _, quietly, warning = predict(tmp_path / "in.fa", "--quiet")
    assert predict("plain.fa", "-q")[2] == ""
    assert predict("absent.fa", "-q")[2].startswith("segmenter: error: absent.fa")
    closing = "segmenter: predicted 1 protein (60 residues) with model-v2; skipped 1 record\n"
    assert "skipped left_out" in warning
    assert predict(tmp_path / "in.fa") == (0, quietly, warning + closing)
