"""DSSP's output: its classic columns, and the tables that it writes into an mmCIF file."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from Bio.Data.PDBData import protein_letters_1to3, residue_sasa_scales
from gemmi import cif

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError
from segmenter.io.labelled.chains import Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.residues import TOO_LONG
from segmenter.io.structures.mmcif import author_chains, column, integer, rows
from segmenter.io.structures.molecules import missing_between
from segmenter.io.structures.reader import chain_id
from segmenter.io.structures.sites import Site, letter_of
from segmenter.records import LabelledProtein, Protein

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
# Theoretical maxima in square angstroms (Tien et al. 2013), and then that of an unknown residue.
_MAX_AREAS = np.array([*(residue_sasa_scales["Wilke"][protein_letters_1to3[a]] for a in AMINO_ACIDS), np.nan])


class Observation(NamedTuple):
    """What DSSP found at one residue. NaN is unknown."""

    state: str = "?"
    area: float = math.nan  # square angstroms
    phi: float = math.nan
    psi: float = math.nan


_Observed = dict[tuple[str, int | None], Observation]  # by mmCIF's own chain label and position


def observed_chain(protein: Protein, found: Iterable[Observation], **others: object) -> LabelledProtein:
    """With states, RSA and angles, except for any of those that is wholly unknown."""
    states, areas, phi, psi = zip(*found, strict=True)
    rsa = np.clip(np.array(areas) / _MAX_AREAS[encode_residues(protein.sequence)], 0, 1)
    numbers = {"rsa": rsa, "phi": phi, "psi": psi}
    known = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
    letters = re.sub("[P -]", "C", "".join(states))  # polyproline folds to coil
    return LabelledProtein(protein, annotations={"states": letters, **known, **others})


def _angle(degrees: float) -> float:
    """DSSP writes 360 for an angle that a chain end or a break leaves undefined."""
    return degrees if abs(degrees) <= 180 else math.nan


@dataclass
class _Chain:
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
        checked = labelled_chain(chain_id(source, self.name), Field("".join(letters), source, self.line), {})
        protein = replace(checked.protein, chain=self.name, numbers=numbers if any(numbers) else ())
        return observed_chain(protein, found)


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

    chains: list[_Chain] = []
    count = length = previous = 0
    pending_break = ""
    for line, text in lines:
        if not text.strip():
            continue
        if text[_RESIDUE : _RESIDUE + 1] == "!":
            pending_break = text[_RESIDUE : _LAST_BREAK + 1]
            continue
        if len(text) <= _STATE or not _NUMBER.fullmatch(text[_AUTHOR_NUMBER]) or not text[_RESIDUE].isalpha():
            raise InputError(f"expected a residue in DSSP's columns, not {text[:30]!r}", line=line)
        if text[_STATE] not in "HGIEBTSPC -":
            raise InputError(f"{text[_STATE]!r} is not a DSSP state", line=line)
        number = int(text[_AUTHOR_NUMBER])
        # DSSP 2 and 3 write > for a longer name, and put that at the end of the row.
        name = text.split()[-1] if text[_CHAIN] == ">" else text[_CHAIN].strip()
        if not chains or name != chains[-1].name or pending_break == "!*":
            chains.append(_Chain(name, line))
        elif pending_break:
            length += chains[-1].add_break(previous, number)
        letter = "C" if text[_RESIDUE].islower() else text[_RESIDUE]  # lower case is half of a disulphide
        area = int(text[_AREA]) if len(text) >= _AREA.stop and _NUMBER.fullmatch(text[_AREA]) else math.nan
        angles = (float(cell) if _ANGLE.fullmatch(cell) else math.nan for cell in (text[_PHI], text[_PSI]))
        found = Observation(text[_STATE], area, *map(_angle, angles))
        chains[-1].rows.append((letter, f"{number}{text[_INSERTION].strip()}", found))
        pending_break, previous, count, length = "", number, count + 1, length + 1
        if length > MAX_RESIDUES:
            raise InputError(f"has more than the limit of {MAX_RESIDUES:,} residues", line=line)
    if not count or count < stated:
        promised = f" of the {stated} that its header states" if stated else ""
        raise InputError(f"the file has {count} residues{promised}; is it cut short?", line=line)
    return document.limited(chain.finish(document.source) for chain in chains)


def observations_in(block: cif.Block, sites: list[Site]) -> dict[Site, Observation]:
    """Empty for a plain structure, whose helices and sheets are its authors' own."""
    labelled = {site.residue.label: site for site in sites if site.residue.label}
    if len(labelled) < sum(site.residue.label is not None for site in sites):
        return {}  # a program has rewritten the labels that the tables refer to
    found = _from_summary(block) or _from_ranges(block, sorted(labelled))
    return {site: found[label] for label, site in labelled.items() if label in found}


def chains_of_summary(block: cif.Block, source: str) -> list[LabelledProtein]:
    """For DSSP's output from which the coordinates have been removed."""
    found = _from_summary(block)
    authors = author_chains(block)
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
    chains = {label: _Chain(authors.get(label, label)) for label, at in found if (label, at) in letters}
    previous, length = 0, len(letters)
    for (label, number), letter in sorted(letters.items()):
        if chain := chains.get(label):
            if chain.rows and number > previous + 1:
                length += chain.add_break(previous, number)
            if length > MAX_RESIDUES:
                raise InputError(f"the structure is {TOO_LONG}")
            chain.rows.append((letter, "", found.get((label, number), Observation())))
            previous = number
    return [chain.finish(source) for chain in chains.values()]


def _from_summary(block: cif.Block) -> _Observed:
    table = list(rows(block, _SUMMARY, "label_asym_id", "label_seq_id", "secondary_structure"))
    unknown = [math.nan] * len(table)

    def numbers(*names: str) -> list[float]:
        texts = [text for name in names for text in column(block, f"_{_SUMMARY}.{name}")]
        return [cif.as_number(text) for text in texts] if len(texts) == len(table) else unknown

    areas = numbers(*_AREA_COLUMNS)
    areas = areas if any(area > 0 for area in areas) else unknown
    found = {}
    for row, area, phi, psi in zip(table, areas, numbers("phi"), numbers("psi"), strict=True):
        chain, position, state = row
        if len(state) > 1 or state not in "HGIEBTSPC":
            raise InputError(f"{state[:20]!r} in _{_SUMMARY} is not a DSSP state")
        found[chain, integer(position)] = Observation(state or "C", area, _angle(phi), _angle(psi))
    return found


def _from_ranges(block: cif.Block, labels: list[tuple[str, int]]) -> _Observed:
    credits = column(block, "_software.name") + column(block, "_struct_conf_type.criteria")
    names = ("conf_type_id", "beg_label_asym_id", "beg_label_seq_id", "end_label_seq_id")
    ranges = list(rows(block, "struct_conf", *names))
    is_credited = any("dssp" in credit.lower() for credit in credits)
    if not is_credited or not ranges or any(row[0] not in _STATE_OF_CONFORMATION for row in ranges):
        return {}
    states = ["C"] * len(labels)
    for conformation, chain, start, end in ranges:
        state, first, last = _STATE_OF_CONFORMATION[conformation], integer(start), integer(end)
        if state == "C":  # a range of OTHER may run on into the next chain
            continue
        if first is None or last is None:
            raise InputError(f"{conformation} in _struct_conf runs from {start[:20]!r} to {end[:20]!r}")
        if state == "E" and first == last:  # bridges are written as strands, which are otherwise longer
            state = "B"
        low, high = bisect_left(labels, (chain, first)), bisect_right(labels, (chain, last))
        if high - low != last - first + 1:
            return {}  # residues were removed after DSSP ran
        states[low:high] = state * (high - low)
    return {label: Observation(state) for label, state in zip(labels, states, strict=True)}
