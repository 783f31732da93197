"""Tables: a row for each residue (tsv, csv, caid), or for each segment."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from segmenter.records import Output, Prediction, Protein, Templates
from segmenter.records.table import TARGETS_BEFORE_PLACES, residue_columns
from segmenter.writers import columns
from segmenter.writers.cells import PLACES, header_row, number_cell, one_word, quoted, table_cell
from segmenter.writers.columns import Column
from segmenter.writers.contents import Contents, Indices

_QUOTING = {separator: partial(quoted, separator=separator) for separator in "\t,"}


def residues_header(contents: Contents, separator: str) -> bytes:
    example = contents.example
    return header_row(residue_columns(example.protein, contents.outputs(example)), separator)


def residues(prediction: Prediction, contents: Contents, separator: str) -> Iterator[bytes]:
    gap = separator.encode()
    blocks = []
    for index, output in enumerate(contents.outputs(prediction)):
        block: list[Column | bytes] = [gap, _state_cells(output, separator)]
        if index == 0:
            block += [gap, columns.digits(output.confidence)]
        block.append(columns.decimals(output.probabilities, PLACES, separator))
        block += [
            columns.quantities(output.values[each.name], PLACES, separator) for each in output.target.values
        ]
        blocks.append(block)
    blocks.insert(TARGETS_BEFORE_PLACES, _places(prediction.protein, contents, separator, slice(None)))
    if contents.templated:
        blocks.append([_template_cells(prediction.templates, separator)])
    return columns.lines(
        table_cell(prediction.id, separator).encode() + gap,
        *(columns.positions(len(prediction)), gap, columns.letters(prediction.sequence)),
        *chain.from_iterable(blocks),
    )


def _template_cells(templates: Templates | None, separator: str) -> Column | bytes:
    """The name and identity of each residue's template, with a separator before each."""
    if templates is None or not templates.hits:
        return separator.encode() * 2
    cells = [("", table_cell(hit.name, separator), f"{hit.identity:.{PLACES}f}") for hit in templates.hits]
    return columns.texts([*map(separator.join, cells), separator * 2])[templates.leading]


def _state_cells(output: Output, separator: str) -> Column:
    return columns.spelled(output.states, output.classes, _QUOTING[separator])


def segments_header(contents: Contents) -> bytes:
    names = ["id", "target", "state", "start", "end", "length", "mean_probability"]
    names += ["start_column", "end_column"] * contents.aligned
    names += ["chain", "start_number", "end_number"] * contents.numbered
    return header_row(names)


def segments(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    positions = columns.positions(len(prediction))
    for output in contents.outputs(prediction):
        firsts, lasts, means = contents.listed_runs(output)
        if not len(firsts):
            continue
        yield from columns.lines(
            f"{table_cell(prediction.id)}\t{table_cell(output.target.name)}\t".encode(),
            _state_cells(output, "\t")[firsts],
            *(b"\t", positions[firsts], b"\t", positions[lasts], b"\t", positions[lasts - firsts]),
            columns.decimals(means[:, None], PLACES, "\t"),
            *_places(prediction.protein, contents, "\t", firsts, lasts),
        )


def _places(
    protein: Protein, contents: Contents, separator: str, *selections: Indices | slice
) -> list[Column | bytes]:
    """The column, chain and number of each selection of residues; empty cells for a record without them."""
    contents.require_room(protein)
    gap = separator.encode()
    cells: list[Column | bytes] = []
    if contents.aligned:
        places = columns.integers(np.array(protein.columns)) if protein.columns else None
        cells += [b"" if places is None else places[rows] for rows in selections]
    if contents.numbered:
        numbers = [number_cell(number, separator) for number in protein.numbers]
        places = columns.texts(numbers) if numbers else None
        cells.append(table_cell(protein.chain, separator).encode())
        cells += [b"" if places is None else places[rows] for rows in selections]
    return [part for cell in cells for part in (gap, cell)]


def caid(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (disorder,) = contents.outputs(prediction)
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
