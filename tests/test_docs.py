"""The examples in the manual and in docstrings run, and the figures in it are the measured ones."""

import doctest
import inspect
import re
import shlex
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
from tests.families import QUERIES, database_text, needs_mmseqs
from tests.synthetic import labelled_chains, write_table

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
    "library.md": "p.id == 'CheY'",
    "recipes.md": "set(loops.id) == {'heavy', 'light'}",
}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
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


@needs_mmseqs
@pytest.mark.parametrize("commands", blocks("recipes.md", "sh"), ids=lambda block: block.split()[2])
def test_a_recipe_makes_its_output(commands, request, capsys):
    Path("proteins.fa").write_text(f">a\n{QUERIES[0]}\n")
    Path("uniprot.fa").write_text(database_text())
    Path("variants.fa").write_text(f">wild\n{QUERIES[0]}\n>mutant\n{QUERIES[0][:20]}P{QUERIES[0][21:]}\n")
    Path("sheet.csv").write_text(f"id,sequence\na,{QUERIES[0]}\n")
    write_table(Path("chains.tsv"), labelled_chains(20))
    write_table(Path("others.tsv"), labelled_chains(5, seed=1))
    if "model.pdb" in commands:
        shutil.copy(
            request.getfixturevalue("shared_data").parent / "inputs/structures/control.pdb", "model.pdb"
        )
    for _, *arguments in map(shlex.split, commands.splitlines()):
        assert main(arguments) == 0
        assert (
            Path(arguments[arguments.index("-o") + 1]).read_bytes()
            if "-o" in arguments
            else capsys.readouterr().out
        )


def test_the_training_page_shows_a_valid_recipe():
    (text,) = blocks("training.md", "toml")
    assert len(parse_recipe(tomllib.loads(text)).plan("disorder").levels) == 2


def test_the_readme_shows_what_predict_prints(capsys):
    assert main(["predict", "data/example.fasta"]) == 0
    first_record = "\n".join(capsys.readouterr().out.splitlines()[:3])
    assert first_record in PAGES["README.md"].read_text(encoding="utf-8")


def test_pages_and_cards_show_the_measured_figures():
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/publish_figures.py", "--check"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
