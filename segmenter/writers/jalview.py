"""Jalview's annotation file: rows that attach to sequences by name."""

import re
from collections.abc import Iterable, Iterator

from segmenter.alphabet import family_of
from segmenter.records import Prediction
from segmenter.records.table import is_secondary
from segmenter.targets import Target
from segmenter.targets.secondary import EIGHT_STATES
from segmenter.writers import columns
from segmenter.writers.cells import one_line, one_word
from segmenter.writers.contents import Contents

HEADER = b"JALVIEW_ANNOTATION\n"
MARK = rb"Confidence\tFrom 0 to 9\t"  # in every file of ours

_RANGED_ID = re.compile(r"(.*)/\+?([0-9]{1,10})-\+?([0-9]{1,10})")
_LARGEST_JAVA_INT = 2**31 - 1
# Jalview shows labels in menus and tooltips, which render HTML, and takes a field with a bar for the values.
_ENTITIES = str.maketrans({"<": "&lt;", "|": "&#124;"})


def jalview(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    outputs = contents.outputs(prediction)
    drawn = next((output for output in outputs if is_secondary(output.target)), None)
    lines = [f"SEQUENCE_REF\t{_reference(one_word(prediction.id))}\n"]
    for output in outputs:
        target = output.target
        if output is drawn:
            shapes = ["" if family == "C" else family for family in family_of(output.states)]
            lines.append(_row("NO_GRAPH", "Structure", "Secondary structure predicted by segmenter", shapes))
        signs = _signs(target)
        if target.name == EIGHT_STATES.name:
            lines.append(
                _row(
                    "NO_GRAPH", "DSSP state", "Eight-state prediction", map(signs.__getitem__, output.states)
                )
            )
        elif output is not drawn:
            key = ", ".join(f"{signs[state.letter]} {state.name}" for state in target.states)
            lines.append(_row("NO_GRAPH", target.title, key, map(signs.__getitem__, output.states)))
        label = "Confidence" if output is outputs[0] else f"{target.title} confidence"
        digits = columns.digits(output.confidence).tobytes().decode()
        lines.append(_row("BAR_GRAPH", label, "From 0 to 9", digits))
        for name, values in output.values.items():
            readings = columns.join(columns.quantities(values, 2, " ")).decode().split()
            lines.append(_row("LINE_GRAPH", name, "Expected value", readings))
    yield "".join(lines).encode()


def _signs(target: Target) -> dict[str, str]:
    """What Jalview prints for each class: its letter in lower case, or else its number.

    It would draw an upper-case H, E or S as a shape, and it reads much punctuation as syntax.
    """
    lowered = "".join(target.classes).lower()
    if lowered.isalnum() and len(set(lowered)) == len(lowered):
        return dict(zip(target.classes, lowered, strict=True))
    return {letter: str(number) for number, letter in enumerate(target.classes, 1)}


def _reference(name: str) -> str:
    """Jalview calls NAME/11-86 NAME, and numbers its residues from 11."""
    ranged = _RANGED_ID.fullmatch(name)
    if ranged and 0 < int(ranged[2]) <= int(ranged[3]) <= _LARGEST_JAVA_INT:
        return f"{ranged[1]}\t{int(ranged[2])}"
    return name


def _row(kind: str, label: str, description: str, values: Iterable[str]) -> str:
    joined = "|".join(values)
    label, description = (one_line(text).translate(_ENTITIES) or " " for text in (label, description))
    # Without a bar, Jalview takes a lone value for the row's score.
    return f"{kind}\t{label}\t{description}\t{joined}{'' if '|' in joined else '|'}\n"
