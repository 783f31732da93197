"""Membrane topology: a signal peptide, the segments that cross the membrane, and the side of each loop."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.grammar import Grammar, Rule
from segmenter.targets.target import UNKNOWN_LABEL, Annotation, State, Target, runs_of

_SIGNAL, _HELIX, _STRAND = (11, 80), (9, 35), (5, 16)  # shortest and longest
LONGEST_SIGNAL = _SIGNAL[1]
FEWEST_STRANDS = 4  # of a barrel, in a model that makes calls
_HAIRPIN = 2  # the fewest residues in which a chain turns back
_AFTER_THE_SIGNAL = ("outside", "periplasm")
_END_TOLERANCE = 5

CALLS = ("type_probability", "signal_kind", "signal_probability", "cleavage_probability")

# A protein has helices or strands, never both, so each kind has loops of its own. Sides alternate.
_MATURE_CHAIN = {
    "inside": Rule("I", next=("helix going out",)),
    "helix going out": Rule("M", *_HELIX, next=("outside",)),
    "outside": Rule("O", next=("helix going in",)),
    "helix going in": Rule("M", *_HELIX, next=("inside",)),
    # Without a signal, only a helix can put the N terminus outside.
    "outside at first": Rule("O", next=("helix going in",)),
    "periplasm": Rule("I", next=("strand going out",)),
    "strand going out": Rule("B", *_STRAND, next=("barrel's surface",)),
    "barrel's surface": Rule("O", _HAIRPIN, next=("strand going in",)),
    "strand going in": Rule("B", *_STRAND, next=("barrel's turn", "periplasm at last")),
    "barrel's turn": Rule("I", _HAIRPIN, next=("strand going out",)),
    # Turns are short, but a whole domain may follow the last strand.
    "periplasm at last": Rule("I", next=()),
}


def _grammar(signal: dict[str, Rule]) -> Grammar:
    return Grammar(
        signal | _MATURE_CHAIN,
        start=("signal", "inside", "outside at first", "periplasm"),
        end=("inside", "outside", "periplasm at last"),  # a barrel has both ends in the periplasm
    )


def _summarise(states: str) -> dict[str, Any]:
    signal = states.rfind("S") + 1
    kinds = ["SP"] * bool(signal) + ["TM"] * ("M" in states)
    return {
        "type": "BETA" if "B" in states else "+".join(kinds) or "GLOB",
        "signal_end": signal or None,
        "membrane_segments": runs_of("MB", states),
    }


def _sum_of_f1_scores(observed: list[str], decoded: list[str]) -> float:
    """The sum of the F1 scores of signals, helices and strands, by segment and by protein.

    A segment that enters the membrane from the wrong side counts half.
    """
    total = 0.0
    for letter in "SMB":
        tolerance, counts = 0 if letter == "S" else _END_TOLERANCE, np.zeros((2, 2))
        for known, found in zip(observed, decoded, strict=True):
            true = runs_of(letter, known)
            called = [(a, b) for a, b in runs_of(letter, found) if known[a - 1 : b].strip(UNKNOWN_LABEL)]
            right = sum(
                0.5 if {known[a - 2 : a - 1], found[c - 2 : c - 1]} == {"I", "O"} else 1
                for (a, b), (c, d) in product(true, called)
                if max(abs(a - c), abs(b - d)) <= tolerance
            )
            counts[0] += right, len(true) + len(called)
            counts[1] += bool(true and called), bool(true) + bool(called)
        total += (2 * counts[:, 0] / np.maximum(counts[:, 1], 1)).sum()
    return float(total)


_STATES = (
    State("S", "signal peptide", "#E69F00", term=("signal_peptide", "SO:0000418")),
    State("M", "membrane helix", "#A6361F", term=("transmembrane_helix", "SO:0001812")),
    State("B", "membrane strand", "#0B5394", term=("transmembrane_polypeptide_region", "SO:0001077")),
    State("I", "inside", "#D9D9D9", term=("cytoplasmic_polypeptide_region", "SO:0001073")),
    State("O", "outside", "#8FD3C1", term=("non_cytoplasmic_polypeptide_region", "SO:0001074")),
)
_PLAIN = Target(
    "topology",
    "Membrane topology",
    _STATES,
    background="I",
    # DeepTMHMM writes P for a barrel's inside, which is the periplasm. H, 1, 2 and U are TMbed's.
    annotations=(Annotation("topology", "SMBIO", synonyms=dict(zip("PH12U", "IMIO?", strict=True))),),
    grammar=_grammar({"signal": Rule("S", *_SIGNAL, next=_AFTER_THE_SIGNAL)}),
    summarise=_summarise,
    constrained_by="ss3",  # a barrel is not made of helices
    reduction={"C": "S"},
    decoding_score=_sum_of_f1_scores,
    sides="IO",
    renames={"B": replace(_STATES[3], name="periplasm", term=_STATES[4].term)},
)


def _labels_with_cleavage(chain: Any) -> NDArray[np.int8]:
    labels = _PLAIN.observe(chain)
    is_signal = labels == _PLAIN.classes.index("S")
    labels[:-1][is_signal[:-1] & ~is_signal[1:]] = len(_STATES)
    return labels


# The residues before a cleavage site have a pattern of their own, which the signal as a whole blurs.
WITH_CLEAVAGE = replace(
    _PLAIN,
    states=(*_STATES, State("C", "last residue of the signal", "#B37400")),
    labels=_labels_with_cleavage,
    grammar=_grammar(
        {
            "signal": Rule("S", _SIGNAL[0] - 1, _SIGNAL[1] - 1, next=("cleavage",)),
            "cleavage": Rule("C", 1, 1, next=_AFTER_THE_SIGNAL),
        }
    ),
)
TOPOLOGY = replace(_PLAIN, subclasses=WITH_CLEAVAGE)
TARGETS = (TOPOLOGY,)
