import pytest

from segmenter.cli import main


@pytest.fixture
def plot(tiny_model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: main(["plot", "-m", str(tiny_model_path), "-j1", *map(str, arguments)])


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
    (tmp_path / "in.fa").write_text("".join(f">p{n}\nMKVLEEL\n" for n in range(70)))
    (tmp_path / "a.svg").write_text("old")
    assert plot("in.fa", "-o", "a.svg", *arguments) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "a.svg").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("arguments", [["a.jpg"], ["a", "-f", "gif"], ["a.html", "--columns", "50"]])
def test_bad_usage(plot, inputs, arguments):
    assert plot(inputs / "plain.fa", "-o", *arguments) == 2
