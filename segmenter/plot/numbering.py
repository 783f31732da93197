"""Residue numbers: a structure's own, with jumps and insertion codes, and those that the user asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from segmenter.errors import InputError

_NUMBER = re.compile(r"(-?\d+)(.*)")


@dataclass(frozen=True)
class Excerpt:
    """How to number a chain, and then which of its numbers to draw, both ends included."""

    range: tuple[int, int] | None = None
    first_number: int | None = None

    def __post_init__(self) -> None:
        if self.range is not None and (len(self.range) != 2 or self.range[0] > self.range[1]):
            raise ValueError(f"range takes a first and a last number, as in (94, 312), not {self.range}")

    def renumber(self, numbers: Sequence[str], length: int) -> Sequence[str]:
        """A structure's numbers all move by the same amount, so they keep their jumps and insertion codes."""
        if self.first_number is None:
            return numbers
        parsed = list(map(_NUMBER.fullmatch, numbers))
        first = next((int(match[1]) - index for index, match in enumerate(parsed) if match), None)
        if first is None:
            return [str(self.first_number + index) for index in range(length)]
        return [f"{int(match[1]) - first + self.first_number}{match[2]}" if match else "" for match in parsed]

    def locate(self, numbers: Sequence[str], length: int, name: str) -> tuple[int, int]:
        """The slice from the first residue that is in the range to the last."""
        if self.range is None:
            return 0, length
        low, high = self.range
        parsed = enumerate(map(_NUMBER.fullmatch, numbers))
        known = {index: int(match[1]) for index, match in parsed if match}
        known = known or {index: index + 1 for index in range(length)}
        inside = [index for index, number in known.items() if low <= number <= high]
        if not inside:
            raise InputError(
                f"{name}: nothing is numbered {low} to {high}; "
                f"its numbers run from {min(known.values())} to {max(known.values())}"
            )
        return inside[0], inside[-1] + 1


class Numbering(NamedTuple):
    """A stretch of residues. Indices count from its start."""

    labels: list[str]  # "" for a residue without a number
    codes: dict[int, str]  # insertion codes
    jumps: list[int]  # residues whose number does not follow the one before
    wanted: list[int]  # residues worth a label, the most useful first


def numbering(numbers: Sequence[str], start: int, end: int, step: int = 10) -> Numbering:
    """Residues `start` to `end`, as a slice. Without `numbers`, they count from 1."""
    labels = list(numbers[start:end]) if numbers else [str(at + 1) for at in range(start, end)]
    before = _NUMBER.fullmatch(numbers[start - 1]) if numbers and start else None
    codes, jumps, round_numbers, numbered = {}, [], [], []
    for index, match in enumerate(map(_NUMBER.fullmatch, labels)):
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
