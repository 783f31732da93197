import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from segmenter import Prediction
from segmenter.io import read_proteins, write_predictions
from tests.io.predictions import CHAIN, FOUR, TOY, invent_outputs, own_target, written

JAR = Path("/usr/share/java/jalview.jar")
MORE = {
    "twice/1-8": CHAIN[:8],
    "twice/21-32": CHAIN[20:32],
    "a/b/007-16": CHAIN[:10],
    "backwards/9-2": CHAIN[:8],
    "zero/0-7": CHAIN[:8],
    "huge/1-3000000000": CHAIN[:8],
    "gapped/5-12": "--MSEE---LLKK-",
    "lone_coil": "G",
}


@pytest.mark.parametrize(("name", "reference"), [("A/11-70", "A\t11"), ("A/B", "A/B"), ("A/9-2", "A/9-2")])
def test_a_range_in_an_id_becomes_the_first_residues_number(name, reference):
    assert written("jalview", invent_outputs(id=name)).splitlines()[1] == f"SEQUENCE_REF\t{reference}"


needs_jalview = pytest.mark.skipif(
    not (JAR.exists() and shutil.which("javac")), reason="needs Debian's jalview and a JDK"
)


def loaded_rows(fasta, predictions, folder):
    write_predictions(predictions, folder / "out.jva")
    options = ["-Djava.awt.headless=true", f"-Duser.home={folder}", "-XX:TieredStopAtLevel=1", "-cp", JAR]
    command = ["java", *options, Path(__file__).with_name("JalviewRows.java"), fasta, folder / "out.jva"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [line.split("\t")[1:] for line in done.stdout.splitlines() if line.startswith("row\t")]


@pytest.mark.slow
@needs_jalview
def test_jalview_prints_a_sign_for_any_class_letter(tmp_path):
    (tmp_path / "in.fa").write_text(f">a\n{CHAIN}\n")
    targets = [own_target("|,[H(h", "odd", "<html>Odd\tones"), own_target("01xE", "plain", "Plain")]
    rows = {
        label: cells
        for _, label, *cells in loaded_rows(tmp_path / "in.fa", [invent_outputs(targets)], tmp_path)
    }
    assert "".join(rows["&lt;html>Odd ones"]) == ("111122223333444455556666" * 3)[:60]
    assert "".join(rows["Plain"]) == ("00001111xxxxeeee" * 4)[:60]


@pytest.mark.slow
@needs_jalview
def test_jalview_attaches_every_row_to_its_residues(inputs, tmp_path):
    fasta = tmp_path / "in.fa"
    extra = "".join(f">{name}\n{row}\n" for name, row in MORE.items())
    fasta.write_text((inputs / "range_ids.fa").read_text() + extra)
    aligned = fasta.read_text().splitlines()[1::2]
    predictions = [
        invent_outputs((*FOUR, TOY), each) for each in read_proteins(fasta, on_note=lambda _: None)
    ]
    first, *others = predictions[-1].outputs.values()
    predictions[-1] = Prediction.of(predictions[-1].protein, [replace(first, states="C"), *others])
    rows = loaded_rows(fasta, predictions, tmp_path)
    assert all(owner != "-1" for owner, *_ in rows)

    for index, (each, letters) in enumerate(zip(predictions, aligned, strict=True)):
        places = [place for place, letter in enumerate(letters) if letter.isalpha()]
        # A row of twice/1-8 is also given to twice/21-32, where it is empty.
        found = {
            label: [(cells + [""] * len(letters))[place] for place in places]
            for owner, label, *cells in rows
            if int(owner) == index and any(cells)
        }
        assert found.get("Structure", [""]) == [state.strip("C") for state in each.states], each.id
        assert list(map(float, found["Confidence"])) == each.confidence.tolist()
        assert list(map(float, found["rsa"])) == pytest.approx(each.rsa, abs=0.006)
        assert list(map(float, found["z"])) == pytest.approx(each.values["z"], abs=0.006)
        for label, name in {"DSSP state": "ss8", "Burial": "burial", "Disorder": "disorder"}.items():
            assert "".join(found[label]) == each.outputs[name].states.lower()
