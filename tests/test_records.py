import pickle
from dataclasses import replace
from io import StringIO
from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import SeqIO

import segmenter
from segmenter.records import Hit, Output, Prediction, Protein, Segment, Templates
from segmenter.records.prediction import missing_ends
from segmenter.targets import get_target
from tests.handmade import EIGHT, predicted
from tests.io.predictions import FOUR, TOY, invent_outputs


def notebook_view(prediction):
    return ElementTree.fromstring(prediction._repr_html_().replace("&nbsp;", " "))


def test_segments_and_confidence():
    prediction = predicted("CHHHEE", top=0.7)
    assert prediction.segments == [Segment("C", 1, 1), Segment("H", 2, 4), Segment("E", 5, 6)]
    assert prediction.confidence.tolist() == [5] * 6
    assert predicted("H", top=1.0).confidence.tolist() == [9]


def test_confidence_is_that_of_the_state_that_is_shown():
    output = Output(get_target("ss3"), "HEC", np.tile([0.85, 0.1, 0.05], (3, 1)))
    assert output.confidence.tolist() == [7, 0, 0]


def of_states(top=0.8, templates=None, **states):
    outputs = []
    for name, letters in states.items():
        target = get_target(name)
        chosen = np.array(list(letters))[:, None] == np.array(target.classes)
        outputs.append(Output(target, letters, np.where(chosen, top, (1 - top) / (len(target.classes) - 1))))
    return Prediction.of(Protein("p", "A" * len(letters), templates=templates), outputs)


def test_another_programs_result_can_be_a_prediction():
    chances = np.eye(3)[[1, 0]]
    prediction = pickle.loads(pickle.dumps(Prediction(Protein("p", "MK"), "HC", "CHE", chances)))
    assert (prediction.outputs["ss3"].states, prediction.classes) == ("HC", ("C", "H", "E"))
    assert prediction.confidence.tolist() == [9, 9]


def test_a_missing_output_says_what_to_do():
    outputs = predicted("HHH").outputs
    with pytest.raises(KeyError, match=r"^this prediction has no 'disorder', only ss3: .* targets=.all.$"):
        outputs["disorder"]
    assert outputs.get("disorder") is None


def test_only_long_disordered_regions_are_listed():
    prediction = of_states(disorder="D" * 9 + "O" + "D" * 10 + "OD")
    assert prediction.summary == {"disordered_regions": [(11, 20)], "partial": ""}
    assert prediction.summarise(1)["disordered_regions"] == [(1, 9), (11, 20), (22, 22)]


@pytest.mark.parametrize(
    ("changes", "regions"),
    [
        ({}, [(1, 100)]),
        ({"topology": "S" * 20 + "O" * 80}, [(21, 100)]),
        ({"topology": "I" * 10 + "S" * 20 + "O" * 70}, [(31, 100)]),
        ({"topology": "O" * 45 + "M" * 9 + "I" * 46}, [(1, 45), (55, 100)]),
        ({"topology": "O" * 20 + "M" * 20 + "I" * 10 + "M" * 20 + "O" * 30}, [(1, 100)]),
        ({"disorder": "O" * 40 + "D" * 10 + "O" * 50}, [(1, 100)]),
        ({"disorder": "O" * 29 + "D" * 11 + "O" * 60}, [(41, 100)]),
        ({"disorder": "D" * 100, "ss3": "C" * 60 + "H" * 40}, [(61, 100)]),
        ({"disorder": "D" * 100, "ss3": "C" * 60 + "H" * 40, "top": 0.6}, []),
        (
            {"disorder": "D" * 100, "ss3": "H" * 100, "topology": "O" * 40 + "M" * 20 + "I" * 40},
            [(1, 40), (61, 100)],
        ),
    ],
)
def test_folded_regions(changes, regions):
    plain = {"ss3": "C" * 100, "disorder": "O" * 100, "topology": "I" * 100}
    assert of_states(**plain | changes).summary["folded_regions"] == regions


@pytest.mark.parametrize(("second", "regions"), [(0, [(1, 100)]), (1, [(1, 40), (61, 100)])])
def test_one_template_across_a_long_loop_joins_two_folded_regions(second, regions):
    hits = (Hit("1ABC_A", 1, 100, 0.5, 1e-9), Hit("2ABC_A", 1, 100, 0.4, 1e-5))
    states = {"ss3": "C" * 100, "disorder": "O" * 40 + "D" * 20 + "O" * 40, "topology": "I" * 100}
    summary = of_states(templates=Templates(hits, np.repeat([0, second], [55, 45])), **states).summary
    assert (summary["folded_regions"], summary["template"], summary["template_identity"]) == (
        regions,
        "1ABC_A",
        0.5,
    )
    assert " ".join(summary) == (
        "disordered_regions type signal_end membrane_segments template template_identity template_coverage "
        "type_probability signal_kind signal_probability cleavage_probability folded_regions partial"
    )


@pytest.mark.parametrize(
    ("sequence", "header", "ends"),
    [
        ("KV", "# 1 # 627 # 1 # ID=12_1;partial=10;start_type=Edge", "N"),
        ("MV", "# 1 # 627 # -1 # ID=12_1;partial=10;start_type=ATG", "C"),
        ("KV", "# 9 # 627 # -1 # ID=12_1;partial=01;start_type=Edge", "N"),
        ("KV", "# 1 # 627 # 1 # ID=12_1;partial=11;start_type=Edge", "both"),
        ("MV", "# 9 # 627 # 1 # ID=12_1;partial=00;start_type=ATG", ""),
        ("KV", "ORF type:5prime_partial len:169 (+)", "N"),
        ("MV", "ORF type:3prime_partial len:169 (+)", "C"),
        ("KV", "ORF type:internal len:169 (+)", "both"),
        ("MV", "ORF type:complete len:169 (+)", ""),
        ("KV", "Rhodopsin (Fragment) OS=Bos taurus", "N"),
        ("MV", "Rhodopsin (Fragments) OS=Bos taurus", "C"),
        ("KV", "RecName: Full=Rhodopsin; Flags: Precursor; Fragment;", "N"),
        ("KV", "rhodopsin, partial [Bos taurus]", "N"),
        ("KV", "[protein=rhodopsin] [partial=5',3']", "both"),
        ("KV", "Fragment of a partial agonist's receptor, partial digest", ""),
    ],
)
def test_a_header_says_which_ends_are_missing(sequence, header, ends):
    assert missing_ends(Protein("p", sequence, header)) == ends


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
