"""What other programs put among the residues of FASTA: annotation, titles, stops and modifications."""

import random

import pytest

from segmenter import load_model
from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import write_predictions
from tests.io.reading import THIOREDOXIN, UBIQUITIN, read, wrapped

DSSP = "CEEEEEETTSCEEEEECCTTSBHHHHHHHHHHHHCCCGGGEEEEETTEECCTTSBTGGGTCCTTCEEEEEECCSCC"
THREE = DSSP.translate(str.maketrans("GBTS", "HECC"))
TRACKS = {
    "DeepTMHMM, globular": "I" * 76,
    "DeepTMHMM, outside": "S" * 20 + "O" * 56,
    "DeepTMHMM, barrel": "S" * 20 + "P" * 16 + "B" * 10 + "O" * 10 + "B" * 10 + "P" * 10,
    "TMHMM": "i" * 20 + "M" * 23 + "o" * 33,
    "SignalP": "L" * 18 + "O" * 58,
    "Phobius": "nnnnnhhhhhhhhhhhcccccC" + "O" * 54,
    "TMbed": "." * 20 + "H" * 21 + "." * 14 + "h" * 21,
    "DSSP": DSSP,
    "DSSP with dashes": DSSP.replace("C", "-"),
    "DSSP with blanks": DSSP.replace("C", " "),
    "DSSP with blanks, trimmed": DSSP.replace("C", " ").rstrip(),
    "DSSP with tildes": DSSP.replace("C", "~"),
    "DSSP with loops": DSSP.replace("C", "L"),
    "JPred": THREE.replace("C", "-"),
    "ProtT5": THREE.replace("C", "L"),
    "lower case": THREE.lower(),
    "burial": "ebebebeeeeeebebebeeeeebeebeeebeeeeebeeeebebbbeeeebeeeeebeebebeeeeebebebeeeee",
    "disorder": "D" * 10 + "-" * 60 + "D" * 6,
    "DISOPRED": "*" * 10 + "." * 60 + "*" * 6,
    "states and confidence": f"{THREE}\n{'9876' * 19}",
    "states and disorder": f"{THREE}\n{'D' * 6 + 'O' * 70}",
}


@pytest.mark.parametrize("kind", TRACKS)
@pytest.mark.parametrize("stop", ["", "*"])
def test_annotation_under_a_sequence_is_ignored_with_a_warning(kind, stop):
    result = read(f">a\n{UBIQUITIN}{stop}\n{TRACKS[kind]}\n")
    assert (result.sequences, result.skips) == ([UBIQUITIN], [])
    assert "states line" in result.kinds


@pytest.mark.parametrize("kind", ["DeepTMHMM, globular", "TMHMM", "DSSP", "JPred"])
@pytest.mark.parametrize("width", [38, 50, 60])
def test_annotation_may_be_wrapped(kind, width):
    residues, track = wrapped(UBIQUITIN, width), wrapped(TRACKS[kind], width)
    by_turns = "\n".join(f"{a}\n{b}\n" for a, b in zip(residues.split(), track.split(), strict=True))
    for body in (residues + track, residues + TRACKS[kind], by_turns):
        assert read(f">a\n{body}\n>b\n{body}").sequences == [UBIQUITIN] * 2


@pytest.mark.slow
@pytest.mark.parametrize("targets", ["ss3", "ss8", "burial", "disorder", "topology", "angles", "all"])
def test_our_own_lines_of_states_are_never_residues(targets, tmp_path):
    chains = [UBIQUITIN, THIOREDOXIN]
    write_predictions(load_model().predict_many(chains, targets=targets), tmp_path / "own.fas")
    assert read((tmp_path / "own.fas").read_text()).sequences == chains


def test_annotation_that_is_cut_short_is_not_residues(inputs):
    result = read((inputs / "topology.3line").read_text()[:-100])
    assert (result.ids, [skipped.id for skipped in result.skips]) == (["p1"], ["p2"])


def test_a_file_of_annotated_records_settles_the_doubtful_ones():
    clear = f">a\n{UBIQUITIN}\n{THREE}\n"
    text = f"{clear}>helix\n{UBIQUITIN[:60]}\n{'H' * 60}\n>short\nMK\nCC\n{clear}"
    assert read(text).sequences == [UBIQUITIN, UBIQUITIN[:60], "MK", UBIQUITIN]


@pytest.mark.parametrize(
    "body", [f"{UBIQUITIN[:60]}\n{'H' * 30}{'E' * 30}", f"{UBIQUITIN}\n{TRACKS['TMHMM'][:-3].upper()}"]
)
def test_a_doubtful_line_is_refused_with_both_readings(body):
    result = read(f">a\n{body}\n")
    assert result.sequences == []
    assert "line 3 could be annotation of the sequence above it, or more residues" in result.skips[0].reason


@pytest.mark.parametrize("tail", ["GGGGS" * 12, "S" * 60, "H" * 6, "CSGGCGSSCG" * 6, "-" * 50 + "GGSSE-----"])
def test_a_repetitive_last_line_in_a_wrapped_file_is_residues(tail):
    text = f">a\n{wrapped(THIOREDOXIN)}>b\n{wrapped(UBIQUITIN[:60] + tail)}"
    assert read(text).sequences == [THIOREDOXIN, UBIQUITIN[:60] + tail.replace("-", "")]


def test_random_proteins_are_read_whole_at_any_width():
    choose = random.Random(0)
    for _ in range(300):
        width = choose.randrange(10, 130)
        length = width * choose.randint(1, 6) - choose.choice([0, 0, 3])
        sequence = "".join(choose.choices(AMINO_ACIDS, k=length))
        assert read(f">a\n{wrapped(sequence, width)}").sequences == [sequence]


def test_annotation_in_records_of_its_own_is_skipped():
    text = f">1UBQ:A:sequence\n{UBIQUITIN}\n>1UBQ:A:secstr\n{DSSP.replace('C', ' ')}\n"
    result = read(f"{text}>b\n{UBIQUITIN}\n>b_states\n{THREE}\n")
    assert result.ids == ["1UBQ:A:sequence", "b"]
    assert [skipped.id for skipped in result.skips] == ["1UBQ:A:secstr", "b_states"]


@pytest.mark.parametrize(
    "title", ["THIOREDOXIN", "", "thioredoxin - E. coli", "sequence:trx:::::::0.00: 0.00", "TRX", "#1"]
)
@pytest.mark.parametrize("remarks", ["", "C;Species: Escherichia coli\nA;Note: invented\n"])
def test_a_pir_title_is_the_description(title, remarks):
    result = read(f">P1;trx\n{title}\n{wrapped(THIOREDOXIN + '*')}{remarks}\n>F1;b\nPIECE\n MQIFV KTLTG*\n")
    assert [(p.id, p.description, p.sequence) for p in result.proteins] == [
        ("trx", title, THIOREDOXIN),
        ("b", "PIECE", "MQIFVKTLTG"),
    ]


@pytest.mark.parametrize("body", [wrapped(THIOREDOXIN + "*"), f"THIOREDOXIN\n{THIOREDOXIN}\n"])
def test_a_pir_title_that_could_be_residues_is_refused(body):
    assert "a title if this is PIR, and residues if it is FASTA" in read(f">P1;a\n{body}").skips[0].reason


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        (">a\nMK.LV.\n", ["MK*LV"]),
        (">a\nMK.\nLV\n>b\nMKLVW.\n", ["MK*LV", "MKLVW"]),
        (">a\nM.K.L.V.\n>b\nM.KL..V\n", ["M*K*L*V", "M*KL**V"]),
        (">a\nMK.LV\n>b\nMKQLV\n", ["MKLV", "MKQLV"]),
        (">a\nMK.LV\n>b\nM-KQLVW\n", ["MKLV", "MKQLVW"]),
        (">a\nMK...LV\n", ["MKLV"]),
        (">a # 2 # 13 # 1 # ID=1_1;partial=00\nMKLV*\n", ["MKLV"]),
        (">a_1 six frames\nMK**LVX\n", ["MK**LVX"]),
    ],
)
def test_a_dot_is_a_stop_unless_the_file_is_gapped(text, sequences):
    assert read(text).sequences == sequences


@pytest.mark.parametrize("filler", ["\n", "  \r\n", "# remark\n"])
def test_millions_of_lines_of_nothing_are_no_record(filler):
    count = 5_000_000 // len(filler)
    result = read(f"{filler * count}>a\n{UBIQUITIN}\n" + "\n" * 5_000_000 + ">b\nMKV\n")
    assert (result.sequences, result.skips) == ([UBIQUITIN, "MKV"], [])
    assert result.proteins[0].line == count + 1


@pytest.mark.parametrize(
    ("peptide", "named"),
    [
        ("H-GIGAVLKVL-OH", "'H'"),
        ("GIGAVLKVL-NH2", "'NH2'"),
        ("FITC-Ahx-YGRKKRRQRRR", "'FITC'"),
        ("TAMRA-YGRKKRRQRRR", "'TAMRA'"),
        ("biotin-ygrkkrrqrrr", "'biotin'"),
        ("Stearyl-YGRKKRRQRRR", "'Stearyl'"),
        ("BODIPY - YGRKKRRQRRR", "'BODIPY'"),
        ("DEVD-pNA", "'pNA'"),
        ("YGRKKRRQRRRamide", "'amide'"),
        ("AcSDKPW", "'Ac'"),
        ("DADEpYLIPQQG", "'pY'"),
        ("ARTKQTARKacSTGG", "'Kac'"),
        ("H-Tyr-Gly-Gly-Phe-Leu-Arg-Arg-OH", "three-letter"),
        ("Tyr-D-Ala-Gly-Phe-Aib-Arg-Arg", "three-letter"),
        ("Gly-Gly-Ser", "three-letter"),
        ("H-G-I-G-K-F-L-H-S-OH", "'OH'"),
        ("Biotin-Ahx-Ahx-YGRKK-GS-GS-K-amide", "'Biotin'"),
        ("N-GIGKFLHSAKKF-C", "'N'"),
        ("GIGK-D-Ala-KKF", "'Ala'"),
        ("HAibEGTFTSDV", "'Aib'"),
        ("GIGKSphAKKF", "'Sph'"),
        ("DEVD-FMK", "'FMK'"),
        ("PEPS[+80]IDEK", "modification"),
        ("K.TITLEVEPSDTIENVK.-", "flanking"),
        ("[R].TLSDYNIQK.[E]", "flanking"),
        ("R.TLSDYNIQK", "flanking"),
    ],
)
@pytest.mark.parametrize("layout", [">a\n{}\n>b\nMKVL\n", "id,peptide\na,{}\nb,MKVL\n"])
def test_what_is_written_beside_a_peptide_is_never_residues(peptide, named, layout):
    result = read(layout.format(peptide))
    [skipped] = result.skips
    assert (result.sequences, skipped.id, named in skipped.reason) == (["MKVL"], "a", True)


@pytest.mark.parametrize(
    "row",
    ["MQIFvKTL", "M*V", "mgsshhhhhhpSMQIFV", "MQ-IFVKTL", "H--QIFVKTL", "mqpsifv", "MAL-W-H-RL-ALA-P-LL"],
)
def test_marked_residues_and_gaps_are_no_modification(row):
    assert read(f">a\n{row}\n").sequences == [row.upper().replace("-", "")]


def test_a_comment_or_a_position_is_no_modification():
    assert read(f">a\n; from pET-28\n{UBIQUITIN}\n>b\n1 MK-VLAGSTW\n").sequences == [UBIQUITIN, "MKVLAGSTW"]
