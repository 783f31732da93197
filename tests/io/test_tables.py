"""Sequences from spreadsheets and from Python's containers."""

import io
from pathlib import Path

import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from segmenter import InputError, Protein
from segmenter.io.sequences.objects import as_proteins
from tests.io.reading import THIOREDOXIN, UBIQUITIN, read, wrapped

BOTH = [("ubq", UBIQUITIN), ("trx", THIOREDOXIN)]


@pytest.mark.parametrize(
    "layout",
    [
        "id,sequence\nubq,{0}\ntrx,{1}",
        "\ufeffSequence;ID\r\n{0};ubq\r\n;\r\n{1};trx\r\n;\r\n",
        'sep=;\n"Name";"Protein sequence (aa)"\n"ubq";"{0}"\n"trx";"{1}"\n',
        "Sequences,,\nordered in May,,\n,,\n,id,seq\n,ubq,{0}\n,trx,{1}\n",
        'Entry\tEntry Name\tProtein names\tSequence\nubq\tU\t"5\' end" binder\t{0}\ntrx\tT\tb, c\t{1}\n',
        "id, DNA sequence, AA sequence\n>ubq, ATG, {0} \n>trx, ATG, {1}*\n",
        "```csv\nid,sequence,mass\n,,kDa\nubq\0,{0},9\ntrx,{1},12\n```\n",
        "# exported\n#id\tsequence\nubq\t{0}\n# second lot\n#id\tsequence\ntrx\t{1}\n",
        'id,sequence\nubq,"{2}"\ntrx,">trx\n{1}"\n',
    ],
)
def test_a_table_as_it_is_saved(layout):
    result = read(layout.format(UBIQUITIN, THIOREDOXIN, wrapped(UBIQUITIN)), strict=True)
    assert list(zip(result.ids, result.sequences, strict=True)) == BOTH


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")])
def test_what_pandas_writes(separator, encoding):
    frame = pd.DataFrame({"id": ["heavy chain", "é"], "sequence": [UBIQUITIN, "MKV"], "description": "a, b"})
    result = read(io.BytesIO(frame.to_csv(sep=separator).encode(encoding)))
    assert [(p.id, p.description, p.line) for p in result.proteins] == [
        ("heavy_chain", "a, b", 2),
        ("é", "a, b", 3),
    ]


def test_a_column_of_peptides_is_not_one_chain():
    result = read("sequence\nMKVLW\nMRVLW\n")
    assert (result.ids, result.sequences) == (["sequence_1", "sequence_2"], ["MKVLW", "MRVLW"])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("b,", "no residues"),
        ("b,NA", "missing value"),
        ("b,None", "missing value"),
        ("b,MKVLAAGDEW LLK mutant", "reads as words"),
        ("b,MKVLAAGDEWLLK mutant", "reads as words"),
        ("b,chain,MKV", "3 cells under 2 headings"),
        ("b,MKV?GST", "on line 3 is not an amino acid"),
    ],
)
def test_a_bad_row_is_skipped_with_its_line(row, reason):
    result = read(f"id,sequence\na,MKV\n{row}\nc,MRV\n")
    [skipped] = result.skips
    assert (result.ids, skipped.id, skipped.line) == (["a", "c"], "b", 3)
    assert reason in skipped.reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("id,heavy_seq,light_seq\na,MKV,MRV\n", "line 1: .* column 'heavy_seq' or of 'light_seq'"),
        ('id,sequence\n"a,MKV\nb,MRV\n', "line 2: .* quote left open"),
        ('id\tsequence\n"a\tMKV\nb\tMRV\n', "line 2: .* quote left open"),
        ("id,sequence\n", "no sequences found"),
    ],
)
def test_a_broken_table_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        read(text)


def test_a_cell_may_hold_a_very_long_chain():
    assert read(f"id,sequence\na,{UBIQUITIN * 3000}\n").sequences == [UBIQUITIN * 3000]


@pytest.mark.parametrize(
    "records",
    [
        dict(BOTH),
        BOTH,
        iter([["ubq", Seq(UBIQUITIN)], ("trx", Protein("other", THIOREDOXIN))]),
        {name: SeqRecord(Seq(sequence), id="other") for name, sequence in BOTH},
        pd.Series(dict(BOTH)),
        pd.DataFrame(BOTH, columns=["Name", "Sequence"]),
        pd.DataFrame(BOTH, columns=["key", "seq"]).set_index("key"),
    ],
)
def test_containers_keep_their_ids(records):
    assert [(protein.id, protein.sequence) for protein in as_proteins(records)] == BOTH


@pytest.mark.parametrize(
    "item",
    [UBIQUITIN, Path("a.fa"), Seq("MKV"), SeqRecord(Seq("MKV")), Protein("a", "MKV"), io.StringIO(">a")],
)
def test_one_sequence_or_a_file_is_not_many_proteins(item):
    with pytest.raises(InputError, match="give an iterable of sequences"):
        as_proteins(item)


def test_a_missing_cell_or_column_is_named():
    with pytest.raises(InputError, match="b: the record has no residues"):
        list(as_proteins(pd.DataFrame({"id": ["a", "b"], "sequence": ["MKV", None]})))
    with pytest.raises(InputError, match=r"no column is named 'sequence' .*'heavy', 'light'"):
        as_proteins(pd.DataFrame({"heavy": ["MKV"], "light": ["MRV"]}))


@pytest.mark.parametrize(
    "layout",
    [
        "ubq first\t{0}\t\ntrx second\t{1}\t\n",
        "ubq,{0}\ntrx,{1}\n",
        '"ubq";"{0}"\r\n"trx";"{1}"\r\n',
        "# by hand\nubq   {0}\ntrx   {1}\n",
        "{0}\tubq\n{1}\ttrx\n",
        "ubq\t{0}\t\t76\ntrx\t{1}\t\t109\n",
        "ubq sequence, partial\t{0}\ntrx sequence\t{1}\n",
    ],
)
def test_names_and_sequences_need_no_headings(layout):
    result = read(layout.format(UBIQUITIN, THIOREDOXIN), strict=True)
    assert list(zip(result.ids, result.sequences, strict=True)) == BOTH


def test_numbers_are_names_unless_they_are_positions():
    first, second = UBIQUITIN[:40], UBIQUITIN[40:]
    assert read(f"1\t{first}\n2\t{second}\n").sequences == [first, second]
    assert read(f"1\t{first}\n41\t{second}\n").sequences == [UBIQUITIN]


def test_a_title_in_capitals_is_not_a_row():
    with pytest.raises(InputError, match="not FASTA"):
        read(f"TRANSCRIPTION factor\n{UBIQUITIN}\n")


def test_an_unknown_heading_is_not_a_peptide():
    with pytest.raises(InputError, match="a column named 'sequence'"):
        read(f"CLONE,FRAGMENT\na,{UBIQUITIN}\n")


def test_boltz_alignment_is_the_a3m_of_its_rows(inputs):
    rows = [line.split(",")[1] for line in (inputs / "boltz_msa.csv").read_text().split()[1:]]
    [expected] = read("".join(f">{n}\n{row}\n" for n, row in enumerate(rows)), needs_profile=True).proteins
    [query] = read(inputs / "boltz_msa.csv", needs_profile=True).proteins
    assert (query.sequence, query.depth, query.line) == (UBIQUITIN, 4, 2)
    assert (query.profile == expected.profile).all()
    saved = "Hits of May\nsequence;key;\n" + "".join(f"{row};-1.0;\n" for row in rows)
    assert read(saved).sequences == [UBIQUITIN]
    assert read("key,sequence\n1,MKVL\n2,MRVLW\n").sequences == ["MKVL", "MRVLW"]


@pytest.mark.parametrize("row", ["MRVL", "hhhhhhMKVL"])
def test_a_keyed_table_without_gaps_could_be_either(row, tmp_path):
    text = f"key,sequence\n0,MKVL\n1,{row}\n"
    with pytest.raises(InputError, match="separate proteins or Boltz's alignment"):
        read(text)
    assert len(read(text.replace("key", "id")).proteins) == 2
    (tmp_path / "hits.csv").write_text(text)
    assert read(">q\nMKVL\n", profile=tmp_path / "hits.csv").proteins[0].depth == 2


@pytest.mark.parametrize(
    "rows",
    [
        [UBIQUITIN, "--" + UBIQUITIN[2:]],
        [UBIQUITIN, UBIQUITIN.replace("K", "R")],
        [UBIQUITIN, "--" + UBIQUITIN[2:], UBIQUITIN[:30]],
        [UBIQUITIN, THIOREDOXIN[:76]],
        [UBIQUITIN[:60], THIOREDOXIN[:60]],
        [THIOREDOXIN, UBIQUITIN],
        ["SIINFEKLV", "GILGFVFTL", "NLVPMVATV"],
    ],
)
def test_bare_rows_are_never_one_chain(rows):
    with pytest.raises(InputError, match="one wrapped chain, or separate sequences"):
        read("\n".join(rows))


@pytest.mark.parametrize("width", [50, 60, 52])
def test_a_bare_chain_may_be_wrapped(width):
    assert read(wrapped(THIOREDOXIN, width)).sequences == [THIOREDOXIN]


@pytest.mark.parametrize(
    "text",
    [
        "id,n,seq\na,1,M\na,2,Q\n",
        "position\tamino acids\n1\tMET\n2\tGln\n3\tILE\n",
        "1 M C\n2 Q E\n3 I E\n",
    ],
)
def test_a_table_with_a_row_for_each_residue_is_refused(text):
    with pytest.raises(InputError, match="a row for each residue"):
        read(text)


def test_a_frame_with_a_row_for_each_residue_is_refused(inputs):
    frame = pytest.importorskip("pandas").read_csv(inputs / "row_per_residue.csv")
    with pytest.raises(InputError, match="a row for each residue"):
        as_proteins(frame)
