"""Choosing states and a shortest length for the formats that list segments."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest

from segmenter import Prediction, Protein
from segmenter.errors import OutputError
from segmenter.io import write_predictions
from segmenter.targets import get_target, known_targets
from segmenter.writers.contents import choose_states
from tests.io.predictions import CHAIN, FOUR, invent_outputs, own_target
from tests.writers.membranes import membrane_prediction, output_of

TARGETS = [get_target(name) for name in (*FOUR, "topology")]


def lines_of(name, prediction, **options):
    stream = io.BytesIO()
    write_predictions([prediction], stream, name, **options)
    return stream.getvalue().decode().splitlines()


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        (["H,E"], {"ss3": "EH"}),
        (["HE"], {"ss3": "EH"}),
        (["helix, Strand,"], {"ss3": "EH"}),
        (["E", "D"], {"ss3": "E", "disorder": "D"}),
        (["topology:S,M,disordered"], {"topology": "MS", "disorder": "D"}),
        (["SS8:E,burial:E"], {"ss8": "E", "burial": "E"}),
        (["signal_peptide,membrane helix"], {"topology": "MS"}),
    ],
)
def test_states_are_given_by_letter_or_name(requests, expected):
    assert choose_states(requests, TARGETS) == {name: set(letters) for name, letters in expected.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("M", "write burial:M or topology:M"),
        ("helics", "'helics' is not among the predicted states, which are ss3:HEC, ss8:"),
        ("ss3:D", "which are ss3:HEC$"),
        ("ss3:", "not among"),
        ("", "not among"),
    ],
)
def test_an_unknown_or_ambiguous_state_is_refused(text, message):
    with pytest.raises(OutputError, match=message):
        choose_states([text], TARGETS)


def test_a_name_is_not_taken_for_the_letters_that_spell_it():
    assert choose_states(["a b"], [own_target("ab ", state_name="a")]) == {"own": {"b"}}


def test_a_comma_or_a_colon_can_be_a_class():
    assert choose_states([",", "own::"], [own_target(",:x")]) == {"own": {",", ":"}}


def parsed(line):
    """The target, state, start and end in a line of either format."""
    cells = line.split("\t")
    attributes = re.search(r";state=(.);target=(\w+)", line)
    return *(attributes.group(2, 1) if attributes else cells[1:3]), int(cells[3]), int(cells[4])


@pytest.mark.parametrize(("name", "heading_lines"), [("segments", 1), ("gff3", 2)])
def test_the_chosen_lines_are_those_of_the_whole_file(name, heading_lines):
    random = np.random.default_rng(0)
    for min_length in [*range(1, 12), 1000]:
        outputs = [
            output_of(
                each.name, "".join(np.repeat(random.choice(each.classes, 60), random.integers(1, 9, 60))[:60])
            )
            for each in TARGETS
        ]
        each = Prediction.of(Protein("a", CHAIN, chain="A", numbers=tuple(map(str, range(60)))), outputs)
        whole = lines_of(name, each)
        expected = [
            line
            for line, (target, state, start, end) in zip(
                whole[heading_lines:], map(parsed, whole[heading_lines:]), strict=True
            )
            if (target, state) in {("ss3", "H"), ("topology", "M"), ("topology", "S")}
            and end - start + 1 >= min_length
        ]
        found = lines_of(name, each, states="H,topology:MS", min_length=min_length)
        assert found == whole[:heading_lines] + expected


def test_a_background_that_is_asked_for_is_listed():
    assert {parsed(line)[1] for line in lines_of("gff3", invent_outputs(), states="ordered")[2:]} == {"O"}


@pytest.mark.parametrize(("min_length", "regions"), [(None, ""), (1, "22..25"), (4, "22..25"), (5, "")])
def test_a_summary_lists_disordered_regions_of_ten_unless_told_otherwise(min_length, regions):
    header, row = lines_of("summary", membrane_prediction("secreted"), min_length=min_length)
    assert row.split("\t")[header.split("\t").index("disordered_regions")] == regions


@pytest.mark.parametrize("options", [{"states": "H"}, {"min_length": 5}])
def test_a_choice_that_the_format_would_ignore_is_refused(options):
    with pytest.raises(OutputError, match=r"only for the formats segments.* gff3"):
        lines_of("tsv", invent_outputs(), **options)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gt"), reason="needs GenomeTools")
def test_genometools_accepts_the_gff3_and_knows_every_term(tmp_path):
    odd = own_target(',;="%&', "my; own=", state_name="a,b")
    write_predictions([invent_outputs([*known_targets(), odd], id="sp|P1;x")], tmp_path / "a.gff3")
    done = subprocess.run(
        ["gt", "gff3validator", "-typecheck", "so", tmp_path / "a.gff3"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
