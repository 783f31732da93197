"""The script-free view of a prediction that notebooks show."""

from html import escape

import numpy as np
from numpy.typing import NDArray

from segmenter._util.printable import printable
from segmenter.alphabet import STATE_NAMES
from segmenter.targets.secondary import STATE_COLOURS

_WHITE_LETTERED = "HETS"
_NOTEBOOK_COLUMNS = 60
_NOTEBOOK_RESIDUES = 1800  # more would bloat the saved notebook


def notebook_html(
    name: str,
    sequence: str,
    states: str,
    classes: tuple[str, ...],
    probabilities: NDArray[np.float64],
    confidence: NDArray[np.uint8],
) -> str:
    def residue(index: int) -> str:
        chances = ", ".join(
            f"{state} {p:.2f}" for state, p in zip(classes, probabilities[index], strict=True)
        )
        hint = f"{sequence[index]}{index + 1} {STATE_NAMES[states[index]]}: {chances}"
        return f'<span title="{escape(hint)}">{_coloured(states[index])}</span>'

    shown = min(len(states), _NOTEBOOK_RESIDUES)
    blocks = []
    for start in range(0, shown, _NOTEBOOK_COLUMNS):
        end = min(start + _NOTEBOOK_COLUMNS, shown)
        blocks.append(
            f"{start + 1:>5} {escape(sequence[start:end])}\n"
            f"state {''.join(map(residue, range(start, end)))}\n"
            f" conf {''.join(map(str, confidence[start:end]))}"
        )
    if shown < len(states):
        blocks.append(f"... and {len(states) - shown:,} more residues; segmenter.plot.draw shows them all")
    shares = " &nbsp; ".join(
        f"<code>{_coloured(state)}</code> {STATE_NAMES[state]} {states.count(state) / len(states):.0%}"
        for state in classes
    )
    body = "\n\n".join(blocks)
    # These two classes stop MathJax, old and new, from reading an id with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{escape(printable(name))}</b>, {len(states):,} residues &nbsp; {shares}</p>"
        f'<pre style="line-height:1.3;white-space:pre;overflow-x:auto">{body}</pre></div>'
    )


def _coloured(state: str) -> str:
    ink = "#fff" if state in _WHITE_LETTERED else "#000"
    return f'<span style="background-color:{STATE_COLOURS[state]};color:{ink}">{state}</span>'
