"""A user's target, with every printable character as a class and awkward text for its names."""

import csv
import io
import json
from dataclasses import replace
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest

from segmenter import Protein
from segmenter.errors import OutputError
from segmenter.targets import State
from tests.io.predictions import CHAIN, invent_outputs, own_target, written

LETTERS = [chr(code) for code in range(32, 127)]
AWKWARD = '=a "b",c;d\te\nf%41&<β>\\'
OWN = own_target(LETTERS, AWKWARD, AWKWARD, AWKWARD)
PROTEIN = Protein("a", CHAIN * 7)
ALONE, SECOND = invent_outputs([OWN], PROTEIN), invent_outputs(["ss3", OWN], PROTEIN)


def rows_of(name, prediction):
    text = io.StringIO(written(name, prediction), newline="")
    header, *rows = csv.reader(text, delimiter="," if name == "csv" else "\t", strict=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", ["tsv", "csv"])
@pytest.mark.parametrize(
    ("each", "state", "prefix"), [(ALONE, "state", ""), (SECOND, f"'{AWKWARD}", f"'{AWKWARD}_")]
)
def test_a_table_gives_every_letter_back(name, each, state, prefix):
    rows = rows_of(name, each)
    assert "".join(row[state] for row in rows) == ALONE.states
    last = [float(rows[-1][f"{prefix}p_{letter}"]) for letter in LETTERS]
    assert last == pytest.approx(ALONE.probabilities[-1], abs=5e-5)


def test_segments_give_every_letter_back():
    rows = rows_of("segments", ALONE)
    assert "".join(row["state"] * int(row["length"]) for row in rows) == ALONE.states
    assert {row["target"] for row in rows} == {f"'{AWKWARD}"}


def test_a_summary_has_the_share_of_every_letter():
    (row,) = rows_of("summary", ALONE)
    shares = [ALONE.states.count(letter) / len(ALONE) for letter in LETTERS]
    assert [float(row[f"'{AWKWARD}_{letter}"]) for letter in LETTERS] == pytest.approx(shares, abs=5e-5)


def test_jsonl_and_parquet_give_every_letter_back():
    found = json.loads(written("jsonl", SECOND))["outputs"][AWKWARD]
    assert (found["states"], found["classes"]) == (ALONE.states, LETTERS)
    assert found["segments"] == [segment._asdict() for segment in ALONE.segments]
    (row,) = pq.read_table(io.BytesIO(written("parquet", SECOND))).to_pylist()
    assert row[AWKWARD] == ALONE.states
    assert row[f"{AWKWARD}_p_."] == pytest.approx(ALONE.probabilities[:, LETTERS.index(".")])


def test_gff3_escapes_letters_and_names():
    states = ""
    for line in written("gff3", ALONE).split("\n")[2:-1]:
        _, _, kind, start, end, _, _, _, attributes = line.split("\t")
        values = {key: unquote(value) for key, value in (item.split("=") for item in attributes.split(";"))}
        assert "," not in attributes
        assert (kind, values["target"]) == ("polypeptide_region", AWKWARD)
        assert values["Name"] == f"{AWKWARD} {values['state']}"
        states += values["state"] * (int(end) - int(start) + 1)
    assert states == ALONE.states


@pytest.mark.parametrize("name", ["fas", "3line"])
def test_the_line_of_states_is_as_it_is(name):
    assert written(name, ALONE) == f">a\n{PROTEIN.sequence}\n{ALONE.states}\n"


def test_jalview_numbers_the_classes_that_it_could_not_print():
    rows = [line.split("\t") for line in written("jalview", ALONE).splitlines()[2:]]
    (_, label, key, signs), (_, _, _, confidence) = rows
    assert "".join(LETTERS[int(sign) - 1] for sign in signs.split("|")) == ALONE.states
    assert len(confidence.split("|")) == len(ALONE)
    assert not set("<|") & set(label + key)


@pytest.mark.parametrize("name", ["pml", "cxc"])
def test_names_reach_a_script_only_as_comments(name):
    numbered = replace(PROTEIN, chain="A", numbers=tuple(map(str, range(len(ALONE)))))

    def commands(target):
        lines = written(name, invent_outputs([target], numbered)).splitlines()
        return [line for line in lines if not line.startswith("#")]

    assert commands(OWN) == commands(own_target(LETTERS))
    with pytest.raises(OutputError, match="cannot use the colour 'red; close'"):
        commands(replace(OWN, states=(State("a", "a", "red; close"), State("b", "b", "#000000"))))


@pytest.mark.parametrize(("name", "column"), [("tsv", "position"), ("parquet", "sequence")])
def test_a_target_cannot_take_another_columns_name(name, column):
    with pytest.raises(OutputError, match=f"two columns named '{column}'"):
        written(name, invent_outputs(["ss3", own_target("01", column)]))
    assert written(name, invent_outputs([own_target("01", column), "ss3"]))


def test_a_data_frame_loses_no_column_to_a_target_of_the_same_name():
    with pytest.raises(OutputError, match="two columns named 'position'"):
        invent_outputs(["ss3", own_target("01", "position")]).to_frame()
