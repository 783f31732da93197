"""Several targets, alignments' columns and structures' numbers, in each format that holds them."""

import csv
import io
import json
import sys
from itertools import groupby

import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest
from Bio import SeqIO

from segmenter.errors import MissingExtraError, OutputError
from segmenter.io import write_predictions
from segmenter.writers import columns
from segmenter.writers.contents import Contents
from segmenter.writers.formats import FORMATS, JOINABLE_FORMATS
from tests.io.predictions import CHAIN, FOUR, TOY, TURNS, invent, invent_outputs, written

FIVE = (*FOUR, TOY)
NUMBERS = ("-2", "-1", "0", "1", "1A", "", *map(str, range(100, 154)))
COLUMNS = tuple(range(3, 123, 2))
PLACED = {"chain": "B", "numbers": NUMBERS, "columns": COLUMNS, "width": 125}


def rows_of(name, *predictions):
    text = io.StringIO(written(name, *predictions), newline="")
    return list(csv.DictReader(text, delimiter="," if name == "csv" else "\t", strict=True))


def runs_of(output):
    """State, first index, last index and mean probability, worked out one residue at a time."""
    for state, members in groupby(range(len(output.states)), output.states.__getitem__):
        indices = list(members)
        mean = np.mean([output.probabilities[index][output.classes.index(state)] for index in indices])
        yield state, indices[0], indices[-1], mean


@pytest.mark.parametrize("name", ["tsv", "csv"])
def test_a_table_adds_to_the_first_targets_columns(name):
    each = invent_outputs(("ss3", "burial", "disorder", TOY), **PLACED)
    rows = rows_of(name, each)
    assert " ".join(rows[0]) == (
        "id position residue state confidence p_H p_E p_C "
        "burial burial_p_B burial_p_P burial_p_M burial_p_E rsa disorder disorder_p_D disorder_p_O "
        "height height_p_U height_p_L z column chain number"
    )
    alone = rows_of(name, invent())
    height, disorder = each.outputs["height"], each.outputs["disorder"]
    for index, row in enumerate(rows):
        assert alone[index].items() <= row.items()
        assert row["disorder"] == disorder.states[index]
        assert row["disorder_p_O"] == f"{disorder.probabilities[index, 1]:.4f}"
        assert float(row["rsa"]) == pytest.approx(each.rsa[index], abs=5e-5)
        assert float(row["z"]) == pytest.approx(height.probabilities[index] @ [20, -20], abs=5e-5)
        assert (int(row["column"]), row["chain"], row["number"]) == (COLUMNS[index], "B", NUMBERS[index])


@pytest.mark.parametrize(("targets", "fields"), [(["ss3"], {}), (["burial", "ss8"], {}), (FIVE, PLACED)])
def test_a_frame_is_the_tsv(targets, fields):
    each = invent_outputs(targets, **fields)
    text = io.StringIO(written("tsv", each))
    expected = pandas.read_csv(text, sep="\t", dtype={"number": str}, keep_default_na=False)
    pandas.testing.assert_frame_equal(each.to_frame(), expected, atol=6e-5)


@pytest.mark.parametrize("name", ["tsv", "summary"])
def test_the_columns_of_newer_targets_follow_all_the_released_ones(name):
    released, present = (
        rows_of(name, invent_outputs(targets, depth=3, **PLACED))[0]
        for targets in (FOUR, (*FOUR, "topology", TURNS))
    )
    kept = list(released)[: list(released).index("number" if name == "tsv" else "depth") + 1]
    assert list(present)[: len(kept)] == kept
    assert [present[key] for key in kept if "disorder" not in key] == [
        released[key] for key in kept if "disorder" not in key
    ]


def test_every_value_of_a_target_is_written():
    each = invent_outputs(("ss3", TURNS))
    rows, record = rows_of("tsv", each), json.loads(written("jsonl", each))
    (parquet_row,) = pq.read_table(io.BytesIO(written("parquet", each))).to_pylist()
    lines = [line.split("\t") for line in written("jalview", each).splitlines()]
    graphs = {cells[1]: cells[3].split("|") for cells in lines if cells[0] == "LINE_GRAPH"}
    assert list(rows[0])[-2:] == ["phi", "psi"]
    for name in ("phi", "psi"):
        expected = each.values[name]
        assert expected.min() < -60
        for found in ([row[name] for row in rows], record[name], parquet_row[name]):
            assert list(map(float, found)) == pytest.approx(expected, abs=6e-5)
        assert list(map(float, graphs[name])) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("scale", [0.01, 1, 180, 1e6, 1e20])
def test_values_are_printed_as_python_prints_them(scale):
    values = np.append(np.random.default_rng(0).normal(0, scale, 500), [0, -1, 9.99996, -10])
    found = columns.join(columns.quantities(values, 4, " ")).decode().split()
    assert found == [f"{value:{'z' if scale < 1e20 else ''}.4f}" for value in values]


def test_a_frame_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="pip install pandas"):
        invent().to_frame()


@pytest.mark.parametrize("name", ["tsv", "csv", "segments"])
def test_any_id_and_chain_come_back_as_text(name, monkeypatch):
    monkeypatch.setattr(columns, "_PIECE_BYTES", 500)
    random = np.random.default_rng(0)
    for _ in range(100):
        text, chain = ("".join(random.choice(list("=+-@,;\"'\t\n\r a1βÿ"), 4)) for _ in range(2))
        rows = rows_of(name, invent_outputs(["ss3"], id=text, chain=chain, numbers=NUMBERS))
        assert len(rows) == (15 if name == "segments" else 60)
        for key, value in {"id": text, "chain": chain}.items():
            is_formula = value.lstrip()[:1] in set("=+-@")
            assert {row[key] for row in rows} == {"'" * is_formula + value}


def test_a_semicolon_does_not_start_a_cell_of_a_csv():
    assert written("csv", invent("a;=1+1", 1)).splitlines()[1].startswith('"a;=1+1",1,')


def test_segments_list_every_run_of_every_target():
    each = invent_outputs(FIVE, **PLACED)
    rows = rows_of("segments", each)
    expected = [(name, *run) for name, output in each.outputs.items() for run in runs_of(output)]
    for row, (name, state, first, last, mean) in zip(rows, expected, strict=True):
        assert float(row.pop("mean_probability")) == pytest.approx(mean, abs=5e-5)
        assert row == {
            "id": "a",
            "target": name,
            "state": state,
            "start": str(first + 1),
            "end": str(last + 1),
            "length": str(last - first + 1),
            "start_column": str(COLUMNS[first]),
            "end_column": str(COLUMNS[last]),
            "chain": "B",
            "start_number": NUMBERS[first],
            "end_number": NUMBERS[last],
        }
    header = written("segments", invent()).splitlines()[0]
    assert header == "id\ttarget\tstate\tstart\tend\tlength\tmean_probability"


def test_caid_takes_disorder_wherever_it_is():
    each = invent_outputs()
    disorder = each.outputs["disorder"]
    assert written("caid", each).splitlines() == [
        ">a",
        *(
            f"{index + 1}\t{CHAIN[index]}\t{disorder.probabilities[index, 0]:.3f}\t{int(state == 'D')}"
            for index, state in enumerate(disorder.states)
        ),
    ]
    with pytest.raises(OutputError, match="caid holds only disorder"):
        written("caid", invent())


@pytest.mark.parametrize("name", ["ss2", "horiz", "a3m"])
def test_three_states_are_taken_wherever_they_are(name):
    assert written(name, invent_outputs(("disorder", "ss8", "ss3"))) == written(name, invent())


def test_fas_has_a_line_for_each_target_and_keeps_gaps():
    each = invent_outputs(("ss3", "disorder"), sequence="MKVLA", columns=(2, 3, 4, 7, 8), width=9)
    assert written("fas", each) == ">a\n-MKV--LA-\n-HHH--HE-\n-DDD--DO-\n"


@pytest.mark.parametrize("name", ["out.fasta", "out.FA", "out.faa", "out.pep", "out.fst", "out.a2m"])
def test_a_fasta_extension_gets_fasta_with_one_answer_in_its_header(name, tmp_path):
    each = invent_outputs(("ss3", "disorder"), sequence="MKVLA", description="ss3=CCCCC of mine")
    write_predictions([each], tmp_path / name)
    record = SeqIO.read(tmp_path / name, "fasta")
    assert (record.description, record.seq) == ("a of mine ss3=HHHHE disorder=DDDDO", "MKVLA")


def test_jsonl_nests_further_targets_and_names_the_model():
    each = invent_outputs(FIVE, depth=12, **PLACED)
    found = json.loads(written("jsonl", each))
    assert json.loads(written("jsonl", invent())).items() <= found.items()
    assert list(found["outputs"]) == ["ss8", "burial", "disorder", "height"]
    for name, nested in found["outputs"].items():
        output = each.outputs[name]
        np.testing.assert_allclose(nested.pop("probabilities"), output.probabilities, atol=5e-5)
        assert nested == {
            "states": output.states,
            "classes": list(output.classes),
            "confidence": output.confidence.tolist(),
            "segments": [segment._asdict() for segment in output.segments],
        }
    np.testing.assert_allclose([found["rsa"], found["z"]], [each.rsa, output.values["z"]], atol=5e-5)
    facts = [found[key] for key in ("target", "model", "depth", "chain", "number", "column")]
    assert facts == ["ss3", "toy@2", 12, "B", list(NUMBERS), list(COLUMNS)]


def test_parquet_has_the_tables_columns_and_names_the_model():
    plain, placed = invent_outputs(FIVE), invent_outputs(FIVE, depth=12, **PLACED)
    first, second = pq.read_table(io.BytesIO(written("parquet", plain, placed))).to_pylist()
    facts = ("model", "depth", "chain", "number", "column")
    assert [first[key] for key in facts] == ["toy@2", None, None, None, None]
    assert [second[key] for key in facts] == ["toy@2", 12, "B", list(NUMBERS), list(COLUMNS)]
    for name, values in placed.to_frame().loc[:, "confidence":"z"].drop(columns="chain").items():
        assert list(second[name]) == pytest.approx(list(values), abs=1e-5)


def test_gff3_tells_targets_apart_and_names_the_model():
    each = invent_outputs(FIVE, **PLACED | {"chain": "B;x=1"})
    features = [line.split("\t") for line in written("gff3", each).splitlines()[2:]]
    expected = [(name, *run) for name, output in each.outputs.items() for run in runs_of(output)]
    expected = [run for run in expected if run[:2] != ("disorder", "O")]
    identifiers, terms = set(), {}
    for feature, (name, state, first, last, mean) in zip(features, expected, strict=True):
        values = dict(item.split("=") for item in feature[8].split(";"))
        assert (int(feature[3]), int(feature[4])) == (first + 1, last + 1)
        assert float(feature[5]) == pytest.approx(mean, abs=5e-4)
        assert [values[key] for key in ("target", "state", "model")] == [name, state, "toy@2"]
        assert (values["chain"], values["end_number"]) == ("B%3Bx%3D1", NUMBERS[last])
        assert int(values["start_column"]) == COLUMNS[first]
        identifiers.add(values["ID"])
        terms[name, state] = feature[2]
    assert len(identifiers) == len(features)
    assert terms["disorder", "D"] == "intrinsically_unstructured_polypeptide_region"
    assert terms["burial", "E"] == terms["height", "U"] == "polypeptide_region"


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if not entry.binary])
def test_a_new_target_can_come_first_in_any_format(name):
    text = written(name, invent_outputs((TOY, *FOUR, "topology"), **PLACED))
    if FORMATS[name].needs or name == "3line":
        assert text == written(name, invent_outputs((*FOUR, "topology"), **PLACED))
    else:
        assert any(sign in text for sign in ("height", "Height", "U-U-U-U-L-L-L-L", "p_U"))


@pytest.mark.parametrize("name", JOINABLE_FORMATS)
def test_parts_join_into_the_file_that_one_writer_gives(name):
    entry = JOINABLE_FORMATS[name]
    fields = [{"id": "a"}, {"id": "b", "depth": 3, **PLACED}, {"id": "c"}]
    predictions = [invent_outputs((*FOUR, "topology"), **each) for each in fields]
    contents = Contents(
        entry.select([output.target for output in predictions[0].outputs.values()]),
        aligned=True,
        numbered=True,
        profiled=True,
    )
    parts, joined = [io.BytesIO() for _ in predictions], io.BytesIO()
    for each, part in zip(predictions, parts, strict=True):
        with entry.appending_part(contents, part) as append:
            append(each)
    entry.join_parts(([part.getvalue()[:9], part.getvalue()[9:]] for part in parts), contents, joined)
    whole = written(name, *predictions)
    if name == "parquet":
        assert pq.read_table(joined).equals(pq.read_table(io.BytesIO(whole)))
    else:
        assert joined.getvalue().decode() == whole


@pytest.mark.parametrize("name", ["tsv", "segments", "parquet"])
def test_numbers_that_come_too_late_for_the_header_are_not_dropped(name):
    predictions = [invent_outputs(), invent_outputs(id="late", chain="A", numbers=NUMBERS)]
    with pytest.raises(OutputError, match=r"late: .* put the structures first"):
        write_predictions(iter(predictions), io.BytesIO(), name)


def test_a_record_without_numbers_has_empty_cells():
    rows = rows_of("csv", invent_outputs(), invent_outputs(**PLACED))
    assert [(row["column"], row["chain"], row["number"]) for row in rows[59:61]] == [
        ("", "", ""),
        ("3", "B", "-2"),
    ]


def test_predictions_of_different_targets_are_not_mixed():
    with pytest.raises(OutputError, match="targets or classes differ"):
        written("tsv", invent_outputs(), invent_outputs(["ss3"]))


def test_whole_numbers_are_printed_as_python_prints_them():
    values = np.array([0, 1, 9, 10, 11, 99, 100, 101, 1000, 90_009, 1_000_000])
    assert columns.join(columns.integers(values), b" ").decode().split() == list(map(str, values))
