"""What every command shares: its help, and the way that it takes options."""

import shlex
import shutil
import sys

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


def test_help_explains_every_parameter(command, text):
    for parameter in COMMANDS[command].params:
        if not parameter.hidden:
            assert "".join(parameter.help.partition("[default")[0].split()) in "".join(text.split())


def test_help_ends_with_examples_that_the_command_accepts(command, text):
    lines = text.partition("Examples:\n")[2].splitlines()
    examples = [shlex.split(line) for line in lines if line.strip().startswith("segmenter ")]
    assert examples
    for _, name, *arguments in examples:
        assert name == command
        COMMANDS[name].make_context(name, arguments)  # raises on an unknown option or a missing argument


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "in.fa", "-m", "fast", "-m", "esm-35m"],
        ["predict", "in.fa", "--model=fast", "-mprofile"],
        ["predict", "in.fa", "--targets", "ss3", "--targets", "burial"],
        ["batch", "in.fa", "-o", "one", "-o", "two"],
        ["evaluate", "in.csv", "--database", "a.fa", "--database", "b.fa"],
    ],
)
def test_a_second_value_for_one_option_is_refused(arguments, capsys):
    assert main(arguments) == 2
    assert "it was given 2 times, and takes one value" in capsys.readouterr().err


def test_a_flag_may_be_repeated_and_so_may_an_option_that_takes_several_values():
    context = COMMANDS["predict"].make_context("predict", ["in.fa", "--strict", "--strict", "-oa", "-ob"])
    assert any(value in (["a", "b"], ("a", "b")) for value in context.params.values())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes in a name")
@pytest.mark.parametrize("format_name", ["jsonl", "parquet", "gff3", "html"])
def test_a_model_file_whose_name_is_not_utf_8_can_be_used(format_name, tiny_model_path, inputs, tmp_path):
    model, output = (
        shutil.copy(tiny_model_path, tmp_path / "mod\udce8le.npz"),
        tmp_path / f"out.{format_name}",
    )
    assert main(["predict", str(inputs / "plain.fa"), "-m", str(model), "-o", str(output)]) == 0
    assert format_name != "parquet" or "mod\ufffdle".encode() in output.read_bytes()
