"""The script-free view of a prediction that notebooks show."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from string import ascii_letters
from typing import Any

from segmenter._util.text import printable
from segmenter.records.output import Output
from segmenter.records.protein import Protein
from segmenter.targets import State

_TEMPLATE_COLOUR = "#A5D494"
_NOTEBOOK_COLUMNS = 60
_NOTEBOOK_RESIDUES = 1800  # over all outputs; more would bloat the saved notebook


def notebook_html(protein: Protein, outputs: Sequence[Output], model: str, summary: Mapping[str, Any]) -> str:
    length = len(outputs[0].states)
    labels = [output.target.name for output in outputs] if len(outputs) > 1 else ["state"]
    shown = min(length, max(1, _NOTEBOOK_RESIDUES // len(outputs) // _NOTEBOOK_COLUMNS) * _NOTEBOOK_COLUMNS)
    leading = protein.templates.leading[:shown].tolist() if protein.templates else []
    templates = _template_states(protein, leading)
    margin = max(len("template") if templates else 5, *map(len, labels))
    blocks = []
    for start in range(0, shown, _NOTEBOOK_COLUMNS):
        end = min(start + _NOTEBOOK_COLUMNS, shown)
        lines = [f"{start + 1:>{margin}} {escape(protein.sequence[start:end])}"]
        if templates:
            marks = (_template_mark(templates.get(index)) for index in leading[start:end])
            lines.append(f"{'template':>{margin}} {''.join(marks)}")
        for label, output in zip(labels, outputs, strict=True):
            residues = "".join(_residue(protein.sequence, output, index) for index in range(start, end))
            lines.append(f"{escape(label.rjust(margin))} {residues}")
            if output is outputs[0]:
                lines.append(f"{'conf':>{margin}} {''.join(map(str, output.confidence[start:end]))}")
        blocks.append("\n".join(lines))
    if shown < length:
        blocks.append(f"... and {length - shown:,} more residues; segmenter.plot.draw shows them all")
    credit = f", by {escape(printable(model))}" if model else ""
    notes = "".join(map(_shares, outputs))
    if protein.templates:
        keys = (f"<code>{_coloured(state)}</code> {escape(state.name)}" for state in templates.values())
        notes += f"<br/>Templates: {' &nbsp; '.join(keys) or 'none here'}"
    if facts := [f"{name} {_fact(fact)}" for name, fact in summary.items() if fact]:
        notes += f"<br/>Summary: {escape(printable('; '.join(facts)))}"
    body = "\n\n".join(blocks)
    # These two classes stop MathJax, old and new, from reading an id with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{escape(printable(protein.id))}</b>, {length:,} residues{credit}"
        f"{notes}</p>"
        f'<pre style="line-height:1.3;white-space:pre;overflow-x:auto">{body}</pre></div>'
    )


def _template_states(protein: Protein, leading: list[int]) -> dict[int, State]:
    """A letter and a name for each hit that counts most at one of these residues."""
    hits = protein.templates.hits if protein.templates else ()
    names = {
        at: f"{printable(hits[at].name)}, {hits[at].identity:.1%} identical" for at in leading if at >= 0
    }
    return {
        at: State(letter, name, _TEMPLATE_COLOUR)
        for (at, name), letter in zip(names.items(), cycle(ascii_letters))
    }


def _template_mark(state: State | None) -> str:
    return f'<span title="{escape(state.name)}">{_coloured(state)}</span>' if state else "."


def _fact(fact: Any) -> str:
    if isinstance(fact, list):
        return ", ".join("..".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in fact)
    return f"{fact:.3f}" if isinstance(fact, float) else str(fact)


def _residue(sequence: str, output: Output, index: int) -> str:
    state = output.target.state(output.states[index])
    chances = zip(output.classes, output.probabilities[index], strict=True)
    values = [f"{letter} {chance:.2f}" for letter, chance in chances]
    values += [f"{name} {column[index]:.2f}" for name, column in output.values.items()]
    hint = f"{sequence[index]}{index + 1} {state.name}: {', '.join(values)}"
    return f'<span title="{escape(hint)}">{_coloured(state)}</span>'


def _shares(output: Output) -> str:
    shares = (
        f"<code>{_coloured(state)}</code> {escape(state.name)} "
        f"{output.states.count(state.letter) / len(output.states):.0%}"
        for state in output.target.states
    )
    return f"<br/>{escape(output.target.title)}: {' &nbsp; '.join(shares)}"


def _coloured(state: State) -> str:
    red, green, blue = bytes.fromhex(state.colour[1:])
    ink = "#fff" if 0.3 * red + 0.59 * green + 0.11 * blue < 128 else "#000"
    return f'<span style="background-color:{state.colour};color:{ink}">{escape(state.letter)}</span>'
