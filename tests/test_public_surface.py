"""Whatever a release offered still exists, and takes the same arguments."""

import inspect
import json
import tomllib
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
import typer

from segmenter.cli import app
from segmenter.model import resolve_model

TESTS = Path(__file__).parent
# A signature is its parameters' names: "=" follows an optional one, and those after "*" are keyword-only.
RELEASED = json.loads((TESTS / "fixtures" / "public-v1.json").read_text())


@pytest.mark.parametrize(("name", "signature"), RELEASED["names"].items())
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


@pytest.mark.parametrize(("command", "flags"), RELEASED["flags"].items())
def test_a_command_keeps_its_flags(command, flags):
    parameters = typer.main.get_command(app).commands[command].params
    assert set(flags.split()) <= {flag for parameter in parameters for flag in parameter.opts}


def test_extras_and_model_names_remain():
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text())["project"]
    assert set(RELEASED["extras"]) <= set(project["optional-dependencies"])
    assert all(resolve_model(name).is_file() for name in RELEASED["models"])
