import gzip
import io
import random
import textwrap

import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from segmenter import InputError, InputWarning, Protein
from segmenter.io import read_proteins
from segmenter.io.residues import MAX_RESIDUES, looks_like_nucleotides
from segmenter.io.sequences.objects import as_protein, as_proteins
from tests.io.predictions import CHAIN

NUMBERED = """\
        1 mseellkkal elaeklgdpn gktvvvtieg
       31 dkvtyevngs peeareilrk waeehgaqps
"""
UNDER_A_RULER = """\
        10         20         30
MSEELLKKAL ELAEKLGDPN GKTVVVTIEG
        40         50         60
DKVTYEVNGS PEEAREILRK WAEEHGAQPS
"""


def read(sources, **options):
    if isinstance(sources, str):
        sources = io.BytesIO(sources.encode())
    skips, notes = [], []
    proteins = list(read_proteins(sources, on_skip=skips.append, on_note=notes.append, **options))
    return proteins, skips, notes


@pytest.mark.parametrize(
    "text",
    [
        NUMBERED,
        f"ORIGIN\n{NUMBERED}//\n",
        f">a\n{NUMBERED}",
        UNDER_A_RULER,
        UNDER_A_RULER.replace(" ", "\u00a0"),
        f"  >a\n\t{CHAIN[:7]} {CHAIN[7:30]}  \n\n; see >b\n{CHAIN[30:].lower()}\u200b\n\x1a",
        f">a\n{CHAIN}**\n",
        f">P1;a\nan invented chain\n{CHAIN}*\n",
        f">a\n{CHAIN}\n{'CHHE' * 15}\n",
    ],
)
def test_layout_is_not_sequence(text):
    proteins, skips, _ = read(text)
    assert ([protein.sequence for protein in proteins], skips) == ([CHAIN], [])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("MKV\nLA1G", "'1' on line 5 is not an amino acid"),
        ("MKVß", "'ß' on line 4"),
        ("MKV / GST", "several chains"),
        (f"MKV>{CHAIN}", "'>' on line 4"),
        ("--*", "no residues"),
        (f"Homo sapiens kinase\n{CHAIN}", "line 4 reads as words"),
        ("Met-Ser-Glu-Glu-Leu", "three-letter"),
        ("acgu" * 10, "nucleotides"),
        pytest.param("M" * (MAX_RESIDUES + 1), "limit of 1,000,000", id="just too long"),
        pytest.param(f"{CHAIN}\n" * 80_000, "limit of 1,000,000", id="far too long"),
    ],
)
def test_a_bad_record_is_skipped_once_and_its_neighbours_are_kept(body, reason):
    text = f">a\n{CHAIN}\n>bad\n{body}\n>c\nMKV\n"
    proteins, [skipped], _ = read(text)
    assert [(protein.id, protein.sequence) for protein in proteins] == [("a", CHAIN), ("c", "MKV")]
    assert (skipped.id, skipped.line) == ("bad", 3)
    assert reason in skipped.reason
    with pytest.raises(InputError, match="line 3: bad: "):
        read(text, strict=True)


def test_a_record_may_be_as_long_as_the_limit():
    [protein], _, _ = read(">a\n" + f"{CHAIN[:50]}\n" * (MAX_RESIDUES // 50))
    assert len(protein.sequence) == MAX_RESIDUES


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{CHAIN[:20]}\n{CHAIN}\n", "one chain or several"),
        ("these are my notes\n", "reads as words"),
        (f"a\t{CHAIN}\t{CHAIN}\n", "a table needs a heading row"),
        ("#NEXUS\nbegin data;\n", "NEXUS"),
        (" 2 4\na MKVW\nb MRVW\n", "PHYLIP"),
        ("DEFINITION  seqnum=1;seqlen=9\nFEATURES\n", "Prodigal"),
        ("# PSIPRED HFORMAT (PSIPRED V4.0)\n\nConf: 98\nPred: CC\n  AA: MK\n", "PSIPRED"),
        ("<html>\n<body>\nNotFound\n", "HTML"),
        ("##gff-version 3\nP0CG48\tUniProtKB\tChain\t1\t76\t.\t.\t.\tID=PRO_1\n", "UniProt's GFF"),
        ("@read\nACGT\n+\n>>>>\n", "FASTQ"),
        ("\x7fELF\x02\x01\x01\x00\n>a\nMKV\n", "binary"),
        ("; only a comment\n", "no sequences"),
    ],
)
def test_other_kinds_of_file_are_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        read(text)


@pytest.mark.parametrize("title", ["Sequences", "My favourite proteins, 2 of them"])
def test_a_title_above_the_first_header_is_not_a_protein(title):
    proteins, [skipped], _ = read(f"\n{title}\n>a\n{CHAIN}\n")
    assert ([protein.id for protein in proteins], skipped.line) == (["a"], 2)


def test_a_header_glued_to_a_sequence_starts_a_record():
    text = f">a\n{CHAIN}>b second\nMKV\n"
    proteins, _, [note] = read(text)
    assert [(protein.id, protein.sequence) for protein in proteins] == [("a", CHAIN), ("b", "MKV")]
    assert (note.kind, note.line) == ("glued header", 2)
    with pytest.raises(InputError, match="middle of a line"):
        read(text, strict=True)


def test_control_characters_in_a_header_become_blanks():
    [protein], _, _ = read("> a\tkinase\x01b\x1b[0m \nMKV\n")
    assert (protein.id, protein.description) == ("a", "kinase b [0m")


def test_records_and_line_numbers_hold_across_many_blocks():
    choose = random.Random(0)
    lines, expected = [], []
    for index in range(3000):
        sequence = "MLE" + "".join(choose.choices(CHAIN, k=choose.randrange(400)))
        expected.append((f"p{index}", sequence, len(lines) + 1))
        lines += [f">p{index} x", *textwrap.wrap(sequence, 70)]
    proteins, _, _ = read(io.BytesIO(gzip.compress("\r\n".join(lines).encode(), 1)))
    assert [(protein.id, protein.sequence, protein.line) for protein in proteins] == expected


def test_ids_stay_distinct_across_files_and_against_generated_names(tmp_path):
    (tmp_path / "one.fa").write_text(">a\nMKV\n>a_dup2\nMKV\n>A\nMKV\n")
    (tmp_path / "two.fa").write_text(">a\nMKV\n>a\nMKV\n>a_dup3\nMKV\n")
    proteins, _, notes = read([tmp_path / "one.fa", tmp_path / "two.fa"])
    assert [protein.id for protein in proteins] == ["a", "a_dup2", "A", "a_dup3", "a_dup4", "a_dup3_dup2"]
    assert "two.fa, line 1" in str(notes[0])
    assert "one.fa, line 1" in str(notes[0])


def test_an_empty_file_among_others_is_only_noted(inputs):
    sources = [inputs / "empty.fa", inputs / "plain.fa"]
    proteins, _, [note] = read(sources)
    assert (len(proteins), note.kind) == (1, "empty file")
    with pytest.raises(InputError, match=r"empty\.fa"):
        read(sources, strict=True)


def test_without_callbacks_skips_are_warnings(inputs):
    with pytest.warns(InputWarning, match="line 1: skipped none"):
        assert len(list(read_proteins(inputs / "empty_record.fa"))) == 1


def test_nucleotides_are_recognised_at_any_base_composition():
    choose = random.Random(1)
    for gc in (0.2, 0.5, 0.75):
        for _ in range(100):
            bases = "".join(choose.choices("GCATNR", [gc, gc, 1 - gc, 1 - gc, 0.1, 0.01], k=120))
            assert looks_like_nucleotides(bases)
            assert looks_like_nucleotides(bases.replace("T", "U"))
    assert looks_like_nucleotides("TTAGGG" * 10)


@pytest.mark.parametrize(
    "repeat",
    ["GAGAGS", "GA", "A", "AAT", "GGAGQGGYGAAAAAA", "GGNGGAGGAGGT", "GAGAGAGAGTGACG", "TCTNSQHCVKAN"],
)
def test_proteins_rich_in_glycine_and_alanine_are_not_nucleotides(repeat):
    assert not looks_like_nucleotides(repeat * 12)


def test_as_protein_takes_strings_and_biopython_objects():
    record = SeqRecord(Seq(CHAIN.lower() + "*"), id="a", description="a first chain")
    assert (as_protein(record).id, as_protein(record).description) == ("a", "first chain")
    for item in (CHAIN, NUMBERED, f">a\r\n{CHAIN}", Seq(CHAIN), SeqRecord(Seq(CHAIN)), record):
        assert as_protein(item).sequence == CHAIN
    assert as_protein(Protein("a", CHAIN.lower())).sequence == CHAIN
    with pytest.warns(InputWarning, match="2 gaps"):
        assert as_protein("MK--V").sequence == "MKV"


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ("", "no residues"),
        (Seq(None, length=5), "no residues"),
        (Protein("a", "MK?"), "not an amino acid"),
        ("proteins.fasta", "file name"),
        (">a\nMKV\n>b\nMKV", "2 records"),
        ("ACGT" * 10, "nucleotides"),
        ([CHAIN, CHAIN[:30]], "predict_many takes several"),
        (("MKV", "GST"), "predict_many takes several"),
    ],
)
def test_as_protein_refuses_what_cannot_be_predicted(item, reason):
    with pytest.raises(InputError, match=reason):
        as_protein(item)


def test_as_proteins_names_bare_sequences_and_reports_bad_ones():
    records, skips = [CHAIN, "MK?", ("b", "MKV"), Seq(CHAIN), ["c", None], Protein("d", "")], []
    assert [protein.id for protein in as_proteins(records, skips.append)] == ["sequence_1", "b", "sequence_4"]
    assert [skipped.id for skipped in skips] == ["sequence_2", "c", "d"]
    with pytest.raises(InputError, match=r"sequence_2: '\?' is not an amino acid"):
        list(as_proteins(records))


def test_a_pair_of_sequences_is_not_an_id_and_a_sequence():
    with pytest.raises(InputError, match="holds two sequences"):
        list(as_proteins([(CHAIN, CHAIN[:30])]))
    assert [protein.id for protein in as_proteins([(CHAIN, CHAIN)])] == [CHAIN]


def test_a_protein_is_trusted_not_to_be_nucleotides():
    protein = Protein("a", "ACGT" * 10)
    assert as_protein(protein) is protein
