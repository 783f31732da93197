"""The examples in the manual and in docstrings run, and the figures in it are the measured ones."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

import segmenter
from segmenter.cascade.recipe import parse_recipe
from segmenter.cli import main

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
SOURCES = [path for path in sorted(ROOT.glob("segmenter/**/*.py")) if ">>> " in path.read_text("utf-8")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_copy(tmp_path, monkeypatch):
    for folder in ("data", "tests/inputs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


CHECKS = {
    "estimators.md": "min(each.score(X_test, y_test) for each in (svm, stack)) > 0.9",
    "bounds.md": "margin_risk < 0.25 and risk.vacuous",
    "library.md": "set(loops.id) == {'heavy', 'light'} and 'CheY' in open('result.tsv').read()",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page != "recipes.md"])
def test_python_examples_run(page):
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    if page in CHECKS:
        assert eval(CHECKS[page], names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_docstring_examples_give_what_they_show(path):
    module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def public_functions():
    for module in (segmenter, *(getattr(segmenter, name) for name in segmenter._PUBLIC_MODULES)):
        for found in (getattr(module, name) for name in module.__all__):
            members = vars(found).values() if inspect.isclass(found) else [found]
            for member in filter(inspect.isfunction, members):
                if not member.__name__.startswith("_") and member.__module__.startswith("segmenter"):
                    yield member


def test_every_public_function_documents_its_parameters():
    missing = [
        f"{function.__qualname__}({name})"
        for function in public_functions()
        for name in inspect.signature(function).parameters
        if name != "self" and not re.search(rf"\b{name}\b", function.__doc__ or "")
    ]
    assert not missing


def test_the_training_page_shows_valid_recipes():
    own_labels, two_levels, templates = blocks("training.md", "toml")
    assert parse_recipe(tomllib.loads(two_levels + templates)).template_plan("ss3")
    assert len(parse_recipe(tomllib.loads(two_levels)).plan("disorder").levels) == 2
    recipe = tomllib.loads(two_levels) | tomllib.loads(own_labels) | {"targets": ["span", "disorder"]}
    assert parse_recipe(recipe).plan("span").target.classes == ("i", "M", "o")


def test_the_readme_shows_what_predict_prints(capsys):
    assert main(["predict", "data/example.fasta"]) == 0
    first_record = "\n".join(capsys.readouterr().out.splitlines()[:3])
    assert first_record in PAGES["README.md"].read_text(encoding="utf-8")


def test_the_guide_shows_rows_that_predict_writes(capsys):
    assert main(["predict", "data/example.fasta", "-f", "tsv"]) == 0
    header, *written = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    shown_header, *shown = map(str.split, blocks("results.md", "text")[0].splitlines())
    assert shown_header == header
    for row in shown:
        found = written[int(row[1]) - 1]
        assert found[:4] == row[:4]
        assert found[8:] == row[8:]
        assert list(map(float, found[5:8])) == pytest.approx(list(map(float, row[5:8])), abs=0.05)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("models/**/*.md"),
        ROOT / "data/README.md",
    ):
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken


def test_the_citation_names_this_version():
    assert f"\nversion: {segmenter.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


@pytest.mark.slow
def test_pages_and_cards_show_the_measured_figures():
    done = subprocess.run(
        [sys.executable, "-m", "scripts.measure.publish", "--check"], cwd=ROOT, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
