"""Where each modelled residue stands in its chain's whole sequence."""

import re
from itertools import accumulate, islice, pairwise

from segmenter.io.structures.molecules import LONGEST_GAP
from segmenter.io.structures.sites import Site

_MOSTLY = 0.8
_OFFSETS_TO_TRY = 20


def missing_between(before: int, after: int) -> int:
    """How many unknown residues stand for a break, so that its two sides never become neighbours."""
    missing = after - before - 1
    return missing if 1 <= missing <= LONGEST_GAP else 1


def place_by_numbers(sites: list[Site]) -> list[int]:
    """Positions in a chain that is known only from its coordinates."""
    steps = (
        1 if first.precedes(second) else 1 + missing_between(first.residue.number, second.residue.number)
        for first, second in pairwise(sites)
    )
    return list(accumulate(steps, initial=0))


def place_by_labels(sites: list[Site], letters: list[str]) -> list[int] | None:
    """The positions that an mmCIF file gives, unless the program that wrote it made them up."""
    positions = [site.residue.label[1] - 1 for site in sites if site.residue.label]
    if len(positions) < len(sites) or any(a >= b for a, b in pairwise([-1, *positions, len(letters)])):
        return None
    agreeing = sum(
        letters[position] in site.alternatives for position, site in zip(positions, sites, strict=True)
    )
    return positions if agreeing >= _MOSTLY * len(sites) else None


def place_by_letters(sites: list[Site], sequence: str) -> list[int] | None:
    """Each unbroken run where it matches. Where it does so twice, the numbering chooses."""
    runs = [[sites[0]]]
    for first, second in pairwise(sites):
        if not first.precedes(second) or second.residue.number - first.residue.number > 1:
            runs.append([])
        runs[-1].append(second)

    # From the end, the last place for each run that leaves room for those after it.
    backwards, taken, last_starts = sequence[::-1], 0, []
    for run in reversed(runs):
        found = re.compile(_pattern(run[::-1])).search(backwards, taken)
        if found is None:
            return None
        taken = found.end()
        last_starts.append(len(sequence) - taken)
    last_starts.reverse()

    positions: list[int] = []
    for index, run in enumerate(runs):
        number = run[0].residue.number
        if index:
            previous = runs[index - 1][-1]
            wanted = positions[-1] + (1 if previous.precedes(run[0]) else number - previous.residue.number)
        else:
            wanted = number + _offset(runs, sequence)
        earliest, end = positions[-1] + 1 if index else 0, last_starts[index] + len(run)
        start = _nearest_match(re.compile(f"(?={_pattern(run)})"), sequence, earliest, end, wanted)
        positions += range(start, start + len(run))
    return positions


def _offset(runs: list[list[Site]], sequence: str) -> int:
    """Position minus number. Of those that suit the longest run, the one that suits most residues."""
    longest = max(runs, key=len)
    matches = islice(re.finditer(f"(?={_pattern(longest)})", sequence), _OFFSETS_TO_TRY)
    offsets = sorted(
        (found.start() - longest[0].residue.number for found in matches), key=lambda offset: abs(offset + 1)
    )

    def suited(offset: int) -> int:
        places = ((site.residue.number + offset, site) for run in runs for site in run)
        return sum(
            0 <= place < len(sequence) and sequence[place] in site.alternatives for place, site in places
        )

    return max(offsets, key=suited)


def _nearest_match(pattern: re.Pattern[str], sequence: str, start: int, end: int, wanted: int) -> int:
    if wanted >= start and pattern.match(sequence, wanted, end):
        return wanted
    best = None
    for found in pattern.finditer(sequence, start, end):
        if best is not None and abs(found.start() - wanted) >= abs(best - wanted):
            break
        best = found.start()
    return start if best is None else best


def _pattern(run: list[Site]) -> str:
    return "".join(
        "." if site.letter == "X" else f"[{site.alternatives}]" if site.alternatives[1:] else site.letter
        for site in run
    )
