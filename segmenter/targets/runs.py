"""Finding segments in a string of states."""

import re


def runs_of(letters: str, states: str) -> list[tuple[int, int]]:
    """The first and last position, counted from 1, of each unbroken run of any of `letters`."""
    return [(run.start() + 1, run.end()) for run in re.finditer(f"[{re.escape(letters)}]+", states)]
