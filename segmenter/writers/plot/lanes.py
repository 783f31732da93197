"""The marks that run along a row of residues: ruler, letters, states and tracks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from segmenter.records import Output
from segmenter.targets import Target
from segmenter.writers.plot import styles
from segmenter.writers.plot.cartoon import Colour, Shape, symbol
from segmenter.writers.plot.numbering import numbering
from segmenter.writers.plot.sheet import MONOSPACE_ADVANCE, Sheet, shortened, text_width
from segmenter.writers.plot.theme import (
    FAINT_INK,
    GROUND,
    HATCH,
    INK,
    QUANTITY,
    TRACK_STRENGTH,
    drawable,
    tint,
)

# Lengths in inches.
WIDEST_RESIDUE = 0.16
NARROWEST_LETTER = 0.047
_HATCH_PITCH = 0.07
_LEVELS = 50  # heights that a track tells apart
_VEIL = (1.0, 1.0, 1.0, 0.62)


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

    def states(self, target: Target, states: str, top: float, foot: float) -> None:
        """A cartoon, or a strip of colours for a target that has none. Unknown states stay blank."""
        runs = sorted(run for run in self.runs(states) if run[0] != styles.UNKNOWN)
        for letter, first, last in runs:
            if styles.has_cartoon(target):
                ends = not states.startswith(letter, last)
                shapes = symbol(target.state(letter), first, last, ends=ends, fine=self.is_fine)
                self.sheet.place(shapes, (self.x(0), (top + foot) / 2), (self.pitch, (foot - top) / 2))
            else:
                self.sheet.box(self.x(first), self.x(last), top, foot, target.state(letter).colour)

    def track(self, output: Output, top: float, foot: float) -> None:
        """The expected value of the target's quantity if it has one, and otherwise its probabilities."""
        target, shown = output.target, slice(self.start, self.end)
        self.sheet.box(self.left, self.right, top, foot, GROUND)
        if target.quantity:
            self.bars(styles.on_track(target, output.expected[shown]), foot, top, QUANTITY)
            return
        for letters, base, tip in zip(styles.stack_of(target), (foot, top), (top, foot), strict=True):
            own = output.probabilities[shown, [target.classes.index(letter) for letter in letters]]
            for letter, heights, total in list(zip(letters, own.T, own.cumsum(axis=1).T, strict=True))[::-1]:
                if heights.max() * _LEVELS > 0.5:
                    self.bars(total, base, tip, tint(target.state(letter).colour, TRACK_STRENGTH))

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

    def scale(self, low: float, high: float, top: float, foot: float) -> None:
        for value, y in ((high, top + 0.05), (low, foot)):
            self.sheet.text(self.right + 0.03, y, f"{value:.3g}", 5)

    def veil(self, letters: str, top: float, foot: float) -> None:
        for letter, first, last in self.runs(letters):
            if letter == styles.DISORDERED:
                veil(self.sheet, self.x(first), self.x(last), top, foot)


def veil(sheet: Sheet, left: float, right: float, top: float, foot: float) -> None:
    """Fade what is there, and hatch it. The lines are x + y = constant, so they join up across veils."""
    sheet.box(left, right, top, foot, _VEIL)
    for n in range(int((left + top) / _HATCH_PITCH) + 1, int((right + foot) / _HATCH_PITCH) + 1):
        total = n * _HATCH_PITCH
        sheet.line([(x, total - x) for x in (max(left, total - foot), min(right, total - top))], HATCH, 0.35)


def dashes(sheet: Sheet, x: float, top: float, foot: float) -> None:
    for y in np.arange(top, foot, 0.05):
        sheet.line([(x, y), (x, min(y + 0.03, foot))], FAINT_INK, 0.6)
