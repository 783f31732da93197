"""The outline of each state's symbol. x counts residues; y runs from -1 (top) to 1 (bottom)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from segmenter.targets import State

_RESIDUES_PER_TURN = {"H": 3.6, "G": 3.0, "I": 4.4}
_RIBBON_WIDTH = 1.1
_LOOP_THICKNESS = 0.13
_ARCH_HEIGHT = {"T": -0.75, "S": 0.6}

Colour = str | tuple[float, ...]


class Shape(NamedTuple):
    outline: NDArray[np.float64]  # (n, 2)
    colour: Colour


def symbol(
    kind: State, left: float, right: float, *, ends: bool = True, fine: bool = True
) -> Iterator[Shape]:
    """Polygons, back to front, for the part of a segment that lies on one row.

    `ends` is false if the segment goes on in the next row. `fine` is false where residues are too narrow
    for turns and arches to be seen.
    """
    state, colour = kind.letter, to_rgb(kind.colour)
    if state in _RESIDUES_PER_TURN and fine:
        yield from _ribbon(left, right, _RESIDUES_PER_TURN[state], colour)
    elif state in _RESIDUES_PER_TURN:
        yield Shape(_bar(left, right, 0.85), colour)
    elif state in "EB":
        head = min(right - left, 1.4 if fine else 3.0)
        yield Shape(_arrow(left, right, head) if ends else _bar(left, right, 0.5), colour)
    elif state in _ARCH_HEIGHT:
        yield Shape(_arch(left, right, _ARCH_HEIGHT[state]) if fine else _bar(left, right, 0.3), colour)
    else:
        yield Shape(_bar(left, right, _LOOP_THICKNESS), colour)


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


def _ribbon(left: float, right: float, pitch: float, colour: tuple[float, ...]) -> Iterator[Shape]:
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
            yield Shape(np.concatenate([edge, edge[::-1] + np.array([width, 0])]), shade)
