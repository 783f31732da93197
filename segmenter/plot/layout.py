"""Wrapping chains into rows, and rows into pages."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.records import Prediction

MOST_ROWS_IN_A_FIGURE = 60
_ROWS_OF_A_LONG_CHAIN = 30
_PAGE_HEIGHT = 9.7  # inches; fits A4 and US Letter

# Heights in inches.
LEGEND_HEIGHT = 0.42
TITLE_HEIGHT = 0.24
ROW_HEIGHT = 1.06


class Row(NamedTuple):
    """Residues `start` to `end` of a chain, as a slice, on a line with room for `columns`."""

    prediction: Prediction
    start: int
    end: int
    columns: int


def height_of(rows: list[Row]) -> float:
    titles = 1 + sum(row.start == 0 for row in rows[1:])
    return LEGEND_HEIGHT + titles * TITLE_HEIGHT + len(rows) * ROW_HEIGHT


def figure_rows(predictions: Iterable[Prediction], columns: int | None) -> list[Row]:
    """The rows of one figure. A very long chain gets more residues a row, so that it still fits."""
    rows: list[Row] = []
    for prediction in predictions:
        squeezed = 100 * math.ceil(len(prediction) / _ROWS_OF_A_LONG_CHAIN / 100)
        rows += _wrap(prediction, columns, squeezed if squeezed > 100 else _readable_columns(prediction))
        if len(rows) > MOST_ROWS_IN_A_FIGURE:
            raise InputError(
                f"too much for one image (over {MOST_ROWS_IN_A_FIGURE} rows): write a PDF or an HTML page, "
                "or draw fewer proteins or more residues a row"
            )
    if not rows:
        raise InputError("nothing to draw")
    return rows


def pages(predictions: Iterable[Prediction], columns: int | None) -> Iterator[list[Row]]:
    """The rows of each page. A chain that fits on one page is never split."""
    page: list[Row] = []
    for prediction in predictions:
        rows = _wrap(prediction, columns, _readable_columns(prediction))
        if page and height_of(page + rows) > _PAGE_HEIGHT:
            yield page
            page = []
        for row in rows:
            if height_of([*page, row]) > _PAGE_HEIGHT:
                yield page
                page = []
            page.append(row)
    if not page:
        raise InputError("nothing to draw")
    yield page


def _readable_columns(prediction: Prediction) -> int:
    return 60 if len(prediction) <= 480 else 100


def _wrap(prediction: Prediction, columns: int | None, default: int) -> list[Row]:
    columns = default if columns is None else columns
    if columns < 1:
        raise ValueError(f"columns must be positive, not {columns}")
    length = len(prediction)
    return [Row(prediction, at, min(at + columns, length), columns) for at in range(0, length, columns)]
