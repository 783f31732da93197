"""DSSP's output: its classic columns, and the tables that it writes into an mmCIF file."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from gemmi import cif

from segmenter.errors import InputError
from segmenter.io.labelled.chains import Field, labelled_chain, measurements
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.residues import TOO_LONG
from segmenter.io.structures.atoms import letter_of
from segmenter.io.structures.mmcif import column, integer, rows
from segmenter.io.structures.molecules import missing_between
from segmenter.io.structures.reader import chain_id
from segmenter.io.structures.sites import Site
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

_STATE_OF_CONFORMATION = {
    "HELX_RH_AL_P": "H",
    "HELX_RH_3T_P": "G",
    "HELX_RH_PI_P": "I",
    "HELX_LH_PP_P": "P",  # polyproline: named like a helix, but it folds to coil
    "STRN": "E",
    "TURN_TY1_P": "T",
    "TURN_P": "T",
    "BEND": "S",
    "OTHER": "C",
}
_SUMMARY = "dssp_struct_summary"
_AREA_COLUMNS = ("accessibility", "accesssibility")  # the second is mkdssp 4.2's spelling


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
        annotations = {**chain.annotations, **measurements(protein.sequence, areas, phi, psi)}
        return replace(chain, protein=protein, annotations=annotations)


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


def observations_in(block: cif.Block, sites: list[Site], source: str) -> dict[Site, Observation]:
    """Empty for a plain structure, whose helices and sheets are its authors' own."""
    labelled = {site.residue.label: site for site in sites if site.residue.label}
    if len(labelled) < sum(site.residue.label is not None for site in sites):
        return {}  # a program has rewritten the labels that the tables refer to
    found = _from_summary(block, source) or _from_ranges(block, sorted(labelled), source)
    return {site: found[label] for label, site in labelled.items() if label in found}


def chains_of_summary(block: cif.Block, source: str) -> list[LabelledProtein]:
    """For DSSP's output from which the coordinates have been removed."""
    found = _from_summary(block, source)
    authors = {row[0]: row[1] for row in rows(block, "pdbx_poly_seq_scheme", "asym_id", "pdb_strand_id")}
    tables = (
        ("pdbx_poly_seq_scheme", "asym_id", "seq_id", "mon_id"),
        (_SUMMARY, "label_asym_id", "label_seq_id", "label_comp_id"),
    )
    letters = {
        (label, number): letter_of(name.upper(), {})
        for table in tables
        for label, position, name in rows(block, *table)
        if (number := integer(position)) is not None
    }
    chains = {
        label: ObservedChain(authors.get(label, label))
        for label, number in found
        if (label, number) in letters
    }
    previous, length = 0, len(letters)
    for (label, number), letter in sorted(letters.items()):
        if chain := chains.get(label):
            if chain.rows and number > previous + 1:
                length += chain.add_break(previous, number)
            if length > MAX_RESIDUES:
                raise InputError(f"the structure is {TOO_LONG}", source)
            chain.rows.append((letter, "", found.get((label, number), Observation())))
            previous = number
    return [chain.finish(source) for chain in chains.values()]


def _from_summary(block: cif.Block, source: str) -> dict[tuple[str, int | None], Observation]:
    table = list(rows(block, _SUMMARY, "label_asym_id", "label_seq_id", "secondary_structure"))
    written = (column(block, f"_{_SUMMARY}.{name}") for name in _AREA_COLUMNS)
    areas = [cif.as_number(area) for values in written for area in values]
    if len(areas) != len(table) or not any(area > 0 for area in areas):
        areas = [math.nan] * len(table)
    phi, psi = (
        [angle_or_nan(cif.as_number(text)) for text in texts]
        if len(texts) == len(table)
        else [math.nan] * len(table)
        for texts in (column(block, f"_{_SUMMARY}.{name}") for name in ("phi", "psi"))
    )
    found = {}
    for (chain, position, state), *numbers in zip(table, areas, phi, psi, strict=True):
        if len(state) > 1 or state not in "HGIEBTSPC":
            raise InputError(f"{state[:20]!r} in _{_SUMMARY} is not a DSSP state", source)
        found[chain, integer(position)] = Observation(state or "C", *numbers)
    return found


def _from_ranges(
    block: cif.Block, labels: list[tuple[str, int]], source: str
) -> dict[tuple[str, int | None], Observation]:
    credits = column(block, "_software.name") + column(block, "_struct_conf_type.criteria")
    ranges = list(
        rows(
            block, "struct_conf", "conf_type_id", "beg_label_asym_id", "beg_label_seq_id", "end_label_seq_id"
        )
    )
    is_credited = any("dssp" in credit.lower() for credit in credits)
    if not is_credited or not ranges or any(row[0] not in _STATE_OF_CONFORMATION for row in ranges):
        return {}
    states = ["C"] * len(labels)
    for conformation, chain, start, end in ranges:
        state, first, last = _STATE_OF_CONFORMATION[conformation], integer(start), integer(end)
        if state == "C":  # a range of OTHER may run on into the next chain
            continue
        if first is None or last is None:
            raise InputError(
                f"{conformation} in _struct_conf runs from {start[:20]!r} to {end[:20]!r}", source
            )
        if state == "E" and first == last:  # bridges are written as strands, which are otherwise longer
            state = "B"
        low, high = bisect_left(labels, (chain, first)), bisect_right(labels, (chain, last))
        if high - low != last - first + 1:
            return {}  # residues were removed after DSSP ran
        states[low:high] = state * (high - low)
    return {label: Observation(state) for label, state in zip(labels, states, strict=True)}
