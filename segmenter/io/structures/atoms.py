"""What a structure file holds, whichever format it has."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

FARTHEST = 1e6  # angstroms; a coordinate beyond this is damage


class Residue(NamedTuple):
    """A residue as the file names it."""

    name: str
    chain: str
    segment: str
    number: int
    insertion: str
    is_hetero: bool
    part: int  # changes at each TER record, or with mmCIF's own chain label
    label: tuple[str, int] | None = None  # mmCIF's own chain label, and position in the full sequence


class Atom(NamedTuple):
    residue: Residue
    name: str
    location: str  # empty unless there are alternatives
    occupancy: float
    b_factor: float
    position: tuple[float, float, float]


@dataclass
class Contents:
    """The first model's atoms in the file's order, and what the file says about them."""

    atoms: Iterable[Atom]
    sequences: dict[str, list[str]] = field(default_factory=dict)  # residue names, by the author's chain
    parents: dict[str, str] = field(default_factory=dict)  # of modified residues
    method: str = ""  # of the experiment, in upper case
    is_prediction: bool = False
    may_be_cut_short: bool = False
