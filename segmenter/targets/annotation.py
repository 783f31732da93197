"""The kinds of per-residue label that files can hold and that targets learn from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

UNKNOWN_LABEL = "?"


@dataclass(frozen=True)
class Annotation:
    """What readers need to know of one named annotation. It holds letters, or else numbers."""

    name: str
    letters: str = ""
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of its numbers
    headings: tuple[str, ...] = ()  # other names of its column in a table, the best first
    synonyms: Mapping[str, str] = field(default_factory=dict, hash=False)  # a file's letter -> ours
