import tarfile
import zipfile
from itertools import permutations

import numpy as np
import pytest

from segmenter import InputError, InputWarning
from segmenter.inputs.labelled import read_labelled
from segmenter.profiles import read_profile

SEQUENCES = ">a first\nMKVWAADN\n>b\nWYFDNKRQ\n"
STATES = ">a SET=train\nCHHH\nHCEC\n>b\n-EEEELLL\n"
MASKS = ">b\n11111111\n>a\n01111110\n"
FILES = {"sequences.fasta": SEQUENCES, "sampled.fasta": STATES, "mask.fasta": MASKS}
EXPECTED = [("a", "MKVWAADN", "CHHHHCEC", "01111110"), ("b", "WYFDNKRQ", "CEEEECCC", "11111111")]


def test_paired_files_in_any_order(write, summary):
    paths = [write(name, text) for name, text in FILES.items()]
    for order in permutations(paths):
        assert summary(*order) == EXPECTED
    assert read_labelled(paths)[0].protein.description == "first SET=train"


def test_a_folder_or_zip_of_paired_files(write, summary, tmp_path):
    with zipfile.ZipFile(tmp_path / "splits.zip", "w") as archive:
        for name, text in {**FILES, "README.md": "About", "._mask.fasta": "\0\5"}.items():
            archive.write(write(f"set/splits/{name}", text), f"splits/{name}")
    for path in ("splits.zip", "set", "set/splits"):
        assert summary(tmp_path / path) == EXPECTED


def test_a_fault_in_a_zip_names_the_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("t.csv", "seq,ss\nMKV,CH\n")
    with pytest.raises(InputError, match=r"set\.zip/t\.csv, line 2"):
        read_labelled(tmp_path / "set.zip")


def test_training_and_test_folders_are_never_pooled(write, tmp_path):
    write("training/a.fas", ">a\nMKV\nCHC\n")
    write("blind/b.fas", ">b\nMKW\nCEC\n")
    with pytest.raises(InputError, match=r"several folders \(blind, training\)"):
        read_labelled(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        ">a\nMKVWAADN\nCHHHHCEC\n01111110\n>b\nWYFDNKRQ\nCEEEECCC\n",
        "# note\n\n>a x\nmkvwa\nadn\nchhhh\ncec\n01111\n110\n\n>b\nWYFDNKRQ\n EEEE   \n \n",
    ],
)
def test_states_under_each_sequence(text, write, summary):
    assert summary(write("set.fas", text)) == EXPECTED


def test_a_peptide_spelt_with_state_letters(write, summary):
    assert summary(write("set.fas", ">g\nGGGSG\nCHHHC\n")) == [("g", "GGGSG", "CHHHC", "11111")]


def test_wrapped_states_alone_are_not_taken_for_a_chain(write):
    with pytest.raises(InputError, match="give the FASTA file of sequences"):
        read_labelled(write("states.fa", ">a\nCHHH\nHCEC\n"))


def test_sequences_with_no_states_are_counted(write, summary):
    with pytest.warns(InputWarning, match="left out 1 of 3 sequences with no states, first c"):
        chains = summary(write("s.fa", SEQUENCES + ">c\nMKV\n"), write("l.fa", STATES))
    assert len(chains) == 2


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([SEQUENCES], "0.fa: holds sequences but no states"),
        ([SEQUENCES, STATES + ">c\nCCC\n"], "1.fa, line 6: c has states but no sequence"),
        ([SEQUENCES, STATES.replace("LLL", "LL")], "1.fa, line 5: b has 8 residues but 7 states"),
        ([SEQUENCES, STATES.replace("LLL", "LZL")], "1.fa, line 5: b has 'Z' at position 7 of its states"),
        ([SEQUENCES + ">a\nMKV\n", STATES], "0.fa, line 5: the id a is also at .*0.fa, line 1"),
        ([SEQUENCES, STATES, ">a\n01111110\n"], "2.fa: has no mask for b"),
        ([SEQUENCES, STATES, ">z\n01111110\n"], "2.fa, line 1: z has a mask but no sequence"),
        ([">a\nMKVWAADN\nCHHHHCE\n"], "0.fa, line 3: a has 8 residues but 7 states"),
        ([">a\nMKVWAADN\nCHHHHCEC\n>b\nMKV\n"], "0.fa, line 4: b has 3 residues but 0 states"),
        (["--HHHH--\n"], "0.fa: holds states with no id"),
    ],
)
def test_files_that_do_not_pair(texts, message, write):
    with pytest.raises(InputError, match=message):
        read_labelled([write(f"{number}.fa", text) for number, text in enumerate(texts)])


def test_a_jpred_folder_brings_its_profiles(write, inputs, tmp_path):
    files = [
        write("7.fasta", (inputs / "plain.fa").read_text()),
        write("7.dssp", "-" * 20 + "H" * 20 + "E" * 20 + "\n"),
        write("7.profile", (inputs / "width4.pssm").read_text()),
    ]
    write("7.jnet", "jnetpred:-,-,H\n")
    for paths in (tmp_path, files):
        (chain,) = read_labelled(paths)
        assert (chain.protein.id, chain.states) == ("a", "C" * 20 + "H" * 20 + "E" * 20)
        np.testing.assert_array_equal(chain.protein.profile, read_profile(inputs / "width4.pssm").profile)

    write("7.profile", (inputs / "wrong_query.pssm").read_text())
    with pytest.raises(InputError, match=r"7\.profile.*position 21"):
        read_labelled(tmp_path)


@pytest.mark.slow
def test_flip(shared_data):
    chains = read_labelled(shared_data / "flip-splits.zip")
    assert len(chains) == 9_712 + 1_080
    assert sum("VALIDATION=True" in chain.protein.description for chain in chains) == 1_080
    assert not chains[0].mask[:2].any()


@pytest.mark.slow
def test_jpred4(shared_data, tmp_path):
    with tarfile.open(shared_data / "jpred4.tar.xz") as archive:
        for member in archive:
            if member.isfile() and "blind/" in member.name:
                (tmp_path / member.name.rpartition("/")[2]).write_bytes(archive.extractfile(member).read())
    chains = read_labelled(tmp_path)
    assert len(chains) == 150
    assert all(chain.protein.profile.shape == (len(chain.states), 20) for chain in chains)


@pytest.mark.parametrize(
    "text",
    [
        ">a\nMKVWAADN\n--110000\n>b\nWYFD\n1111\n",
        ">a\nMKVWAA\nDN\n--1100\n00\n\n>b\nWYFD\n1 1 1 1\n",
    ],
)
def test_digits_under_a_sequence_are_disorder_once_named_or_with_disprots_ids(text, write):
    with pytest.raises(InputError, match=r"line [34]: .*add --labels disorder if .* or else .*--labels NAME"):
        read_labelled(write("x.fasta", text))
    assert read_labelled(write("x.fasta", text), labels="disorder")[1].disorder.all()
    a, b = read_labelled(write("x.fasta", text.replace(">a", ">DP00001").replace(">b", ">DP00002")))
    assert (a.protein.sequence, a.disorder.tolist()) == ("MKVWAADN", [-1, -1, 1, 1, 0, 0, 0, 0])
    assert (b.disorder.tolist(), b.states, b.mask.any()) == ([1] * 4, "CCCC", False)


def test_digits_under_states_are_never_disorder(write):
    (chain,) = read_labelled(write("x.fasta", ">a\nMKVW\n----\n0111\n"))
    assert (chain.mask.tolist(), chain.disorder) == ([False, True, True, True], None)
    with pytest.raises(InputError):
        read_labelled(write("x.fasta", ">a\nCHHHHC\n011110\n"))


def test_disorder_of_the_wrong_length(write):
    with pytest.raises(InputError, match="line 3: DP00001 has 8 residues but 7 disorder values"):
        read_labelled(write("x.fasta", ">DP00001\nMKVWAADN\n--11000\n"))


@pytest.mark.slow
def test_caid(shared_data):
    path = shared_data / "caid3-disorder-pdb.fasta"
    chains, lines = read_labelled(path), path.read_text().split()
    assert [chain.protein.sequence for chain in chains] == lines[1::3]
    assert ["".join("01-"[value] for value in chain.disorder) for chain in chains] == lines[2::3]


def test_a_file_of_masks_is_not_passed_over_beside_other_labels(write):
    topology = write("x.3line", ">a | TM\nMKVLA\nIMMMO\n")
    with pytest.raises(InputError, match=r"mask\.fasta, line 1: a has a mask but no sequence and states"):
        read_labelled([topology, write("mask.fasta", ">a\n01110\n")])
