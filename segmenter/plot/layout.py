"""Wrapping chains into rows, and rows into pages. Lengths are in inches."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from segmenter.errors import InputError

RIGHT = 0.28
TOP = 0.08
HEADING = 0.22
LEGEND_LINE = 0.16

TALLEST_IMAGE = 80  # 24,000 pixels as a PNG
_PAGE = 9.0  # with a legend, fits A4 and US Letter
_MOST_COLUMNS = 1000


class Block(Protocol):
    """What is never split between pages."""

    @property
    def height(self) -> float: ...

    @property
    def opens(self) -> bool:
        """Whether it has a heading even in the middle of a page."""


B = TypeVar("B", bound=Block)


def height_of(blocks: Sequence[Block]) -> float:
    headings = 1 + sum(block.opens for block in blocks[1:])
    return TOP + headings * HEADING + sum(block.height for block in blocks)


def image(groups: Iterable[list[B]]) -> list[B]:
    blocks: list[B] = []
    for group in groups:
        blocks += group
        if height_of(blocks) > TALLEST_IMAGE:
            raise InputError(
                f"too much for one image (over {TALLEST_IMAGE} inches tall): write a PDF or an HTML page, "
                "or draw fewer proteins, fewer targets or more residues a row"
            )
    if not blocks:
        raise InputError("nothing to draw")
    return blocks


def pages(groups: Iterable[list[B]]) -> Iterator[list[B]]:
    """The blocks of each page. A group that fits on one page is never split."""
    page: list[B] = []
    for group in groups:
        if page and height_of(page + group) > _PAGE:
            yield page
            page = []
        for block in group:
            if page and height_of([*page, block]) > _PAGE:
                yield page
                page = []
            page.append(block)
    if not page:
        raise InputError("nothing to draw")
    yield page


def wrap(start: int, end: int, columns: int | None, most_rows: int | None) -> Iterator[tuple[int, int, int]]:
    """Each row's slice, and how many residues it has room for.

    Unless `columns` is given, a long chain is squeezed into `most_rows`, at the cost of its letters.
    """
    if columns is None:
        columns = _default_columns(end - start, most_rows)
    if columns < 1:
        raise ValueError(f"columns must be positive, not {columns}")
    return ((first, min(first + columns, end), columns) for first in range(start, end, columns))


def _default_columns(length: int, most_rows: int | None) -> int:
    if length <= 80:
        return max(60, length)
    if length <= 400:
        return 60 if length <= 180 else 80
    squeezed = 20 * math.ceil(length / most_rows / 20) if most_rows else 0
    return min(max(100, squeezed), _MOST_COLUMNS)
