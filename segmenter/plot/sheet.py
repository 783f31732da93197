"""A figure measured in inches from its top left."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath, text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from segmenter.plot.theme import FAINT_INK, FONT, INK, drawable

MONOSPACE_ADVANCE = 0.602  # of DejaVu Sans Mono, in ems
_GRID = 720  # points in an inch that corners may lie on; finer ones only lengthen an SVG

Colour = str | tuple[float, ...]


class Polygon(NamedTuple):
    outline: NDArray[np.float64]  # (n, 2)
    colour: Colour


class Sheet:
    """Shapes lie under lines, and lines under text. Marks are pooled: an artist for each is slow."""

    def __init__(self, width: float, height: float) -> None:
        self.width, height = round(width, 1), float(np.ceil(10 * height) / 10)
        self.figure = Figure(figsize=(self.width, height))
        self._axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(height, 0))
        self._axes.set_axis_off()
        self._shapes: list[Polygon] = []
        self._lines: dict[tuple[str, float], list[Path]] = defaultdict(list)
        self._letters: dict[tuple[str, float, str, str], list[tuple[float, float]]] = defaultdict(list)

    def text(self, x: float, y: float, text: str, size: float, colour: str = FAINT_INK, **style: Any) -> None:
        self._axes.text(x, y, text, size=size, color=colour, parse_math=False, **style)

    def letter(
        self, x: float, y: float, letter: str, size: float, colour: str = INK, weight: str = "normal"
    ) -> None:
        """An outline rather than text, so that it keeps to its column whatever fonts a viewer has."""
        self._letters[letter, size, colour, weight].append((x, y))

    def place(
        self, shapes: Iterable[Polygon], origin: tuple[float, float], scale: tuple[float, float]
    ) -> None:
        self._shapes += [Polygon(outline * scale + origin, colour) for outline, colour in shapes]

    def box(self, left: float, right: float, top: float, foot: float, colour: Colour) -> None:
        self._shapes.append(
            Polygon(np.array([(left, top), (right, top), (right, foot), (left, foot)]), colour)
        )

    def line(self, points: ArrayLike, colour: str = FAINT_INK, width: float = 0.5) -> None:
        self._lines[colour, width].append(Path(_on_grid(points)))

    def finish(self) -> Figure:
        runs = [(colour, list(run)) for colour, run in groupby(self._shapes, lambda shape: shape.colour)]
        fills = [Path.make_compound_path(*(Path(_on_grid(one.outline)) for one in run)) for _, run in runs]
        collections = [
            PathCollection(fills, facecolors=[colour for colour, _ in runs], linewidths=0),
            PathCollection(
                [Path.make_compound_path(*paths) for paths in self._lines.values()],
                facecolors="none",
                edgecolors=[colour for colour, _ in self._lines],
                linewidths=[width for _, width in self._lines],
            ),
            *(self._stamps(*style, places) for style, places in self._letters.items()),
        ]
        for collection in collections:
            collection.set(snap=False, clip_on=False)
            self._axes.add_collection(collection, autolim=False)
        return self.figure

    def _stamps(
        self, letter: str, size: float, colour: str, weight: str, places: list[tuple[float, float]]
    ) -> PathCollection:
        font = FontProperties(family=["DejaVu Sans Mono"], weight=weight)
        glyph = TextPath((-size * MONOSPACE_ADVANCE / 2, 0), letter.replace("$", r"\$"), size, font)
        return PathCollection(
            [Path(np.round(glyph.vertices, 2), glyph.codes)],
            offsets=_on_grid(places),
            offset_transform=self._axes.transData,
            transform=Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans,
            facecolors=colour,
            linewidths=0,
        )


def _on_grid(points: ArrayLike) -> np.ndarray:
    return np.round(np.asarray(points) * _GRID) / _GRID


@lru_cache(maxsize=1024)
def text_width(text: str, size: float, weight: str = "normal") -> float:
    font = FontProperties(family=[FONT], size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def shortened(text: str, room: float, size: float, weight: str = "normal") -> str:
    """Drawable text, ending in an ellipsis if it had to be cut to fit."""
    text = drawable(text[:300])
    while len(text) > 1 and (width := text_width(text, size, weight)) > room:
        text = text[: max(0, min(len(text) - 2, int(len(text) * room / width)))] + "…"
    return text
