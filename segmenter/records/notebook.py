"""The script-free view of a prediction that notebooks show."""

from collections.abc import Sequence
from html import escape

from segmenter._util.printable import printable
from segmenter.records.output import Output
from segmenter.records.protein import Protein
from segmenter.targets import State

_NOTEBOOK_COLUMNS = 60
_NOTEBOOK_RESIDUES = 1800  # over all outputs; more would bloat the saved notebook


def notebook_html(protein: Protein, outputs: Sequence[Output], model: str, summary: object = None) -> str:
    length = len(outputs[0].states)
    labels = [output.target.name for output in outputs] if len(outputs) > 1 else ["state"]
    margin = max(5, *map(len, labels))
    shown = min(length, max(1, _NOTEBOOK_RESIDUES // len(outputs) // _NOTEBOOK_COLUMNS) * _NOTEBOOK_COLUMNS)
    blocks = []
    for start in range(0, shown, _NOTEBOOK_COLUMNS):
        end = min(start + _NOTEBOOK_COLUMNS, shown)
        lines = [f"{start + 1:>{margin}} {escape(protein.sequence[start:end])}"]
        for label, output in zip(labels, outputs, strict=True):
            residues = "".join(_residue(protein.sequence, output, index) for index in range(start, end))
            lines.append(f"{escape(label.rjust(margin))} {residues}")
            if output is outputs[0]:
                lines.append(f"{'conf':>{margin}} {''.join(map(str, output.confidence[start:end]))}")
        blocks.append("\n".join(lines))
    if shown < length:
        blocks.append(f"... and {length - shown:,} more residues; segmenter.plot.draw shows them all")
    credit = f", by {escape(printable(model))}" if model else ""
    body = "\n\n".join(blocks)
    # These two classes stop MathJax, old and new, from reading an id with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{escape(printable(protein.id))}</b>, {length:,} residues{credit}"
        f"{''.join(map(_shares, outputs))}</p>"
        f'<pre style="line-height:1.3;white-space:pre;overflow-x:auto">{body}</pre></div>'
    )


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
