"""Checking labels that nobody named, and saying what they were taken for."""

import re
from collections import defaultdict
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.labelled.chains import NAME_THEM
from segmenter.records import LabelledProtein

_MEANINGS = {
    "states": "secondary structure (DSSP's states)",
    "disorder": "disorder (1 disordered, 0 ordered)",
    "topology": "membrane topology",
}
_SHORT_STATES = {"S": "bends", "T": "turns", "B": "bridges", "I": "pi helices"}
_TOO_LONG_A_RUN = 15
_RESIDUES_TO_JUDGE = 200
_MEMBRANE_LENGTHS = range(15, 41)
_MEMBRANE_SHARE = 0.6  # of hydrophobic residues; a soluble protein's helices have under half


class FileChains(NamedTuple):
    source: str
    chains: list[LabelledProtein]
    is_guessed: bool = False  # neither the format nor the caller said what the labels are


def check_states(files: list[FileChains]) -> None:
    """Refuses labels, such as S for a signal peptide, that only happen to be spelt with DSSP's letters."""
    alone = [file for file in files if len(file.chains) == 1]  # one protein says too little
    for group in [alone, *([file] for file in files if len(file.chains) > 1)]:
        chains = [chain for file in group for chain in file.chains if chain.mask.any()]
        states = " ".join(chain.states for chain in chains)
        faults = [
            f"as DSSP's states, their long runs of {letter} would be {name}, which are short"
            for letter, name in _SHORT_STATES.items()
            if 2 * len("".join(re.findall(letter * _TOO_LONG_A_RUN + "+", states))) > states.count(letter)
        ]
        if len(chains) > 1 and len(states) > _RESIDUES_TO_JUDGE and not re.search("[HE]", states):
            faults.append("they have no helix (H) or strand (E)")
        if _are_membrane_helices(states, " ".join(chain.protein.sequence for chain in chains)):
            faults.append("their only segments are long and hydrophobic, as membrane helices are")
        if faults:
            raise InputError(
                f"the labels do not look like secondary structure: {faults[0]}; {NAME_THEM} "
                "(--labels topology for membrane topology, or --labels states if they are DSSP's after all)",
                group[0].source,
            )


def _are_membrane_helices(states: str, sequences: str) -> bool:
    helices = [sequences[slice(*found.span())] for found in re.finditer("H+", states)]
    if "E" in states or 2 * sum(len(each) in _MEMBRANE_LENGTHS for each in helices) <= len(helices):
        return False
    residues = "".join(helices)
    return sum(map(residues.count, "AILMFVWC")) > _MEMBRANE_SHARE * len(residues)


def describe(files: list[FileChains]) -> list[str]:
    """A line for each set of files that gave the same annotations."""
    sources = defaultdict(list)
    for file in files:
        if names := dict.fromkeys(name for chain in file.chains for name in chain.annotations):
            advice = f"; if they are something else, {NAME_THEM}" if file.is_guessed else ""
            sources[", ".join(_MEANINGS.get(name, name) for name in names) + advice].append(file.source)
    return [
        f"read the labels of {first}{f' and {len(others):,} more' if others else ''} as {meaning}"
        for meaning, (first, *others) in sources.items()
    ]
