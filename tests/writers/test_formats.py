import csv
import io
import json
import re
from urllib.parse import unquote

import numpy as np
import pyarrow.parquet as pq
import pytest
from Bio import SeqIO

from segmenter import Output, Prediction, Protein, __version__
from segmenter.errors import OutputError
from segmenter.io import read_profile
from segmenter.targets import get_target
from segmenter.writers import parquet
from segmenter.writers.formats import FORMATS, format_of_path
from tests.io.predictions import CHAIN, EIGHT, invent, written

AWKWARD_ID = 'sp|X;1=a&b,%"/β~'
BOTH_ALPHABETS = pytest.mark.parametrize("classes", [("H", "E", "C"), EIGHT])


def pair(classes):
    return [invent(AWKWARD_ID, 130, classes, 'kind "2"; <b>'), invent("b", 1, classes)]


@BOTH_ALPHABETS
def test_fas_has_three_lines_for_each_protein(classes):
    first, second = pair(classes)
    assert written("fas", first, second).splitlines() == [
        *(f'>{AWKWARD_ID} kind "2"; <b>', first.sequence, first.states),
        *(">b", "M", "H"),
    ]


@BOTH_ALPHABETS
def test_csv_reads_tsv(classes):
    predictions = pair(classes)
    header, *rows = csv.reader(io.StringIO(written("tsv", *predictions)), delimiter="\t")
    assert header == [
        "id",
        "position",
        "residue",
        "state",
        "confidence",
        *(f"p_{state}" for state in classes),
    ]
    assert rows == [
        [each.id, str(index + 1), each.sequence[index], each.states[index], str(each.confidence[index])]
        + [f"{value:.4f}" for value in each.probabilities[index]]
        for each in predictions
        for index in range(len(each))
    ]


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", '=HYPERLINK("x")'])
def test_an_id_is_never_a_formula(name):
    _, row = csv.reader(io.StringIO(written("tsv", invent(name, 1))), delimiter="\t")
    assert row[0] == f"'{name}"


@BOTH_ALPHABETS
def test_json_reads_jsonl(classes):
    predictions = pair(classes)
    for line, each in zip(written("jsonl", *predictions).splitlines(), predictions, strict=True):
        found = json.loads(line)
        np.testing.assert_allclose(found.pop("probabilities"), each.probabilities, atol=5e-5)
        assert found == {
            "id": each.id,
            "description": each.description,
            "sequence": each.sequence,
            "states": each.states,
            "classes": list(classes),
            "confidence": each.confidence.tolist(),
            "segments": [segment._asdict() for segment in each.segments],
        }


@BOTH_ALPHABETS
def test_pyarrow_reads_parquet(classes, monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_CHARACTERS", 200)
    predictions = pair(classes) * 2
    file = pq.ParquetFile(io.BytesIO(written("parquet", *predictions)))
    assert file.num_row_groups == 2
    for row, each in zip(file.read().to_pylist(), predictions, strict=True):
        found = np.transpose([row.pop(f"p_{state}") for state in classes])
        np.testing.assert_allclose(found, each.probabilities, atol=1e-7)
        assert row.pop("confidence") == each.confidence.tolist()
        assert row.pop("model") is None
        assert row == {name: getattr(each, name) for name in ("id", "description", "sequence", "states")}


@pytest.mark.parametrize("length", [1, 1023, 1024, 10_001])
def test_ss2_is_psipreds_printf_layout(length):
    each = invent(length=length)
    each.probabilities[0] = [1, 0, 0]
    layout = "%4d %c %c  %6.3f %6.3f %6.3f\n"
    expected = [
        layout % (index + 1, each.sequence[index], each.states[index], coil, helix, strand)
        for index, (helix, strand, coil) in enumerate(each.probabilities)
    ]
    header = [f"# PSIPRED VFORMAT (PSIPRED format, segmenter {__version__})\n", "\n"]
    assert written("ss2", each).splitlines(keepends=True) == header + expected


def test_horiz_is_psipreds_block_layout():
    probabilities = np.array([[0.98, 0.01, 0.01]] * 60 + [[0.2, 0.25, 0.55]] * 13) + np.array([0, 0, 0.01])
    output = Output(get_target("ss3"), "H" * 60 + "C" * 13, probabilities)
    each = Prediction.of(Protein("a", CHAIN + "MKVLAAGIVGLL*"), [output])
    assert written("horiz", each).split("\n") == [
        f"# PSIPRED HFORMAT (PSIPRED format, segmenter {__version__})",
        "",
        "Conf: " + "9" * 60,
        "Pred: " + "H" * 60,
        "  AA: " + CHAIN,
        "              10        20        30        40        50        60",
        "",
        "",
        "Conf: 3333333333333",
        "Pred: CCCCCCCCCCCCC",
        "  AA: MKVLAAGIVGLLX",
        "              70",
        "",
        "",
    ]


@pytest.mark.parametrize(
    ("classes", "terms"),
    [
        (("H", "E", "C"), {"H": "peptide_helix SO:0001114", "C": "peptide_coil SO:0100012"}),
        (
            EIGHT,
            {"H": "alpha_helix SO:0001117", "G": "three_ten_helix SO:0001119", "I": "pi_helix SO:0001118"},
        ),
    ],
)
def test_gff3_features_tile_the_chain(classes, terms):
    each = pair(classes)[0]
    version, region, *lines = written("gff3", each).splitlines()
    assert (version, region.split()[2:]) == ("##gff-version 3", ["1", "130"])
    states, found_terms, identifiers = "", {}, set()
    for line in lines:
        seqid, _, term, start, end, score, strand, phase, attributes = line.split("\t")
        assert re.fullmatch(r"([a-zA-Z0-9.:^*$@!+_?|-]|%[0-9A-F]{2})+", seqid)
        assert (unquote(seqid), int(start), strand, phase) == (AWKWARD_ID, len(states) + 1, ".", ".")
        values = dict(item.split("=") for item in attributes.split(";"))
        assert not set(values["ID"]) & set(",&")
        state = values["state"]
        support = each.probabilities[len(states) : int(end), classes.index(state)]
        assert float(score) == pytest.approx(support.mean(), abs=5e-4)
        states += state * len(support)
        found_terms[state] = f"{term} {values['Ontology_term']}"
        identifiers.add(values["ID"])
    assert (states, len(identifiers)) == (each.states, len(lines))
    assert terms.items() <= found_terms.items()


@BOTH_ALPHABETS
def test_jalview_has_one_value_per_residue(classes):
    each = pair(classes)[0]
    title, reference, *rows = (line.split("\t") for line in written("jalview", each).splitlines())
    assert (title, reference) == (["JALVIEW_ANNOTATION"], ["SEQUENCE_REF", AWKWARD_ID])
    shapes = {"H": "H", "G": "H", "I": "H", "E": "E", "B": "E"}
    assert [(kind, values.split("|")) for kind, _, _, values in rows] == [
        ("NO_GRAPH", [shapes.get(state, "") for state in each.states]),
        *([("NO_GRAPH", list(each.states.lower()))] if classes == EIGHT else []),
        ("BAR_GRAPH", [str(digit) for digit in each.confidence]),
    ]


def test_a3m_replaces_old_annotation_and_keeps_the_rows(inputs):
    each = invent(protein=read_profile(inputs / "with_ss.a3m"))
    found = [
        (record.id, str(record.seq)) for record in SeqIO.parse(io.StringIO(written("a3m", each)), "fasta")
    ]
    with (inputs / "with_ss.a3m").open() as original:
        rows = [(record.id, str(record.seq)) for record in SeqIO.parse(original, "fasta")][2:]
    assert found == [("ss_pred", each.states), ("ss_conf", "".join(map(str, each.confidence))), *rows]


def test_a3m_keeps_the_familys_name_and_the_columns_that_the_first_row_lacks(tmp_path):
    rows = [">a", f"---{CHAIN[3:]}", ">b", f"{CHAIN[:30]}gg{CHAIN[30:]}"]
    (tmp_path / "in.a3m").write_text("\n".join(["#Family", *rows, ""]))
    each = invent(protein=read_profile(tmp_path / "in.a3m"))
    name, _, states, _, digits, *kept = written("a3m", each).splitlines()
    assert (name, states, digits[:3], len(digits), kept) == ("#Family", f"CCC{each.states}", "000", 60, rows)


def test_a3m_of_a_lone_sequence_holds_the_query():
    assert written("a3m", invent()).splitlines()[4:] == [">a", CHAIN]


@pytest.mark.parametrize("name", ["ss2", "horiz", "a3m"])
def test_formats_of_one_three_state_chain_refuse_anything_else(name):
    with pytest.raises(OutputError, match="only three states"):
        written(name, invent(classes=EIGHT))
    with pytest.raises(OutputError, match="holds one chain"):
        written(name, invent("a"), invent("b"))


def test_predictions_of_different_models_are_not_mixed():
    with pytest.raises(OutputError, match="classes differ"):
        written("tsv", invent(), invent(classes=("C", "H", "E")))


def test_every_format_is_guessed_from_its_extension():
    for entry in FORMATS.values():
        assert format_of_path(f"x.y{entry.extension.upper()}") is entry
        assert format_of_path(f"x{entry.extension}.gz") is entry
    assert format_of_path("tsv") is None
