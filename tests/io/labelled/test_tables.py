import csv
import gzip
import zipfile

import numpy as np
import pytest

from segmenter import InputError
from segmenter.alphabet import family_of
from segmenter.inputs.labelled import read_labelled

CLEAN = "id,sequence,states,mask\na,MKVLAAGD,CHHHGTEC,01111110\nb,WYFDN,CEEBS,11111\n"
EXPECTED = [("a", "MKVLAAGD", "CHHHGTEC", "01111110"), ("b", "WYFDN", "CEEBS", "11111")]
HEADER, FIRST, SECOND = CLEAN.splitlines()

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "lower case": CLEAN.lower(),
    "upper-case header": CLEAN.replace(HEADER, HEADER.upper()),
    "empty rows": f"\n,,,\n{HEADER}\n\n{FIRST}\n,,,\n  \n{SECOND}\n\n",
    "title": f"Sequence and structure\nOur chains, spring,,\n\n{CLEAN}",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": f"# sequence,states\n#{HEADER}\n{FIRST}\n# checked, twice\n{SECOND}\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "repeated header": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index column": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "wrapped cell": CLEAN.replace("MKVLAAGD", '"MKVL\nAAGD"'),
    "spaced letters": CLEAN.replace("WYFDN,CEEBS,11111", "W Y F D N,C E E B S,1.0 1.0 1.0 1.0 1.0"),
    "python lists": CLEAN.replace("CEEBS,11111", "\"['C', 'E', 'E', 'B', 'S']\",\"[True, True, 1, 1, 1]\""),
    "decimal commas": CLEAN.replace(",", ";").replace("01111110", "0,0 1,0 1,0 1,0 1,0 1,0 1,0 0,0"),
    "empty mask": CLEAN.replace(",11111\n", ",\n"),
    "final stop": CLEAN.replace("WYFDN", "WYFDN*"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(way, write, summary):
    assert summary(write("set.csv", SAVED_AS[way])) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CEEBS", "CEEB", "line 3: b has 5 residues but 4 states"),
        ("CEEBS", "", "line 3: b has no labels"),
        ("CEEBS", "CEEZS", "line 3: b has 'Z' at position 4 of its states.*--labels NAME"),
        ("WYFDN", "WY-DN", "line 3: b has '-' at position 3"),
        ("WYFDN", "", "line 3: b has no residues"),
        ("01111110", "1111110", "line 2: a has 8 residues but 7 mask values"),
        ("01111110", "1.11E+06", "line 2: the mask of a .* format the column as text"),
        (",11111\n", "\n", "line 3: the row has 3 cells but the header has 4"),
        ("b,", "b,c,", "line 3: the row has 5 cells"),
        ("mask", "states", "line 1: two columns are named 'states'"),
        (HEADER, "", "needs a header row"),
        ("states", "conformation", "starts 'id,sequence,conformation.*--labels NAME"),
        (f"{FIRST}\n{SECOND}", "", "no rows"),
        (CLEAN, "", "empty"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message, write):
    with pytest.raises(InputError, match=f"set.csv.*{message}"):
        read_labelled(write("set.csv", CLEAN.replace(old, new)))


def test_every_spelling_of_coil_folds_and_unknown_states_are_not_scored(write, summary):
    path = write("set.tsv", "seq\tss\nMKVLAAGDE\t L-P.HX? \n")
    assert summary(path) == [("set_1", "MKVLAAGDE", "CCCCCHCCC", "111111001")]


def test_eight_states_win_and_disorder_is_the_mask_in_netsurfp_tables(write, summary):
    path = write(
        "t.csv", "input, dssp3, dssp8, disorder, cb513_mask\nM K V,C H E,S G B,0.0 1.0 1.0,1.0 1.0 0.0\n"
    )
    assert summary(path) == [("t_1", "MKV", "CGB", "011")]


@pytest.mark.parametrize(
    "table",
    [
        "seq,ss,disorder\nMKV,CHE,100",
        "input,dssp8,mask,disorder\nMKV,CHE,111,100",
        "input,dssp8,disordered\nMKV,CHE,100",
        "sequence,disorder\nMKV,100",
    ],
)
def test_disorder_is_a_label_elsewhere(table, write):
    (chain,) = read_labelled(write("t.csv", table))
    assert chain.disorder.tolist() == [1, 0, 0]
    assert chain.mask.tolist() == ["CHE" in table] * 3


@pytest.mark.parametrize(
    "table",
    [
        "seq,ss,disorder\nMKV,CHE,011",
        "input,dssp8,mask,disorder\nMKV,CHE,011,011",
        "seq,dssp8,disorder\nMKV,CHE,100",
        "input,disorder\nMKV,100",
    ],
)
def test_disorder_that_could_mean_either_is_refused_with_both_readings(table, write):
    with pytest.raises(InputError, match=r"two ways.*'mask' if 1 marks a resolved.*'disordered' if"):
        read_labelled(write("t.csv", table))


def test_each_kind_of_label_is_optional_for_each_chain(write):
    rows = ["id sequence states mask rsa disorder cluster", "a MKV CHE 011 nan,0.25,1 1-0 k"]
    rows += ["b WY    01 k", "c WY   0,0.5  ", "d WY HH    "]
    a, b, c, d = read_labelled(write("t.tsv", "\n".join(rows).replace(" ", "\t")))
    np.testing.assert_array_equal(a.rsa, np.float32([np.nan, 0.25, 1]))
    assert (a.rsa.dtype, a.disorder.dtype) == (np.float32, np.int8)
    assert (a.disorder.tolist(), a.cluster) == ([1, -1, 0], "k")
    assert (b.states, b.mask.any(), b.rsa, b.disorder.tolist()) == ("CC", False, None, [0, 1])
    assert (c.mask.any(), c.rsa.tolist(), c.disorder, c.cluster) == (False, [0, 0.5], None, "")
    assert (d.mask.all(), d.rsa, d.disorder) == (True, None, None)


@pytest.mark.parametrize(
    "table",
    [
        'seq,rsa,disorder\nMKV,"[None, 0.25, 1.0]","[1, -1, 0]"',
        "seq,rsa,disorder\nM K V,NA 0.25 1,1.0 nan 0.0",
        "seq;rsa;disorder\nMKV;- 0,25 1,0;D-O",
        "id;aa;rsa;disorder\na;M;;1\na;K;0,25;\na;V;1;0",
    ],
)
def test_rsa_and_disorder_read_the_same_however_they_were_written(table, write):
    (chain,) = read_labelled(write("t.csv", table))
    np.testing.assert_array_equal(chain.rsa, [np.nan, 0.25, 1])
    assert chain.disorder.tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("0 25 100,", "rsa 25 at position 2"),
        ("0 1,", "3 residues but 2 rsa values"),
        ("0 low 1,", "rsa 'low'"),
        (",0.1 0.9 0.3", "'0.1' at position 1 of its disorder"),
        (",10", "3 residues but 2 disorder values"),
        (",", "has no labels"),
    ],
)
def test_a_fault_in_rsa_or_disorder_is_named(cells, message, write):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_labelled(write("t.csv", f"seq,rsa,disorder\nMKV,{cells}\n"))


def test_a_lone_decimal_comma(write):
    assert read_labelled(write("t.csv", "id;aa;rsa\na;M;0,75\n"))[0].rsa.tolist() == [0.75]


def test_an_id_is_one_line(write, summary):
    assert summary(write("t.csv", 'id,seq,ss\n"heavy\nchain",MKV,CHE\n'))[0][0] == "heavy chain"


def test_one_row_a_residue(write, summary):
    path = write("t.csv", "pdb,chain,residue,state\n1x,A,M,\n1x,A,K,H\n1x,B,V,E\n")
    assert summary(path) == [("1x_A", "MK", "CH", "11"), ("1x_B", "V", "E", "1")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,M,H\nb,1,K,H\na,2,V,H\n", "line 4: .* rows must be together"),
        (",1,M,H\n,2,K,H\n", "line 2: .* needs its chain's id"),
        ("a,1,M,H\na,3,K,H\n", "line 3: position 3 of a follows 1"),
    ],
)
def test_residue_rows_are_never_joined_out_of_order(rows, message, write):
    with pytest.raises(InputError, match=message):
        read_labelled(write("t.csv", "id,position,residue,state\n" + rows))


def test_a_long_chain_passes_the_csv_limit_and_leaves_it_alone(write):
    limit = csv.field_size_limit()
    (chain,) = read_labelled(
        write("t.csv", f"seq,ss,mask\n{'M' * 50_000},{'H' * 50_000},{'1.0 ' * 50_000}\n")
    )
    assert chain.mask.sum() == 50_000
    assert csv.field_size_limit() == limit


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    with pytest.raises(InputError, match="save the table as CSV"):
        read_labelled(tmp_path / "set.xlsx")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "scored"),
    [("CB513_HHblits.csv", 511, 140_486), ("TS115_HHblits.csv", 115, 27_501), ("CASP12.csv", 20, 6_004)],
)
def test_public_test_sets_reduce_to_their_own_three_states(name, count, scored, shared_data):
    chains = read_labelled(shared_data / name)
    assert (len(chains), sum(chain.mask.sum() for chain in chains)) == (count, scored)
    with (shared_data / name).open() as stream:
        three = [row["dssp3"].replace(" ", "") for row in csv.DictReader(stream, skipinitialspace=True)]
    assert [family_of(chain.states) for chain in chains] == three
    assert set("".join(chain.states for chain in chains)) == set("HGIEBTSC")


@pytest.mark.slow
def test_cullpdb(shared_data):
    chains = read_labelled(shared_data / "cb6133filtered.npy.csv")
    assert len(chains) == 5_534
    assert set("".join(chain.states for chain in chains)) == set("HGIEBTSC")
