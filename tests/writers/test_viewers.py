import json
import os
import re
import shutil
import subprocess
from fnmatch import fnmatchcase

import pytest

from segmenter.errors import OutputError
from segmenter.io import write_predictions
from tests.io.predictions import CHAIN, TOY, invent_outputs, written
from tests.writers.structures import save_structure

# State boundaries fall after every fourth residue, so one parts 52 from 52A.
NUMBERS = ("-3", "-2", "-1", "0", "1", "2", "51", "52", "52A", "52B", "53", "", "900", "1000", "7", "8")
ODD_CHAINS = ("A", "a", "AA", "A+B", "*", "A;B", "'", '"', "\\", "")
ODD_ID = "x;print('ran')\npython end\nprint('ran')\u2028\\"
REPORT = """
import json
from pymol import cmd

found = {}
for file in ("jumps.cif", "plain.cif", "trace.cif", "segments.pdb"):
    cmd.delete("all")
    cmd.load(file, "structure")
    cmd.color("0x010101")
    cmd.do("@" + file[:-3] + "pml")
    cmd.sync()
    atoms = []
    name = "segi" if file == "segments.pdb" else "chain"
    cmd.iterate("all", f"atoms.append(({name}, resi, resn, color))", space={"atoms": atoms})
    found[file] = [
        (*atom[:3], "#%02X%02X%02X" % tuple(round(255 * part) for part in cmd.get_color_tuple(atom[3])))
        for atom in atoms
    ]
json.dump(found, open("found.json", "w"))
"""
UNTOUCHED = "#010101"


def chain_of(name, targets=("ss3",), numbers=NUMBERS, **fields):
    return invent_outputs(targets, sequence=CHAIN[: len(numbers)], chain=name, numbers=numbers, **fields)


def colours_of(prediction):
    protein, output = prediction.protein, next(iter(prediction.outputs.values()))
    numbers = protein.numbers or map(str, range(1, len(prediction) + 1))
    pairs = zip(numbers, output.states, strict=True)
    return {number: output.target.state(state).colour for number, state in pairs if number}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pymol"), reason="needs PyMOL")
def test_pymol_colours_the_right_residues_and_runs_no_name(tmp_path):
    present = [number for number in NUMBERS if number]
    # Each chain starts elsewhere, so that a chain which took another's colours would show.
    chains = [
        chain_of(name, ["ss8"], NUMBERS[shift:] + NUMBERS[:shift], id=ODD_ID)
        for shift, name in enumerate(ODD_CHAINS)
    ]
    plain = invent_outputs([TOY, "ss3"], sequence=CHAIN)
    # Q is a tagged mutant with a missing loop, under other numbers, and R is another protein.
    seen = [place for place in range(5, 58) if not 30 <= place < 36]
    mutant = "".join("W" if place == 17 else CHAIN[place] for place in seen)
    sequences = {"Q": f"HHHHHH{mutant}", "R": CHAIN[::-1]}
    numbers = {"Q": [str(place + 100) for place in [*range(-1, 5), *seen]], "R": list(map(str, range(1, 61)))}
    save_structure(tmp_path / "jumps.cif", dict.fromkeys([*ODD_CHAINS, "B"], (*present, "52C")))
    save_structure(tmp_path / "plain.cif", numbers, sequences=sequences)
    save_structure(tmp_path / "trace.cif", numbers, ["CA"], sequences)
    save_structure(tmp_path / "segments.pdb", dict.fromkeys(["PROA", "PROB"], present))
    segments = [chain_of("PROA"), chain_of("PROB", numbers=NUMBERS[::-1])]
    for stem, predictions in {
        "jumps": chains,
        "plain": [plain],
        "trace": [plain],
        "segments": segments,
    }.items():
        write_predictions(predictions, tmp_path / f"{stem}.pml")
    (tmp_path / "report.py").write_text(REPORT)
    # Debian's launcher runs the first python3 that it finds, which must be the system's.
    environment = os.environ | {"PATH": os.defpath}
    done = subprocess.run(
        [shutil.which("pymol"), "-ckq", "report.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "ran" not in done.stdout.splitlines()
    assert "Error" not in done.stdout + done.stderr
    found = json.loads((tmp_path / "found.json").read_text())
    by_chain = {each.protein.chain: colours_of(each) for each in chains + segments} | {
        "B": {},
        "R": {},
        "Q": {str(place + 100): colours_of(plain)[str(place + 1)] for place in seen},
    }
    assert {atom[0] for atoms in found.values() for atom in atoms} == set(by_chain)
    for atoms in found.values():
        for chain, number, residue, colour in atoms:
            expected = by_chain[chain].get(number, UNTOUCHED) if residue != "HOH" else UNTOUCHED
            assert (chain, number, colour) == (chain, number, expected)


def chimerax_colours(script, chains):
    """What the commands select, by the grammar of ChimeraX's specifiers. Anything else fails the match."""
    colours = {chain: {} for chain in chains}
    molecule = r'/(\w)|\(//chain_id=="([^";\\]+)" \| ::pdb_segment=="\2"\) & '
    command = rf"color (?:{molecule})?:(-?\d+[A-Z]?(?:,-?\d+[A-Z]?)*) & protein (#[0-9A-F]{{6}})"
    for line in script.splitlines():
        assert line.isascii()
        assert ";" not in line
        if not line.startswith("# "):
            name, pattern, numbers, colour = re.fullmatch(command, line).groups()
            for chain in chains:
                if fnmatchcase(chain or " ", name or pattern or "*"):
                    colours[chain] |= dict.fromkeys(numbers.split(","), colour)
    return colours


@pytest.mark.parametrize("name", ODD_CHAINS)
def test_chimerax_commands_name_one_chain_and_each_residue(name):
    each = chain_of(name, ["burial"], id=ODD_ID)
    others = {other: {} for other in ("A", "AB", "A+B", "AxB", "B")}
    assert chimerax_colours(written("cxc", each), {*others, name}) == others | {name: colours_of(each)}


def test_a_script_does_not_guess_where_a_sequence_is():
    with pytest.raises(OutputError, match="give the structure's PDB or mmCIF file"):
        written("cxc", invent_outputs())
    with pytest.raises(OutputError, match="write to a folder"):
        written("pml", invent_outputs(id="a"), invent_outputs(id="b"))


@pytest.mark.parametrize("name", ["pml", "cxc"])
@pytest.mark.parametrize(
    "predictions",
    [
        [chain_of("A", source="1.pdb"), chain_of("B", source="2.pdb")],
        [chain_of("A"), chain_of("A", numbers=NUMBERS[::-1])],
    ],
)
def test_records_that_would_paint_over_each_other_need_a_folder(name, predictions, tmp_path):
    with pytest.raises(OutputError, match="write to a folder"):
        written(name, *predictions)
    write_predictions(predictions, tmp_path, name)
    assert len(list(tmp_path.glob(f"*.{name}"))) == 2


@pytest.mark.parametrize("name", ["pml", "cxc"])
def test_a_number_that_is_not_one_is_refused(name):
    with pytest.raises(OutputError, match="cannot name the residue numbered '2;'"):
        written(name, chain_of("A", numbers=("1", "2;")))
