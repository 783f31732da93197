"""Laying a figure out: rows, pages, headings and the legend. Lengths are in inches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from segmenter._util.version import __version__
from segmenter.alphabet import DSSP_STATES
from segmenter.errors import InputError
from segmenter.plot import lanes, styles
from segmenter.plot.lanes import WIDEST_RESIDUE, symbol
from segmenter.plot.sheet import Colour, Sheet, shortened, text_width
from segmenter.plot.theme import FULL_WIDTH, INK
from segmenter.records import Prediction
from segmenter.targets import State, Target

RIGHT = 0.28
TOP = 0.08
HEADING = 0.22
CAPTION = 0.13
LEGEND_LINE = 0.16

TALLEST_IMAGE = 80  # 24,000 pixels as a PNG
_PAGE = 9.0  # with a legend, fits A4 and US Letter
_MOST_COLUMNS = 1000
_SIZE = 6.5
_SWATCH, _SYMBOL = 0.11, 0.26
_NARROWEST_FIGURE = 3.5  # a journal's single column


@dataclass(frozen=True)
class Block:
    """Residues `start` to `end`, as a slice, on a line with room for `columns`. No page break splits it."""

    start: int
    end: int
    columns: int
    height: float
    heading: float  # the height of its heading, which it has if it comes first on a page
    opens: bool  # it has its heading even in the middle of a page

    def pitch(self, left: float) -> float:
        return min((FULL_WIDTH - left - RIGHT) / self.columns, WIDEST_RESIDUE)


B = TypeVar("B", bound=Block)


def height_of(blocks: Sequence[Block]) -> float:
    headings = blocks[0].heading + sum(block.heading for block in blocks[1:] if block.opens)
    return TOP + headings + sum(block.height for block in blocks)


def pages(groups: Iterable[list[B]], *, paged: bool) -> Iterator[list[B]]:
    """The blocks of each page, or else of one image. A group that fits on one page is never split."""
    page: list[B] = []
    for group in groups:
        for block in group:
            if paged and page and height_of(page + (group if block is group[0] else [block])) > _PAGE:
                yield page
                page = []
            page.append(block)
        if height_of(page) > TALLEST_IMAGE:
            raise InputError(
                f"too much for one image (over {TALLEST_IMAGE} inches tall): write a PDF or an HTML page, "
                "or draw fewer proteins, fewer targets or more residues a row"
            )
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


class Key(NamedTuple):
    """An entry of the legend. `mark` takes the sheet, its left and right, and the middle of the line."""

    text: str
    mark: Callable[[Sheet, float, float, float], None] | None = None
    mark_width: float = _SWATCH


class Legend:
    """Groups of keys, flowed into lines, and then who made the figure. It settles the figure's width."""

    def __init__(
        self, groups: Iterable[Sequence[Key]], predictions: Iterable[Prediction], left: float, span: float
    ) -> None:
        models = ", ".join(dict.fromkeys(prediction.model for prediction in predictions if prediction.model))
        credit = Key(f"{f'Model {models}, ' if models else ''}segmenter {__version__}")
        room = FULL_WIDTH - left - RIGHT
        fitted = [
            [key._replace(text=shortened(key.text, room - 0.4, _SIZE)) for key in group]
            for group in (*groups, [credit])
        ]
        needed = max(span, *(sum(map(_width, group)) for group in fitted))
        self.width = min(FULL_WIDTH, max(_NARROWEST_FIGURE, left + needed + RIGHT + 0.05))
        self._placed: list[tuple[Key, float, int]] = []
        x, line, edge = left, 0, self.width - RIGHT + 0.1
        for group in filter(None, fitted):
            for index, key in enumerate(group):
                if x > left and x + (_width(key) if index else sum(map(_width, group))) > edge:
                    x, line = left, line + 1
                self._placed.append((key, x, line))
                x += _width(key)
            x += 0.1
        self.height = (line + 1) * LEGEND_LINE + 0.05

    def draw(self, sheet: Sheet, top: float) -> None:
        for key, x, line in self._placed:
            middle = top + (line + 0.5) * LEGEND_LINE
            if key.mark:
                key.mark(sheet, x, x + key.mark_width, middle)
                sheet.text(x + key.mark_width + 0.04, middle + 0.033, key.text, _SIZE, INK)
            else:
                sheet.text(x, middle + 0.033, key.text, _SIZE)


def _width(key: Key) -> float:
    return (key.mark_width + 0.04 if key.mark else 0) + text_width(key.text, _SIZE) + 0.12


def state_keys(shown: Iterable[tuple[Target, Iterable[str]]], *, fine: bool) -> list[list[Key]]:
    """Keys for these letters of each target: one group for all cartoons, and one for each other target."""
    cartoons: dict[str, State] = {}
    groups: dict[str, dict[str, Key]] = {}
    for target, letters in shown:
        for state in map(target.state, letters):
            if styles.has_cartoon(target):
                cartoons[state.letter] = state
            else:
                key = Key(styles.name_of(state, target), partial(swatch, state.colour))
                groups.setdefault(target.name, {})[state.letter] = key
    states = [cartoons[letter] for letter in DSSP_STATES if letter in cartoons]
    widths = [0.1 if state.letter == "B" else _SYMBOL for state in states]
    symbols = [Key(s.name, partial(_symbol, s, fine), width) for s, width in zip(states, widths, strict=True)]
    return [symbols, *(list(keys.values()) for keys in groups.values())]


def swatch(colour: Colour, sheet: Sheet, left: float, right: float, middle: float) -> None:
    sheet.box(left, right, middle - 0.045, middle + 0.045, colour)


def _symbol(state: State, fine: bool, sheet: Sheet, left: float, right: float, middle: float) -> None:
    pitch = _SYMBOL / 4
    sheet.place(symbol(state, 0, (right - left) / pitch, fine=fine), (left, middle), (pitch, 0.055))


MASK_KEY = Key(
    styles.MASK_MEANING,
    lambda sheet, left, right, y: lanes.hatch(sheet, left, right, y - 0.05, y + 0.05),
    0.2,
)

TEMPLATE_KEYS = [Key(text, partial(swatch, colour)) for _, colour, text in styles.TEMPLATE_SHADES]


def add_heading(sheet: Sheet, left: float, top: float, name: str, description: str, facts: list[str]) -> None:
    baseline, room = top + 0.13, sheet.width - left - RIGHT
    summary = shortened(", ".join(facts), 0.7 * room, 7)
    sheet.text(sheet.width - RIGHT, baseline, summary, 7, ha="right")
    room -= text_width(summary, 7) + 0.15
    name = shortened(name, room, 9, "bold")
    sheet.text(left, baseline, name, 9, INK, weight="bold")
    taken = text_width(name, 9, "bold") + 0.1
    if description and room - taken > 0.4:
        sheet.text(left + taken, baseline, shortened(description, room - taken, 7), 7)


def add_caption(sheet: Sheet, left: float, top: float, lines: list[str]) -> None:
    """Under a heading that begins at `top`."""
    for index, line in enumerate(lines, 1):
        sheet.text(left, top + 0.13 + index * CAPTION, shortened(line, sheet.width - left - 0.1, 7), 7, INK)
