"""The default format: a header, the sequence, and a line of states for each target."""

from collections.abc import Iterator

import numpy as np

from segmenter.records import Prediction, Protein
from segmenter.writers import columns
from segmenter.writers.cells import header_line
from segmenter.writers.layout import Layout


def fas(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    protein = prediction.protein
    rows = [protein.sequence, *(output.states for output in layout.outputs(prediction))]
    if protein.columns:
        rows = [_with_gaps(row, protein) for row in rows]
    yield "\n".join([f">{header_line(protein)}", *rows, ""]).encode()


def _with_gaps(letters: str, protein: Protein) -> str:
    row = np.full(max(protein.width, protein.columns[-1]), ord("-"), dtype=np.uint8)
    row[np.array(protein.columns) - 1] = columns.letters(letters)[:, 0]
    return row.tobytes().decode()
