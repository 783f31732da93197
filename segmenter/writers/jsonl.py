"""JSON Lines: one object for each protein."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from segmenter.records import Output, Prediction
from segmenter.writers import columns
from segmenter.writers.cells import PLACES
from segmenter.writers.contents import Contents, fact_names

MARK = rb'\A\{"id":.*,"states":.*,"confidence":\['  # how a file of ours begins

_encode = json.JSONEncoder(separators=(",", ":")).encode


def jsonl(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    protein = prediction.protein
    first, *further = outputs = contents.outputs(prediction)
    record: dict[str, Any] = {"id": protein.id, "description": protein.description}
    record |= {"sequence": protein.sequence, **_output_members(first)}
    if contents.names_targets:
        record["target"] = first.target.name
    if further:
        record["outputs"] = _object({each.target.name: _object(_output_members(each)) for each in further})
    for output in outputs:
        record |= {name: _array(columns.quantities(own, PLACES, "")) for name, own in output.values.items()}
    if protein.columns:
        record["column"] = list(map(int, protein.columns))
    if protein.numbers:
        record |= {"chain": protein.chain, "number": protein.numbers}
    if protein.depth is not None:
        record["depth"] = int(protein.depth)
    if prediction.model:
        record["model"] = prediction.model
    if found := prediction.templates:
        hits = [hit._asdict() | {"identity": round(hit.identity, PLACES)} for hit in found.hits]
        for name, key in (("template", "name"), ("identity", "identity")):
            cells = columns.texts([*(_encode(hit[key]) for hit in hits), "null"])
            record[name] = _array(cells[found.leading])
        record["templates"] = hits
    if any(map(fact_names, contents.targets)):
        record["summary"] = {name: _rounded(fact) for name, fact in contents.facts(prediction).items()}
    yield _object(record) + b"\n"


def _output_members(output: Output) -> dict[str, Any]:
    firsts, lasts = output.runs
    positions = columns.positions(len(output.states))
    return {
        "states": output.states,
        "classes": output.classes,
        "confidence": _array(columns.digits(output.confidence)),
        "probabilities": _array(b"[", columns.decimals(output.probabilities, PLACES, ",")[:, 1:], b"]"),
        "segments": _array(
            *(b'{"state":', columns.spelled(output.states, output.classes, _encode)[firsts]),
            *(b',"start":', positions[firsts], b',"end":', positions[lasts], b"}"),
        ),
    }


def _object(members: dict[str, Any]) -> bytes:
    """A value that is bytes is JSON already."""
    return b"{%s}" % b",".join(
        b"%s:%s" % (_encode(name).encode(), value if isinstance(value, bytes) else _encode(value).encode())
        for name, value in members.items()
    )


def _array(*parts: columns.Column | bytes) -> bytes:
    """It has an item for each row of these columns."""
    return b"[%s]" % columns.join(b",", *parts)[1:]


def _rounded(fact: Any) -> Any:
    return round(float(fact), PLACES) if isinstance(fact, float | np.floating) else fact
