import re
from pathlib import Path

from segmenter.cli import main

DOCS = Path(__file__).parent.parent / "docs"


def run_example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    return names


def test_the_estimators_example_classifies_wine():
    names = run_example("estimators.md")
    for model in ("svm", "stack"):
        assert names[model].score(names["X_test"], names["y_test"]) > 0.9


def test_the_bounds_example_is_accurate_but_vacuous():
    names = run_example("bounds.md")
    assert names["margin_risk"] < 0.25
    assert names["risk"].vacuous


def test_the_library_example_predicts_a_string_and_a_file(monkeypatch, capsys):
    monkeypatch.chdir(DOCS.parent)
    run_example("library.md")
    states, _, *proteins = capsys.readouterr().out.splitlines()
    assert re.fullmatch("[HEC]{76}", states)
    assert [line.split()[0] for line in proteins] == ["ubiquitin", "thioredoxin", "CheY"]


def test_the_readme_shows_what_predict_prints(capsys):
    assert main(["predict", str(DOCS.parent / "data" / "example.fasta")]) == 0
    first_record = "\n".join(capsys.readouterr().out.splitlines()[:3])
    assert first_record in (DOCS.parent / "README.md").read_text(encoding="utf-8")
