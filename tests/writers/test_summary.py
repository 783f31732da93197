import csv
import io

import numpy as np
import pytest

from segmenter import Output, Prediction, Protein
from segmenter.alphabet import DSSP_STATES
from segmenter.records import Templates
from segmenter.targets import get_target
from tests.io.predictions import TURNS, invent_outputs, written
from tests.writers.membranes import SEQUENCES, membrane_prediction

FACTS = ["type", "signal_end", "membrane_segments", "disordered_regions"]


def rows_of(*predictions):
    return list(csv.DictReader(io.StringIO(written("summary", *predictions)), delimiter="\t", strict=True))


def test_each_protein_has_its_type_site_segments_and_regions():
    rows = rows_of(*map(membrane_prediction, SEQUENCES))
    assert {row["id"]: [row[name] for name in FACTS] for row in rows} == {
        "soluble": ["GLOB", "", "", "1..25"],
        "secreted": ["SP", "21", "", ""],
        "receptor": ["SP+TM", "21", "52..70", ""],
        "channel": ["TM", "", "11..29,40..58", "1..10"],
        "barrel": ["BETA", "21", "32..40,51..59", ""],
    }


def test_new_columns_follow_the_released_ones():
    (row,) = rows_of(invent_outputs(["ss3", "disorder", "topology"], templates=Templates.none(60)))
    assert " ".join(row).partition(" description ")[2] == (
        "type signal_end membrane_segments disordered_regions template template_identity template_coverage "
        "type_probability signal_kind signal_probability cleavage_probability folded_regions partial"
    )


def test_eight_states_are_summarised_by_family():
    prediction = Prediction.of(Protein("=1+1", "A" * 8), [Output(get_target("ss8"), DSSP_STATES, np.eye(8))])
    assert written("summary", prediction).splitlines() == [
        "id\tlength\thelix\tstrand\tcoil\tmean_confidence\tdescription\tpartial",
        "'=1+1\t8\t0.3750\t0.2500\t0.3750\t9.00\t\t",
    ]


@pytest.mark.parametrize(
    ("description", "cell"),
    [('5" β-barrel', '5" β-barrel'), ("a\tb\r\nc", "a b c"), ("=1+1", "'=1+1"), ('"open', '"open')],
)
def test_a_description_stays_text_in_one_cell_of_one_line(description, cell):
    each = membrane_prediction("channel", description=description)
    assert [(row["description"], row["type"]) for row in rows_of(each)] == [(cell, "TM")]
    header, line = written("summary", each).splitlines()
    assert header.count("\t") == line.count("\t")


def test_the_mean_of_angles_goes_round_the_circle():
    read_out = {"phi": np.array([170.0, -150.0]), "psi": np.array([10.0, 30.0])}
    (row,) = rows_of(Prediction.of(Protein("a", "MK"), [Output(TURNS, "ab", np.eye(3)[:2], read_out)]))
    assert (row["mean_phi"], row["mean_psi"]) == ("-170.0000", "20.0000")


def test_an_unknown_depth_is_an_empty_cell():
    assert [row["depth"] for row in rows_of(invent_outputs(), invent_outputs(depth=7))] == ["", "7"]
