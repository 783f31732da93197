import re
from pathlib import Path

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
