"""Figures for membrane topology, which count whole proteins and segments instead of residues.

A topology is a string with a letter for each residue: S signal peptide, M membrane helix, B membrane strand,
I inside, O outside, and ? unknown. The definitions follow TMbed's (Bernhofer and Rost 2022).
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import Estimate, estimate, groups_of
from segmenter.metrics import Floats, ratio

LETTERS = "SMBIO?"
MAX_END_SHIFT = 5  # residues by which each end of a right segment may miss

# Each figure is a percentage: the first count over the second.
FIGURES = {
    "helical_found": ("helical_found", "helical"),
    "helical_false": ("helical_false", "not_helical"),
    "helix_recall": ("helix_right", "helix_observed"),
    "helix_precision": ("helix_right", "helix_predicted"),
    "helix_orientation": ("helix_oriented", "helix_with_sides"),
    "barrel_found": ("barrel_found", "barrel"),
    "barrel_false": ("barrel_false", "not_barrel"),
    "strand_recall": ("strand_right", "strand_observed"),
    "strand_precision": ("strand_right", "strand_predicted"),
    "strand_orientation": ("strand_oriented", "strand_with_sides"),
    "membrane_false": ("membrane_false", "soluble"),
    "signal_found": ("signal_found", "signal"),
    "signal_false": ("signal_false", "no_signal"),
    "exact_sites": ("exact_sites", "signal"),
}
_KINDS = (("M", "helical", "helix"), ("B", "barrel", "strand"))  # letter, protein, segment
_SIDE_BEFORE = {"I": "I", "O": "O", "S": "O"}  # what follows a signal peptide is outside
_OPPOSITE = {"I": "O", "O": "I"}

Span = tuple[int, int]  # from 0, without the end


class TopologyScores:
    """One predictor's counts on P proteins. `estimate` and `compare` take it as they take `Scores`.

    Parameters
    ----------
    observed, predicted : sequences of str
        A topology for each protein. Proteins that are wholly unknown add to no figure.
    sequences : sequence of str, optional
        If given, proteins with the same sequence are resampled together.
    """

    def __init__(
        self, observed: Sequence[str], predicted: Sequence[str], sequences: Sequence[str] | None = None
    ) -> None:
        _check(observed, predicted)
        counts = [_count(*pair) for pair in zip(observed, predicted, strict=True)]
        # (P, figures, 2): each figure's numerator and denominator.
        self._counts = np.array(
            [[[own[name] for name in pair] for pair in FIGURES.values()] for own in counts]
        )
        self.observed = np.array([[labels.count(letter) for letter in LETTERS] for labels in observed])
        self.groups = groups_of(range(len(counts)) if sequences is None else sequences)

    def counts(self) -> dict[str, tuple[int, int]]:
        """What each figure is a percentage of, such as (557, 571) for "helical_found"."""
        totals = self._counts.sum(axis=0).tolist()
        return {name: (part, whole) for name, (part, whole) in zip(FIGURES, totals, strict=True)}

    def figures(self, weights: NDArray | None = None) -> dict[str, Floats]:
        """Each figure in percent, and NaN where there was nothing to count.

        Parameters
        ----------
        weights : array of shape (..., P), optional
            How many times each protein counts; once by default.
        """
        weights = np.ones(len(self._counts)) if weights is None else weights.astype(np.float64)
        totals = np.tensordot(weights, self._counts, axes=1)
        percent = 100 * ratio(totals[..., 0], totals[..., 1])
        return dict(zip(FIGURES, np.moveaxis(percent, -1, 0), strict=True))


def score_topology(observed: Sequence[str], predicted: Sequence[str], seed: int = 0) -> dict[str, Estimate]:
    """Any predictor's topology figures in percent, with 95% intervals from resampling the proteins.

    Parameters
    ----------
    observed, predicted : sequences of str
        For each protein, a letter of SMBIO? for each residue.
    seed : int
        Seeds the resampling.

    Examples
    --------
    >>> observed = ["I" * 5 + "M" * 20 + "O" * 5]
    >>> figures = score_topology(observed, ["O" * 7 + "M" * 19 + "I" * 4])
    >>> figures["helix_recall"].value, figures["helix_orientation"].value
    (100.0, 0.0)
    """
    return estimate(TopologyScores(observed, predicted), seed)


def _check(observed: Sequence[str], predicted: Sequence[str]) -> None:
    if isinstance(observed, str) or not 0 < len(observed) == len(predicted):
        raise InputError("give two lists of the same length, each with one topology for each protein")
    for number, (labels, answer) in enumerate(zip(observed, predicted, strict=True), start=1):
        if len(labels) != len(answer):
            raise InputError(
                f"protein {number} has {len(labels)} observed and {len(answer)} predicted labels"
            )
        if strays := set(labels + answer) - set(LETTERS):
            raise InputError(f"protein {number} has the label {min(strays)!r}, which is not one of {LETTERS}")


def _count(observed: str, predicted: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    if not observed.strip("?"):
        return counts
    for letter, protein, segment in _KINDS:
        if letter not in observed:
            counts[f"not_{protein}"] = 1
            counts[f"{protein}_false"] = letter in predicted
            continue
        counts[protein] = 1
        counts[f"{protein}_found"] = letter in predicted
        for name, count in _count_segments(observed, predicted, letter).items():
            counts[f"{segment}_{name}"] = count
    # The start of most membrane proteins is unknown, so signal peptides are scored in the others only.
    if "M" not in observed and "B" not in observed:
        counts["soluble"] = 1
        counts["membrane_false"] = "M" in predicted or "B" in predicted
        if "S" in observed:
            counts["signal"] = 1
            counts["signal_found"] = "S" in predicted
            counts["exact_sites"] = _spans(observed, "S") == _spans(predicted, "S")
        elif observed[0] != "?":
            counts["no_signal"] = 1
            counts["signal_false"] = "S" in predicted
    return counts


def _count_segments(observed: str, predicted: str, letter: str) -> dict[str, int]:
    true_spans = _spans(observed, letter)
    calls = [(start, end) for start, end in _spans(predicted, letter) if observed[start:end].strip("?")]
    # No segment can have two partners, since each partner covers half of it and a gap lies between them.
    right = [(true, call) for true in true_spans for call in calls if _is_right(true, call)]
    sides = [(_entry_side(observed, true), _entry_side(predicted, call)) for true, call in right]
    return {
        "observed": len(true_spans),
        "predicted": len(calls),
        "right": len(right),
        "with_sides": sum(true is not None for true, _ in sides),
        "oriented": sum(true is not None and true == call for true, call in sides),
    }


def _spans(topology: str, letter: str) -> list[Span]:
    return [run.span() for run in re.finditer(f"{letter}+", topology)]


def _is_right(true: Span, call: Span) -> bool:
    if abs(true[0] - call[0]) > MAX_END_SHIFT or abs(true[1] - call[1]) > MAX_END_SHIFT:
        return False
    overlap = min(true[1], call[1]) - max(true[0], call[0])
    return 2 * overlap >= max(true[1] - true[0], call[1] - call[0])


def _entry_side(topology: str, span: Span) -> str | None:
    """The side from which a segment enters the membrane, or None if neither neighbour tells."""
    start, end = span
    return _SIDE_BEFORE.get(topology[start - 1 : start]) or _OPPOSITE.get(topology[end : end + 1])
