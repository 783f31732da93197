import io

import gemmi
import numpy as np
import pytest

from segmenter import InputError, InputWarning
from segmenter.io.entries import errors_at
from segmenter.io.structures.reader import first_model, is_structure, read_structure
from segmenter.io.text import open_text, peek
from tests.io.structures.ideal import SEQUENCE, as_mmcif, atoms, number_of, renumbered, rewritten, seqres

pytestmark = pytest.mark.filterwarnings("error::segmenter.InputWarning")

CLEAN = atoms()
OPEN = CLEAN.removesuffix("TER\n")
LINES = OPEN.splitlines(keepends=True)
NUMBERS = tuple(map(str, range(1, 21)))
GAPPED = atoms(missing=(15, 16))
MOVED = rewritten(OPEN, 30, lambda line: f"{float(line[30:38]) + 0.5:8.3f}")


def named(text, **names):
    return rewritten(text, 17, lambda line: names.get(line[17:20], "").ljust(4 * (line[17:20] in names)))


def molecule(name, number, *atom_names, record="HETATM"):
    return "".join(
        f"{record:<6}  900 {atom:^4} {name:<4}A{number:>4}    "
        f"{90 + 1.4 * index:8.3f}{10 * len(atom_names):8.3f}  90.000  1.00  0.00\n"
        for index, atom in enumerate(atom_names)
    )


def read_chains(text, name):
    with errors_at(name):
        chains, _ = read_structure(first_model(open_text(io.BytesIO(text.encode()))), name)
    return [chain.protein for chain in chains]


def sequences(text):
    return [protein.sequence for protein in read_chains(text, "x.pdb")]


SELENIUM = rewritten(CLEAN, 0, lambda line: "MET" in line and f"HETATM{line[6:17]}MSE")
SAME_CHAIN = {
    "clean": CLEAN,
    "amber": named(CLEAN, MET="NMET", ASN="CASN", GLU="GLH", LYS="LYN", ASP="ASH"),
    "charmm": named(CLEAN, GLU="GLUP", LYS="LSN", ASP="ASPP").replace(" O   ASN", " OT1 ASN"),
    "gromacs": named(CLEAN, GLU="GLUH", LYS="LYSH", ASN="ASN1").replace(" O   ASN", " OC1 ASN"),
    "modified": named(SELENIUM, SER="SEP", LYS="MLY"),
    "declared parent": "MODRES 1ABC ZZ9 A    2  SER\n" + named(CLEAN, SER="ZZ9"),
    "modified written last": "".join(
        sorted(SELENIUM.splitlines(keepends=True), key=lambda line: "MSE" in line)
    ),
    "all hetero": CLEAN.replace("ATOM  ", "HETATM"),
    "no elements": "".join(line[:54] + "\n" for line in LINES),
    "left-aligned atoms": rewritten(CLEAN, 12, lambda line: line[13:16] + " "),
    "old line numbers": rewritten(CLEAN, 72, lambda line: f"1ABC{line[7:11]}"),
    "six-digit serials": rewritten(CLEAN, 5, lambda line: str(100_000 + int(line[6:11]))),
    "overflowed serials": rewritten(CLEAN, 6, lambda line: "*****"),
    "atoms sorted by name": "".join(sorted(LINES, key=lambda line: (number_of(line), line[12:16]))),
    "oxygens last": "".join(sorted(LINES, key=lambda line: line[13] == "O")),
    "each atom twice": "".join(line * 2 for line in LINES),
    "hydrogens": "".join(line + line.replace(" N  ", "1HB ") * 2 * (" N  " in line) for line in LINES),
    "alpha carbons": "".join(line for line in LINES if " CA " in line),
    "solvent": CLEAN
    + molecule("TIP3", 1, "OH2", record="ATOM")
    + molecule("CA", 2, "CA")
    + molecule("POPC", "271a", "N"),
    "cofactor": OPEN + molecule("SAH", 21, "N", "CA", "C", "O"),
    "free amino acid": OPEN
    + molecule("GLU", 30, "N", "CA", "C", "O")
    + molecule("GLY", 900, "CA", record="ATOM"),
    "caps": molecule("ACE", 0, "C", "O") + OPEN + molecule("NME", 21, "N", "CA", "C", record="ATOM"),
    "dna": CLEAN + molecule("DA", 30, "P", "C1'", record="ATOM") + molecule("DG", 31, "P", record="ATOM"),
    "models": f"MODEL 1\n{CLEAN}ENDMDL\nMODEL 2\n{atoms('B')}ENDMDL\n",
    "models never ended": f"MODEL 1\n{OPEN}MODEL 1\n{MOVED}",
    "frames parted by END": f"{OPEN}END\n{MOVED}END\n",
    "pasted": "Our model\n\n" + "".join(f"  {line}" for line in LINES).replace(" ", "\N{NO-BREAK SPACE}"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "mmcif": as_mmcif(CLEAN),
    "mmcif of models": as_mmcif(f"MODEL 1\n{CLEAN}ENDMDL\nMODEL 2\n{atoms('B')}ENDMDL\n"),
    "mmcif under a title": "Our model\n" + as_mmcif(CLEAN),
    "mmcif without elements": as_mmcif(CLEAN).replace("_atom_site.type_symbol", "_atom_site.other"),
}


@pytest.mark.parametrize("way", SAME_CHAIN)
def test_a_chain_reads_the_same_however_it_was_written(way):
    assert is_structure(SAME_CHAIN[way][:4096])
    (protein,) = read_chains(SAME_CHAIN[way], "set/x.pdb.gz")
    assert (protein.id, protein.chain, protein.sequence, protein.numbers) == ("x_A", "A", SEQUENCE, NUMBERS)


@pytest.mark.parametrize(
    ("name", "side_chain", "letter"),
    [
        *((name, "", "H") for name in ("HID", "HIE", "HIP", "HSD", "HSE", "HSP", "HISE", "NHIE", "CHID")),
        *((name, "", "C") for name in ("CYX", "CYM", "CYS2", "CCYX")),
        ("HSE", "CB CG OG", "S"),
        ("ZZ9", "CB CG OD1 OD2", "D"),
        ("ZZ9", "CB", "X"),
        ("SEC", "", "U"),
    ],
)
def test_residue_names(name, side_chain, letter):
    extra = "".join(LINES[4].replace(" N   SER", f" {atom:<3} SER") for atom in side_chain.split())
    text = named("".join([*LINES[:8], extra, *LINES[8:]]), SER=name)
    assert sequences(text) == [f"M{letter}{SEQUENCE[2:]}"]


def test_a_two_letter_chain_name_is_not_part_of_a_residue_name():
    (protein,) = read_chains(rewritten(CLEAN, 20, lambda line: "HA"), "x")  # LYSH is also a residue
    assert (protein.chain, protein.sequence) == ("HA", SEQUENCE)


def test_a_long_chain_name_and_large_numbers_in_mmcif():
    structure = gemmi.read_pdb_string(CLEAN)
    structure[0][0].name = "heavy chain"
    for residue in structure[0][0]:
        residue.seqid.num += 123_000
    (protein,) = read_chains(structure.make_mmcif_document().as_string(), "x.cif")
    assert (protein.id, protein.chain, protein.numbers[0]) == ("x_heavy_chain", "heavy chain", "123001")


@pytest.mark.parametrize(
    ("change", "numbers"),
    [
        (lambda n: n - 11, ("-1", "0")),
        (lambda n: n + 50 * (n > 10), ("10", "61")),
        (lambda n: "  10A" if n == 11 else n, ("10", "10A")),
        (lambda n: min(n, 10), ("10", "10")),
        (lambda n: (n + 9989) % 10_000, ("9999", "0")),
        (lambda n: n + 9989, ("9999", "10000")),
        (lambda n: n + 9989 if n < 11 else f"A00{n - 11}", ("9999", "10000")),
    ],
    ids=["negative", "jump", "insertion", "lost insertion codes", "wrap", "five digits", "hybrid-36"],
)
def test_bonds_decide_and_numbers_are_kept(change, numbers):
    (protein,) = read_chains(renumbered(CLEAN, change), "x")
    assert (protein.sequence, protein.numbers[9:11]) == (SEQUENCE, numbers)


def test_a_chain_that_was_sorted_by_number_is_put_back_in_order():
    lines = renumbered(OPEN, lambda n: n + 1000 * (5 < n < 12)).splitlines(keepends=True)
    assert sequences("".join(sorted(lines, key=number_of))) == [SEQUENCE]


BLANK, FAR = atoms(" "), atoms(" ", shift=60)
TWO_MOLECULES = {
    "nothing between": (BLANK.removesuffix("TER\n") + FAR, ["x_A", "x_A_2"]),
    "numbered on": (BLANK + renumbered(FAR, lambda n: n + 20), ["x_A", "x_A_2"]),
    "one name": (CLEAN + renumbered(atoms(shift=60), lambda n: n + 20), ["x_A", "x_A_2"]),
    "files joined": (f"{OPEN}END\n{atoms('B', shift=60)}END\n", ["x_A", "x_B"]),
    "segments": (
        rewritten(OPEN, 72, lambda line: "PROA")
        + rewritten(renumbered(atoms(shift=60), lambda n: n + 40), 72, lambda line: "PROB"),
        ["x_PROA", "x_PROB"],
    ),
}


@pytest.mark.parametrize("way", TWO_MOLECULES)
def test_molecules_are_never_fused(way):
    text, ids = TWO_MOLECULES[way]
    assert [(protein.id, protein.sequence) for protein in read_chains(text, "x")] == [
        (name, SEQUENCE) for name in ids
    ]


def test_frames_with_nothing_between_them():
    with pytest.warns(InputWarning, match="only the first frame"):
        assert sequences(OPEN + MOVED + OPEN) == [SEQUENCE]


def test_a_trajectory_is_read_no_further_than_its_first_frame():
    frames = enumerate([f"MODEL 1\n{CLEAN}ENDMDL\n"] * 1000, 1)
    assert sequences(first_model(peek(frames))) == [SEQUENCE]
    assert len(list(frames)) > 900


@pytest.mark.parametrize(
    ("text", "filler"),
    [
        (GAPPED, "XX"),
        (GAPPED.replace("ATOM     57", "TER\nATOM     57"), "XX"),
        (renumbered(GAPPED, lambda n: n + 1000 * (n > 15)), "X"),
        (renumbered(GAPPED, lambda n: n - 2 * (n > 15)), "X"),
        (seqres(SEQUENCE[:14] + SEQUENCE[16:]) + GAPPED, "XX"),
        (seqres(SEQUENCE) + GAPPED, SEQUENCE[14:16]),
        (as_mmcif(seqres(SEQUENCE) + GAPPED), SEQUENCE[14:16]),
    ],
    ids=["numbered", "marked", "far", "numbered across", "modelled residues listed", "seqres", "entity"],
)
def test_a_gap_is_never_closed(text, filler):
    (protein,) = read_chains(text, "x")
    assert protein.sequence == SEQUENCE[:14] + filler + SEQUENCE[16:]
    assert [bool(number) for number in protein.numbers] == [True] * 14 + [False] * len(filler) + [True] * 4


@pytest.mark.slow
def test_any_missing_residues_are_found_in_the_full_sequence():
    random = np.random.default_rng(0)
    for _ in range(40):
        missing = set(random.choice(range(1, 21), random.integers(1, 12), replace=False).tolist())
        (protein,) = read_chains(seqres(f"EEL{SEQUENCE}KK") + atoms(missing=missing), "x")
        expected = tuple("" if int(number) in missing else number for number in NUMBERS)
        assert protein.numbers == ("", "", "", *expected, "", ""), missing


def test_a_full_sequence_that_does_not_fit_is_remarked_on():
    with pytest.warns(InputWarning, match="x_A differs .* only the modelled residues"):
        assert sequences(seqres("GS" + SEQUENCE.replace("K", "W", 1)) + CLEAN) == [SEQUENCE]


def test_a_header_without_atoms_yet_is_a_structure():
    assert is_structure("HEADER    TOXIN\n" + "REMARK   3 REFINEMENT\n" * 100)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ATOM\n",
        ">data_x\n_MKV\n",
        "data_set,sequence\na,MKV\n",
        f"TITLE a\nREMARK b\nREMARK c\n>a\n{CLEAN}",
    ],
    ids=["empty", "peptide", "fasta", "table", "titled fasta"],
)
def test_other_files_are_not_structures(text):
    assert not is_structure(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OPEN[:-40], "line 80: .*cut short"),
        (CLEAN.replace(LINES[2][30:38], "********", 1), "line 3: columns 31 to 54"),
        (CLEAN.replace(LINES[2][30:38], "     nan", 1), "line 3: columns 31 to 54"),
        (" ".join(LINES[0].split()), "line 1: .*blanks changed"),
        (CLEAN.replace(" CA ", " CÅ ", 1), "line 2: .*cannot hold 'Å'"),
        (renumbered(CLEAN, lambda n: "****"), "line 1: .*not a residue number"),
        (seqres(SEQUENCE).splitlines(keepends=True)[0] + CLEAN, "SEQRES lists 13 .* states 20"),
        (seqres(SEQUENCE) + CLEAN + seqres("MKV"), "SEQRES lists 23 .* states 3"),
        (molecule("HOH", 1, "O"), "no protein chain"),
        (as_mmcif(CLEAN).rstrip()[:-8], "line .*cut short"),
        (as_mmcif(CLEAN).replace("Cartn_y", "other"), "no column _atom_site.Cartn_y"),
    ],
    ids=range(11),
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=f"x.pdb.*{message}"):
        read_chains(text, "x.pdb")
