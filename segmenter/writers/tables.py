"""Tables: a row for each residue (tsv, csv, caid), or for each segment."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from segmenter.records import Output, Prediction, Protein
from segmenter.records.table import TARGETS_BEFORE_PLACES, column_names
from segmenter.writers import columns
from segmenter.writers.cells import header_row, number_cell, one_word, quoted, table_cell
from segmenter.writers.columns import Column
from segmenter.writers.layout import Layout, require_distinct
from segmenter.writers.runs import Indices, listed_runs

PLACES = 4

_QUOTING = {separator: partial(quoted, separator=separator) for separator in "\t,"}


def residues_header(layout: Layout, separator: str) -> bytes:
    names = column_names(layout.targets, aligned=layout.aligned, numbered=layout.numbered)
    require_distinct(names)
    return header_row(names, separator)


def residues(prediction: Prediction, layout: Layout, separator: str) -> Iterator[bytes]:
    gap = separator.encode()
    blocks = []
    for index, output in enumerate(layout.outputs(prediction)):
        block: list[Column | bytes] = [gap, _state_cells(output, separator)]
        if index == 0:
            block += [gap, columns.digits(output.confidence)]
        block.append(columns.decimals(output.probabilities, PLACES, separator))
        block += [
            columns.quantities(output.values[each.name], PLACES, separator) for each in output.target.values
        ]
        blocks.append(block)
    blocks.insert(TARGETS_BEFORE_PLACES, _places(prediction.protein, layout, separator, slice(None)))
    return columns.lines(
        table_cell(prediction.id, separator).encode() + gap,
        *(columns.positions(len(prediction)), gap, columns.letters(prediction.sequence)),
        *chain.from_iterable(blocks),
    )


def _state_cells(output: Output, separator: str) -> Column:
    return columns.spelled(output.states, output.classes, _QUOTING[separator])


def segments_header(layout: Layout) -> bytes:
    names = ["id", "target", "state", "start", "end", "length", "mean_probability"]
    names += ["start_column", "end_column"] * layout.aligned
    names += ["chain", "start_number", "end_number"] * layout.numbered
    return header_row(names)


def segments(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    positions = columns.positions(len(prediction))
    for output in layout.outputs(prediction):
        firsts, lasts, means = listed_runs(output, layout)
        if not len(firsts):
            continue
        yield from columns.lines(
            f"{table_cell(prediction.id)}\t{table_cell(output.target.name)}\t".encode(),
            _state_cells(output, "\t")[firsts],
            *(b"\t", positions[firsts], b"\t", positions[lasts], b"\t", positions[lasts - firsts]),
            columns.decimals(means[:, None], PLACES, "\t"),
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
