"""Random predictions, read back from each format by other means, say the same in all of them."""

import csv
import io
import json
import re
from itertools import groupby

import numpy as np
import pyarrow.parquet as pq
import pytest
from Bio import SeqIO

from segmenter.alphabet import AMINO_ACIDS
from segmenter.records import Hit, Output, Prediction, Protein, Templates
from segmenter.targets import get_target
from tests.io.predictions import written

# The order of the segments in a protein of each type. The third has residues before its signal.
SHAPES = {"I": "GLOB", "SO": "SP", "ISO": "SP", "SOMI": "SP+TM", "IMOMI": "TM", "SIBOBIBOBI": "BETA"}
TEMPLATE_NAMES = ["1UBQ_A", 'my "model",β', "2LYZ_A"]


def random_prediction(seed):
    rng, shape = np.random.default_rng(seed), list(SHAPES)[seed % len(SHAPES)]
    topology = "".join(letter * rng.integers(11, 45) for letter in shape)
    length = len(topology)
    calls = dict(zip(("type_probability", "signal_probability"), rng.random(2), strict=True))
    if "S" in shape:
        calls |= {"signal_kind": str(rng.choice(["Sec", "lipoprotein", "Tat"])), "cleavage_probability": 0.5}
    outputs = []
    for target in map(get_target, ("ss3", "disorder", "topology")):
        states = "".join(np.repeat(rng.choice(target.classes, length), rng.integers(1, 25, length))[:length])
        probabilities = rng.dirichlet(np.full(len(target.classes), 0.3), length)
        states, own_calls = (topology, calls) if target.name == "topology" else (states, {})
        outputs.append(Output(target, states, probabilities, calls=own_calls))
    hits, leading = [], np.full(length, -1, dtype=np.int32)
    for index, name in enumerate(TEMPLATE_NAMES[: seed % 4]):
        start, end = sorted(rng.integers(1, length + 1, 2).tolist())
        hits.append(Hit(name, start, end, float(rng.random()), 1e-9))
        leading[start - 1 : end] = index
    sequence = "".join(rng.choice(list(AMINO_ACIDS), length))
    protein = Protein(f"p{seed}", sequence, "of mine", templates=Templates(tuple(hits), leading))
    return Prediction.of(protein, outputs), SHAPES[shape]


def table(name, *predictions):
    text = io.StringIO(written(name, *predictions), newline="")
    return list(csv.DictReader(text, delimiter="," if name == "csv" else "\t", strict=True))


def runs(states, letters, shortest=1):
    found, end = [], 0
    for letter, members in groupby(states):
        start, end = end + 1, end + len(list(members))
        if letter in letters and end - start + 1 >= shortest:
            found.append((start, end))
    return found


def ranges(text, dash=r"\.\."):
    return [(int(start), int(end)) for start, end in re.findall(rf"(\d+){dash}(\d+)", text)]


@pytest.fixture(params=range(18))
def case(request):
    return random_prediction(request.param)


def test_every_format_has_the_same_states(case):
    each, _ = case
    rows, listed, record = table("tsv", each), table("segments", each), json.loads(written("jsonl", each))
    (stored,) = pq.read_table(io.BytesIO(written("parquet", each))).to_pylist()
    (entry,) = SeqIO.parse(io.StringIO(written("fasta", each)), "fasta")
    features = re.findall(r"\t(\d+)\t(\d+)\t.*;state=(.);target=(\w+)", written("gff3", each))
    assert str(entry.seq) == each.sequence
    for index, (name, output) in enumerate(each.outputs.items()):
        assert {
            "".join(row[name if index else "state"] for row in rows),
            "".join(row["state"] * int(row["length"]) for row in listed if row["target"] == name),
            record["outputs"].get(name, record)["states"],
            stored[name if index else "states"],
            written("fas", each).splitlines()[2 + index],
            re.search(rf" {name}=(\S+)", entry.description)[1],
        } == {output.states}
        for letter in set(output.classes) - {output.target.background}:
            found = [(int(start), int(end)) for start, end, *key in features if key == [letter, name]]
            assert found == runs(output.states, letter)
    flags = "".join(line[-1] for line in written("caid", each).splitlines()[1:])
    assert runs(flags, "1") == runs(each.outputs["disorder"].states, "D")
    assert "".join(line.split()[2] for line in written("ss2", each).splitlines()[2:]) == each.states
    digits = "".join(re.findall(r"Conf: (\d+)", written("horiz", each)))
    assert [int(row["confidence"]) for row in rows] == list(map(int, digits)) == record["confidence"]


def test_every_format_makes_the_same_calls_about_a_protein(case):
    each, kind = case
    topology, disorder = each.outputs["topology"], each.outputs["disorder"].states
    (row,), facts = table("summary", each), json.loads(written("jsonl", each))["summary"]
    (stored,) = pq.read_table(io.BytesIO(written("parquet", each))).to_pylist()
    signals, crossings = runs(topology.states, "S"), runs(topology.states, "MB")
    end = signals[0][1] if signals else 0
    assert row["type"] == facts["type"] == written("3line", each).split()[2] == kind
    assert int(row["signal_end"] or 0) == (facts["signal_end"] or 0) == end
    assert str(SeqIO.read(io.StringIO(written("mature", each)), "fasta").seq) == each.sequence[end:]
    assert ranges(written("signalp", each), "\t") == signals
    _, count, has_signal, path = written("phobius", each).splitlines()[1].split()
    assert (int(count), has_signal == "Y", f"c{end}/" in path) == (len(crossings), bool(end), bool(end))
    assert ranges(path.rpartition("/")[2], "-") == crossings
    assert ranges(written("tmhmm", each), "-") == runs(topology.states, "M")
    assert ("\tcytoplasmic" in written("gff3", each)) == ("TM" in kind)
    assert float(row["disorder_D"]) == pytest.approx(disorder.count("D") / len(each), abs=5e-5)
    regions = {
        "membrane_segments": crossings,
        "disordered_regions": runs(disorder, "D", 10),
        "folded_regions": each.summary["folded_regions"],
    }
    for name, expected in regions.items():
        assert ranges(row[name]) == list(map(tuple, facts[name])) == expected
    for name, value in topology.calls.items():
        cell = row[name] if name == "signal_kind" else float(row[name])
        assert [cell, facts[name], stored[name]] == pytest.approx([value] * 3, abs=6e-5)


def test_every_format_names_the_same_templates(case):
    each, _ = case
    hits = [each.templates.hits[index] if index >= 0 else None for index in each.templates.leading]
    names, identities = [hit and hit.name for hit in hits], [hit.identity if hit else -1 for hit in hits]
    # Behind another protein, whose hits a row group numbers first.
    stored = pq.read_table(io.BytesIO(written("parquet", random_prediction(3)[0], each))).to_pylist()[1]
    record, entry = json.loads(written("jsonl", each)), each.to_seqrecord()
    tables = [table(name, each) for name in ("tsv", "csv")]
    columns = [{key: [row[key] for row in rows] for key in rows[0]} for rows in tables]
    for found in (*columns, stored, record, each.to_frame(), entry.letter_annotations):
        assert [name if name and isinstance(name, str) else None for name in found["template"]] == names
        numbers = np.nan_to_num([float(each or "nan") for each in found["identity"]], nan=-1)
        assert numbers == pytest.approx(identities, abs=6e-5)
    assert list(columns[0])[-2:] == ["template", "identity"]
    spans = [hit[:3] for hit in each.templates.hits]
    assert [(hit["name"], hit["start"], hit["end"]) for hit in record["templates"]] == spans
    assert all(feature.qualifiers.keys() >= {"state", "probability"} for feature in entry.features)
    (row,), best = table("summary", each), max(filter(None, hits), key=hits.count, default=None)
    assert (row["template"], row["template_identity"]) == (
        (best.name, f"{best.identity:.4f}") if best else ("", "")
    )
    assert float(row["template_coverage"]) == pytest.approx(1 - hits.count(None) / len(hits), abs=5e-5)
