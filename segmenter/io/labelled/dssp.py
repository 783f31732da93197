"""DSSP's classic output."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.labelled.chains import labelled_chain, measurements
from segmenter.io.labelled.documents import Document
from segmenter.io.labelled.values import Field
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.structures.placing import missing_between
from segmenter.io.structures.reader import chain_id
from segmenter.records import LabelledProtein
from segmenter.targets.secondary import STATES

_TITLE = "secondary structure definition by the program dssp"
_HEADING = re.compile(r"\s*#\s+RESIDUE\s+AA\b", re.I)
_TOTAL = re.compile(r"\s*([0-9]{1,9}).{0,20}TOTAL NUMBER OF RESIDUES")
_NUMBER = re.compile(r"\s*-?[0-9]{1,9}")
_HEADER_LINES = 100
_AUTHOR_NUMBER, _INSERTION, _CHAIN, _RESIDUE, _LAST_BREAK, _STATE = slice(5, 10), 10, 11, 13, 14, 16
_AREA, _PHI, _PSI = slice(34, 38), slice(103, 109), slice(109, 115)
_ANGLE = re.compile(r" *-?[0-9]{1,3}\.[0-9]")


class Observation(NamedTuple):
    """What DSSP found at one residue. NaN is unknown."""

    state: str = "?"
    area: float = math.nan  # square angstroms
    phi: float = math.nan
    psi: float = math.nan


def angle_or_nan(degrees: float) -> float:
    """DSSP writes 360 for an angle that a chain end or a break leaves undefined."""
    return degrees if abs(degrees) <= 180 else math.nan


@dataclass
class ObservedChain:
    name: str
    line: int | None = None
    rows: list[tuple[str, str, Observation]] = field(default_factory=list)  # with the letter and number

    def add_break(self, before: int, after: int) -> int:
        """Returns the number of unknown residues that stand for it."""
        missing = missing_between(before, after)
        self.rows += [("X", "", Observation())] * missing
        return missing

    def finish(self, source: str) -> LabelledProtein:
        letters, numbers, found = zip(*self.rows, strict=True)
        states, areas, phi, psi = zip(*found, strict=True)
        sequence, written = (Field("".join(part), source, self.line) for part in (letters, states))
        chain = labelled_chain(chain_id(source, self.name), sequence, {STATES: written})
        protein = replace(chain.protein, chain=self.name, numbers=numbers if any(numbers) else ())
        return replace(chain, protein=protein, annotations=measurements(protein.sequence, areas, phi, psi))


def is_classic_dssp(document: Document) -> bool:
    opening = islice(document.lines(), _HEADER_LINES)
    return _TITLE in document.first_text().lower() or any(_HEADING.match(text) for _, text in opening)


def read_classic_dssp(document: Document) -> list[LabelledProtein]:
    lines = document.lines()
    stated = line = 0
    for line, text in lines:  # noqa: B007 - the last line is named if no row follows
        if total := _TOTAL.match(text):
            stated = int(total[1])
        if _HEADING.match(text):
            break

    chains: list[ObservedChain] = []
    count = length = previous = 0
    pending_break = ""
    for line, text in lines:
        if not text.strip():
            continue
        if text[_RESIDUE : _RESIDUE + 1] == "!":
            pending_break = text[_RESIDUE : _LAST_BREAK + 1]
            continue
        if fault := _fault_of(text):
            raise InputError(fault, document.source, line)
        number, name = int(text[_AUTHOR_NUMBER]), _chain_name(text)
        if not chains or name != chains[-1].name or pending_break == "!*":
            chains.append(ObservedChain(name, line))
        elif pending_break:
            length += chains[-1].add_break(previous, number)
        letter = "C" if text[_RESIDUE].islower() else text[_RESIDUE]  # lower case is half of a disulphide
        area = int(text[_AREA]) if len(text) >= _AREA.stop and _NUMBER.fullmatch(text[_AREA]) else math.nan
        phi, psi = (
            angle_or_nan(float(cell)) if _ANGLE.fullmatch(cell) else math.nan
            for cell in (text[_PHI], text[_PSI])
        )
        found = Observation(text[_STATE].strip() or "C", area, phi, psi)
        chains[-1].rows.append((letter, f"{number}{text[_INSERTION].strip()}", found))
        pending_break, previous, count, length = "", number, count + 1, length + 1
        if length > MAX_RESIDUES:
            raise InputError(f"has more than the limit of {MAX_RESIDUES:,} residues", document.source, line)
    if not count or count < stated:
        promised = f" of the {stated} that its header states" if stated else ""
        raise InputError(f"the file has {count} residues{promised}; is it cut short?", document.source, line)
    return document.limited(chain.finish(document.source) for chain in chains)


def _fault_of(text: str) -> str:
    if len(text) <= _STATE or not _NUMBER.fullmatch(text[_AUTHOR_NUMBER]) or not text[_RESIDUE].isalpha():
        return f"expected a residue in DSSP's columns, not {text[:30]!r}"
    return "" if text[_STATE] in "HGIEBTSPC -" else f"{text[_STATE]!r} is not a DSSP state"


def _chain_name(text: str) -> str:
    """DSSP 2 and 3 write > for a longer name, and put that at the end of the row."""
    return text.split()[-1] if text[_CHAIN] == ">" else text[_CHAIN].strip()
