import csv
import json
import shutil
from pathlib import Path

import pytest

import segmenter
from segmenter import load_model
from segmenter.cli import main
from tests import families
from tests.io.structures.ideal import atoms, number_of, rewritten

SEQUENCES = ["MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGS", "GSTWRVEVHYDPNTGQIFVRLGDNSAELKDYMQRLMEQHP"]


@pytest.fixture
def evaluate(tiny_model_path, tmp_path, monkeypatch):
    """The labels are the model's answers, but each chain's first ten are changed and first five masked."""
    monkeypatch.chdir(tmp_path)
    rows = ["sequence,states,mask"]
    for found in load_model(tiny_model_path).predict_many(SEQUENCES, jobs=1):
        states = found.states[:10].translate(str.maketrans("HEC", "ECH")) + found.states[10:]
        rows.append(f"{found.sequence},{states},{'0' * 5}{'1' * 35}")
    (tmp_path / "set.csv").write_text("\n".join(rows) + "\n")
    return lambda *arguments: main(["evaluate", "-m", str(tiny_model_path), "-j1", *arguments])


def test_json_scores_the_unmasked_residues_of_whole_chain_predictions(evaluate, capsys):
    assert evaluate("set.csv", "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["residues"], summary["accuracy"]) == (70, pytest.approx(100 * 30 / 35))
    assert [row["stage"] for row in summary["stages"]][-2:] == ["lem", "hmm"]
    assert all(summary[key] == summary["stages"][-1][key] for key in ("sov", "ece", "log_loss"))


def test_the_list_of_rcsb_is_scored(evaluate, inputs, capsys):
    assert evaluate(str(inputs / "rcsb_ss.txt"), "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["proteins"], summary["residues"]) == (2, 132)


def test_tables_and_plot(evaluate, tmp_path, capsys):
    assert evaluate("set.csv", "--plot", "quality.svg") == 0
    assert "85.71 [85.71, 85.71]" in capsys.readouterr().out
    assert "Q3 85.7" in (tmp_path / "quality.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["absent.csv", "--plot", "a.svg"], 1, "absent.csv"),
        (["set.csv", "--plot", "absent/a.svg"], 1, "cannot write"),
        (["set.csv", "--profile", "."], 1, "would ignore --profile"),
        (["set.csv", "--plot", "a.html"], 2, ".svg, .png or .pdf"),
        (["set.csv", "--per-protein", "set.csv"], 1, "also an input"),
        (["set.csv", "--per-protein", "a.xlsx"], 2, ".tsv or .csv"),
        (["set.csv", "--reduction", "other"], 1, "unknown reduction"),
        (["set.csv", "--labels", "site"], 1, "did not learn from labels named 'site'"),
        (["set.csv", "--database", "set.csv"], 1, "would ignore --database"),
    ],
)
def test_failures_name_their_cause_and_leave_nothing(evaluate, tmp_path, capsys, arguments, code, cause):
    assert evaluate(*arguments) == code
    printed = capsys.readouterr()
    assert cause in printed.err
    assert printed.out == ""
    assert [path.name for path in tmp_path.iterdir()] == ["set.csv"]


def test_a_profile_model_needs_a_profile_for_every_chain(evaluate, tiny_model_path, monkeypatch, capsys):
    model = load_model(tiny_model_path)
    model.needs_profile = True
    monkeypatch.setattr("segmenter.model.load_model", lambda *_args, **_options: model)
    Path("profiles").mkdir()
    Path("profiles/set_1.a3m").write_text(f">query\n{SEQUENCES[0]}\n>other\n{SEQUENCES[1]}\n")

    assert evaluate("set.csv") == 1
    assert "set.csv, line 2: the model needs a profile" in capsys.readouterr().err
    assert evaluate("set.csv", "--profile", "profiles") == 1
    assert "no profile for set_2" in capsys.readouterr().err
    Path("profiles/set_2.a3m").write_text(f">query\n{SEQUENCES[1]}\n>other\n{SEQUENCES[0]}\n")
    assert evaluate("set.csv", "--profile", "profiles") == 0


@pytest.mark.parametrize(("name", "separator"), [("rows.tsv", "\t"), ("rows.csv", ",")])
def test_a_row_for_each_protein_keeps_ids_as_text(evaluate, name, separator):
    header, first, second = Path("set.csv").read_text().splitlines()
    Path("set.csv").write_text(f'id,{header}\n"a,b",{first}\n=1+1,{second}\n')
    assert evaluate("set.csv", "--per-protein", name) == 0
    rows = csv.DictReader(Path(name).read_text().splitlines(), delimiter=separator)
    found = [(row["id"], row["length"], row["ss3_residues"], row["ss3_accuracy"]) for row in rows]
    assert found == [("a,b", "40", "35", "85.7143"), ("'=1+1", "40", "35", "85.7143")]


def test_the_library_takes_paths_and_prints_what_the_command_does(evaluate, tiny_model_path, capsys):
    assert evaluate("set.csv") == 0
    assert capsys.readouterr().out == f"{segmenter.evaluate(tiny_model_path, 'set.csv')}\n"


@families.needs_mmseqs
def test_a_search_is_reported_by_depth(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEGMENTER_CACHE", str(tmp_path / "cache"))
    Path("database.fa").write_text(families.database_text())
    rows = [f"{sequence},{'HHHGGGTEEC' * 9}" for sequence in (*families.QUERIES, families.LONER)]
    Path("set.csv").write_text("\n".join(["sequence,states", *rows]))
    assert main(["evaluate", "set.csv", "-m", "profile@1", "--database", "database.fa", "--json", "-j1"]) == 0
    bands = json.loads(capsys.readouterr().out)["depths"]
    assert [(band["depth"], band["proteins"]) for band in bands] == [("1", 1), ("2-9", 2)]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs the program mkdssp")
def test_residues_of_low_plddt_are_not_scored(evaluate, capsys):
    Path("model.pdb").write_text(rewritten(atoms(), 60, lambda line: f"{100 - 3 * number_of(line):6.2f}"))
    assert evaluate("model.pdb", "--min-plddt", "70", "--json") == 0
    assert json.loads(capsys.readouterr().out)["residues"] == 10


def test_every_target_of_a_real_model_is_scored_on_its_own_answers(tmp_path, monkeypatch, capsys):
    path = Path(__file__).parents[1] / "fixtures" / "model-v2.npz"
    monkeypatch.chdir(tmp_path)
    rows = ["sequence\tstates\trsa\tdisorder"]
    for found in load_model(path).predict_many(SEQUENCES, jobs=1, targets="all"):
        rsa = ",".join(f"{value:.5f}" for value in found.rsa)
        disorder = found.outputs["disorder"].states.translate(str.maketrans("DO", "10"))
        rows.append(f"{found.sequence}\tT{found.outputs['ss8'].states[1:]}\t{rsa}\t")
        rows.append(f"{found.sequence}\t\t\t-{disorder[1:]}")
    Path("set.tsv").write_text("\n".join(rows) + "\n")
    assert main(["evaluate", "set.tsv", "-m", str(path), "--targets", "all", "--json", "-j1"]) == 0
    targets = json.loads(capsys.readouterr().out)["targets"]
    assert [(name, each["residues"]) for name, each in targets.items()] == [
        ("ss3", 80),
        ("ss8", 80),
        ("burial", 80),
        ("disorder", 78),
    ]
    assert targets["ss8"]["accuracy"] >= 97.5
    assert targets["disorder"]["accuracy"] == 100
    assert targets["burial"]["correlation"] == pytest.approx(1, abs=1e-4)
