"""The lines in docs/pipelines.md, checked against the programs that read their files, or by their rules."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from segmenter.cli import main
from tests.io.predictions import CHAIN
from tests.writers.membranes import MEMBRANE_FASTA, SEQUENCES, TOPOLOGIES, MembraneModel

ROOT = Path(__file__).parent.parent
_SECTIONS = re.split(r"(?m)^##+ (.*)\n", (ROOT / "docs/pipelines.md").read_text(encoding="utf-8"))
SCRIPTS = {
    heading: "".join(re.findall(r"(?s)```sh\n(.*?)```", text))
    for heading, text in zip(_SECTIONS[1::2], _SECTIONS[2::2], strict=True)
}
needs_hhsuite = pytest.mark.skipif(not shutil.which("hhalign"), reason="needs HH-suite")


@pytest.fixture(autouse=True)
def files(tmp_path, inputs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("annotation/predict_results").mkdir(parents=True)
    for name in ("proteins.fasta", "annotation/predict_results/Genus_species.proteins.fa"):
        Path(name).write_text(MEMBRANE_FASTA)
    # TransDecoder ends each complete protein with a stop.
    Path("transdecoder.pep").write_text(re.sub(r"(?m)^[A-Z]+$", r"\g<0>*", MEMBRANE_FASTA))
    Path("query.fasta").write_text(f">query\n{CHAIN}\n")
    for name in ("query.a3m", "t000_.msa0.a3m"):
        shutil.copyfile(inputs / "inserts.a3m", name)


@pytest.fixture
def with_known_topology(monkeypatch):
    monkeypatch.setattr("segmenter.model.load_model", MembraneModel)


def run_section(heading):
    for line in SCRIPTS[heading].splitlines():
        _, *words = shlex.split(line)
        expanded = [str(next(Path().glob(word))) if "*" in word else word for word in words]
        assert main(expanded) == 0


def run_in_bash(script, code=0):
    """Under `set -e` alone, as RoseTTAFold's scripts are."""
    prelude = f'set -e; segmenter() {{ {shlex.quote(sys.executable)} -m segmenter "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-c", prelude + script], env=os.environ | {"WDIR": "."}, capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr


def assert_hhsuite_scores_the_structure(query, alignment):
    """HH-suite aligns the query with itself, shows the states that it read, and gives them a score."""
    run_in_bash(f"hhalign -i {query} -t {query} -o self.hhr -aliw 1000 -show_ssconf")
    report = Path("self.hhr").read_text()
    (_, states, _, digits, *_) = Path(alignment).read_text().splitlines()
    first, last = map(int, re.search(r"(?m)^Q a +(\d+) \S+ +(\d+)", report).groups())
    shown = dict(re.findall(r"(?m)^Q (ss_pred|ss_conf) +(\S+)", report))
    assert set(states) == set("HEC") and last - first > 50
    assert (shown["ss_pred"].upper(), shown["ss_conf"]) == (
        states[first - 1 : last],
        digits[first - 1 : last],
    )
    heading, hit = re.search(r"(?m)^( No Hit.*)\n(.*)", report).groups()
    assert float(hit[: heading.index(" Cols")].split()[-1]) > 1


@pytest.mark.slow
def test_the_lines_of_the_page_on_outputs_and_of_the_help_run(with_known_topology, capsys):
    shutil.copytree(ROOT / "data", "data")
    main(["predict", "--help"])
    text = capsys.readouterr().out + (ROOT / "docs/outputs.md").read_text(encoding="utf-8")
    lines = re.findall(r"(?m)^ *segmenter (predict .*)", text)
    assert len(lines) >= 10
    assert [line for line in lines if main(shlex.split(line))] == []


def test_a_proteome_becomes_a_table(with_known_topology):
    run_section("A table of secreted, membrane and disordered proteins")
    with Path("proteins.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert [row["type"] for row in rows] == ["GLOB", "SP", "SP+TM", "TM", "BETA"]
    assert [row["description"] for row in rows] == [f"an invented {name}" for name in SEQUENCES]
    assert float(rows[0]["disorder_D"]) == 25 / 40


@pytest.mark.slow
def test_psipreds_two_files_agree():
    run_section("In place of PSIPRED")
    for stem, sequence in [("query", CHAIN), *((f"psipred/{name}", row) for name, row in SEQUENCES.items())]:
        rows = [line.split() for line in Path(f"{stem}.ss2").read_text().splitlines()[2:]]
        horiz = Path(f"{stem}.horiz").read_text()
        assert "".join(row[1] for row in rows) == "".join(re.findall(r"  AA: (.*)", horiz)) == sequence
        assert "".join(row[2] for row in rows) == "".join(re.findall(r"Pred: (.*)", horiz))


@pytest.mark.slow
@needs_hhsuite
def test_hhsuite_reads_the_alignment():
    run_in_bash(SCRIPTS["HH-suite"])
    assert_hhsuite_scores_the_structure("query.hhm", "query.ss.a3m")


@pytest.mark.slow
@needs_hhsuite
def test_rosettafold_can_put_the_four_lines_on_its_alignment():
    run_in_bash(SCRIPTS["RoseTTAFold"] + "cat t000_.ss2 t000_.msa0.a3m > joined.a3m")
    assert len(Path("t000_.ss2").read_text().splitlines()) == 4
    assert_hhsuite_scores_the_structure("joined.a3m", "joined.a3m")


@pytest.mark.slow
def test_rosettafold_stops_if_the_prediction_fails():
    Path("t000_.msa0.a3m").unlink()
    run_in_bash(SCRIPTS["RoseTTAFold"], code=1)
    assert not Path("t000_.ss2").exists()


@pytest.mark.slow
def test_the_fragment_picker_can_tell_the_format_and_read_each_row():
    """It knows the file by four words, skips empty lines, and reads coil, helix and strand in that order."""
    run_section("Rosetta's fragment picker")
    header, *lines = Path("query.ss2").read_text().splitlines()
    rows = [line.split() for line in lines if line]
    assert header.split()[:4] == ["#", "PSIPRED", "VFORMAT", "(PSIPRED"]
    assert [(int(row[0]), row[1]) for row in rows] == list(enumerate(CHAIN, 1))
    chances = [dict(zip("CHE", map(float, row[3:]), strict=True)) for row in rows]
    assert [sum(each.values()) for each in chances] == pytest.approx([1] * len(CHAIN), abs=0.002)
    sure = [
        (row[2], state)
        for row, each in zip(rows, chances, strict=True)
        for state in each
        if each[state] > 0.8
    ]
    assert set(sure) == {("C", "C"), ("H", "H"), ("E", "E")}


def test_trinotate_finds_the_helices_and_the_signals(with_known_topology):
    """It takes words 1, 5 and 6 of TMHMM's lines, and reports those that do not say PredHel=0. Of SignalP's
    it skips comments, and takes cells 1, 4, 5 and 6.
    """
    run_section("Trinotate")
    lines = [line.split() for line in Path("transdecoder.tmhmm").read_text().splitlines()]
    assert [(words[0], words[1]) for words in lines] == [
        (name, f"len={len(row)}") for name, row in SEQUENCES.items()
    ]
    assert {words[0]: words[4:] for words in lines if words[4] != "PredHel=0"} == {
        "receptor": ["PredHel=1", "Topology=o52-70i"],
        "channel": ["PredHel=2", "Topology=i11-29o40-58i"],
    }
    rows = [
        line.split("\t") for line in Path("transdecoder.signalp").read_text().splitlines() if line[0] != "#"
    ]
    assert [(cells[0], *cells[3:6]) for cells in rows] == [
        (name, "1", "21", "0.8000") for name in ("secreted", "receptor", "barrel")
    ]


@pytest.mark.slow
def test_trinotate_finds_an_id_with_brackets_and_slashes_as_it_was(inputs):
    shutil.copyfile(inputs / "isoseq_ids.pep", "transdecoder.pep")
    run_section("Trinotate")
    name = Path("transdecoder.pep").read_text().split()[0][1:]
    for file in ("transdecoder.signalp", "transdecoder.tmhmm"):
        assert [line.split()[0] for line in Path(file).read_text().splitlines() if line[0] != "#"] == [name]


def test_funannotate_finds_the_membrane_and_secreted_proteins(with_known_topology, monkeypatch):
    """It skips lines that start with ID or SEQ, and reads the cleavage site between a c and a slash."""
    proteins = next(Path("annotation/predict_results").iterdir())
    proteins.write_text(MEMBRANE_FASTA.replace(">channel", ">IDH05_channel").replace(">sec", ">SEQ_sec"))
    monkeypatch.setitem(TOPOLOGIES, "IDH05_channel", TOPOLOGIES["channel"])
    monkeypatch.setitem(TOPOLOGIES, "SEQ_secreted", TOPOLOGIES["secreted"])
    run_section("funannotate")
    lines = Path("proteins.phobius").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith(("ID", "SEQ"))]
    assert {name: int(helices) for name, helices, _, _ in rows if int(helices)} == {
        "receptor": 1,
        "IDH05_channel": 2,
        "barrel": 2,
    }
    sites = {
        name: re.search(r"c([^c/]*)/", topology)[1] for name, _, signal, topology in rows if signal == "Y"
    }
    assert sites == {"SEQ_secreted": "21", "receptor": "21", "barrel": "21"}
