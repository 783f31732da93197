import gzip
import shutil
import subprocess

import numpy as np
import pytest
from Bio.SeqUtils import seq3

from segmenter import InputError
from segmenter.alphabet import SCHEMES
from segmenter.io.labelled import read_labelled

needs_mkdssp = pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs mkdssp")

SEQUENCE = "MSEELLKKALELAEKLGDAN"
ANGLES = [(-60, -45)] * 12 + [(-75, 145)] * 8  # an alpha helix, then a polyproline helix
STATES = "CHHHHHHHHHHHSCCCCCCC"
HEADING = "  #  RESIDUE AA STRUCTURE BP1 BP2  ACC\n"


def next_atom(a, b, c, length, angle, torsion):
    angle, torsion = np.radians([angle, torsion])
    axis = (c - b) / np.linalg.norm(c - b)
    normal = np.cross(b - a, axis)
    normal /= np.linalg.norm(normal)
    across = np.cos(torsion) * np.cross(normal, axis) + np.sin(torsion) * normal
    return c + length * (np.sin(angle) * across - np.cos(angle) * axis)


def atoms(chain="A", shift=0.0, missing=()):
    """PDB records of a backbone built from ideal angles."""
    n, ca, c = np.array([[-1.0, 1, shift], [0, 0, shift], [1.5, 0, shift]])
    records = []
    previous_psi = 0
    for number, (letter, (phi, psi)) in enumerate(zip(SEQUENCE, ANGLES, strict=True), start=1):
        n, before, c_before = next_atom(n, ca, c, 1.329, 116.2, previous_psi), ca, c
        ca = next_atom(before, c_before, n, 1.458, 121.7, 180)
        c = next_atom(c_before, n, ca, 1.525, 111.2, phi)
        previous_psi = psi
        for name, (x, y, z) in {
            "N": n,
            "CA": ca,
            "C": c,
            "O": next_atom(n, ca, c, 1.231, 120.5, psi + 180),
        }.items():
            if number not in missing:
                records.append(
                    f"ATOM  {len(records) + 1:5d}  {name:<3} {seq3(letter).upper()} {chain}{number:4d}    "
                    f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           {name[0]}\n"
                )
    return "".join(records) + "TER\n"


def test_polyproline_folds_to_loop(inputs, summary):
    assert summary(inputs / "ppii.dssp") == [("ppii_A", "G" * 20, STATES, "1" * 20)]
    assert SCHEMES["standard"].reduce(read_labelled(inputs / "ppii.dssp")[0].states)[13:19] == "CCCCCC"


def test_classic_breaks_chains_and_cysteines(write, summary):
    rows = ["    1    1 A M   ", "    2    2 A a  E", "    3        !   ", "    4    5 A K  G"]
    rows += ["    5        !*  ", "    6    1 B a  B"]
    path = write("x.dssp", HEADING + "\n".join(rows))
    assert summary(path) == [("x_A", "MCXXK", "CECCG", "11001"), ("x_B", "C", "B", "1")]


def test_a_classic_file_cut_short(inputs, write):
    lines = (inputs / "ppii.dssp").read_text().splitlines(keepends=True)
    with pytest.raises(InputError, match="17 residues of the 20"):
        read_labelled(write("x.dssp", "".join(lines[:-3])))


def test_a_folder_takes_each_structure_once(inputs, write, summary, tmp_path):
    write("x.dssp", (inputs / "ppii.dssp").read_text())
    write("x.pdb", atoms())
    write("x.fasta", ">x\nMKV\n")
    assert [chain[0] for chain in summary(tmp_path)] == ["x_A"]


def annotated_mmcif():
    text = "data_x\n_software.name dssp\nloop_\n"
    text += "".join(
        f"_pdbx_poly_seq_scheme.{name}\n" for name in ("asym_id", "seq_id", "mon_id", "pdb_strand_id")
    )
    text += (
        "".join(f"A {number} {'MSE' if number == 2 else 'ALA'} Q\n" for number in range(1, 11)) + "loop_\n"
    )
    names = (
        "label_asym_id",
        "label_seq_id",
        "label_comp_id",
        "label_atom_id",
        "Cartn_x",
        "Cartn_y",
        "Cartn_z",
    )
    text += "".join(f"_atom_site.{name}\n" for name in names)
    text += "".join(
        f"A {n} ALA {atom} {3.8 * n:.1f} 0 0\n" for n in range(2, 11) for atom in ("N", "CA", "C", "O")
    )
    names = ("conf_type_id", "beg_label_asym_id", "beg_label_seq_id", "end_label_seq_id")
    text += "loop_\n" + "".join(f"_struct_conf.{name}\n" for name in names)
    return text + "STRN A 2 3\nSTRN A 5 5\nHELX_LH_PP_P A 6 7\nHELX_RH_3T_P A 8 9\nTURN_TY1_P A 10 10\n"


def test_dssp_mmcif_needs_no_program(write, summary, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert summary(write("x.cif", annotated_mmcif())) == [("x_Q", "AMAAAAAAAA", "CEECBCCGGT", "0111111111")]
    with pytest.raises(InputError, match="cut short"):
        read_labelled(write("x.cif", annotated_mmcif()[:-6]))


@pytest.mark.parametrize(
    "text", [atoms(), annotated_mmcif().replace("HELX_RH_3T_P", "HELX_P")], ids=["pdb", "cif"]
)
def test_a_structure_without_mkdssp_says_what_to_install(text, write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the mkdssp program"):
        read_labelled(write("x", text))


@needs_mkdssp
def test_a_bare_pdb_file_as_modelling_programs_write_it(write, summary):
    modified = "".join(
        "HETATM" + line[6:].replace("LEU", "MSE") if "LEU B   6" in line else line
        for line in atoms("B", shift=60).splitlines(keepends=True)
    )
    text = f"MODEL 1\n{atoms(' ')}{modified}ENDMDL\nMODEL 2\n{atoms('C')}ENDMDL\n"
    assert summary(write("x.pdb.gz", gzip.compress(text.encode()))) == [
        ("x_A", SEQUENCE, STATES, "1" * 20),
        ("x_B", SEQUENCE[:5] + "M" + SEQUENCE[6:], STATES, "1" * 20),
    ]


@needs_mkdssp
def test_unresolved_residues_stay_in_place_unscored(write, summary):
    coordinates = atoms(missing=(15, 16))
    mask = "1" * 14 + "00" + "1" * 4
    assert summary(write("x.pdb", coordinates))[0][1::2] == (SEQUENCE[:14] + "XX" + SEQUENCE[16:], mask)

    names = [seq3(letter).upper() for letter in SEQUENCE]
    deposited = f"SEQRES   1 A   20  {' '.join(names[:13])}\nSEQRES   2 A   20  {' '.join(names[13:])}\n"
    assert summary(write("x.pdb", deposited + coordinates))[0][1::2] == (SEQUENCE, mask)


@needs_mkdssp
def test_both_dssp_formats_and_the_mmcif_structure_agree(write, summary):
    lines = [
        "HEADER",
        "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1",
        *atoms().splitlines(),
    ]
    structure = write("in.pdb", "".join(line.ljust(80) + "\n" for line in lines))
    outputs = [
        subprocess.check_output(["mkdssp", "--output-format", layout, structure], text=True)
        for layout in ("dssp", "mmcif")
    ]
    plain = "\n#".join(part for part in outputs[1].split("\n#") if "dssp" not in part.lower())
    plain = "\n#".join(part for part in plain.split("\n#") if "_struct_conf." not in part)
    for text in (*outputs, plain):
        assert summary(write("x", text)) == [("x_A", SEQUENCE, STATES, "1" * 20)]


@needs_mkdssp
def test_a_structure_that_mkdssp_refuses(write):
    with pytest.raises(InputError, match=r"x\.cif: (mkdssp could not|the structure has no protein)"):
        read_labelled(write("x.cif", "data_x\n_entry.id x\n"))


@pytest.mark.parametrize("character", ["\x01", "\x1b", "\x7f", "\u200b"])
@pytest.mark.parametrize("text", [atoms(), annotated_mmcif()], ids=["pdb", "cif"])
def test_an_invisible_character_in_an_atom_name_is_refused(text, character, write):
    line = text[: text.index(" CA ")].count("\n") + 1
    with pytest.raises(InputError, match=rf"U\+{ord(character):04X}") as caught:
        read_labelled(write("x", text.replace(" CA ", f" CA{character} ", 1)))
    assert caught.value.line == line


def test_mmcif_may_hold_tabs_and_any_language(write, summary):
    text = annotated_mmcif().replace("_software.name dssp", "_software.name\tdssp\n_struct.title '2\u00a0Å'")
    assert summary(write("x.cif", text)) == summary(write("x.cif", annotated_mmcif()))


@needs_mkdssp
def test_a_pdb_file_may_end_with_the_dos_mark(write, summary):
    assert summary(write("x.pdb", atoms() + "\x1a")) == [("x_A", SEQUENCE, STATES, "1" * 20)]
