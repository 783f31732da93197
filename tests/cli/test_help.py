"""`--help` speaks to a user, and its examples are commands that exist."""

import re
import shlex

import pytest
import typer

from segmenter.cli import app, main

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(params=COMMANDS)
def command(request):
    return request.param


@pytest.fixture
def text(command, capsys):
    assert main([command, "--help"]) == 0
    return capsys.readouterr().out


def test_help_shows_no_python_type_or_algebra(text):
    assert not re.findall(
        r"<(?:list|str|int|float|path)\S*|\S*x[<>]=\S*|\{[A-Z]+\S*|\b(?:TEXT|INTEGER)\b", text
    )


def test_help_explains_every_parameter(command, text):
    for parameter in COMMANDS[command].params:
        if not parameter.hidden:
            assert "".join(parameter.help.partition("[default")[0].split()) in "".join(text.split())


def test_help_gives_a_default_once(capsys):
    assert main(["predict", "--help"]) == 0
    assert " ".join(capsys.readouterr().out.split()).count("Default: fast.") == 1


def test_help_ends_with_examples_that_the_command_accepts(command, text):
    lines = text.partition("\nExamples:\n")[2].splitlines()
    examples = [shlex.split(line) for line in lines if line.strip().startswith("segmenter ")]
    assert examples
    for _, name, *arguments in examples:
        assert name == command
        COMMANDS[name].make_context(name, arguments)  # raises on an unknown option or a missing argument
