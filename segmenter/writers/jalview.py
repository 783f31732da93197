"""Jalview's annotation file: rows that attach to sequences by name."""

import re
from collections.abc import Iterable, Iterator

from segmenter.alphabet import family_of
from segmenter.records import Prediction
from segmenter.writers import columns
from segmenter.writers.cells import one_word
from segmenter.writers.layout import Layout, is_secondary

HEADER = b"JALVIEW_ANNOTATION\n"

_RANGED_ID = re.compile(r"(.*)/\+?([0-9]{1,10})-\+?([0-9]{1,10})")
_LARGEST_JAVA_INT = 2**31 - 1


def jalview(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    outputs = layout.outputs(prediction)
    drawn = next((output for output in outputs if is_secondary(output.target)), None)
    lines = [f"SEQUENCE_REF\t{_reference(one_word(prediction.id))}\n"]
    for output in outputs:
        target = output.target
        if output is drawn:
            shapes = ["" if family == "C" else family for family in family_of(output.states)]
            lines.append(_row("NO_GRAPH", "Structure", "Secondary structure predicted by segmenter", shapes))
        # In upper case, Jalview would draw H, E and S as shapes instead of printing them.
        if target.name == "ss8":
            lines.append(_row("NO_GRAPH", "DSSP state", "Eight-state prediction", output.states.lower()))
        elif output is not drawn:
            key = ", ".join(f"{state.letter.lower()} {state.name}" for state in target.states)
            lines.append(_row("NO_GRAPH", target.title, key, output.states.lower()))
        label = "Confidence" if output is outputs[0] else f"{target.title} confidence"
        digits = columns.digits(output.confidence).tobytes().decode()
        lines.append(_row("BAR_GRAPH", label, "From 0 to 9", digits))
        if target.quantity:
            values = columns.join(columns.quantities(output.expected, 2, " ")).decode().split()
            lines.append(_row("LINE_GRAPH", target.quantity, "Expected value", values))
    yield "".join(lines).encode()


def _reference(name: str) -> str:
    """Jalview calls NAME/11-86 NAME, and numbers its residues from 11."""
    ranged = _RANGED_ID.fullmatch(name)
    if ranged and 0 < int(ranged[2]) <= int(ranged[3]) <= _LARGEST_JAVA_INT:
        return f"{ranged[1]}\t{int(ranged[2])}"
    return name


def _row(kind: str, label: str, description: str, values: Iterable[str]) -> str:
    joined = "|".join(values)
    # Without a bar, Jalview takes a lone value for the row's score.
    return f"{kind}\t{label}\t{description}\t{joined}{'' if '|' in joined else '|'}\n"
