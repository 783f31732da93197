"""Files of several alignments, queries in any row, samples of deep alignments, and `aligned`."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from Bio import Align, AlignIO
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from segmenter import InputError, Protein
from segmenter.io import limits
from segmenter.profiles import read_profile
from segmenter.profiles.files import ProfileFile, profile_of_alignment
from tests.io.reading import THIOREDOXIN, UBIQUITIN, read
from tests.profiles.test_alignments import family

ROWS = {"a": "MK--VW" * 15, "b": "MRGSI-" * 15, "c": "-KG-VW" * 15}
BIOPYTHON = MultipleSeqAlignment([SeqRecord(Seq(row), name, description="") for name, row in ROWS.items()])


def as_fasta(rows):
    return "".join(f">r{number}\n{row}\n" for number, row in enumerate(rows))


def as_blocks(rows, title, end=""):
    blocks = [
        "".join(f"r{number} {row[start : start + 50]}\n" for number, row in enumerate(rows))
        for start in range(0, len(rows[0]), 50)
    ]
    return "\n".join([f"{title}\n", *blocks]) + end


LAYOUTS = {
    "fasta": as_fasta,
    "stockholm": lambda rows: as_blocks(rows, "# STOCKHOLM 1.0", "//\n"),
    "clustal": lambda rows: as_blocks(rows, "CLUSTAL W (1.83) multiple sequence alignment"),
}


@pytest.mark.parametrize(
    "text",
    [
        ">q\nMKVW\n>h\nMRgsI-\n",
        "#4\t1\n>q\nMKVW\n>h\nMRI-\n",
        ">q\nMKVW\n>h\nMRI-\n\0",
        ">ss_pred\nCCCC\n>q\nMKVW\n>h\nMRI-\n",
        ">q\nMKVW\n>h\t51\t0.5\t1.2E-10\t0\t2\t4\t0\t2\t3\nMRI-\n",
        ">q\nMKVW\n\0>q\nMKVW\n>h\nMRI-\n\0",
    ],
)
def test_a3m_is_told_by_its_content(text):
    result = read(text)
    assert (result.ids, result.proteins[0].depth, result.kinds) == (["q"], 2, ["query only"])


def test_unaligned_proteins_are_not_an_alignment_for_their_name(inputs, tmp_path):
    assert read(shutil.copy(inputs / "multi.fa", tmp_path / "x.aln")).ids == ["a", "b"]


def test_masked_proteins_are_not_taken_for_a3m():
    assert read(">a\nMKVW\n>b\nMRqqqqIL\n>c\nMKssWWL\n").ids == ["a", "b", "c"]


@pytest.mark.parametrize(
    "join",
    [
        lambda a, b: f"\0{as_fasta(a)}\0{as_fasta(b)}\0",
        lambda a, b: f"#120\t1\n{as_fasta(a)}#70\t2\n{as_fasta(b)}",
        lambda a, b: LAYOUTS["stockholm"](a) + LAYOUTS["stockholm"](b),
        lambda a, b: LAYOUTS["clustal"](a) + LAYOUTS["clustal"](b),
    ],
)
def test_each_of_several_alignments_is_as_it_is_alone(join):
    families = family(5), family(7, length=70, seed=1)
    proteins = read(join(*families), needs_profile=True).proteins
    file = ProfileFile(io.BytesIO(join(*families).encode()))
    for protein, rows in zip(proteins, families, strict=True):
        alone = read_profile(io.BytesIO(as_fasta(rows).encode()))
        assert (protein.sequence, protein.depth) == (rows[0], len(rows))
        np.testing.assert_array_equal(protein.profile, alone.profile)
        np.testing.assert_array_equal(file.attach(Protein("x", rows[0])).profile, alone.profile)
    with pytest.raises(InputError, match="none of the 2 alignments"):
        file.attach(Protein("x", UBIQUITIN))


def test_a_complex_is_split_into_its_chains():
    text = "#3,2\t1,2\n>101\t102\nMKVWY\n>x\ty\nMgRIss-F\n>101\nMKV--\n>z\n-RV--\n>102\n---WY\n"
    assert [protein.alignment for protein in read(text).proteins] == [
        (("101", "MKV"), ("x", "MgRI"), ("z", "-RV")),
        (("102", "WY"), ("y", "ss-F")),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#3,3\t1,1\n>101\t102\nMKVWY\n", "should have 6 residues, but the query has 5"),
        (">101\t102\nMKVWY\n>x\ty\nMRI-F\n", "could be one chain, or the joined chains"),
        (">101\t102\nMKVWY\n", "could be one chain, or the joined chains"),
        ("#2,2\t1,1\n>101\t102\nMKaVW\n>x\ty\nMRIWY\n", "x has 5 match columns"),
        ("#5\t1\n>q\nMK/VW\n", "joins several chains"),
        ("#4\t1\n>q\nMKVW\n>h\nMRI-\n>other\nMKVWYL\n", "damaged, or it is another protein"),
        ("HMMER3/f [3.3]\n", "HMMER"),
    ],
)
def test_what_is_not_one_chain_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("layout", ["fasta", "stockholm", "clustal"])
@pytest.mark.parametrize("name", ROWS)
def test_any_row_may_be_the_query(layout, name):
    query = Protein("mine", ROWS[name].replace("-", ""))
    reordered = as_fasta([ROWS[name], *(row for other, row in ROWS.items() if other != name)])
    expected = read_profile(io.BytesIO(reordered.encode())).profile
    text = format(BIOPYTHON, layout)
    for protein in (
        ProfileFile(io.BytesIO(text.encode())).attach(query),
        profile_of_alignment(AlignIO.read(io.StringIO(text), layout), query),
        profile_of_alignment(Align.read(io.StringIO(text), layout), query),
    ):
        assert (protein.id, protein.depth) == ("mine", 3)
        np.testing.assert_array_equal(protein.profile, expected)


def test_an_alignment_without_the_query_is_refused():
    with pytest.raises(InputError, match="does not match mine: at position 2"):
        profile_of_alignment(BIOPYTHON, Protein("mine", UBIQUITIN))


@pytest.mark.parametrize(
    "text", [">q\nMKVW*\n>h\nMRI--\n", ">q\nMKVWX\n>h\nMRI--\n", ">q\nMKVW\n>h\nMRI-*\n"]
)
def test_a_final_stop_that_was_searched_with_is_no_residue(text):
    protein = ProfileFile(io.BytesIO(text.encode())).attach(Protein("q", "MKVW"))
    assert [row for _, row in protein.alignment] == ["MKVW", "MRI-"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("jackhmmer"), reason="needs jackhmmer")
def test_what_jackhmmer_writes_for_two_queries_with_stops(tmp_path):
    queries = {"ubq": UBIQUITIN, "trx": THIOREDOXIN}
    (tmp_path / "q.fa").write_text("".join(f">{name}\n{row}*\n" for name, row in queries.items()))
    (tmp_path / "db.fa").write_text(as_fasta(row[3:].replace("L", "I") for row in queries.values()))
    for rounds in "12":
        command = ["jackhmmer", "--cpu", "1", "-N", rounds, "-A", "out", "q.fa", "db.fa"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        for result in (read(tmp_path / "out"), read(tmp_path / "q.fa", profile=tmp_path / "out")):
            assert dict(zip(result.ids, result.sequences, strict=True)) == queries
            assert [protein.profile.shape for protein in result.proteins] == [(76, 20), (109, 20)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("limit", "value"), [("MAX_HELD_ROWS", 100), ("MAX_HELD_TEXT", 12_000)])
def test_a_deep_alignment_is_sampled_evenly_with_a_note(layout, limit, value, monkeypatch, tmp_path):
    rows = family(300)
    path = tmp_path / "deep.aln"
    path.write_text(LAYOUTS[layout](rows))
    whole = read_profile(path)
    monkeypatch.setattr(limits, limit, value)
    result = read(path, needs_profile=True)
    [protein] = result.proteins
    assert [row for _, row in protein.alignment] == rows[::4]
    assert "75 of its 300 rows" in result.notes[-1].message
    assert np.corrcoef(protein.profile.ravel(), whole.profile.ravel())[0, 1] > 0.9
    unsampled = Protein("r7", rows[7].replace("-", ""))
    assert ProfileFile(path).attach(unsampled).alignment[0][0] == "r7"
    with pytest.raises(InputError, match="for --aligned"):
        read(path, aligned=True)


@pytest.mark.parametrize("layout", ["fasta", "stockholm", "clustal", "pir"])
def test_aligned_rows_keep_their_columns(layout):
    pir = "".join(f">P1;{name}\nTITLE\n{row}*\n" for name, row in ROWS.items())
    result = read(pir if layout == "pir" else format(BIOPYTHON, layout), aligned=True)
    assert (result.ids, result.notes) == (list(ROWS), [])
    for protein in result.proteins:
        row = ["-"] * protein.width
        for column, letter in zip(protein.columns, protein.sequence, strict=True):
            row[column - 1] = letter
        assert "".join(row) == ROWS[protein.id]


@pytest.mark.parametrize(
    "text", [">q\nMKVW\n>h\nMRgsI-\n>i\nMKaVWl\n", ">q\nMK..VW.\n>h\nMRgsI-.\n>i\nMKa.VWl\n"]
)
def test_insertions_get_columns_of_their_own(text):
    proteins = read(text, aligned=True, needs_profile=True).proteins
    assert [(p.sequence, p.columns, p.width, p.profile.shape[0]) for p in proteins] == [
        ("MKVW", (1, 2, 5, 6), 7, 4),
        ("MRGSI", (1, 2, 3, 4, 5), 7, 5),
        ("MKAVWL", (1, 2, 3, 5, 6, 7), 7, 6),
    ]


def test_clustal_with_counts_and_names_cut_to_the_same():
    text = "MUSCLE (3.8) alignment\n\n\nx  MK- 2\nx  MRG 3\n   *: \n\nx  VW 4\nx  -- 3\n     \n"
    result = read(text, aligned=True)
    assert (result.ids, result.sequences) == (["x", "x_dup2"], ["MKVW", "MRG"])


def test_aligned_takes_mutants_and_skips_an_empty_row_but_refuses_other_files(inputs):
    result = read(">wt\nMKVW\n>K2P\nMPVW\n>none\n----\n", aligned=True)
    assert (result.ids, [skipped.id for skipped in result.skips]) == (["wt", "K2P"], ["none"])
    for name, message in [("multi.fa", "40 columns"), ("width4.pssm", "no rows"), ("no_header.fa", "needs")]:
        with pytest.raises(InputError, match=message):
            read(inputs / name, aligned=True)
