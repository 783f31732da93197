"""Whatever a release offered still exists, and takes the same arguments."""

import inspect
import json
import tomllib
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
import typer

from scripts.train.pin_release import columns_of
from segmenter.cli import app, main
from segmenter.model import resolve_model
from segmenter.writers.formats import format_of_path

TESTS = Path(__file__).parent
# A signature is its parameters' names: "=" follows an optional one, and those after "*" are keyword-only.
RELEASES = [json.loads(path.read_text()) for path in sorted(TESTS.glob("fixtures/public-v*.json"))]


def released(part):
    """Every distinct entry that any release had in this part of its surface."""
    return list(dict.fromkeys(entry for release in RELEASES for entry in release.get(part, {}).items()))


@pytest.mark.parametrize(("name", "signature"), released("names"))
def test_a_released_name_takes_its_released_arguments(name, signature):
    module_name, path = name.split(":")
    module, parts = import_module(module_name), path.split(".")
    assert parts[0] in module.__all__
    found = reduce(getattr, parts, module)
    if signature is None:
        return
    positional, _, keywords = (part.split() for part in signature.partition("*"))
    now = inspect.signature(found)
    assert list(now.parameters)[: len(positional)] == [word.rstrip("=") for word in positional]
    now.bind(*positional, **{word.rstrip("="): None for word in keywords})
    now.bind(**{word: None for word in positional + keywords if not word.endswith("=")})


@pytest.mark.parametrize(("command", "flags"), released("flags"))
def test_a_command_keeps_its_flags(command, flags):
    parameters = typer.main.get_command(app).commands[command].params
    assert set(flags.split()) <= {flag for parameter in parameters for flag in parameter.opts}


@pytest.mark.parametrize("release", RELEASES)
def test_extras_and_model_names_remain(release):
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text())["project"]
    assert set(release["extras"]) <= set(project["optional-dependencies"])
    assert all(resolve_model(name).is_file() for name in release["models"])


@pytest.mark.parametrize(("name", "extensions"), released("formats"))
def test_a_format_keeps_its_name_and_extensions(name, extensions):
    assert {format_of_path(f"result{extension}").name for extension in extensions.split()} == {name}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "columns"),
    [
        pytest.param(*each, marks=[pytest.mark.slow] * each[0].startswith("batch"))
        for each in released("columns")
    ],
)
def test_a_table_keeps_its_columns(run, columns, tmp_path, monkeypatch):
    monkeypatch.chdir(TESTS.parent)
    command, table = run.split(" -> ")
    assert main([word.format(out=tmp_path) for word in command.split()]) == 0
    found, expected = columns_of(tmp_path / table), columns.split()
    if table.endswith((".jsonl", ".parquet")):  # read by name, where a text table is also read by position
        assert set(expected) <= set(found)
    else:
        assert found[: len(expected)] == expected
