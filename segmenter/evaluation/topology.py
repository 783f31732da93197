"""Figures for membrane topology, which count whole proteins and segments instead of residues.

A topology is a string with a letter for each residue: S signal peptide, M membrane helix, B membrane strand,
I inside, O outside, and ? unknown. The definitions follow TMbed's (Bernhofer and Rost 2022).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import Estimate, bootstrap
from segmenter.metrics import Floats, ratio
from segmenter.targets.target import runs_of

LETTERS = "SMBIO?"
MAX_END_SHIFT = 5  # residues by which each end of a right segment may miss

FIGURES = {
    "helical_found": "Helical proteins found",
    "helical_false": "Other proteins given a helix",
    "helix_recall": "Helix recall",
    "helix_precision": "Helix precision",
    "helix_orientation": "Helix orientation",
    "barrel_found": "Barrels found",
    "barrel_false": "Other proteins given a strand",
    "strand_recall": "Strand recall",
    "strand_precision": "Strand precision",
    "strand_orientation": "Strand orientation",
    "membrane_false": "Soluble proteins given either",
    "signal_found": "Signal peptides found",
    "signal_false": "Other proteins given a signal",
    "exact_sites": "Exact cleavage sites",
}
_KINDS = (("M", "helical", "helix"), ("B", "barrel", "strand"))  # letter, protein, segment
_SIDE_BEFORE = {"I": "I", "O": "O", "S": "O"}  # what follows a signal peptide is outside
_OPPOSITE = {"I": "O", "O": "I"}

Span = tuple[int, int]  # the first and last position, counted from 1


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
    _check(observed, predicted)
    counts = np.array(list(map(count_topology, observed, predicted)))
    return bootstrap(lambda weights: percentages(np.tensordot(weights, counts, 1)), range(len(counts)), seed)


def count_topology(observed: str, predicted: str) -> NDArray[np.int64]:
    """What one protein adds to the numerator and the denominator of each of the FIGURES. Shape (F, 2)."""
    counts: dict[str, tuple[int, int]] = {}
    if not observed.strip("?"):
        return np.zeros((len(FIGURES), 2), np.int64)
    for letter, protein, segment in _KINDS:
        counts[f"{protein}_found" if letter in observed else f"{protein}_false"] = letter in predicted, 1
        if true_spans := runs_of(letter, observed):
            calls = [(a, b) for a, b in runs_of(letter, predicted) if observed[a - 1 : b].strip("?")]
            # No segment can have two partners, since each covers half of it and a gap lies between them.
            right = [(true, call) for true in true_spans for call in calls if _is_right(true, call)]
            sides = [(_entry_side(observed, true), _entry_side(predicted, call)) for true, call in right]
            oriented = [true == call for true, call in sides if true]
            counts[f"{segment}_recall"] = len(right), len(true_spans)
            counts[f"{segment}_precision"] = len(right), len(calls)
            counts[f"{segment}_orientation"] = sum(oriented), len(oriented)
    # The start of most membrane proteins is unknown, so signal peptides are scored in the others only.
    if "M" not in observed and "B" not in observed:
        counts["membrane_false"] = "M" in predicted or "B" in predicted, 1
        if "S" in observed:
            counts["signal_found"] = "S" in predicted, 1
            counts["exact_sites"] = runs_of("S", observed) == runs_of("S", predicted), 1
        elif observed[0] != "?":
            counts["signal_false"] = "S" in predicted, 1
    return np.array([counts.get(name, (0, 0)) for name in FIGURES])


def percentages(totals: NDArray) -> dict[str, Floats]:
    """Each figure from counts of shape (..., F, 2), and NaN where there was nothing to count."""
    return dict(zip(FIGURES, np.moveaxis(100 * ratio(totals[..., 0], totals[..., 1]), -1, 0), strict=True))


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


def _is_right(true: Span, call: Span) -> bool:
    if abs(true[0] - call[0]) > MAX_END_SHIFT or abs(true[1] - call[1]) > MAX_END_SHIFT:
        return False
    overlap = min(true[1], call[1]) - max(true[0], call[0]) + 1
    return 2 * overlap >= max(true[1] - true[0], call[1] - call[0]) + 1


def _entry_side(topology: str, span: Span) -> str | None:
    """The side from which a segment enters the membrane, or None if neither neighbour tells."""
    before, after = topology[: span[0] - 1], topology[span[1] :]
    return _SIDE_BEFORE.get(before[-1:]) or _OPPOSITE.get(after[:1])
