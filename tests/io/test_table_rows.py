"""The parser that tables of sequences and tables of labels share."""

import csv
import io
import random

import pytest

from segmenter import InputError
from segmenter.io import read_labelled, read_proteins

ROWS = [("a", "MKVLW", "CHHHC"), ("b", "MRVLW", "CEEEC"), ("c", "MSVLW", "CCCCC"), ("d", "MTVLW", "HHHHH")]
EXPECTED = [row[:2] for row in ROWS]


@pytest.fixture(params=["sequences", "labels"])
def read(request, tmp_path):
    def read(text):
        path = tmp_path / "table.txt"
        path.write_text(text)
        if request.param == "labels":
            return [(chain.protein.id, chain.protein.sequence) for chain in read_labelled(path)]
        return [(protein.id, protein.sequence) for protein in read_proteins(path, strict=True)]

    return read


def with_notes(notes, column):
    rows = [["id", "sequence", "states"], *map(list, ROWS)]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(column, note)
    return rows


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", ", "])
@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize(
    "notes", [('"', '"', "x"), ('"', "x", '"'), ('"', "x", "x"), ('"big', 'tube 3"', "x"), ('"a', '"b"', "x")]
)
def test_stray_quotes_never_join_rows(read, delimiter, column, notes):
    text = "".join(delimiter.join(row) + "\n" for row in with_notes(["x", *notes], column))
    with pytest.raises(InputError, match=r"line 3: .*quote"):
        read(text)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_notes_that_the_csv_module_writes_are_only_notes(read, delimiter):
    notes = [
        '"',
        "one, two\nthree, four, five, six",
        "parent:\n>wt\nMKVLW\n",
        '5" tube',
        "",
        "\nsee\n",
        "1,000\nml",
    ]
    generator = random.Random(0)
    for _ in range(40):
        stream = io.StringIO()
        rows = with_notes(generator.choices(notes, k=4), generator.randrange(4))
        csv.writer(stream, delimiter=delimiter).writerows(rows)
        assert read(stream.getvalue()) == EXPECTED


def test_a_second_table_with_other_columns_is_refused(read):
    with pytest.raises(InputError, match=r"line 3: .*another order"):
        read("id,sequence,states\na,MKV,CHC\nsequence,id,states\nMRV,HEK,CCC\n")


def test_a_peptide_may_spell_its_heading():
    proteins = read_proteins(io.BytesIO(b"peptide\nPEPTIDE\npeptide\nMKV\n"), on_note=lambda note: None)
    assert [protein.sequence for protein in proteins] == ["PEPTIDE", "MKV"]
