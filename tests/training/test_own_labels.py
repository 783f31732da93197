"""Labels that the package has never heard of, from a file to every output, with no code."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

import segmenter
from segmenter import InputError, InputWarning, LabelledProtein, Protein
from segmenter.cli import main
from segmenter.writers.formats import FORMATS
from tests.synthetic import OF_PARTICULAR_TARGETS, random_sequence

LEVELS = """
[[levels]]
name = "only"
windows = { residues = 3 }
machines = { ww = 1 }
landmarks = 16
rank = 4
kernel_steps = 150
"""
DESCRIPTION = """
[labels.span]
title = "Oily <spans>"
classes.m = { name = "oily", colour = "#123456" }

[labels.span.grammar]
start = ["1"]
end = ["1", "2"]
states.1 = { next = ["up"] }
states.up = { emits = "m", shortest = 4, longest = 8, next = ["2"] }
states.2 = { next = ["down"] }
states.down = { emits = "m", shortest = 4, longest = 8, next = ["1"] }
"""
LEGAL = re.compile("1+(m{4,8}2+m{4,8}1+)*(m{4,8}2+)?")
LETTERS = {"1": "KR", "m": "LIV", "2": "DE"}


def spans(seed):
    rng = np.random.default_rng(seed)
    labels = "".join(letter * rng.integers(4, 9) for letter in "1m2m1m2m1")
    return "".join(rng.choice(list(LETTERS[letter])) for letter in labels), labels


def write_three_lines(path, records):
    path.write_text("".join(f">p{n}\n{sequence}\n{labels}\n" for n, (sequence, labels) in enumerate(records)))
    return str(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "recipe.toml").write_text(LEVELS + DESCRIPTION)
    data = write_three_lines(folder / "spans.3line", map(spans, range(30)))
    options = ["--labels", "span", "--recipe", str(folder / "recipe.toml"), "-o", str(folder / "own.npz")]
    assert main(["train", data, *options]) == 0
    (folder / "recipe.toml").unlink()
    (folder / "in.fa").write_text(f">a\n{spans(99)[0]}\n")
    return folder


@pytest.mark.slow
def test_a_new_process_needs_only_the_model_file_for_every_command_and_format(folder):
    names = sorted(set(FORMATS) - OF_PARTICULAR_TARGETS)
    commands = [["predict", "in.fa", "-f", name, "-o", f"out-{name}"] for name in names]
    commands += [["batch", "in.fa", "-o", "run", "-j", "1"], ["plot", "in.fa", "-o", "figure.svg"]]
    script = (
        "import json, sys; from segmenter.cli import main\n"
        "sys.exit(max(main([*words, '-m', 'own.npz']) for words in json.loads(sys.argv[1])))"
    )
    arguments = [sys.executable, "-c", script, json.dumps([*commands, ["evaluate", "spans.3line"]])]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "100.0" in done.stdout
    expected = spans(99)[1]
    assert json.loads((folder / "out-jsonl").read_text())["states"] == expected
    marks = {"fas": expected, "3line": expected, "png": "PNG", "pdf": "PDF", "jsonl": '"m"'}
    marks |= dict.fromkeys(["tsv", "csv", "parquet"], "p_m") | dict.fromkeys(["gff3", "svg", "html"], "oily")
    for name in names:
        assert marks.get(name, "a").encode() in (folder / f"out-{name}").read_bytes(), name
    assert (folder / "run" / "predictions.fas").read_bytes() == (folder / "out-fas").read_bytes()
    assert (folder / "run" / "summary.tsv").read_bytes() == (folder / "out-summary").read_bytes()
    assert "#123456" in (folder / "figure.svg").read_text()
    assert "<spans>" not in (folder / "out-html").read_text()


@pytest.mark.slow
def test_no_prediction_breaks_the_grammar_and_the_file_forbids_the_same(folder):
    model = segmenter.load_model(folder / "own.npz")
    assert model.classes == ("m", "1", "2")
    hostile = ["L" * 50, "D" * 30, "KLD" * 20, "KKKKLLLLLKKKK", "KKL", "L", random_sequence(300)]
    assert all(
        LEGAL.fullmatch(each.states) for each in model.predict_many([Protein("x", s) for s in hostile])
    )
    with np.load(folder / "own.npz") as stored:
        np.testing.assert_array_equal(stored["targets/span/hmm/successors"], np.roll(np.eye(4), 1, axis=1))
        assert stored["targets/span/hmm/hazards"][1, [0, 1, 2, 7]].tolist() == [0, 0, 0, 1]


def chains_of(records, name="span"):
    return [
        LabelledProtein(Protein(f"p{n}", sequence), cluster=f"p{n}", annotations={name: labels})
        for n, (sequence, labels) in enumerate(records)
    ]


def sequons(seed):
    sequence = random_sequence(150, seed)
    sites = {found.start() for found in re.finditer("N(?=[^P][ST])", sequence)}
    return sequence, "".join("01"[place in sites] for place in range(len(sequence)))


@pytest.mark.slow
def test_the_default_recipe_learns_a_motif_from_300_proteins():
    lines = []
    model = segmenter.train(chains_of(map(sequons, range(300)), "site"), labels="site", progress=lines.append)
    sequences, labels = zip(*map(sequons, range(300, 400)), strict=True)
    found = "".join(each.states for each in model.predict_many(sequences))
    assert matthews_corrcoef(list("".join(labels)), list(found)) >= 0.9
    assert re.search(r"MCC .* \(always guessing 0 gives 99\.\d+%", lines[-1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "labels", "message"),
    [
        ("", "all", "the name 'all' is taken"),
        ("", "burial", "the name 'burial' is taken"),
        ("", "two words", "only letters, digits"),
        ("", "absent", "no labels named 'absent'"),
        ("[labels.span]", "other", "not both span and other"),
        ('[labels.span]\nclasses.m.colour = "red"', None, r"r\.toml: .*colour 'red'"),
        ('[labels.span]\nbackground = "z"', None, r"r\.toml: .*background 'z' is not one of"),
        ('[labels.span.grammar]\nstart = ["z"]', None, r"r\.toml: .*start names 'z'"),
        ("[labels.span.grammar]\nstates.m = { shortest = 5, longest = 2 }", None, "longest cannot be less"),
        ("[labels.span.classes]\nmm = {}", None, "one printable ASCII character"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(tmp_path, recipe, labels, message):
    (tmp_path / "r.toml").write_text(recipe)
    with pytest.raises(InputError, match=message):
        segmenter.train(chains_of(map(spans, range(4))), tmp_path / "r.toml", labels=labels)


@pytest.mark.slow
def test_a_protein_that_the_grammar_cannot_fit_ends_no_run(tmp_path, capsys):
    (tmp_path / "long.toml").write_text(LEVELS + DESCRIPTION.replace('end = ["1", "2"]', 'end = ["2"]'))
    chains, lines = chains_of([*map(spans, range(20)), ("KLLD", "1mm2")]), []
    model = segmenter.train(chains, tmp_path / "long.toml", progress=lines.append)
    assert any("21 of 21 proteins break the grammar" in line for line in lines)
    assert model.predict("KLLLLD").states == "1mmmm2"
    with pytest.raises(InputError, match="tiny: the grammar of span allows no chain of 5 residues"):
        model.predict(Protein("tiny", "KLLLD"))
    with pytest.warns(InputWarning, match="left out 1 of 21 proteins, first p20: the grammar"):
        assert segmenter.evaluate(model, chains).figures()["accuracy"] > 80
    model.save(tmp_path / "own.npz")
    (tmp_path / "in.fa").write_text(">tiny\nKLLLD\n>fits\nKLLLLD\n")
    main(["predict", str(tmp_path / "in.fa"), "-m", str(tmp_path / "own.npz"), "-f", "fas", "-j", "1"])
    printed = capsys.readouterr()
    assert ("1mmmm2" in printed.out, "tiny" in printed.out, "tiny" in printed.err) == (True, False, True)


def signals(kind, seed):
    """Each of three kinds of signal has letters of its own, and the rest of the protein has any."""
    signal = "".join(np.random.default_rng(seed).choice(list({"S": "LAV", "L": "FIC", "T": "RGW"}[kind]), 12))
    return signal + random_sequence(30, seed), kind * 12 + "-" * 30


@pytest.mark.slow
def test_a_class_that_lies_in_one_family_is_learned_and_its_recall_is_printed(tmp_path):
    (tmp_path / "r.toml").write_text(LEVELS)
    chains, lines = chains_of(map(signals, "T" * 12 + "SL" * 24, range(60))), []
    chains[:12] = [replace(chain, cluster="Tat") for chain in chains[:12]]
    model = segmenter.train(chains, tmp_path / "r.toml", labels="span", progress=lines.append)
    for kind in "SLT":
        assert model.predict(signals(kind, 99)[0]).states[2:10] == kind * 8
        assert float(re.search(rf"recall .*{kind} ([\d.]+)%", lines[-1])[1]) > 70
