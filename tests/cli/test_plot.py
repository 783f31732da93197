import re
import shutil
from pathlib import Path

import gemmi
import pytest

from segmenter.cli import main


@pytest.fixture
def plot(tiny_model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, model=tiny_model_path: main(["plot", "-m", str(model), "-j1", *map(str, words)])


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.html", b"<!DOCTYPE html>")],
)
def test_the_extension_chooses_the_format(plot, inputs, tmp_path, name, start):
    assert plot(inputs / "multi.fa", "-o", name) == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_folder_gets_a_figure_for_each_record(plot, inputs, tmp_path):
    assert plot(inputs / "multi.fa", "-o", "figures/") == 0
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == ["a.svg", "b.svg"]


@pytest.mark.parametrize("kind", ["svg", "png", "pdf", "html"])
def test_in_a_folder_only_an_earlier_picture_is_replaced(plot, tmp_path, kind):
    (tmp_path / "in.fa").write_text(">p\nMKVLEEL\n")
    assert [plot("in.fa", "-f", kind, "-o", "figures/") for _ in range(2)] == [0, 0]
    own = tmp_path / "figures" / f"p.{kind}"
    own.write_text("my drawing")
    assert (plot("in.fa", "-f", kind, "-o", "figures/"), own.read_text()) == (1, "my drawing")


def test_no_spelling_of_the_output_replaces_the_input(plot, tmp_path, capsys):
    (tmp_path / "in.fa").write_text(">p\nMKVLEEL\n")
    assert plot("in.fa", "-f", "svg", "-o", "figures/../in.fa") == 1
    assert "also an input" in capsys.readouterr().err
    assert (tmp_path / "in.fa").read_text() == ">p\nMKVLEEL\n"


def test_id_chooses_records_and_columns_wraps_them(plot, tmp_path):
    (tmp_path / "in.fa").write_text(">first\nMKVLEEL\n>sp|P1|SECOND\n" + "MKVLE" * 10)
    assert plot("in.fa", "--id", "P1", "--columns", 20, "-o", "a.svg") == 0
    figure = (tmp_path / "a.svg").read_text()
    assert ">sp|P1|SECOND<" in figure
    assert ">41<" in figure
    assert "first" not in figure


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--id", "p0", "--id", "absent"], "no usable record has the id 'absent'"),
        ([], "too much for one image"),
    ],
)
def test_a_failure_leaves_the_old_file(plot, tmp_path, capsys, arguments, cause):
    (tmp_path / "in.fa").write_text("".join(f">p{n}\nMKVLEEL\n" for n in range(100)))
    (tmp_path / "a.svg").write_text("old")
    assert plot("in.fa", "-o", "a.svg", *arguments) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "a.svg").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["a.jpg"],
        ["a", "-f", "gif"],
        ["a.html", "--columns", "50"],
        ["figures/", "--aligned"],
        ["a.svg", "--columns", "9"],
        ["a.html", "--range", "1-5"],
        ["a.svg", "--range", "5"],
        ["a.svg", "--range", "5-1"],
    ],
)
def test_bad_usage(plot, inputs, arguments):
    assert plot(inputs / "plain.fa", "-o", *arguments) == 2


def test_aligned_stacks_the_chosen_rows(plot, tmp_path):
    (tmp_path / "in.fa").write_text(">wild\nMKVLEELAKQ\n>short\nMK--EELAKQ\n>V3P\nMKPLEELAKQ\n")
    assert plot("in.fa", "--aligned", "--id", "wild", "--id", "short", "-o", "a.svg") == 0
    figure = (tmp_path / "a.svg").read_text()
    assert all(f">{text}<" in figure for text in ("2 rows, 10 columns", "Consensus", "short", "8"))


def test_the_page_lists_skipped_records(plot, tmp_path):
    (tmp_path / "in.fa").write_text(">good\nMKVLEELAKQ\n>hollow\n")
    assert plot("in.fa", "-o", "a.html") == 0
    assert "in.fa, line 3: skipped hollow" in (tmp_path / "a.html").read_text()


@pytest.fixture
def structure(shared_data):
    """One chain, Q, whose numbers jump from 60 to 201."""
    structure = gemmi.read_structure(str(shared_data.parent / "inputs" / "structures" / "control.pdb"))
    structure[0][0].name = "Q"
    for number, residue in enumerate(structure[0][0], 1):
        residue.seqid = gemmi.SeqId(number if number <= 60 else number + 140, " ")
    return structure


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs mkdssp")
def test_structures_of_one_name_each_get_their_observed_states(plot, structure, tmp_path):
    (tmp_path / "other").mkdir()
    structure.write_minimal_pdb("s.pdb")
    structure.make_mmcif_document().write_file("other/s.cif")
    assert plot("s.pdb", "other/s.cif", "--id", "Q", "--columns", 120, "-o", "a.svg") == 0
    figure = (tmp_path / "a.svg").read_text()
    assert [figure.count(text) for text in (">Observed<", ">201<", ">chain Q, 115 residues, ")] == [2] * 3


@pytest.mark.slow
def test_without_mkdssp_the_prediction_is_drawn_alone(plot, structure, monkeypatch, capsys):
    structure.write_minimal_pdb("s.pdb")
    monkeypatch.setenv("PATH", "")
    assert plot("s.pdb", "-o", "a.svg") == 0
    (warning,) = (line for line in capsys.readouterr().err.splitlines() if "warning" in line)
    assert "without the observed states" in warning
    assert "mkdssp" in warning
    assert ">201<" in Path("a.svg").read_text()
    assert "observed" not in Path("a.svg").read_text().lower()


@pytest.mark.slow
def test_a_structure_on_standard_input_is_drawn_without_observed_states(plot, structure, monkeypatch, capsys):
    structure.write_minimal_pdb("s.pdb")
    with Path("s.pdb").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        assert plot("-", "-o", "a.html") == 0
    assert "name the structure's file" in capsys.readouterr().err
    assert '"60","201"' in Path("a.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "drawn"),
    [
        ([], ["Secondary structure", "Disorder probability", "RSA"]),
        (["--targets", "all"], ["Secondary structure", "Eight states", "RSA", "Disorder probability"]),
        (["--targets", "disorder"], ["Disorder"]),
    ],
)
def test_the_main_targets_are_drawn_unless_some_are_chosen(plot, inputs, arguments, drawn):
    model = inputs.parent / "fixtures" / "model-v2.npz"
    assert plot(inputs / "plain.fa", "-o", "a.svg", *arguments, model=model) == 0
    figure = Path("a.svg").read_text()
    labels = re.findall(">(Secondary structure|Eight states|RSA|Disorder[a-z ]*)<", figure)
    assert list(dict.fromkeys(labels)) == drawn
    assert ">Model model-v2, " in figure


@pytest.mark.parametrize("residues", ["24-40", "24\N{EN DASH}40", "24:40", "24..40", " 24 - 40"])
def test_range_and_first_number(plot, tmp_path, residues):
    (tmp_path / "in.fa").write_text(">p\n" + "MKVLE" * 10)
    assert plot("in.fa", "--first-number", 19, "--range", residues, "-o", "a.svg") == 0
    assert re.findall(r">(\d\d)<", Path("a.svg").read_text()) == ["24", "30", "40"]


def test_a_range_past_the_chain_says_which_numbers_there_are(plot, tmp_path, capsys):
    (tmp_path / "in.fa").write_text(">p\n" + "MKVLE" * 10)
    assert plot("in.fa", "--range", "94-312", "-o", "a.pdf") == 1
    assert "p: nothing is numbered 94 to 312; its numbers run from 1 to 50" in capsys.readouterr().err
    assert not Path("a.pdf").exists()


@pytest.mark.slow
def test_a_figure_of_the_core_of_p53(plot):
    p53 = Path(__file__).parents[2] / "data" / "p53.fasta"
    assert main(["plot", str(p53), "--range", "94-312", "-o", "core.svg"]) == 0
    assert Path("core.svg").read_text().count(">Template<") == 3
    assert main(["plot", str(p53), "--range", "94-312", "--no-templates", "-o", "core.svg"]) == 0
    figure = Path("core.svg").read_text()
    assert ">residues 94 to 312<" in figure
    assert figure.count(">Strand probability<") == 3
    assert ">Membrane topology<" not in figure
    assert float(re.search(r'height="([\d.]+)pt"', figure)[1]) < 5 * 72
