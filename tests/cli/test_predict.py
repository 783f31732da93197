import json
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from segmenter import Runtime, __version__
from segmenter.cli import main
from segmenter.model.evidence import Evidence
from segmenter.profiles import open_profiles
from segmenter.targets import target_of_classes
from segmenter.writers.formats import FORMATS
from tests.io.predictions import CHAIN, EIGHT, invent

PROGRAM = [sys.executable, "-m", "segmenter"]
needs_bash = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("bash"), reason="needs bash on Linux"
)


@pytest.fixture
def predict(inputs, tiny_model_path, capsys, monkeypatch):
    monkeypatch.chdir(inputs)

    def run(*arguments):
        code = main(["predict", "-m", str(tiny_model_path), *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def stand_in(monkeypatch):
    """A profile model that keeps what the command gives it."""
    model = SimpleNamespace(name="stand-in", classes=("H", "E", "C"), needs_profile=True, proteins=[])
    model.label = "stand-in@1"
    model.choose_targets = lambda request: (target_of_classes(model.classes),)

    model.evidence = lambda **sources: Evidence(open_profiles(model.name, True, **sources), None)

    def predict_many(proteins, targets, on_skip):
        for protein in proteins:
            model.proteins.append(protein)
            yield invent(protein=protein, classes=model.classes)

    def load_model(name, runtime, **choices):
        model.runtime = runtime
        return model

    model.predict_many = predict_many
    monkeypatch.setattr("segmenter.model.load_model", load_model)
    return model


@pytest.mark.slow
def test_help_imports_no_numerical_library():
    script = "import sys; from segmenter.cli import main; main(['predict', '--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "--strict" in words
    assert not {
        "numpy",
        "numba",
        "hmmlearn",
        "sklearn",
        "matplotlib",
        "Bio",
        "pyarrow",
        "dask",
        "torch",
    } & set(words)


def test_help_lists_every_format(predict):
    _, out, _ = predict("--help")
    assert all(name in out for name in FORMATS)


def test_version(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, f"segmenter {__version__}\n")


@pytest.mark.parametrize("options", [("-f", "xml"), ("-j", "0"), ("-o", ""), ("--unknown",)])
def test_bad_usage_exits_2(predict, options):
    assert predict("plain.fa", *options)[:2] == (2, "")


def test_a_missing_input_is_found_before_anything_is_predicted(predict):
    assert predict("plain.fa", "absent.fa") == (1, "", "segmenter: error: absent.fa: no such file\n")


def test_the_default_format_is_fas_and_inputs_keep_their_order(predict):
    _, out, _ = predict("slash_id.fa", "multi.fa")
    assert out.splitlines()[::3] == [">demo/5-64", ">a", ">b"]


def test_the_extension_chooses_the_format_unless_it_is_named(predict, tmp_path):
    predict("plain.fa", "-o", tmp_path / "a.jsonl")
    predict("plain.fa", "-o", tmp_path / "b.jsonl", "-f", "TSV")
    assert json.loads((tmp_path / "a.jsonl").read_text())["sequence"] == CHAIN
    assert (tmp_path / "b.jsonl").read_text().startswith("id\tposition")
    assert ".xlsx is not a known format" in predict("plain.fa", "-o", tmp_path / "a.xlsx")[2]


def test_html_is_one_page_for_all_proteins(predict, tmp_path):
    assert predict("slash_id.fa", "plain.fa", "-o", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html")
    assert "5-64" in page


def test_the_number_of_jobs_does_not_change_the_output(predict, tmp_path):
    path = tmp_path / "many.fa"
    path.write_text("".join(f">p{index}\n{(CHAIN * 5)[index % 170 :]}\n" for index in range(200)))
    assert predict(path, "-f", "tsv", "-j", 1) == predict(path, "-f", "tsv", "-j", 3)


def test_repeated_warnings_are_counted_and_not_all_printed(predict, tmp_path):
    (tmp_path / "a.fa").write_text(">a\nMKV\n" * 50)
    _, _, err = predict(tmp_path / "a.fa")
    assert len(err.splitlines()) == 12
    assert "49 renamed" in err


@pytest.mark.parametrize("output", ["a.fas", "link.fas", "."])
def test_an_input_is_never_overwritten(predict, tmp_path, output):
    original = shutil.copyfile("plain.fa", tmp_path / "a.fas").read_bytes()
    (tmp_path / "link.fas").symlink_to(tmp_path / "a.fas")
    code, _, err = predict(tmp_path / "a.fas", "-o", tmp_path / output)
    assert (code, (tmp_path / "a.fas").read_bytes()) == (1, original)
    assert "also an input" in err


def test_a_sequence_model_refuses_a_profile_that_it_would_ignore(predict):
    code, _, err = predict("plain.fa", "--profile", "width4.pssm")
    assert code == 1
    assert "would ignore --profile" in err


def test_a_sequence_model_predicts_an_alignments_query_and_says_so(predict):
    _, out, err = predict("with_ss.a3m")
    assert out == predict("plain.fa")[1]
    assert "alignment" in err


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("hhmake"), reason="needs HH-suite's hhmake")
def test_hhmake_takes_our_structure_from_the_a3m(predict, tmp_path):
    predict("with_ss.a3m", "-o", tmp_path / "a.a3m")
    subprocess.run(["hhmake", "-i", "a.a3m", "-o", "a.hhm"], cwd=tmp_path, capture_output=True, check=True)
    lines = (tmp_path / "a.hhm").read_text().splitlines()
    [states] = [lines[index + 1] for index, line in enumerate(lines) if line.startswith(">ss_pred")]
    assert states == predict("plain.fa")[1].splitlines()[2]


@pytest.mark.parametrize("name", ["plain.fa", "multi.fa", "dup_seqs.fa"])
def test_a_profile_model_says_what_it_lacks(predict, stand_in, name):
    code, _, err = predict(name)
    assert (code, stand_in.proteins) == (1, [])
    assert "needs a profile" in err


@pytest.mark.parametrize(
    "arguments",
    [
        ("plain.fa", "--profile", "width4.pssm"),
        ("width4.pssm",),
        ("inserts.a3m",),
        ("blocks.sto",),
        ("stars.hhm",),
    ],
)
def test_a_profile_comes_beside_the_input_or_as_the_input(predict, stand_in, arguments):
    code, _, err = predict(*arguments)
    [protein] = stand_in.proteins
    assert (code, protein.sequence, protein.profile.shape) == (0, CHAIN, (60, 20))
    assert "warning" not in err


def test_aligned_fasta_is_one_query_to_a_profile_model(predict, stand_in, tmp_path):
    (tmp_path / "family.fa").write_text(f">a\n{CHAIN}\n>b\n--{CHAIN[2:]}\n")
    predict(tmp_path / "family.fa")
    assert [len(protein.alignment) for protein in stand_in.proteins] == [2]


def test_missing_and_mismatched_profiles_are_bad_records(predict, stand_in, tmp_path):
    (tmp_path / "in.fa").write_text(f">absent\n{CHAIN[::-1]}\n>other\n{CHAIN[:-1]}A\n>good\n{CHAIN}\n")
    folder = tmp_path / "profiles"
    folder.mkdir()
    shutil.copyfile("wrong_query.pssm", folder / "other.pssm")
    shutil.copyfile("inserts.a3m", folder / "good.a3m")
    arguments = (tmp_path / "in.fa", "--profile", folder)
    code, _, err = predict(*arguments)
    absent, other, *_ = err.splitlines()
    assert (code, [protein.id for protein in stand_in.proteins]) == (0, ["good"])
    assert "line 1: skipped absent" in absent
    assert "line 3: skipped other" in other
    assert "position 21" in other
    assert predict(*arguments, "--strict")[0] == 1
    assert "also an input" in predict(*arguments, "-f", "a3m", "-o", folder)[2]


def test_options_reach_the_model(predict, stand_in):
    predict("width4.pssm", "--device", "cuda:1", "--esm-weights", "weights", "-j", 3, "--precision", "int8")
    assert stand_in.runtime == Runtime("cuda:1", "int8", "weights", threads=3)


def test_eight_states_are_refused_for_ss2_before_any_work(predict, stand_in):
    stand_in.classes = EIGHT
    code, out, err = predict("width4.pssm", "-f", "ss2")
    assert (code, out, stand_in.proteins) == (1, "", [])
    assert "only three states" in err


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (EOFError("Ran out of input"), "ended too early, as predict_many in .* found: Ran out of input"),
        (OSError(28, "No space left on device", "loops.nbi"), "No space left on device: 'loops.nbi'"),
        (BrokenPipeError(32, "Broken pipe"), "not the output's"),
    ],
)
def test_a_failure_while_predicting_is_told_as_it_is(predict, stand_in, error, words):
    def predict_many(proteins, targets, on_skip):
        yield invent()
        raise error

    stand_in.predict_many = predict_many
    code, _, err = predict("width4.pssm")
    assert code == 1
    assert re.fullmatch(f"segmenter: error: .*{words}.*\n", err)
    assert "standard output" not in err


def test_the_librarys_notices_are_printed_once_in_each_run(predict, stand_in):
    def predict_many(proteins, targets, on_skip):
        logging.getLogger("segmenter.encoders").warning("downloading %s", "weights")
        yield invent()

    stand_in.predict_many = predict_many
    assert [predict("width4.pssm")[2].count("segmenter: downloading weights\n") for _ in range(2)] == [1, 1]


@pytest.fixture
def shell(inputs, tiny_model_path):
    def run(script):
        prelude = 'set -o pipefail; predict() { "$PYTHON" -m segmenter predict -m "$MODEL" "$@"; }; '
        environment = {**os.environ, "PYTHON": sys.executable, "MODEL": str(tiny_model_path)}
        done = subprocess.run(
            ["bash", "-c", prelude + script], cwd=inputs, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.slow
@needs_bash
def test_pipes_serve_as_input_and_output(shell, predict):
    code, out, _ = shell("cat plain.fa.gz | predict - <(cat slash_id.fa) -o /dev/stdout")
    assert (code, out) == predict("plain.fa", "slash_id.fa")[:2]


@pytest.mark.slow
@needs_bash
def test_a_closed_pipe_ends_the_run_quietly(shell):
    assert shell("predict long_35000.fa -f tsv | head -c 2") == (141, "id", "")


@pytest.mark.slow
@needs_bash
def test_a_full_disk_gives_one_line(shell):
    message = "segmenter: error: standard output: cannot write: No space left on device\n"
    assert shell("predict plain.fa > /dev/full") == (1, "", message)


@pytest.mark.slow
@needs_bash
@pytest.mark.parametrize(
    ("launcher", "name", "code", "files"),
    [([], "SIGTERM", 143, []), ([], "SIGHUP", 129, []), (["nohup"], "SIGHUP", 0, ["out.tsv"])],
)
def test_a_signal_leaves_no_partial_file(tiny_model_path, tmp_path, launcher, name, code, files):
    command = [*launcher, *PROGRAM, "predict", "-", "-m", tiny_model_path, "-o", tmp_path / "out.tsv"]
    # The tests may themselves be running under nohup.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGHUP, inherited)
    with process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        process.communicate(CHAIN.encode())
    assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (code, files)
