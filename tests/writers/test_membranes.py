import re
from dataclasses import replace

import numpy as np
import pytest

from segmenter import Prediction, Protein
from segmenter.errors import OutputError
from tests.io.predictions import CHAIN, invent, invent_outputs, own_target, written
from tests.writers.membranes import SEQUENCES, TOPOLOGIES, membrane_prediction, output_of

FIVE_TYPES = [membrane_prediction(name) for name in SEQUENCES]


def test_tmhmm_counts_helices_and_neither_signals_nor_strands():
    # A residue in a helix has 0.8 of that class, and any other 0.05.
    assert written("tmhmm", *FIVE_TYPES).splitlines() == [
        "soluble\tlen=40\tExpAA=2.00\tFirst60=2.00\tPredHel=0\tTopology=i",
        "secreted\tlen=61\tExpAA=3.05\tFirst60=3.00\tPredHel=0\tTopology=o",
        "receptor\tlen=80\tExpAA=18.25\tFirst60=9.75\tPredHel=1\tTopology=o52-70i",
        "channel\tlen=68\tExpAA=31.90\tFirst60=31.50\tPredHel=2\tTopology=i11-29o40-58i",
        "barrel\tlen=69\tExpAA=3.45\tFirst60=3.00\tPredHel=0\tTopology=o",
    ]


def test_phobius_has_the_signal_and_its_cleavage_site():
    assert written("phobius", *FIVE_TYPES, membrane_prediction("soluble", id="x" * 40)).splitlines() == [
        "SEQENCE ID                     TM SP PREDICTION",
        "soluble                         0  0 i",
        "secreted                        0  Y n5-14c21/22o",
        "receptor                        1  Y n5-14c21/22o52-70i",
        "channel                         2  0 i11-29o40-58i",
        "barrel                          2  Y n5-14c21/22i32-40o51-59i",
        "x" * 40 + "  0  0 i",
    ]


def test_any_signal_has_a_core_inside_it():
    random = np.random.default_rng(0)
    for length in range(1, 81):
        protein = Protein("a", "".join(random.choice(list("ACDEKLVXU*"), length + 5)))
        line = written("phobius", Prediction.of(protein, [output_of("topology", "S" * length + "O" * 5)]))
        first, last, end, after = map(int, re.search(r" n(\d+)-(\d+)c(\d+)/(\d+)o\n", line).groups())
        assert (end, after) == (length, length + 1)
        assert 1 <= first <= last <= end
        assert length < 10 or (first > 1 and last - first >= 5 and end - last >= 3)


@pytest.mark.parametrize(
    ("protein", "term", "name"),
    [("channel", "cytoplasmic", "inside"), ("barrel", "non_cytoplasmic", "periplasm")],
)
def test_gff3_does_not_call_a_barrels_periplasm_cytoplasmic(protein, term, name):
    inside = re.findall(
        r"\t(\w+)_polypeptide_region\t.*;Name=(\w+);.*;state=I", written("gff3", membrane_prediction(protein))
    )
    assert set(inside) == {(term, name)}


def test_gff3_gives_a_soluble_protein_no_side_and_leaves_out_a_plain_background():
    assert re.findall(r";state=(.)", written("gff3", membrane_prediction("soluble"))) == ["D"]
    own = replace(own_target("x."), background=".")
    assert set(re.findall(r";state=(.)", written("gff3", invent_outputs([own])))) == {"x"}


def test_signalp_names_the_kind_of_signal_and_gives_its_probability():
    def line(kind):
        calls = {"signal_kind": kind, "signal_probability": 0.97}
        output = replace(output_of("topology", TOPOLOGIES["secreted"]), calls=calls)
        return written("signalp", Prediction.of(Protein("a", SEQUENCES["secreted"]), [output])).split("\n")[1]

    assert list(map(line, ["Sec", "lipoprotein", "Tat"])) == [
        "a\tsegmenter\tsignal_peptide\t1\t21\t0.9700\t.\t.\t.",
        "a\tsegmenter\tlipoprotein_signal_peptide\t1\t21\t0.9700\t.\t.\t.",
        "a\tsegmenter\tsignal_peptide\t1\t21\t0.9700\t.\t.\tNote=TAT",
    ]


def test_3line_has_the_type_and_a_barrels_periplasm():
    lines = written("3line", *FIVE_TYPES).splitlines()
    types = ["GLOB", "SP", "SP+TM", "TM", "BETA"]
    assert lines[0::3] == [f">{name} | {kind}" for name, kind in zip(SEQUENCES, types, strict=True)]
    assert lines[1::3] == list(SEQUENCES.values())
    assert lines[2::3] == list((TOPOLOGIES | {"barrel": TOPOLOGIES["barrel"].replace("I", "P")}).values())


def test_3line_holds_any_one_target_but_does_not_guess_among_several():
    each = invent_outputs(["ss8"], description="of mine")
    assert written("3line", each) == f">a of mine\n{CHAIN}\n{each.states}\n"
    with pytest.raises(OutputError, match="ask for one of them"):
        written("3line", invent_outputs())


@pytest.mark.parametrize("name", ["tmhmm", "phobius", "signalp", "mature"])
def test_a_membrane_format_needs_topology(name):
    with pytest.raises(OutputError, match="choose a model with the target topology"):
        written(name, invent())
