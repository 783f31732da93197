"""Formats like FASTA: a header, the sequence, and a line of states for each target."""

from collections.abc import Iterator

import numpy as np

from segmenter.records import Prediction, Protein
from segmenter.writers import columns
from segmenter.writers.cells import header_line, one_word
from segmenter.writers.layout import Layout


def fas(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    protein = prediction.protein
    rows = [protein.sequence, *(output.states for output in layout.outputs(prediction))]
    if protein.columns:
        rows = [_with_gaps(row, protein) for row in rows]
    yield "\n".join([f">{header_line(protein)}", *rows, ""]).encode()


def three_lines(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    """DeepTMHMM's format for topology, and plain three-line FASTA for any other target."""
    (output,) = layout.outputs(prediction)
    header, states = header_line(prediction.protein), output.states
    if output.target.name == "topology" and (kind := output.target.summarise(states).get("type")):
        header = f"{one_word(prediction.id)} | {kind}"
        if kind == "BETA":
            states = states.replace("I", "P")  # a barrel's inside is the periplasm
    yield f">{header}\n{prediction.sequence}\n{states}\n".encode()


def _with_gaps(letters: str, protein: Protein) -> str:
    row = np.full(max(protein.width, protein.columns[-1]), ord("-"), dtype=np.uint8)
    row[np.array(protein.columns) - 1] = columns.letters(letters)[:, 0]
    return row.tobytes().decode()
