"""What a run may replace."""

import errno
import os
import random
from pathlib import Path

import pytest

from segmenter._util import files
from segmenter.cli import main
from segmenter.errors import OutputError
from segmenter.io import read_proteins, write_predictions
from segmenter.writers.formats import FORMATS
from segmenter.writers.guard import OverwriteGuard
from tests.io.predictions import CHAIN, FOUR, invent, invent_outputs

INPUT = f">a\n{CHAIN}\n"
FAMILY = f"{INPUT}>relative\n{CHAIN.replace('L', 'I')}\n"


@pytest.fixture(autouse=True)
def predict(tmp_path, tiny_model_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.fa").write_text(INPUT)
    return lambda line: (
        main(["predict", "-m", str(tiny_model_path), *line.split()]),
        capsys.readouterr().err,
    )


def everything():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_no_spelling_of_an_output_changes_an_input(predict, tmp_path):
    Path("data/deep").mkdir(parents=True)
    Path("data/a.fas").write_text(INPUT)
    Path("data/link.fas").symlink_to("a.fas")
    Path("shortcut").symlink_to("data/deep")
    os.link("data/a.fas", "data/hard.fas")
    before, rng = everything(), random.Random(0)
    starts = ["data/", "./data/", f"{tmp_path}/data/", "shortcut/../", f"../{tmp_path.name}/data/"]
    detours = ["./", "/", "deep/../", "absent/../", "absent/more/../../", "../data/", "a.fas/../"]

    def spelling(ends):
        return rng.choice(starts) + "".join(rng.choices(detours, k=rng.randrange(3))) + rng.choice(ends)

    for _ in range(60):
        source = rng.choice(starts) + rng.choice(["a.fas", "link.fas", "hard.fas"])
        output = spelling(["a.fas", "link.fas", "hard.fas", "a.fas/.", "", ".", "deep/.."])
        code, message = predict(f"{source} -f fas -o {output} {rng.choice(['', '-o other.tsv'])}")
        assert (code, "also an input" in message, everything()) == (1, True, before), output


@pytest.mark.parametrize("output", ["known/deep/a.pdb", "elsewhere.pdb", "db.index", "db_h.dbtype", "db.0"])
def test_every_file_of_an_input_folder_or_database_is_an_input(output):
    Path("known/deep").mkdir(parents=True)
    for name in (output, "db", "db.dbtype", "db.tsv"):
        Path(name).touch()
    Path("known/link.pdb").symlink_to("../elsewhere.pdb")
    guard = OverwriteGuard(["known", None, "db"])
    guard.claim("db.tsv")
    guard.claim("known/new.tsv")
    with pytest.raises(OutputError, match="also an input"):
        guard.claim(output)


def test_the_library_does_not_replace_the_file_that_a_protein_came_from():
    with pytest.raises(OutputError, match="also an input"):
        write_predictions((invent(protein=each) for each in read_proteins("in.fa")), "./in.fa")
    assert everything() == {"in.fa": INPUT.encode()}


@pytest.mark.parametrize("places", [["a.tsv", "b.csv"], ["a.tsv", "out/"]])
@pytest.mark.parametrize("step", [1, -1])
def test_no_output_is_replaced_if_another_fails_as_it_closes(places, step, monkeypatch):
    def fsync(descriptor):
        if os.pread(os.open(f"/dev/fd/{descriptor}", os.O_RDONLY), 3, 0) == b"id\t":
            raise OSError(errno.EDQUOT, "Disk quota exceeded")

    for name in ("a.tsv", "b.csv"):
        Path(name).write_text("precious")
    before = everything()
    monkeypatch.setattr(files.os, "fsync", fsync)
    with pytest.raises(OutputError, match=r"a\.tsv: cannot write: Disk quota"):
        write_predictions([invent()], places[::step])
    assert everything() == before


@pytest.mark.parametrize(
    "options", ["-f tsv -o out/a.ss2 -f ss2 -o out/", "-f ss2 -o out/ -f tsv -o out/../out/file-names.txt"]
)
def test_a_named_output_cannot_be_one_of_a_folders_files(predict, options):
    Path("out").mkdir()
    code, message = predict(f"in.fa {options}")
    assert (code, "named twice" in message, list(Path("out").iterdir())) == (1, True, [])


@pytest.mark.parametrize(
    "ids", [("蛋白1", "受体1"), ("c/1", "c_1"), ("c_1", "c|1"), ("a", "A"), ("=a", "+a")]
)
def test_ids_from_different_runs_never_share_a_file(ids):
    for run in ([ids[0]], [ids[1]], ids[::-1], ids):
        write_predictions(map(invent, run), "out/")
    found = {path.name.lower(): path.read_text("utf-8").split("\n")[0] for path in Path("out").glob("*.fas")}
    assert sorted(found.values()) == sorted(f">{name}" for name in ids)


def test_a_run_does_not_take_a_name_that_another_took_meanwhile():
    def overtaken():
        yield invent("c|1")
        write_predictions([invent("c/1")], "out/")

    with pytest.raises(OutputError, match="another run has just written this"):
        write_predictions(overtaken(), "out/")
    assert Path("out/c_1.fas").read_text().startswith(">c/1\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a3m", FAMILY),
        ("a3m", f">ss_pred segmenter\nC\n>ss_conf\n0\n{FAMILY}"),
        ("fasta", INPUT),
        ("fas", f">a\n{CHAIN[:30]}\n{CHAIN[30:]}\n"),
        ("csv", f"id,sequence\na,{CHAIN}\n"),
        ("summary", "What we know of this protein\n"),
        ("segments", "name\tstart\tend\n"),
        ("ss2", "# PSIPRED VFORMAT (PSIPRED V4.0)\n"),
        ("gff3", "##gff-version 3\na\tUniProtKB\tHelix\t1\t9\t.\t.\t.\t.\n"),
    ],
)
def test_a_folder_keeps_a_file_that_is_no_earlier_result(predict, name, content):
    Path("out").mkdir()
    Path(f"out/a.{name}").write_text(content)
    before = everything()
    code, message = predict(f"in.fa -f {name} -f tsv -o out/")
    assert (code, f"a.{name}: already exists" in message, everything()) == (1, True, before)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in ("svg", "png", "pdf"))) for name in FORMATS],
)
def test_an_earlier_result_in_a_folder_is_replaced(name):
    for length in (13, 21):
        numbers = tuple(map(str, range(length)))
        each = invent_outputs((*FOUR, "topology"), sequence=CHAIN[:length], chain="A", numbers=numbers)
        write_predictions([each], ["out/", f"{length}"], [name, name])
    (kept,) = Path("out").iterdir()
    assert kept.read_bytes() == Path("21").read_bytes() != Path("13").read_bytes()
