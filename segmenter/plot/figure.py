"""The figure for print: a cartoon over the sequence, above one probability track for each kind of state."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath, text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from segmenter.alphabet import DSSP_STATES, STATE_NAMES, family_of
from segmenter.plot import layout
from segmenter.plot.cartoon import Shape, symbol
from segmenter.plot.layout import Row
from segmenter.plot.style import FAINT_INK, FONT, FULL_WIDTH, INK, METADATA, drawable, house_style, save
from segmenter.records import Prediction
from segmenter.targets.secondary import STATE_COLOURS

# Lengths in inches; those within a row are measured down from its top.
_LEFT, _RIGHT = 0.5, 0.25
_SPAN = FULL_WIDTH - _LEFT - _RIGHT
_WIDEST_RESIDUE = _SPAN / 40
_NARROWEST_LETTER = _SPAN / 130
_NARROWEST_FIGURE = 3.5  # a journal's single column
_CARTOON_MIDDLE, _CARTOON_REACH = 0.09, 0.075
_BASELINE = 0.29
_TRACKS_TOP, _TRACK_HEIGHT, _TRACK_PITCH = 0.34, 0.145, 0.17
_LEGEND_SYMBOL = 0.3

_TRACK_GROUND = to_rgb("#F2F2F2")
_MONOSPACE_ADVANCE = 0.602  # of DejaVu Sans Mono, in ems


def draw(predictions: Prediction | Iterable[Prediction], *, columns: int | None = None) -> Figure:
    """A matplotlib figure of one or a few chains, wrapped at `columns` residues a row."""
    return _draw_rows(layout.figure_rows(_several(predictions), columns))


def write_figure(
    predictions: Prediction | Iterable[Prediction],
    stream: BinaryIO,
    format: str,
    *,
    columns: int | None = None,
) -> None:
    """Write "svg" or "png" as one image, or "pdf" on as many pages as it takes."""
    if format not in METADATA:
        raise ValueError(f"unknown figure format {format!r}; choose from {', '.join(METADATA)}")
    if format != "pdf":
        save(draw(predictions, columns=columns), stream, format)
        return
    with house_style(), PdfPages(stream, metadata=METADATA["pdf"]) as document:
        for rows in layout.pages(_several(predictions), columns):
            document.savefig(_draw_rows(rows))


def _several(predictions: Prediction | Iterable[Prediction]) -> Iterable[Prediction]:
    return [predictions] if isinstance(predictions, Prediction) else predictions


def _draw_rows(rows: list[Row]) -> Figure:
    states = [state for state in DSSP_STATES if any(state in row.prediction.classes for row in rows)]
    widest = max((row.end - row.start) * _residue_width(row) for row in rows)
    legend = sum(map(_legend_entry_width, states))
    with house_style():
        sheet = _Sheet(max(_NARROWEST_FIGURE, _LEFT + max(widest, legend) + _RIGHT), layout.height_of(rows))
        top = 0.08
        for index, row in enumerate(rows):
            if index == 0 or row.start == 0:
                _add_title(sheet, row, top)
                top += layout.TITLE_HEIGHT
            _add_cartoon(sheet, row, top)
            if _has_letters(row):
                _add_sequence(sheet, row, top)
            _add_ruler(sheet, row, _add_tracks(sheet, row, top))
            top += layout.ROW_HEIGHT
        _add_legend(sheet, states, top + 0.08, fine=any(map(_has_letters, rows)))
        return sheet.finish()


class _Sheet:
    """A figure measured in inches from its top left. Marks are pooled: an artist for each is slow."""

    def __init__(self, width: float, height: float) -> None:
        self.width = width
        self.figure = Figure(figsize=(width, height))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()
        self.shapes: list[Shape] = []
        self.ticks: list[list[tuple[float, float]]] = []
        self.letters: dict[tuple[str, float], list[tuple[float, float]]] = defaultdict(list)

    def text(self, x: float, y: float, text: str, size: float, colour: str = FAINT_INK, **style: Any) -> None:
        self.axes.text(x, y, text, size=size, color=colour, parse_math=False, **style)

    def place(self, shapes: Iterable[Shape], origin: tuple[float, float], scale: tuple[float, float]) -> None:
        self.shapes += [Shape(outline * scale + origin, colour) for outline, colour in shapes]

    def finish(self) -> Figure:
        outlines, colours = zip(*self.shapes, strict=True)
        collections = [
            PolyCollection(outlines, facecolors=colours, linewidths=0, snap=False),
            LineCollection(self.ticks, colors=FAINT_INK, linewidths=0.5),
            *(self._stamps(letter, size, places) for (letter, size), places in self.letters.items()),
        ]
        for collection in collections:
            self.axes.add_collection(collection, autolim=False)
        return self.figure

    def _stamps(self, letter: str, size: float, places: list[tuple[float, float]]) -> PathCollection:
        """Outlines rather than text, so that letters keep to their columns whatever fonts a viewer has."""
        glyph = TextPath(
            (-size * _MONOSPACE_ADVANCE / 2, 0), letter, size, FontProperties(family=["DejaVu Sans Mono"])
        )
        return PathCollection(
            [glyph],
            offsets=places,
            offset_transform=self.axes.transData,
            transform=Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans,
            facecolors=INK,
            linewidths=0,
            snap=False,
        )


def _residue_width(row: Row) -> float:
    return min(_SPAN / row.columns, _WIDEST_RESIDUE)


def _has_letters(row: Row) -> bool:
    return _residue_width(row) >= _NARROWEST_LETTER


def _text_width(text: str, size: float, weight: str = "normal") -> float:
    font = FontProperties(family=[FONT], size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def _shortened(text: str, room: float, size: float, weight: str = "normal") -> str:
    text = drawable(text[:300])
    while len(text) > 1 and (width := _text_width(text, size, weight)) > room:
        text = text[: min(len(text) - 2, int(len(text) * room / width))] + "…"
    return text


def _add_title(sheet: _Sheet, row: Row, top: float) -> None:
    prediction, baseline = row.prediction, top + 0.13
    length = f"{len(prediction):,} residue{'s' * (len(prediction) != 1)}{', continued' * (row.start > 0)}"
    sheet.text(sheet.width - _RIGHT, baseline, length, 7, ha="right")
    room = sheet.width - _LEFT - _RIGHT - _text_width(length, 7) - 0.15
    name = _shortened(prediction.id, room, 9, "bold")
    sheet.text(_LEFT, baseline, name, 9, INK, weight="bold")
    taken = _text_width(name, 9, "bold") + 0.1
    if prediction.description and room - taken > 0.4:
        sheet.text(_LEFT + taken, baseline, _shortened(prediction.description, room - taken, 7), 7)


def _add_cartoon(sheet: _Sheet, row: Row, top: float) -> None:
    states, width = row.prediction.states, _residue_width(row)
    fine = _has_letters(row)
    middle = top + (_CARTOON_MIDDLE if fine else _BASELINE - _CARTOON_REACH)
    right = 0
    for state, run in groupby(states[row.start : row.end]):
        left, right = right, right + len(list(run))
        ends = not states.startswith(state, row.start + right)
        sheet.place(
            symbol(state, left, right, ends=ends, fine=fine), (_LEFT, middle), (width, _CARTOON_REACH)
        )


def _add_sequence(sheet: _Sheet, row: Row, top: float) -> None:
    width = _residue_width(row)
    size = min(8.0, 72 * width / _MONOSPACE_ADVANCE * 0.92)
    for column, letter in enumerate(row.prediction.sequence[row.start : row.end]):
        sheet.letters[letter, size].append((_LEFT + (column + 0.5) * width, top + _BASELINE))


def _add_tracks(sheet: _Sheet, row: Row, top: float) -> float:
    """Tracks for helix, strand and coil, each with the classes of its kind stacked. Returns their foot."""
    prediction, count = row.prediction, row.end - row.start
    x = np.repeat(np.arange(count + 1), 2)
    scale = (_residue_width(row), -_TRACK_HEIGHT)
    for index, family in enumerate(dict.fromkeys(map(family_of, DSSP_STATES))):
        foot = top + _TRACKS_TOP + index * _TRACK_PITCH + _TRACK_HEIGHT
        members = [k for k, state in enumerate(prediction.classes) if family_of(state) == family]
        members.sort(key=lambda k: prediction.classes[k] != family)
        stacked = prediction.probabilities[row.start : row.end, members].cumsum(axis=1)
        shapes = [Shape(np.array([(0, 0), (0, 1), (count, 1), (count, 0)]), _TRACK_GROUND)]
        for k, heights in reversed(list(zip(members, stacked.T, strict=True))):
            steps = np.column_stack([x, np.pad(np.repeat(heights, 2), 1)])
            shapes.append(Shape(steps, to_rgb(STATE_COLOURS[prediction.classes[k]])))
        sheet.place(shapes, (_LEFT, foot), scale)
        sheet.text(_LEFT - 0.05, foot - 0.04, STATE_NAMES[family], 6.5, ha="right")
        if index == 0:
            sheet.text(_LEFT + count * scale[0] + 0.03, foot - _TRACK_HEIGHT, "1", 5, va="center")
            sheet.text(_LEFT + count * scale[0] + 0.03, foot, "0", 5, va="center")
    return foot


def _add_ruler(sheet: _Sheet, row: Row, top: float) -> None:
    round_numbers = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, row.columns)
    step = max(10, int(round_numbers[1] - round_numbers[0]))
    positions = range((row.start // step + 1) * step, row.end + 1, step)
    first_has_room = not positions or positions[0] - row.start > step / 2
    for position in [row.start + 1] * first_has_room + list(positions):
        x = _LEFT + (position - row.start - 0.5) * _residue_width(row)
        sheet.ticks.append([(x, top), (x, top + 0.03)])
        sheet.text(x, top + 0.12, str(position), 6.5, ha="center")


def _legend_entry_width(state: str) -> float:
    return _LEGEND_SYMBOL + _text_width(STATE_NAMES[state], 7) + 0.15


def _add_legend(sheet: _Sheet, states: list[str], middle: float, *, fine: bool) -> None:
    x = _LEFT
    for state in states:
        residues = 1.5 if state == "B" else 4
        indent = _LEGEND_SYMBOL * (4 - residues) / 4
        shapes = symbol(state, 0, residues, fine=fine)
        sheet.place(shapes, (x + indent, middle), (_LEGEND_SYMBOL / 4, 0.06))
        sheet.text(x + _LEGEND_SYMBOL + 0.04, middle + 0.035, STATE_NAMES[state], 7, INK)
        x += _legend_entry_width(state)
    note = "Tracks show probability, 0 to 1"
    if x + _text_width(note, 7) < sheet.width - _RIGHT:
        sheet.text(sheet.width - _RIGHT, middle + 0.035, note, 7, ha="right")
    else:
        sheet.text(_LEFT, middle + 0.2, note, 7)
