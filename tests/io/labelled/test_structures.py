import gzip
import subprocess

import numpy as np
import pytest
from Bio.Data.PDBData import residue_sasa_scales
from Bio.PDB.DSSP import make_dssp_dict
from Bio.SeqUtils import seq3

from segmenter import InputError, InputWarning
from segmenter.alphabet import AMINO_ACIDS, family_of
from segmenter.inputs.labelled import read_labelled
from tests.io.structures.ideal import SEQUENCE, STATES, as_mmcif, atoms, number_of, rewritten, seqres

needs_mkdssp = pytest.mark.usefixtures("mkdssp")

HEADING = "  #  RESIDUE AA STRUCTURE BP1 BP2  ACC\n"
OPENING = "HEADER\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1\n"
X_RAY = "EXPDTA    X-RAY DIFFRACTION\n"


def test_polyproline_folds_to_loop(inputs, summary):
    assert summary(inputs / "ppii.dssp") == [("ppii_A", "G" * 20, STATES, "1" * 20)]
    assert family_of(read_labelled(inputs / "ppii.dssp")[0].states)[13:19] == "CCCCCC"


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
        f"A {n} {'MSE' if n == 2 else 'ALA'} {atom} {3.8 * n:.1f} 0 0\n"
        for n in range(2, 11)
        for atom in ("N", "CA", "C", "O")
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

    assert summary(write("x.pdb", seqres(SEQUENCE) + coordinates))[0][1::2] == (SEQUENCE, mask)


def run_directly(path, *options):
    """mkdssp's own reading of a PDB file."""
    path.write_text("".join(line.ljust(80) + "\n" for line in (OPENING + path.read_text()).splitlines()))
    return subprocess.run(["mkdssp", *options, path], text=True, capture_output=True, check=True).stdout


@pytest.mark.slow
@needs_mkdssp
def test_every_output_of_mkdssp_agrees_with_the_structure(structures, write):
    text = (structures / "control.pdb").read_text()
    (ours,) = read_labelled(write("x.pdb", text))
    usage = subprocess.run(["mkdssp", "--help"], text=True, capture_output=True, check=False)
    extra = [
        flag
        for flag in ("--write-experimental", "--calculate-accessibility")
        if flag in usage.stdout + usage.stderr
    ]
    classic = run_directly(write("in.pdb", text), "--output-format", "dssp")
    full = run_directly(write("in.pdb", text), "--output-format", "mmcif", *extra)

    def without(*words):
        return "\n#".join(
            part for part in full.split("\n#") if not any(word in part.lower() for word in words)
        )

    for output in (
        classic,
        full,
        without("_dssp_"),
        without("dssp", "_struct_conf."),
        without("_atom_site."),
    ):
        (theirs,) = read_labelled(write("x", output))
        assert (theirs.protein.sequence, theirs.states) == (ours.protein.sequence, ours.states)
        known = ~np.isnan(ours.rsa)
        assert known.sum() > 100
        np.testing.assert_allclose(theirs.rsa[known], ours.rsa[known], atol=0.006)  # whole square angstroms
        for angle in ("phi", "psi"):
            np.testing.assert_allclose(theirs.annotations[angle], ours.annotations[angle], atol=0.2)
    assert read_labelled(write("x", classic))[0].protein.numbers == ours.protein.numbers


def test_rsa_is_the_area_over_tiens_maximum_capped_at_one(write):
    row = "{0:5d}{0:5d}{1}A {2}              0   0 {3:4d}\n"
    rows = [row.format(number, " ", letter, 100) for number, letter in enumerate(AMINO_ACIDS, 1)]
    rows += [row.format(20, "A", "G", 200), row.format(21, " ", "X", 50)]
    (chain,) = read_labelled(write("x.dssp", HEADING + "".join(rows)))
    maxima = [residue_sasa_scales["Wilke"][seq3(letter).upper()] for letter in AMINO_ACIDS]
    np.testing.assert_allclose(chain.rsa, [*(100 / np.array(maxima)), 1, np.nan], rtol=1e-6)
    assert (chain.protein.chain, chain.protein.numbers[-3:], chain.disorder) == (
        "A",
        ("20", "20A", "21"),
        None,
    )


def test_classic_areas_are_those_that_biopython_reads(inputs):
    table, keys = make_dssp_dict(inputs / "ppii.dssp")
    (chain,) = read_labelled(inputs / "ppii.dssp")
    np.testing.assert_allclose(chain.rsa, [min(1, table[key][2] / 104) for key in keys], rtol=1e-6)


@pytest.mark.slow
@needs_mkdssp
def test_a_neighbouring_chain_buries_residues(structures, write):
    text = (structures / "control.pdb").read_text().replace("END", "TER")
    beside = rewritten(
        rewritten(text, 21, lambda line: "B"), 46, lambda line: f"{float(line[46:54]) + 22:8.3f}"
    )
    (alone,) = read_labelled(write("x.pdb", text))
    bound, _ = read_labelled(write("x.pdb", text + beside))
    loss = (alone.rsa - bound.rsa)[~np.isnan(alone.rsa)]
    assert (loss.min(), loss.max() > 0.2) == (0, True)


@needs_mkdssp
def test_a_bare_backbone_has_no_rsa(write):
    assert read_labelled(write("x.pdb", atoms()))[0].rsa is None


@needs_mkdssp
@pytest.mark.parametrize("save", [str, as_mmcif])
def test_residues_of_the_full_sequence_without_coordinates_are_disordered(save, write):
    coordinates = atoms(missing=(15, 16))
    header = seqres(f"GS{SEQUENCE}HH")
    (chain,) = read_labelled(write("x", save(X_RAY + header + coordinates)))
    assert "".join(map(str, chain.disorder)) == "11" + "0" * 14 + "11" + "0" * 4 + "11"
    assert (chain.mask == (chain.disorder == 0)).all()
    assert (chain.protein.chain, chain.protein.numbers[:4]) == ("A", ("", "", "1", "2"))
    for unknown in (X_RAY, "EXPDTA    SOLUTION NMR\n" + header, "EXPDTA    THEORETICAL MODEL\n" + header):
        assert read_labelled(write("x", save(unknown + coordinates)))[0].disorder is None


@needs_mkdssp
def test_only_an_experiment_shows_that_a_whole_chain_is_ordered(write):
    text = seqres(SEQUENCE) + atoms()
    assert read_labelled(write("x", text))[0].disorder is None
    assert read_labelled(write("x", X_RAY + text))[0].disorder.tolist() == [0] * 20


@needs_mkdssp
def test_the_lost_end_of_a_file_is_not_disorder(write):
    text = X_RAY + seqres(SEQUENCE) + atoms(missing=range(15, 21)).removesuffix("TER\n")
    with pytest.warns(InputWarning, match="may be cut short"):
        assert read_labelled(write("x", text))[0].disorder is None


@needs_mkdssp
def test_a_residue_without_its_whole_backbone_is_unknown(write, summary):
    text = "".join(line for line in atoms().splitlines(keepends=True) if " O   GLY A  17" not in line)
    assert summary(write("x", text))[0][1::2] == (SEQUENCE, "1" * 16 + "0111")


def stand_in(write, monkeypatch, script):
    program = write("bin/mkdssp", f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))


def test_a_residue_that_mkdssp_passes_over_is_unknown(write, summary, monkeypatch):
    stand_in(write, monkeypatch, f"echo '{HEADING}    1    2 A A  H           0   0   10'")
    assert summary(write("x", atoms())) == [("x_A", SEQUENCE, "CH" + "C" * 18, "01" + "0" * 18)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"echo '{HEADING}'", "assigned a state to none"),
        (f"echo '{HEADING}rubbish'", "cannot read the output of mkdssp"),
        ("echo broken >&2; exit 1", "mkdssp could not assign states.*broken"),
    ],
)
def test_a_failure_of_mkdssp_is_never_coil(script, message, write, monkeypatch):
    stand_in(write, monkeypatch, script)
    with pytest.raises(InputError, match=f"x.pdb: .*{message}"):
        read_labelled(write("x.pdb", atoms()))


def with_b_column(value):
    return rewritten(atoms(), 60, lambda line: f"{value(number_of(line)):6.2f}")


@needs_mkdssp
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 0.01])
@pytest.mark.parametrize("save", [str, as_mmcif])
def test_plddt_masks_a_predicted_model(scale, save, write):
    path = write("x", save(with_b_column(lambda number: scale * (100 - 3 * number))))
    (chain,) = read_labelled(path, min_plddt=70)
    assert (chain.states, chain.mask.tolist()) == (STATES[:10] + "C" * 10, [True] * 10 + [False] * 10)
    assert chain.protein.sequence == SEQUENCE


@pytest.mark.parametrize(
    ("text", "minimum", "message"),
    [
        (X_RAY + with_b_column(float), 70, "from an experiment"),
        (as_mmcif(X_RAY + with_b_column(float)), 70, "from an experiment"),
        (with_b_column(lambda number: 10 * number), 70, "run from 10 to 200"),
        (atoms(), 70, "every residue has 0"),
        (with_b_column(float), 0.7, "scale of 0 to 100"),
        (with_b_column(float), float("nan"), "scale of 0 to 100"),
    ],
    ids=["crystal", "mmcif crystal", "range", "constant", "fraction", "nan"],
)
def test_what_cannot_be_plddt_is_refused(text, minimum, message, write):
    with pytest.raises(InputError, match=message):
        read_labelled(write("x", text), min_plddt=minimum)


@pytest.mark.slow
@needs_mkdssp
def test_what_may_not_be_plddt_is_remarked_on(structures, inputs):
    with pytest.warns(InputWarning, match="as B-factors do"):
        read_labelled(structures / "control.pdb", min_plddt=30)
    with pytest.warns(InputWarning, match=r"no residue was masked in .*ppii"):
        read_labelled(inputs / "ppii.dssp", min_plddt=30)


def test_an_mmcif_file_without_atoms(write):
    with pytest.raises(InputError, match=r"x\.cif: the structure has no protein"):
        read_labelled(write("x.cif", "data_x\n_entry.id x\n"))


@pytest.mark.parametrize("character", ["\x01", "\x1b", "\x7f", "\u200b"])
@pytest.mark.parametrize("text", [atoms(), annotated_mmcif()], ids=["pdb", "cif"])
def test_an_invisible_character_in_an_atom_name_is_refused(text, character, write):
    line = text[: text.index(" CA ")].count("\n") + 1
    with pytest.raises(InputError, match=rf"U\+{ord(character):04X}") as caught:
        read_labelled(write("x", text.replace(" CA ", f" CA{character} ", 1)))
    assert caught.value.line == line


@pytest.mark.slow
def test_mmcif_may_hold_tabs_and_any_language(write, summary):
    text = annotated_mmcif().replace("_software.name dssp", "_software.name\tdssp\n_struct.title '2\u00a0Å'")
    assert summary(write("x.cif", text)) == summary(write("x.cif", annotated_mmcif()))


@needs_mkdssp
def test_a_pdb_file_may_end_with_the_dos_mark(write, summary):
    assert summary(write("x.pdb", atoms() + "\x1a")) == [("x_A", SEQUENCE, STATES, "1" * 20)]
