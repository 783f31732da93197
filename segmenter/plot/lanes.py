"""The marks that run along a row of residues: ruler, letters, states and tracks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from segmenter.plot import membrane, styles, theme
from segmenter.plot.cartoon import Colour, Shape, symbol
from segmenter.plot.numbering import numbering
from segmenter.plot.sheet import MONOSPACE_ADVANCE, Sheet, shortened, text_width
from segmenter.plot.styles import Symbols, Track
from segmenter.plot.theme import FAINT_INK, GROUND, HATCH, INK, drawable, tint
from segmenter.records import Output
from segmenter.targets import Target

# Lengths in inches.
WIDEST_RESIDUE = 0.16
NARROWEST_LETTER = 0.047
_HATCH_PITCH = 0.07
_LEVELS = 50  # heights that a track tells apart
_FADE = (1.0, 1.0, 1.0, 0.5)
_DOT = 0.012  # half the side of an angle's mark


@dataclass(frozen=True)
class Lanes:
    """Residues `start` to `end`, as a slice, each `pitch` wide. Methods take values for the whole chain."""

    sheet: Sheet
    left: float
    pitch: float
    start: int
    end: int

    @property
    def is_fine(self) -> bool:
        """Whether there is room for letters, and for the turns of a helix."""
        return self.pitch >= NARROWEST_LETTER

    @property
    def letter_size(self) -> float:
        return min(8.0, 72 * self.pitch / MONOSPACE_ADVANCE * 0.92)

    @property
    def right(self) -> float:
        return self.x(self.end)

    def x(self, index: float) -> float:
        return self.left + (index - self.start) * self.pitch

    def runs(self, states: str) -> Iterator[tuple[str, int, int]]:
        for run in re.finditer(r"(.)\1*", states[self.start : self.end]):
            yield run[1], self.start + run.start(), self.start + run.end()

    def label(self, text: str, middle: float, size: float = 6.5, colour: str = INK) -> None:
        text = shortened(text, self.left - 0.1, size)
        self.sheet.text(self.left - 0.06, middle + size / 200, text, size, colour, ha="right")

    def ruler(self, numbers: Sequence[str], foot: float, jumps_reach: float = 0.0) -> None:
        """Labels above ticks, with an insertion code in place of its tick, and a dashed line at each jump."""
        round_numbers = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, 6 / self.pitch)
        step = 10 if self.is_fine else int(round_numbers[1] - round_numbers[0])
        marks = numbering(numbers, self.start, self.end, step)
        taken: list[tuple[float, float]] = []
        for index in marks.wanted:
            x, label = self.x(self.start + index + 0.5), shortened(marks.labels[index], 0.5, 6)
            reach = text_width(label, 6) / 2 + 0.015
            if all(abs(x - other) > reach + its_reach for other, its_reach in taken):
                taken.append((x, reach))
                self.sheet.text(x, foot - (0.07 if marks.codes else 0.045), label, 6, ha="center")
                if index not in marks.codes:
                    self.sheet.line([(x, foot - 0.03), (x, foot)])
        for index, code in marks.codes.items() if self.is_fine else ():
            self.sheet.text(self.x(self.start + index + 0.5), foot, drawable(code[0]), 4.5, ha="center")
        for index in marks.jumps:
            dashes(self.sheet, self.x(self.start + index), foot - 0.03, jumps_reach)

    def letters(self, sequence: str, baseline: float) -> None:
        for index in range(self.start, self.end) if self.is_fine else ():
            self.sheet.letter(self.x(index + 0.5), baseline, sequence[index], self.letter_size)

    def states(self, target: Target, symbols: Symbols, states: str, top: float, foot: float) -> None:
        """Unknown states stay blank."""
        middle, reach = (top + foot) / 2, (foot - top) / 2
        if symbols == "membrane":
            upper, lower = (middle + reach * y for y in membrane.BILAYER)
            self.sheet.box(self.left, self.right, upper, lower, theme.BILAYER)
        for letter, first, last in sorted(run for run in self.runs(states) if run[0] != styles.UNKNOWN):
            state, left, right = target.state(letter), self.x(first), self.x(last)
            if symbols == "cartoon":
                ends = not states.startswith(letter, last)
                shapes = symbol(state, first, last, ends=ends, fine=self.is_fine)
                self.sheet.place(shapes, (self.x(0), middle), (self.pitch, reach))
            elif symbols == "membrane":
                upper, lower = (middle + reach * y for y in membrane.EXTENTS[letter])
                colour = state.colour if letter in membrane.FEATURES else FAINT_INK
                self.sheet.box(left, right, upper, lower, colour)
            else:
                self.sheet.box(left, right, top, foot, state.colour)

    def track(self, output: Output, track: Track, top: float, foot: float, *, shaded: bool) -> None:
        """A `shaded` track stands for the states too: it is tinted where its class is predicted."""
        target, shown = output.target, slice(self.start, self.end)
        self.sheet.box(self.left, self.right, top, foot, GROUND)
        if track.value:
            heights = track.heights(output.values[track.value.name][shown])
            if track.value.circular:
                self._dots(heights, top, foot)
            else:
                self.bars(heights, foot, top, theme.VALUE)
            return
        for letter, first, last in self.runs(output.states) if shaded else ():
            if letter in track.letters:
                colour = tint(target.state(letter).colour, theme.SHADING_STRENGTH)
                self.sheet.box(self.x(first), self.x(last), top, foot, colour)
        own = output.probabilities[shown, [target.classes.index(letter) for letter in track.letters]]
        for letter, heights, total in list(zip(track.letters, own.T, own.cumsum(axis=1).T, strict=True))[
            ::-1
        ]:
            if heights.max() * _LEVELS > 0.5:
                self.bars(total, foot, top, tint(target.state(letter).colour, theme.TRACK_STRENGTH))

    def _dots(self, heights: NDArray[np.floating], top: float, foot: float) -> None:
        """An angle has no zero for a bar to stand on."""
        middle = (top + foot) / 2
        self.sheet.box(self.left, self.right, middle - 0.003, middle + 0.003, "white")
        for index, y in enumerate(foot + (top - foot) * heights, self.start):
            x = self.x(index + 0.5)
            self.sheet.box(x - _DOT, x + _DOT, y - _DOT, y + _DOT, theme.ANGLE)

    def bars(self, heights: NDArray[np.floating], base: float, tip: float, colour: Colour) -> None:
        """One outline for a bar over each residue of this row. `heights` run from 0 to 1."""
        levels = np.pad(np.rint(heights * _LEVELS) / _LEVELS, 1)
        edges = np.flatnonzero(np.diff(levels))
        if len(edges):
            outline = np.column_stack([edges, levels[edges], edges, levels[edges + 1]]).reshape(-1, 2)
            self.sheet.place([Shape(outline, colour)], (self.left, base), (self.pitch, tip - base))

    def readings(self, heights: NDArray[np.floating], top: float, foot: float) -> None:
        """A dash over each residue whose height, from 0 to 1, is known."""
        for index in range(self.start, self.end):
            if not np.isnan(heights[index]):
                y = foot + (top - foot) * heights[index]
                self.sheet.line([(self.x(index + 0.2), y), (self.x(index + 0.8), y)], INK, 0.7)

    def scale(self, low: str, high: str, top: float, foot: float) -> None:
        for text, y in ((high, top + 0.05), (low, foot)):
            self.sheet.text(self.right + 0.03, y, text, 5)

    def mask(self, letters: str, top: float, foot: float) -> None:
        for letter, first, last in self.runs(letters):
            if letter == styles.DISORDERED:
                hatch(self.sheet, self.x(first), self.x(last), top, foot)


def hatch(sheet: Sheet, left: float, right: float, top: float, foot: float) -> None:
    """Fade what is there, and hatch it. The lines are x + y = constant, so they join up between calls."""
    sheet.box(left, right, top, foot, _FADE)
    for n in range(int((left + top) / _HATCH_PITCH) + 1, int((right + foot) / _HATCH_PITCH) + 1):
        total = n * _HATCH_PITCH
        sheet.line([(x, total - x) for x in (max(left, total - foot), min(right, total - top))], HATCH, 0.35)


def dashes(sheet: Sheet, x: float, top: float, foot: float) -> None:
    for y in np.arange(top, foot, 0.05):
        sheet.line([(x, y), (x, min(y + 0.03, foot))], FAINT_INK, 0.6)
