import pickle
from dataclasses import replace
from io import StringIO
from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import SeqIO

import segmenter
from segmenter.records import Segment
from tests.handmade import EIGHT, predicted
from tests.io.predictions import FOUR, TOY, invent_outputs


def notebook_view(prediction):
    return ElementTree.fromstring(prediction._repr_html_().replace("&nbsp;", " "))


def test_segments_and_confidence():
    prediction = predicted("CHHHEE", top=0.7)
    assert prediction.segments == [Segment("C", 1, 1), Segment("H", 2, 4), Segment("E", 5, 6)]
    assert prediction.confidence.tolist() == [5] * 6
    assert predicted("H", top=1.0).confidence.tolist() == [9]


def test_seqrecord_slices_with_its_annotations_and_features():
    record = predicted("CCHHHHCEEC", "query", description="a test").to_seqrecord()
    assert (record.id, record.description, record.seq) == ("query", "a test", "ARNDCQEGHI")
    assert [(feature.type, feature.extract(record.seq)) for feature in record.features] == [
        ("helix", "NDCQ"),
        ("strand", "GH"),
    ]
    part = record[5:9]
    assert part.letter_annotations["secondary_structure"] == "HCEE"
    assert part.letter_annotations["p_E"] == pytest.approx([0.1, 0.1, 0.8, 0.8])
    assert [feature.qualifiers for feature in part.features] == [{"state": ["E"], "probability": ["0.800"]}]


def test_eight_state_seqrecord_survives_genbank():
    record = predicted("HHHGGGIIIEBTSC", classes=EIGHT).to_seqrecord()
    again = SeqIO.read(StringIO(record.format("genbank")), "genbank")
    kinds = ["helix", "3-10_helix", "pi_helix", "strand", "bridge", "turn", "bend"]
    assert [feature.type for feature in again.features] == kinds
    assert [feature.location for feature in again.features] == [
        feature.location for feature in record.features
    ]


def test_notebook_view_has_each_residue_and_keeps_the_id_as_text():
    name = '<img src="x">&amp;'
    view = notebook_view(predicted("GGGT" * 20, name, EIGHT, top=0.65))
    hints = [span.get("title") for span in view.iterfind(".//span[@title]")]
    assert view.find(".//b").text == name
    assert len(hints) == 80
    assert hints[63].startswith("D64 turn: H 0.05, ")
    assert "T 0.65" in hints[63]


def test_notebook_view_of_a_long_chain_says_what_it_leaves_out():
    view = notebook_view(predicted("H" * 2000))
    assert len(view.findall(".//span[@title]")) == 1800
    assert "200 more residues" in "".join(view.itertext())


def test_seqrecord_holds_every_output():
    each = invent_outputs((*FOUR, TOY), chain="A", numbers=tuple(map(str, range(11, 71))))
    record = each.to_seqrecord()
    letters = record.letter_annotations
    assert (letters["secondary_structure"], letters["height"]) == (each.states, each.outputs["height"].states)
    assert letters["disorder_p_D"] == each.outputs["disorder"].probabilities[:, 0].tolist()
    assert (letters["rsa"], letters["number"][0], record.annotations["chain"]) == (list(each.rsa), "11", "A")
    again = SeqIO.read(StringIO(record.format("genbank")), "genbank")
    assert [
        (found.location.start + 1, found.location.end) for found in again.features if found.type == "disorder"
    ] == [(start, end) for state, start, end in each.outputs["disorder"].segments if state == "D"]


def test_disorder_alone_is_not_called_secondary_structure():
    letters = invent_outputs(["disorder"]).to_seqrecord().letter_annotations
    assert list(letters) == ["disorder", "confidence", "p_D", "p_O"]


def test_notebook_view_has_a_line_for_every_output():
    each = invent_outputs((*FOUR, TOY))
    view = notebook_view(each)
    lines = dict(line.split() for line in "".join(view.find("pre").itertext()).splitlines())
    assert all(lines[name] == output.states for name, output in each.outputs.items())
    hints = [span.get("title") for span in view.iterfind(".//span[@title]")]
    assert hints[120].startswith("M1 buried: B ")
    assert hints[120].endswith(f"rsa {each.rsa[0]:.2f}")
    assert "toy@2" in "".join(view.itertext())


def test_annotations_and_the_plain_fields_are_views_of_one_another():
    given = {"states": "?HE", "disorder": "10?", "rsa": [0.5, np.nan, 1], "site": "a?b"}
    chain = segmenter.LabelledProtein(segmenter.Protein("p", "MKV"), annotations=given)
    assert (chain.states, chain.mask.tolist(), chain.disorder.tolist()) == ("CHE", [0, 1, 1], [1, 0, -1])
    assert {
        name: "".join(chain.annotations[name]) for name in given if name != "rsa"
    }.items() <= given.items()
    changed = pickle.loads(pickle.dumps(replace(chain, states="CGG", disorder=None)))
    assert sorted(changed.annotations) == ["rsa", "site", "states"]
    assert "".join(changed.annotations["states"]) == "?GG"
    np.testing.assert_array_equal(changed.annotations["rsa"], [0.5, np.nan, 1])
