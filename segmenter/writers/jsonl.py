"""JSON Lines: one object for each protein."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from segmenter.records import Output, Prediction, Templates
from segmenter.writers import columns
from segmenter.writers.cells import PLACES
from segmenter.writers.contents import Contents, fact_names

MARK = rb'\A\{"id":.*,"states":.*,"confidence":\['  # how a file of ours begins


def jsonl(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    protein = prediction.protein
    first, *further = outputs = contents.outputs(prediction)
    members = [
        _members(id=protein.id, description=protein.description, sequence=protein.sequence),
        _output_members(first),
    ]
    if contents.names_targets:
        members.append(_members(target=first.target.name))
    if further:
        objects = (b"%s:{%s}" % (_json(output.target.name), _output_members(output)) for output in further)
        members.append(b'"outputs":{%s}' % b",".join(objects))
    for output in outputs:
        for name, values in output.values.items():
            members.append(
                b"%s:[%s]" % (_json(name), columns.join(columns.quantities(values, PLACES, ","))[1:])
            )
    if protein.columns:
        members.append(_members(column=list(map(int, protein.columns))))
    if protein.numbers:
        members.append(_members(chain=protein.chain, number=protein.numbers))
    if protein.depth is not None:
        members.append(_members(depth=int(protein.depth)))
    if prediction.model:
        members.append(_members(model=prediction.model))
    if prediction.templates:
        members.append(_template_members(prediction.templates))
    if any(map(fact_names, contents.targets)):
        members.append(_members(summary=_rounded(contents.facts(prediction))))
    yield b"{%s}\n" % b",".join(members)


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _in_string(letter: str) -> str:
    return json.dumps(letter)[1:-1]


def _members(**values: Any) -> bytes:
    return _json(values)[1:-1]


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: round(float(value), PLACES) if isinstance(value, float | np.floating) else value
        for name, value in values.items()
    }


def _template_members(templates: Templates) -> bytes:
    hits = [hit._asdict() | {"identity": round(hit.identity, PLACES)} for hit in templates.hits]

    def by_residue(key: str) -> bytes:
        cells = columns.texts([*(json.dumps(hit[key]) for hit in hits), "null"])
        return columns.join(b",", cells[templates.leading])[1:]

    lists = by_residue("name"), by_residue("identity"), _json(hits)
    return b'"template":[%s],"identity":[%s],"templates":%s' % lists


def _output_members(output: Output) -> bytes:
    firsts, lasts = output.runs
    positions = columns.positions(len(output.states))
    segments = columns.join(
        *(b',{"state":"', columns.spelled(output.states, output.classes, _in_string)[firsts]),
        *(b'","start":', positions[firsts], b',"end":', positions[lasts], b"}"),
    )
    return b'%s,"confidence":[%s],"probabilities":[%s],"segments":[%s]' % (
        _members(states=output.states, classes=output.classes),
        columns.join(b",", columns.digits(output.confidence))[1:],
        columns.join(b",[", columns.decimals(output.probabilities, PLACES, ",")[:, 1:], b"]")[1:],
        segments[1:],
    )
