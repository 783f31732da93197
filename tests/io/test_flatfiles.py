import io

import pytest
from Bio import SeqIO

from segmenter import InputError
from segmenter.io import read_proteins
from tests.io.flat_files import GENBANK, GENPEPT, UNIPROT


def read(text):
    skips = []
    proteins = read_proteins(io.BytesIO(text.encode()), on_skip=skips.append)
    return [(protein.id, protein.sequence, protein.line) for protein in proteins], skips


def test_each_coding_feature_is_a_protein_or_a_skip():
    proteins, [skipped] = read(GENBANK)
    assert proteins == [("ZZA00001.1", "MKVL", 7), ("ZZ000001.1_cds3", "MW", 15)]
    assert (skipped.id, skipped.line, skipped.reason) == ("Z_2", 12, "the CDS feature has no /translation")


def test_embl_gives_what_genbank_gives():
    embl = SeqIO.read(io.StringIO(GENBANK), "genbank").format("embl")
    assert [protein[:2] for protein in read(embl)[0]] == [protein[:2] for protein in read(GENBANK)[0]]


def test_protein_entries_are_read_as_pasted_and_saved_on_windows():
    text = "\ufeffA title\n" + (GENPEPT + "\n" + UNIPROT).replace("\n", "\r\n").replace(" ", "\u00a0")
    assert read(text) == ([("ZZA00002.1", "MSEELLKKALEL", 2), ("X0TST1", "MSEELLKKALEL", 13)], [])


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (GENPEPT.replace("kal el", "kal"), "declares 12 residues but has 10"),
        (UNIPROT.replace("OX ", "ZZ "), "malformed"),
        (GENBANK.replace("CDS ", "gene"), "no CDS feature"),
        (GENPEPT.replace("LOCUS", "L0CUS"), "does not start with"),
    ],
)
def test_a_bad_entry_is_skipped(entry, reason):
    proteins, [skipped] = read(entry + UNIPROT)
    assert len(proteins) == 1
    assert reason in skipped.reason


@pytest.mark.parametrize("entry", [GENBANK, GENPEPT, UNIPROT])
@pytest.mark.parametrize("following", ["", UNIPROT])
def test_an_entry_cut_short_is_an_error(entry, following):
    with pytest.raises(InputError, match="line 1: the entry has no closing //"):
        read(entry.removesuffix("//\n") + following)


@pytest.mark.parametrize(
    "opening",
    [
        "LOCUS       NODE_1_length_360_cov_41.902113360 bp   DNA linear\n03-MAR-2025\nVERSION\n",
        "LOCUS       contig_1                 360 bp    DNA     circular BCT 03-MAR-2025\n"
        "COMMENT     Annotated with Bakta\n            ##Genome Annotation Summary:##\n",
        "LOCUS       Exported File           360 bp ds-DNA     circular SYN 3-MAR-2025\n",
        "LOCUS\tpET 28a (copy)\t360 bp\n",
    ],
)
def test_annotation_programs_and_plasmid_editors_bend_the_opening(opening):
    features = GENBANK[GENBANK.index("FEATURES") :]
    assert [sequence for _, sequence, _ in read(opening + features)[0]] == ["MKVL", "MW"]


def test_a_malformed_feature_spoils_only_itself():
    proteins, skips = read(
        GENBANK.replace('"ZZA00001.1"', '"ZZA00001.1\n                     /note="').replace('L"', "L")
    )
    assert ([sequence for _, sequence, _ in proteins], skips[0].line) == (["MW"], 7)


def test_a_protein_entry_whose_name_runs_into_its_length():
    entry = "LOCUS       a_long_name_of_chain_712 aa linear\n" + GENPEPT.partition("\n")[2]
    assert read(entry) == ([("ZZA00002.1", "MSEELLKKALEL", 1)], [])


@pytest.mark.parametrize(
    "first_line",
    [
        "ID   ZZ00001; SV 1; linear; protein; PRT; SYN; 56 AA.",
        "ID   ZZ00001       STANDARD;      PRT;   56 AA.",
        "ID   ZZ00001  PRT; 56 AA",
    ],
)
def test_a_protein_in_embl_format(inputs, first_line):
    path = inputs / "patent_protein.embl"
    entry = "\n".join([first_line, *path.read_text().split("\n")[1:]])
    [(name, sequence, _)], _ = read(entry)
    assert (name.split(".")[0], sequence) == ("ZZ00001", SeqIO.read(path, "embl").seq)
    assert "declares 56 residues but has 50" in read(entry.replace(" TFTVTE", ""))[1][0].reason


def test_the_description_says_that_a_protein_is_not_whole():
    text = UNIPROT.replace("OS ", "DE   Flags: Fragment;\nOS ") + GENPEPT.replace(
        "protein.", "protein, partial."
    )
    uniprot, genpept = read_proteins(io.BytesIO(text.encode()))
    assert uniprot.description.endswith("Flags: Fragment;")
    assert genpept.description.endswith(", partial")
