"""The states, areas and angles that DSSP has written into an mmCIF file."""

import math
from bisect import bisect_left, bisect_right

from gemmi import cif

from segmenter.errors import InputError
from segmenter.io.labelled.dssp import Observation, ObservedChain, angle_or_nan
from segmenter.io.limits import MAX_RESIDUES
from segmenter.io.residues import TOO_LONG
from segmenter.io.structures.mmcif import column, integer, rows
from segmenter.io.structures.names import letter_of
from segmenter.io.structures.sites import Site
from segmenter.records import LabelledProtein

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
