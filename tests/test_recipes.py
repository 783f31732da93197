"""The recipes, and the shell examples of the README and the guides, run as they are written."""

import csv
import gzip
import io
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO

from segmenter import load_model
from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import read_proteins, write_predictions
from tests.families import FAMILY_SIZE, QUERIES, database_text, needs_mmseqs
from tests.io.structures import ideal

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")]

ROOT = Path(__file__).parent.parent
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
LPP = "MKATKLVLGAVILGSTLLAGCSSNAKIDQLSSDVQTLNAKVDQLSNDVNAMRSDVQAAKDDAARANQRLDNMATKYRK"


def code_blocks(text):
    return re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


RECIPES = {each.partition("\n")[0]: code_blocks(each) for each in page("docs/recipes.md").split("\n## ")[1:]}
EXAMPLES = [
    line.partition("  #")[0].strip()
    for name in ("README.md", "docs/usage.md", "docs/results.md")
    for language, code in code_blocks(page(name))
    if language == "sh"
    for line in code.splitlines()
]


@pytest.fixture(autouse=True)
def scratch_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")


def shell(code):
    """What the commands print, with this checkout as `segmenter`."""
    script = f'segmenter() {{ {shlex.quote(sys.executable)} -m segmenter "$@"; }}\n{code}'
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(title):
    """Run a recipe, and return its Python variables."""
    names = {}
    for language, code in RECIPES[title]:
        if language == "sh":
            print(shell(code))
        else:
            exec(code, names)
    return names


def rows(path, separator="\t"):
    header, *lines = (line.split(separator) for line in Path(path).read_text().splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


def assert_shows(text, predictions):
    """`text` is any format that the examples write, and it must hold what the library predicts."""
    if text.startswith("id\t"):
        found = list(csv.DictReader(text.splitlines(), delimiter="\t"))
        if "state" in found[0]:
            assert "".join(row["state"] for row in found) == "".join(each.states for each in predictions)
        else:
            shares = {each.id: f"{each.states.count('H') / len(each):.4f}" for each in predictions}
            assert {row["id"]: row["helix"] for row in found} == shares
    elif text.startswith("# PSIPRED"):
        letters = re.findall(r"(?m)^(?:Pred: | *\d+ \w )([HEC]+)", text)
        assert "".join(letters) in [each.states for each in predictions]
    elif text.startswith(">"):
        assert all(f"{each.sequence}\n{each.states}\n" in text for each in predictions)
    else:
        assert text.startswith("<") and all(each.id in text for each in predictions)


@pytest.mark.parametrize("line", [line for line in EXAMPLES if not line.startswith("pip ")])
def test_an_example_writes_what_the_library_predicts(line):
    results = [shell(line)]
    for output in map(Path, re.findall(r" -o (\S+)", line)):
        files = [*output.glob("*.ss2"), *output.glob("predictions.*"), *output.glob("summary.tsv")] or [
            output
        ]
        contents = [
            gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            for file in files
        ]
        results += map(bytes.decode, contents)
    proteins = re.findall(r"echo (\w+)", line) or read_proteins(re.findall(r"data/\S+", line))
    model = load_model(*re.findall(r" -m (\S+)", line), templates="--no-templates" not in line)
    predictions = list(model.predict_many(proteins, jobs=1))
    assert any(results)
    for text in filter(None, results):
        assert_shows(text, predictions)


def test_ci_runs_the_examples_that_install():
    commands = [part for line in EXAMPLES if line.startswith("pip ") for part in line.split(" && ")]
    script = re.sub(r" (-q|--no-compile)\b", "", page(".ci/run"))
    assert commands
    assert all(re.search(rf"(^|&& ){re.escape(command)}( |$)", script, re.MULTILINE) for command in commands)


def test_every_recipe_is_short_and_has_a_test():
    assert set(re.findall(r'follow\("(.*?)"\)', page(__file__))) == set(RECIPES)
    assert all(sum(code.count("\n") for _, code in blocks) < 15 for blocks in RECIPES.values())


def test_a_proteome_is_sorted_into_secreted_membrane_and_disordered_proteins():
    with Path("data/proteome.fasta").open("a") as proteome:
        proteome.write(f">Lpp\n{LPP}\n")
    found = follow("Annotate a proteome")
    assert list(found["secreted"].index) == ["lysozyme"]
    assert found["lipoproteins"].signal_end.to_dict() == {"Lpp": 20}
    assert found["membrane"].type.to_dict() == {"bacteriorhodopsin": "TM", "OmpA": "BETA"}
    assert found["membrane"].membrane_segments["bacteriorhodopsin"].count("..") == 7
    assert "p53" in found["disordered"].index and "ubiquitin" not in found["disordered"].index


def test_mature_chains_begin_where_they_do_in_uniprot():
    follow("Remove signal peptides")
    starts = {record.id: str(record.seq[:6]) for record in SeqIO.parse("mature.fasta", "fasta")}
    assert [starts[name] for name in ("ubiquitin", "OmpA", "p53")] == ["MQIFVK", "APKDNT", "MEEPQS"]


def test_the_two_psipred_files_hold_the_same_states():
    follow("Write PSIPRED's two files")
    states = "".join(line.split()[2] for line in Path("p53.ss2").read_text().splitlines()[2:])
    assert len(states) == 393
    assert "".join(re.findall(r"Pred: (\w+)", Path("p53.horiz").read_text())) == states


def test_the_figure_is_one_that_fits_a_page():
    follow("Make a figure for a paper")
    width, height = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", Path("p53-core.pdf").read_bytes()).groups()
    assert float(width) < 8.3 * 72 and float(height) < 6 * 72


def test_constructs_keep_the_zipper_of_gcn4_and_the_core_of_p53():
    follow("Choose the ends of a construct")
    found = [
        (row["id"], *map(int, region.split("..")))
        for row in rows("constructs.tsv")
        for region in row["folded_regions"].split(",")
    ]
    assert any(name == "GCN4" and 200 < first <= 249 and last >= 277 for name, first, last in found)
    assert any(name == "p53" and 85 < first <= 105 and 285 <= last < 315 for name, first, last in found)


def test_the_heat_map_shows_that_proline_breaks_the_helix():
    found = follow("Scan all single mutants")
    found["plt"].close("all")
    changes = dict(zip(found["letters"], np.array(found["changes"]), strict=True))
    assert all(changes[letter][place] == 0 for place, letter in enumerate(UBIQUITIN))
    assert changes["P"][25:31].mean() < -0.2 < changes["A"][25:31].mean()
    assert Path("mutants.png").read_bytes().startswith(b"\x89PNG")


def test_only_designs_with_the_wanted_states_are_kept():
    designs = {"folded": UBIQUITIN, "reversed": UBIQUITIN[::-1], "helical": ("AEELLKK" * 11)[:76]}
    Path("designs.fa").write_text("".join(f">{name}\n{chain}\n" for name, chain in designs.items()))
    follow("Filter designs by a wanted string of states")
    assert [(each.id, each.sequence) for each in read_proteins("best.fa")] == [("folded", UBIQUITIN)]


def sites_in(sequence):
    return re.sub("[^*]", ".", re.sub("N(?=.[ST])", "*", sequence)).replace("*", "N")


def test_a_motif_is_learned_from_own_labels():
    rng = random.Random(0)
    shown = re.search(r"```text\n(>first.*?)```", page("docs/recipes.md"), re.DOTALL)[1]
    for name, count, text in (("sites.3line", 200, shown), ("other-sites.3line", 20, "")):
        chains = ["".join(rng.choices(AMINO_ACIDS + "NST", k=120)) for _ in range(count)]
        Path(name).write_text(text + "".join(f">{n}\n{c}\n{sites_in(c)}\n" for n, c in enumerate(chains)))
    follow("Train on your own labels")
    expected = "".join(sites_in(protein.sequence) for protein in read_proteins("data/proteome.fasta"))
    found = "".join(row["state"] for row in rows("sites.tsv"))
    assert "N" in expected and found == expected


@pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs mkdssp")
def test_a_structure_is_drawn_beside_its_prediction():
    Path("model.pdb").write_text(ideal.atoms())
    follow("Compare a structure with its prediction")
    assert "observed" in Path("model.svg").read_text().lower()
    (chain,) = read_proteins("model.pdb")
    burial = load_model(templates=False).predict(chain, targets="burial").outputs["burial"]
    painted = re.findall(r"'0x(\w{6})', '(.*)'", Path("burial.pml").read_text())
    assert {number: f"#{colour}" for colour, numbers in painted for number in numbers.split()} == {
        number: burial.target.state(state).colour
        for number, state in zip(chain.numbers, burial.states, strict=True)
    }


def test_a_family_keeps_its_columns():
    Path("family.fa").write_text(f">whole\n{UBIQUITIN}\n>cut\n-----{UBIQUITIN[5:]}\n")
    follow("Compare the members of a family")
    assert next(row for row in rows("family.csv", ",") if row["id"] == "cut")["column"] == "6"
    assert "whole" in Path("family.svg").read_text()


@needs_mmseqs
def test_a_search_keeps_its_alignments():
    Path("proteins.fa").write_text(f">a\n{QUERIES[0]}\n")
    Path("uniprot.fa").write_text(database_text())
    follow("Use a sequence database")
    assert len(rows("result.tsv")) == len(QUERIES[0])
    (kept,) = Path("kept").rglob("*.a3m")
    assert kept.read_text().count(">") == FAMILY_SIZE + 1


def test_a_spreadsheet_becomes_a_report():
    Path("sheet.csv").write_text(f"id,sequence\nubiquitin,{UBIQUITIN}\n")
    follow("Turn a spreadsheet into a report")
    from_sheet = Path("report.html").read_text(encoding="utf-8")
    stream = io.BytesIO()
    write_predictions(
        load_model().predict_many({"ubiquitin": UBIQUITIN}, targets="ss3,ss8,burial,disorder,topology"),
        stream,
        "html",
    )
    assert from_sheet == stream.getvalue().decode()
