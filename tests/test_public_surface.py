"""The flags, formats, columns, extras and models that the manual of a release showed remain."""

import json
import tomllib
from pathlib import Path

import pytest
import typer

from scripts.train.pin_release import columns_of
from segmenter.cli import app, main
from segmenter.model import resolve_model
from segmenter.writers.formats import format_of_path

TESTS = Path(__file__).parent
RELEASED = json.loads((TESTS / "fixtures/released-interface.json").read_text())


@pytest.mark.parametrize(("command", "flags"), RELEASED["flags"].items())
def test_a_command_keeps_its_flags(command, flags):
    parameters = typer.main.get_command(app).commands[command].params
    assert set(flags.split()) <= {flag for parameter in parameters for flag in parameter.opts}


def test_extras_and_model_names_remain():
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text())["project"]
    assert set(RELEASED["extras"]) <= set(project["optional-dependencies"])
    assert all(resolve_model(name).is_file() for name in RELEASED["models"])


@pytest.mark.parametrize(("name", "extensions"), RELEASED["formats"].items())
def test_a_format_keeps_its_name_and_extensions(name, extensions):
    assert {format_of_path(f"result{extension}").name for extension in extensions.split()} == {name}


@pytest.mark.slow
@pytest.mark.parametrize(("run", "columns"), RELEASED["columns"].items())
def test_a_table_keeps_its_columns(run, columns, tmp_path, monkeypatch):
    monkeypatch.chdir(TESTS.parent)
    command, table = run.split(" -> ")
    assert main([word.format(out=tmp_path) for word in command.split()]) == 0
    found, expected = columns_of(tmp_path / table), columns.split()
    if table.endswith((".jsonl", ".parquet")):  # read by name, where a text table is also read by position
        assert set(expected) <= set(found)
    else:
        assert found[: len(expected)] == expected
