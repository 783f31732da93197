"""The files in tests/inputs that other programs wrote, through the whole command."""

import io
import json
import sys
from types import SimpleNamespace

import pytest

from segmenter.cli import main
from tests.families import FAMILY_SIZE, LONER, QUERIES, database_text, needs_mmseqs
from tests.io.reading import THIOREDOXIN, UBIQUITIN


@pytest.fixture
def predict(inputs, tiny_model_path, capsys, monkeypatch):
    monkeypatch.chdir(inputs)

    def run(*arguments, profiles=False):
        model = tiny_model_path.with_name("model-v1-profile-ss8.npz") if profiles else tiny_model_path
        code = main(["predict", "-m", str(model), "-f", "jsonl", *map(str, arguments)])
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines()]
        chains = [(record["id"], record["sequence"]) for record in records]
        return SimpleNamespace(code=code, err=err, records=records, chains=chains)

    return run


@pytest.mark.parametrize(
    ("name", "chains", "warning"),
    [
        ("ubq.fa", [("ubq", UBIQUITIN)], ""),
        ("prokka_locus.gbk", [("DEMO_00076", UBIQUITIN), ("DEMO_00109", THIOREDOXIN)], ""),
        ("dot_stops.fa", [("tx1", f"{UBIQUITIN[:30]}*{UBIQUITIN[31:]}"), ("tx2", UBIQUITIN)], "position 31"),
        ("topology.3line", [("p1", UBIQUITIN), ("p2", THIOREDOXIN)], "annotation"),
        ("one_word_title.pir", [("trx", THIOREDOXIN)], ""),
    ],
)
def test_only_residues_are_predicted(predict, name, chains, warning):
    result = predict(name)
    assert (result.code, result.chains) == (0, chains)
    assert ("warning" in result.err) == bool(warning)
    assert warning in result.err


def test_strict_rejects_a_dot_that_is_an_internal_stop(predict):
    assert predict("dot_stops.fa", "--strict").code == 1


def test_two_queries_are_each_as_alone(predict, inputs, tmp_path):
    alone = []
    for text in (inputs / "two_queries.a3m").read_text().split("\0")[:2]:
        (tmp_path / "one.a3m").write_text(text)
        alone += predict(tmp_path / "one.a3m", profiles=True).records
    result = predict("two_queries.a3m", profiles=True)
    assert result.chains == [("101", UBIQUITIN), ("102", THIOREDOXIN)]
    assert result.records == alone


def test_the_query_may_be_the_last_row(predict):
    result = predict("ubq.fa", "--profile", "query_not_first.sto", profiles=True)
    assert result.chains == [("ubq", UBIQUITIN)]
    assert "alignment depth: 7 rows" in result.err
    assert predict("query_not_first.sto", profiles=True).records == result.records


def test_a_query_that_ends_in_a_star(predict):
    [(name, sequence)] = predict("query_with_stop.sto", profiles=True).chains
    assert (name, len(sequence)) == ("star", 146)


@pytest.mark.parametrize("profiles", [False, True])
def test_a_complex_is_two_chains_under_any_name(predict, inputs, tmp_path, monkeypatch, profiles):
    data = (inputs / "complex_a3m.txt").read_bytes()
    (tmp_path / "complex.a3m").write_bytes(data)
    named = predict(tmp_path / "complex.a3m", profiles=profiles)
    assert named.chains == [("101", UBIQUITIN), ("102", THIOREDOXIN)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    for name in ("complex_a3m.txt", "-"):
        assert predict(name, profiles=profiles).records == named.records


@pytest.mark.parametrize("before", [(), ("ubq.fa", "--profile")])
def test_a_profile_that_cannot_be_used_is_called_what_it_is(predict, tmp_path, before):
    (tmp_path / "none.pssm").touch()
    for name, cause in (("mmseqs.pssm", "MMseqs2's profile2pssm"), (tmp_path / "none.pssm", "file is empty")):
        result = predict(*before, name, profiles=True)
        assert result.code == 1
        assert cause in result.err


def test_the_warning_of_a_lone_query_is_capped_and_counted(predict, tmp_path):
    for number in range(15):
        (tmp_path / f"p{number}.a3m").write_text(f">p{number}\n{UBIQUITIN}\n")
    (tmp_path / "all").write_text("".join(f">p{number}\n{UBIQUITIN}\n" for number in range(15)))
    for arguments in ([tmp_path / "all", "--profile", tmp_path], sorted(tmp_path.glob("*.a3m"))):
        result = predict(*arguments, profiles=True)
        assert result.err.count("holds only its query") == 10
        assert "15 with no homologue" in result.err


@pytest.mark.slow
@needs_mmseqs
def test_a_search_reports_its_depths(predict, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "db.fa").write_text(database_text())
    (tmp_path / "q.fa").write_text("".join(f">q{n}\n{row}\n" for n, row in enumerate([*QUERIES, LONER])))
    result = predict(tmp_path / "q.fa", "--database", tmp_path / "db.fa", profiles=True)
    assert [name for name, _ in result.chains] == ["q0", "q1", "q2"]
    assert f"median {FAMILY_SIZE + 1} rows; 1 with only the query, 2 with 2 to 9, 0 with 10" in result.err
    assert result.err.count("holds only its query") == 1


def test_a_structure_is_an_input(predict, tmp_path):
    atom = "ATOM  {0:5d}  CA  {1} B{2:4d}    {3:8.3f}   0.000   0.000  1.00  0.00           C\n"
    lines = [atom.format(n + 1, name, n + 7, 3.8 * n) for n, name in enumerate(["MET", "LYS", "VAL", "TRP"])]
    (tmp_path / "tiny").write_text("\n" + "".join(lines))
    assert [sequence for _, sequence in predict(tmp_path / "tiny").chains] == ["MKVW"]
