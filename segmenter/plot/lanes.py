"""The marks that run along a row of residues: ruler, letters, states and tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from segmenter.plot import styles, theme
from segmenter.plot.sheet import MONOSPACE_ADVANCE, Colour, Polygon, Sheet, shortened, text_width
from segmenter.plot.styles import Symbols, Track
from segmenter.plot.subject import RESIDUE_NUMBER, TemplateLane
from segmenter.plot.theme import FAINT_INK, GROUND, HATCH, INK, drawable, tint
from segmenter.records import Output
from segmenter.targets import State, Target
from segmenter.targets.target import runs_of

# Lengths in inches.
WIDEST_RESIDUE = 0.16
NARROWEST_LETTER = 0.047
_HATCH_PITCH = 0.07
_LEVELS = 50  # heights that a track tells apart
_FADE = (1.0, 1.0, 1.0, 0.5)
_TEMPLATE_TYPE = 5.5  # points
_DOT = 0.012  # half the side of an angle's mark

# Of a symbol, whose x counts residues and whose y runs from -1 (top) to 1 (bottom).
_RESIDUES_PER_TURN = {"H": 3.6, "G": 3.0, "I": 4.4}
_RIBBON_WIDTH = 1.1
_LOOP_THICKNESS = 0.13
_ARCH_HEIGHT = {"T": -0.75, "S": 0.6}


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
        """Each known letter's runs in this row, as slices. Those of a letter come together."""
        row = states[self.start : self.end]
        for letter in sorted(set(row) - {styles.UNKNOWN}):
            for first, last in runs_of(letter, row):
                yield letter, self.start + first - 1, self.start + last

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
            upper, lower = (middle + reach * y for y in styles.BILAYER)
            self.sheet.box(self.left, self.right, upper, lower, theme.BILAYER)
        for letter, first, last in self.runs(states):
            state, left, right = target.state(letter), self.x(first), self.x(last)
            if symbols == "cartoon":
                ends = not states.startswith(letter, last)
                shapes = symbol(state, first, last, ends=ends, fine=self.is_fine)
                self.sheet.place(shapes, (self.x(0), middle), (self.pitch, reach))
            elif symbols == "membrane":
                upper, lower = (middle + reach * y for y in styles.MEMBRANE_EXTENTS[letter])
                colour = state.colour if letter in styles.MEMBRANE_FEATURES else FAINT_INK
                self.sheet.box(left, right, upper, lower, colour)
            else:
                self.sheet.box(left, right, top, foot, state.colour)

    def templates(self, lane: TemplateLane, top: float, foot: float) -> None:
        """A bar wherever a template counts most, shaded by its identity, over a line where none does."""
        middle = (top + foot) / 2
        self.sheet.box(self.left, self.right, middle - 0.004, middle + 0.004, theme.NO_TEMPLATE)
        # Neighbours of one shade make one bar, or a viewer would show hairlines between them.
        shades = {ord(letter): str(styles.template_shade(hit.identity)) for letter, hit in lane.hits.items()}
        for shade, first, last in self.runs(lane.letters.translate(shades)):
            self.sheet.box(self.x(first), self.x(last), top, foot, styles.TEMPLATE_SHADES[int(shade)][1])
        for _, _, last in self.runs(lane.stretches):
            if last < self.end and lane.stretches[last] != styles.UNKNOWN:
                self.sheet.line([(self.x(last), top), (self.x(last), foot)], "white", 0.8)
        for centre, text in template_labels(lane, self.start, self.end, self.pitch).values():
            self.sheet.text(self.x(centre), middle + 0.028, text, _TEMPLATE_TYPE, INK, ha="center")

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
        stacked = zip(track.letters, own.T, own.cumsum(axis=1).T, strict=True)
        for letter, heights, total in reversed(list(stacked)):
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
            self.sheet.place([Polygon(outline, colour)], (self.left, base), (self.pitch, tip - base))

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


def template_labels(lane: TemplateLane, start: int, end: int, pitch: float) -> dict[str, tuple[float, str]]:
    """By letter, the middle of a template's longest stretch in a row, and its label if there is room."""
    labels, letters = {}, lane.stretches[start:end]
    for letter in sorted(set(letters) - {styles.UNKNOWN}):
        first, last = max(runs_of(letter, letters), key=lambda run: run[1] - run[0])
        hit = lane.hits[letter]
        is_shared = set(lane.letters[start + first - 1 : start + last]) - {letter, styles.UNKNOWN}
        identity = f" {styles.percent(hit.identity)}%{' and others' if is_shared else ''}"
        room = (last - first + 1) * pitch - text_width(identity, _TEMPLATE_TYPE) - 0.06
        name = shortened(hit.name, room, _TEMPLATE_TYPE)
        if room > 0.6 or (name == drawable(hit.name) and room > text_width(name, _TEMPLATE_TYPE)):
            labels[letter] = start + (first - 1 + last) / 2, name + identity
    return labels


def hatch(sheet: Sheet, left: float, right: float, top: float, foot: float) -> None:
    """Fade what is there, and hatch it. The lines are x + y = constant, so they join up between calls."""
    sheet.box(left, right, top, foot, _FADE)
    for n in range(int((left + top) / _HATCH_PITCH) + 1, int((right + foot) / _HATCH_PITCH) + 1):
        total = n * _HATCH_PITCH
        sheet.line([(x, total - x) for x in (max(left, total - foot), min(right, total - top))], HATCH, 0.35)


def dashes(sheet: Sheet, x: float, top: float, foot: float) -> None:
    for y in np.arange(top, foot, 0.05):
        sheet.line([(x, y), (x, min(y + 0.03, foot))], FAINT_INK, 0.6)


class Numbering(NamedTuple):
    """A stretch of residues. Indices count from its start."""

    labels: list[str]  # "" for a residue without a number
    codes: dict[int, str]  # insertion codes
    jumps: list[int]  # residues whose number does not follow the one before
    wanted: list[int]  # residues worth a label, the most useful first


def numbering(numbers: Sequence[str], start: int, end: int, step: int = 10) -> Numbering:
    """Residues `start` to `end`, as a slice. Without `numbers`, they count from 1."""
    labels = list(numbers[start:end]) if numbers else [str(at + 1) for at in range(start, end)]
    before = RESIDUE_NUMBER.fullmatch(numbers[start - 1]) if numbers and start else None
    codes, jumps, round_numbers, numbered = {}, [], [], []
    for index, match in enumerate(map(RESIDUE_NUMBER.fullmatch, labels)):
        if match:
            numbered.append(index)
            if before and int(match[1]) - int(before[1]) not in (0, 1):
                jumps.append(index)
            if match[2]:
                codes[index] = match[2]
            elif int(match[1]) % step == 0:
                round_numbers.append(index)
        before = match
    inserted_after = [index - 1 for index in codes if index - 1 not in codes]
    firsts = [index for index in numbered if index == 0 or not labels[index - 1]]
    lasts = [index - 1 for index in range(1, len(labels)) if not labels[index] or index in jumps]
    wanted = [*jumps, *firsts, *inserted_after, *round_numbers, *lasts]
    return Numbering(labels, codes, jumps, [at for at in dict.fromkeys(wanted) if at >= 0 and labels[at]])


def symbol(
    kind: State, left: float, right: float, *, ends: bool = True, fine: bool = True
) -> Iterator[Polygon]:
    """Polygons, back to front, for the part of a segment that lies on one row.

    `ends` is false if the segment goes on in the next row. `fine` is false where residues are too narrow
    for turns and arches to be seen.
    """
    state, colour = kind.letter, to_rgb(kind.colour)
    if state in _RESIDUES_PER_TURN and fine:
        yield from _ribbon(left, right, _RESIDUES_PER_TURN[state], colour)
    elif state in _RESIDUES_PER_TURN:
        yield Polygon(_bar(left, right, 0.85), colour)
    elif state in "EB":
        head = min(right - left, 1.4 if fine else 3.0)
        yield Polygon(_arrow(left, right, head) if ends else _bar(left, right, 0.5), colour)
    elif state in _ARCH_HEIGHT:
        yield Polygon(_arch(left, right, _ARCH_HEIGHT[state]) if fine else _bar(left, right, 0.3), colour)
    else:
        yield Polygon(_bar(left, right, _LOOP_THICKNESS), colour)


def _bar(left: float, right: float, half_height: float) -> NDArray[np.float64]:
    return np.array([(left, -half_height), (right, -half_height), (right, half_height), (left, half_height)])


def _arrow(left: float, right: float, head: float) -> NDArray[np.float64]:
    upper = np.array([(left, -0.5), (right - head, -0.5), (right - head, -1.0), (right, 0.0)])
    return np.concatenate([upper, upper[-2::-1] * (1, -1)])


def _arch(left: float, right: float, height: float) -> NDArray[np.float64]:
    angle = np.linspace(0, np.pi, 11)
    middle, radius = (left + right) / 2, (right - left) / 2
    outer = np.column_stack([middle - radius * np.cos(angle), height * np.sin(angle)])
    inner = np.column_stack([middle - max(radius - 0.3, 0) * np.cos(angle), 0.55 * height * np.sin(angle)])
    return np.concatenate([outer, inner[::-1]]) - (0, np.sign(height) * _LOOP_THICKNESS)


def _ribbon(left: float, right: float, pitch: float, colour: tuple[float, ...]) -> Iterator[Polygon]:
    """A sine wave of whole half turns, cut at its crests into faces that are in front and behind."""
    half_turns = max(1 + (right - left >= 3), round(2 * (right - left - _RIBBON_WIDTH / 2) / pitch))
    width = min(_RIBBON_WIDTH, 0.6 * (right - left))
    cuts = np.clip(np.arange(half_turns + 2) - 0.5, 0, half_turns)
    paler = tuple(0.5 + channel / 2 for channel in colour)
    for first, shade in ((0, paler), (1, colour)):
        for face in range(first, half_turns + 1, 2):
            phase = np.linspace(cuts[face], cuts[face + 1], 7)
            edge = np.column_stack(
                [left + phase / half_turns * (right - left - width), -np.sin(np.pi * phase)]
            )
            yield Polygon(np.concatenate([edge, edge[::-1] + np.array([width, 0])]), shade)
