import json
import re
import sys
from contextlib import ExitStack

import pytest

from segmenter.batch import Progress
from segmenter.cli import main
from segmenter.cli.batch import _describe, _ProgressDisplay
from segmenter.writers.formats import JOINABLE_FORMATS
from tests.batch.helpers import FOUR_TARGETS


@pytest.fixture
def command(threads, folder, tiny_model_path, capsys):
    def run(*arguments):
        usual = {"-o": folder, "-m": tiny_model_path}
        others = [word for flag, value in usual.items() if flag not in arguments for word in (flag, value)]
        code = main(["batch", *map(str, [*others, *arguments])])
        output, errors = capsys.readouterr()
        assert not output
        return code, errors

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "ss2"], "segmenter predict -o FOLDER/"),
        (["--shard", "0/4"], "I from 1 to N"),
        (["--shard", "5/4"], "I from 1 to N"),
        (["--shard", "3"], "I from 1 to N"),
        (["--shard-size", "0"], "--shard-size"),
        (["-o", ""], "name a folder"),
        (["--scheduler", ""], "the address is empty"),
        (["--no-templates", "--max-identity", "0.3"], "it cannot go with --max-identity"),
        (["--organism", "mouse"], "'eukaryote', 'prokaryote'"),
    ],
)
def test_bad_usage_exits_2(command, proteome, folder, arguments, message):
    code, errors = command(proteome, *arguments)
    assert code == 2 and message in errors
    assert not folder.exists()


def test_the_missing_extra_is_named(command, proteome, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, errors = command(proteome, "--scheduler", "unused")
    assert code == 1 and "extra `cluster`" in errors
    code, errors = command(proteome, "--scheduler", "unused", "-j", 2)
    assert code == 2 and "the cluster sets the number of workers" in errors


def test_the_summary_says_what_was_done_and_where_it_is(command, proteome, folder):
    for computed in (1, 0):
        code, errors = command(proteome, "-f", "TSV")
        assert code == 0
        assert "predicted 48 proteins (6,000 residues) with tiny; skipped 1 record\n" in errors
        assert (
            f"computed {computed} of 1 shard in this run; predictions are in {folder}/predictions.tsv"
            in errors
        )


def test_a_changed_option_is_refused_until_restart_is_given(command, inputs, folder):
    assert command(inputs / "plain.fa")[0] == 0
    options = [inputs / "plain.fa", "-m", FOUR_TARGETS, "--targets", "disorder", "--precision", "float32"]
    code, errors = command(*options)
    assert code == 1 and "add --restart" in errors
    assert command(*options, "--restart")[0] == 0
    assert set((folder / "predictions.fas").read_text().split()[-1]) <= set("DO")


def test_the_choices_reach_the_folder(command, inputs, folder):
    assert command(inputs / "plain.fa", "--no-templates", "--organism", "eukaryote")[0] == 0
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["no_templates"], manifest["organism"]) == (True, "eukaryote")


def test_the_help_names_every_format(capsys):
    assert main(["batch", "--help"]) == 0
    assert set(JOINABLE_FORMATS) <= set(re.findall(r"\w+", capsys.readouterr().out))


def test_only_the_first_skipped_records_are_printed(command, inputs, folder):
    code, errors = command(*[inputs / "dna.fa"] * 25, inputs / "plain.fa")
    assert code == 0 and errors.count("warning:") == 10 and "skipped 25 records" in errors
    assert len((folder / "skipped.tsv").read_text().splitlines()) == 26


def test_a_file_is_not_an_output_folder(command, proteome, folder):
    folder.write_text("mine")
    code, errors = command(proteome)
    assert (code, errors) == (
        1,
        f"segmenter: error: {folder}: this is a file, and a batch run needs a folder\n",
    )


def test_progress_gives_rate_and_time_left():
    assert _describe(Progress(250_000, 1_000_000), 50) == "25% of 1,000,000 residues, 5,000/s, 0:02:30 left"
    assert _describe(Progress(0, 10), 0) == "0% of 10 residues"
    assert _describe(Progress(500, None), 2) == "500 residues, 250/s, still reading the input"
    assert _describe(Progress(500, 900, stalled=True), 2) == "500 residues done; no worker is left"


def test_a_log_gets_a_line_every_half_minute(capsys, monkeypatch):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

    clock = Clock()
    monkeypatch.setattr("segmenter.cli.batch.time", clock)
    with ExitStack() as stack:
        display = _ProgressDisplay(stack)
        for clock.now in range(100):
            display.show(Progress(clock.now, 100))
    assert [line.split()[1] for line in capsys.readouterr().err.splitlines()] == ["1%", "31%", "61%", "91%"]
