"""Residue numbers as a structure has them, with jumps and insertion codes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_NUMBER = re.compile(r"(-?\d+)(.*)")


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
