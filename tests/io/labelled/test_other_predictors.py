"""Labels as other predictors and databases write them are read rightly, or refused by name."""

import lzma
import re

import pytest

from segmenter import InputError
from segmenter.inputs.labelled import read_labelled


def topologies(path, **options):
    return ["".join(chain.annotations["topology"]) for chain in read_labelled(path, **options)]


def runs(labels):
    return [re.sub(r"(.)\1+", r"\1", each) for each in labels]


def test_tmbeds_default_output_is_never_secondary_structure(inputs, write):
    text = (inputs / "tmbed_dots.pred").read_text()
    lines = text.split()
    table = "seq,label\n" + "".join(map("{},{}\n".format, lines[1::3], lines[2::3]))
    for content in (text, text.replace(".", "-"), table, "\n".join(lines[:3])):
        with pytest.raises(InputError, match="--labels topology"):
            read_labelled(write("x", content))
    found = topologies(inputs / "tmbed_dots.pred", labels="topology")
    assert runs(found) == ["IMO", "IMO", "OMI", "I"]
    assert [re.sub("[IO]", ".", each).replace("M", "H") for each in found] == [
        each.upper() for each in lines[2::3]
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("..hh..HH..", "OOMMIIMMOO"),
        ("SS..BB.bb.", "SSIIBBOBBI"),
        ("SSS.......", "SSSOOOOOOO"),
        ("..........", "I" * 10),
        (".HH....HH.", "IMM????MMO"),
    ],
)
def test_tmbeds_dots_take_their_side_from_the_direction_of_its_segments(written, meant, write):
    path = write("x", f">a\nMKVWAADNRQ\n{written}\n")
    assert topologies(path, labels="topology") == [meant]
    with pytest.raises(InputError, match="look like TMbed's"):
        read_labelled(path)


def test_buried_and_exposed_are_not_bridges_and_strands(tmp_path):
    (tmp_path / "burial.3line").write_text(f">a\n{'MKVLAT' * 10}\n{'eebbbe' * 10}\n")
    with pytest.raises(InputError, match="may mean buried"):
        read_labelled(tmp_path / "burial.3line")


def test_a_long_soluble_helix_is_still_secondary_structure(write):
    (chain,) = read_labelled(write("x", f">gcn4\nRMKQLEDKVEELLSKNYHLENEVARLKKLVGER\n-{'H' * 30}--\n"))
    assert chain.states.count("H") == 30


@pytest.mark.parametrize("labels", [None, "topology"])
def test_every_kind_of_signalps_signals_is_a_signal(labels, inputs, write):
    found = topologies(inputs / "signalp_labels.fasta", labels=labels)
    assert (runs(found), sum(map(len, found)), found[1].count("S")) == (["SO", "SO", "I"], 210, 20)
    text = ">a|NEGATIVE|TAT|0\nMKVWAA\nTTTOOO\n>b|NEGATIVE|PILIN|1\nMKVWAA\nPPOMMO\n"
    assert topologies(write("x", text), labels=labels) == ["SSSOOO", "SSOMMO"]


@pytest.mark.slow
def test_signalps_own_file_has_a_signal_just_where_its_header_says(shared_data, write):
    text = lzma.decompress((shared_data / "signalp6.fasta.xz").read_bytes()).split(b"\n")
    chains = read_labelled(
        write("x", b"\n".join(b"\n".join(text[n : n + 3]) for n in range(0, len(text), 60)))
    )
    assert {(chain.annotations["topology"][0] == "S", "|NO_SP|" in chain.protein.id) for chain in chains} == {
        (True, False),
        (False, True),
    }


@pytest.mark.parametrize("labels", [None, "states"])
def test_biotrainers_labels_and_mask_are_in_the_header(labels, inputs):
    chains = read_labelled(inputs / "target_in_header.fasta", labels=labels)
    assert [(len(chain.states), chain.mask.sum()) for chain in chains] == [(76, 72), (56, 56)]
    assert chains[1].states.startswith("CEEEEEEECCCCE")


@pytest.mark.parametrize("labels", ["site", "disorder"])
def test_biotrainers_mask_applies_to_any_labels(labels, write):
    (chain,) = read_labelled(write("x", ">a TARGET=0110 MASK=1101\nMK\nVW\n"), labels=labels)
    assert (chain.protein.sequence, "".join(chain.annotations[labels])) == ("MKVW", "01?0")


@pytest.mark.parametrize("labels", [None, "site"])
def test_a_class_for_the_whole_protein_is_refused(labels, write):
    with pytest.raises(InputError, match="line 1: TARGET=Nucleus of a does not have one label for each"):
        read_labelled(write("x", ">a TARGET=Nucleus SET=train\nMKVW\nAADN\n"), labels=labels)


def test_own_labels_in_a_file_of_their_own_are_refused_as_such(write):
    with pytest.raises(InputError, match="only secondary structure can be in a file of its own"):
        read_labelled([write("s.fa", ">a\nMKVW\n"), write("l.fa", ">a SET=train\n0110\n")], labels="site")


def test_any_heading_that_predict_takes_for_sequences(inputs):
    chains = read_labelled(inputs / "heading_aa_seq.csv")
    assert [(chain.protein.id, chain.mask.sum()) for chain in chains] == [("ubq", 76), ("gb1", 56)]


@pytest.mark.parametrize(
    "written", ["8,44,68,70", "44", "[8, 44]", "8-12;44..50", "K8 I44", "0 7", 'BINDING 8; /ligand="ATP"']
)
def test_a_list_of_positions_is_named(written, inputs, write):
    text = (inputs / "site_positions.tsv").read_text().replace("8,44,68,70", written)
    with pytest.raises(InputError, match=r"line 2: the site of ubq, .* looks like a list of positions"):
        read_labelled(write("x.tsv", text), labels="site")


@pytest.mark.parametrize("written", ["1 2 3", "1-2", "1 - 2"])
def test_rising_labels_are_not_positions(written, write):
    (chain,) = read_labelled(write("x.tsv", f"seq\tsite\nMKV\t{written}\n"), labels="site")
    assert "".join(chain.annotations["site"]) == written.replace(" ", "")


@pytest.mark.parametrize("labels", [None, "site"])
def test_uniprots_gff_is_named(labels, write):
    text = "##gff-version 3\n##sequence-region P0CG48 1 685\nP0CG48\tUniProtKB\tHelix\t23\t34\t.\t.\t.\t\t\n"
    with pytest.raises(InputError, match="UniProt's GFF"):
        read_labelled(write("x.gff", text), labels=labels)
