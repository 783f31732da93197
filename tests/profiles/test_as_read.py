"""An alignment's own text, which the format a3m writes back under a prediction."""

import io
import pickle

import pytest

from segmenter import InputError, Protein
from segmenter.io import limits
from segmenter.profiles.files import ProfileFile
from tests.io.reading import read
from tests.profiles.test_alignments import family
from tests.profiles.test_families import LAYOUTS


def as_read(text):
    return [protein.alignment_as_read() for protein in read(text, needs_profile=True).proteins]


def test_a3m_keeps_its_name_its_annotation_and_the_columns_that_the_query_lacks():
    rows = [("ss_dssp from a structure", "CCHHHC"), ("q first", "--MKaV-"), ("h\tsecond", "GSMRIssW")]
    old = ">ss_pred\nCCCCCC\n>ss_conf\n999999\n"
    [text] = as_read("#PF1 a family\n" + old + "".join(f">{header}\n{row}\n" for header, row in rows))
    assert (text.comments, text.rows) == (["#PF1 a family"], rows)
    assert text.track("1234", "0") == "001240"


def test_each_of_several_alignments_has_its_own_opening():
    texts = as_read(
        "#4\t1\n>a\nMKVW\n>h\nMRI-\n\0>ss_dssp\nCC\n>b\nWY\n\0#3\t2\n>c\nGST\n#2,1\t1,1\n>d\nMKV\n"
    )
    assert [text.comments for text in texts] == [["#4\t1"], [], ["#3\t2"], [], []]
    assert [len(text.rows) for text in texts] == [2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("rows", "expected", "track"),
    [
        (["MK..VW*", "MRgsI--"], ["MKVW-", "MRgsI--"], "12340"),
        (["MK..VW", "MRGSI."], ["MK--VW", "MRGSI-"], "120034"),
    ],
    ids=["HMMER's insertions", "Pfam's seed"],
)
def test_stockholm_keeps_its_match_columns(rows, expected, track):
    [text] = as_read(LAYOUTS["stockholm"](rows).replace("\n", "\n#=GF ID demo\n", 1))
    assert (text.comments, [row for _, row in text.rows], text.track("1234", "0")) == (
        ["#demo"],
        expected,
        track,
    )


def test_rows_keep_their_order_whichever_is_the_protein():
    protein = ProfileFile(io.BytesIO(b">a\nMK-W\n>b\n-RVW\n")).attach(Protein("mine", "RVW"))
    text = protein.alignment_as_read()
    assert (text.rows, text.track("123", "0")) == ([("a", "MK-W"), ("b", "-RVW")], "0123")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sampled_alignment_is_read_again_whole(layout, monkeypatch, tmp_path):
    rows = family(30)
    monkeypatch.setattr(limits, "MAX_HELD_ROWS", 10)
    (tmp_path / "deep.aln").write_text(LAYOUTS[layout](rows))
    [protein] = pickle.loads(pickle.dumps(read(tmp_path / "deep.aln").proteins))
    assert len(protein.alignment) == 8
    assert [row for _, row in protein.alignment_as_read().rows] == rows
    with pytest.raises(InputError, match="save it as a file first"):
        as_read(LAYOUTS[layout](rows))
