"""Tables: a row for each residue (tsv, csv, caid), or for each segment."""

from collections.abc import Iterator

import numpy as np

from segmenter.records import Prediction, Protein
from segmenter.records.table import column_names
from segmenter.writers import columns
from segmenter.writers.cells import number_cell, one_word, table_cell
from segmenter.writers.columns import Column
from segmenter.writers.layout import Layout
from segmenter.writers.runs import Indices, run_ends, run_means

PLACES = 4


def residues_header(layout: Layout, separator: str) -> bytes:
    names = column_names(layout.targets, aligned=layout.aligned, numbered=layout.numbered)
    return f"{separator.join(names)}\n".encode()


def residues(prediction: Prediction, layout: Layout, separator: str) -> Iterator[bytes]:
    gap = separator.encode()
    parts: list[Column | bytes] = [columns.positions(len(prediction))]
    parts += [gap, columns.letters(prediction.sequence)]
    for index, output in enumerate(layout.outputs(prediction)):
        parts += [gap, columns.letters(output.states)]
        if index == 0:
            parts += [gap, columns.digits(output.confidence)]
        parts.append(columns.decimals(output.probabilities, PLACES, separator))
        if output.target.quantity:
            parts.append(columns.quantities(output.expected, PLACES, separator))
    parts += _places(prediction.protein, layout, separator, slice(None))
    return columns.lines(table_cell(prediction.id, separator).encode() + gap, *parts)


def segments_header(layout: Layout) -> bytes:
    names = ["id", "target", "state", "start", "end", "length", "mean_probability"]
    names += ["start_column", "end_column"] * layout.aligned
    names += ["chain", "start_number", "end_number"] * layout.numbered
    return ("\t".join(names) + "\n").encode()


def segments(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    positions = columns.positions(len(prediction))
    for output in layout.outputs(prediction):
        firsts, lasts = run_ends(output)
        yield from columns.lines(
            f"{table_cell(prediction.id)}\t{output.target.name}\t".encode(),
            columns.letters(output.states)[firsts],
            *(b"\t", positions[firsts], b"\t", positions[lasts], b"\t", positions[lasts - firsts]),
            columns.decimals(run_means(output, firsts, lasts)[:, None], PLACES, "\t"),
            *_places(prediction.protein, layout, "\t", firsts, lasts),
        )


def _places(
    protein: Protein, layout: Layout, separator: str, *selections: Indices | slice
) -> list[Column | bytes]:
    """The column, chain and number of each selection of residues; empty cells for a record without them."""
    layout.require_room(protein)
    gap = separator.encode()
    cells: list[Column | bytes] = []
    if layout.aligned:
        places = columns.integers(np.array(protein.columns)) if protein.columns else None
        cells += [b"" if places is None else places[rows] for rows in selections]
    if layout.numbered:
        numbers = [number_cell(number, separator) for number in protein.numbers]
        places = columns.texts(numbers) if numbers else None
        cells.append(table_cell(protein.chain, separator).encode())
        cells += [b"" if places is None else places[rows] for rows in selections]
    return [part for cell in cells for part in (gap, cell)]


def caid(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    (disorder,) = layout.outputs(prediction)
    yield f">{one_word(prediction.id)}\n".encode()
    yield columns.join(
        columns.positions(len(prediction)),
        b"\t",
        columns.letters(prediction.sequence.replace("*", "X")),
        columns.decimals(disorder.probabilities[:, [disorder.classes.index("D")]], 3, "\t"),
        b"\t",
        columns.letters(disorder.states.replace("D", "1").replace("O", "0")),
        b"\n",
    )
