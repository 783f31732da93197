"""JSON Lines: one object for each protein."""

import json
from collections.abc import Iterator
from typing import Any

from segmenter.records import Output, Prediction
from segmenter.writers import columns
from segmenter.writers.layout import Layout
from segmenter.writers.runs import run_ends
from segmenter.writers.tables import PLACES


def jsonl(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    protein = prediction.protein
    first, *further = outputs = layout.outputs(prediction)
    members = [
        _members(id=protein.id, description=protein.description, sequence=protein.sequence),
        _output_members(first),
    ]
    if layout.names_targets:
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
    yield b"{%s}\n" % b",".join(members)


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _in_string(letter: str) -> str:
    return json.dumps(letter)[1:-1]


def _members(**values: Any) -> bytes:
    return _json(values)[1:-1]


def _output_members(output: Output) -> bytes:
    firsts, lasts = run_ends(output)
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
