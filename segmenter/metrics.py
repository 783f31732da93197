"""Measures of a prediction's quality, on plain arrays, for any number of classes.

Labels are class indices, shape (n,); probabilities have shape (n, Q). Counts add up over proteins, and the
functions that read counts accept any leading axes, so a whole bootstrap is one call.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]
Floats = NDArray[np.floating]

CALIBRATION_BINS = 10
_SMALLEST_PROBABILITY = 1e-15  # keeps one confident mistake from making the log loss infinite


def ratio(numerator: NDArray, denominator: NDArray) -> Floats:
    """The quotient, and NaN where there was nothing to count."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def confusion_matrix(observed: Labels, predicted: Labels, n_classes: int) -> NDArray[np.int64]:
    """Counts, shape (Q, Q): rows are observed classes and columns predicted ones."""
    cells = observed.astype(np.int64) * n_classes + predicted
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)


def accuracy(confusion: NDArray) -> Floats:
    """Percentage of residues in the right class (Q3 or Q8), from counts of shape (..., Q, Q)."""
    return 100 * ratio(_hits(confusion).sum(axis=-1), confusion.sum(axis=(-2, -1)))


def baseline_accuracy(confusion: NDArray) -> Floats:
    """The `accuracy` of always guessing the commonest class."""
    return 100 * ratio(confusion.sum(axis=-1).max(axis=-1), confusion.sum(axis=(-2, -1)))


def precision(confusion: NDArray) -> Floats:
    """Per class, the fraction of its predictions that are right, shape (..., Q)."""
    return ratio(_hits(confusion), confusion.sum(axis=-2))


def recall(confusion: NDArray) -> Floats:
    """Per class, the fraction of its residues that were found, shape (..., Q)."""
    return ratio(_hits(confusion), confusion.sum(axis=-1))


def mcc(confusion: NDArray) -> Floats:
    """Matthews correlation of each class against the rest, shape (..., Q)."""
    counts = confusion.astype(np.float64)  # the product of four margins overflows integers
    observed, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    total = observed.sum(axis=-1, keepdims=True)
    spread = np.sqrt(observed * (total - observed) * predicted * (total - predicted))
    return ratio(total * _hits(counts) - observed * predicted, spread)


def overall_mcc(confusion: NDArray) -> Floats:
    """Matthews correlation over all classes at once (Gorodkin 2004), from counts of shape (..., Q, Q)."""
    counts = confusion.astype(np.float64)
    observed, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    total = observed.sum(axis=-1)
    covariance = total * _hits(counts).sum(axis=-1) - (observed * predicted).sum(axis=-1)
    variances = [total**2 - np.square(margin).sum(axis=-1) for margin in (observed, predicted)]
    return ratio(covariance, np.sqrt(variances[0] * variances[1]))


def _hits(confusion: NDArray) -> NDArray:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def log_loss(observed: Labels, probabilities: Floats) -> float:
    """Mean of -ln(probability of the observed class), in nats per residue."""
    given = probabilities[np.arange(len(observed)), observed].astype(np.float64)
    return float(-np.log(np.maximum(given, _SMALLEST_PROBABILITY)).mean())


def reliability_bins(observed: Labels, probabilities: Floats) -> Floats:
    """Residues, summed top probability and right top labels in each bin, shape (3, CALIBRATION_BINS).

    The bins are [0, 0.1), ..., [0.9, 1] of the top probability.
    """
    top = probabilities.max(axis=1)
    right = probabilities.argmax(axis=1) == observed
    bins = np.minimum((top * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
    return np.stack([np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, top, right)])


def calibration_error(bins: Floats) -> Floats:
    """Mean gap between the top probability and how often it is right, from `reliability_bins`."""
    residues, claimed, right = np.moveaxis(bins, -2, 0)
    return ratio(np.abs(claimed - right).sum(axis=-1), residues.sum(axis=-1))


def moments(observed: Floats, predicted: Floats) -> Floats:
    """The sums of products of (1, observed, predicted) with one another, shape (3, 3)."""
    columns = np.stack([np.ones(len(observed)), observed, predicted])
    return columns @ columns.T


def correlation(sums: Floats) -> Floats:
    """Pearson's r from `moments`, shape (..., 3, 3). NaN where either variable is constant."""
    covariance = sums[..., :1, :1] * sums - sums[..., :1] * sums[..., :1, :]
    variances = np.diagonal(covariance, axis1=-2, axis2=-1)[..., 1:]
    rounding = 1e-12 * sums[..., :1, 0] * np.diagonal(sums, axis1=-2, axis2=-1)[..., 1:]
    return ratio(covariance[..., 1, 2], np.sqrt(np.where(variances > rounding, variances, 0).prod(axis=-1)))


def angular_errors(observed: Floats, predicted: Floats) -> Floats:
    """How far apart angles are, the shorter way round the circle: from 0 to 180 degrees."""
    return np.abs((predicted - observed + 180) % 360 - 180)


class Ranking:
    """Residues sorted once by score, which gives the area under the ROC curve for any sample of proteins.

    `positives[p]` and `negatives[p]` hold the scores of protein p's residues of each kind.
    """

    def __init__(self, positives: Sequence[Floats], negatives: Sequence[Floats]) -> None:
        positive, self._positive_owners = _sorted_with_owners(positives)
        negative, self._negative_owners = _sorted_with_owners(negatives)
        self._below = np.searchsorted(negative, positive, side="left")
        self._not_above = np.searchsorted(negative, positive, side="right")

    def auc(self, weights: Floats) -> Floats:
        """The chance that a positive outranks a negative, a tie counting half.

        `weights`, shape (..., P), says how many times each protein counts.
        """
        return np.apply_along_axis(self._area, -1, weights)[()]

    def _area(self, weights: Floats) -> Floats:
        positives = weights[self._positive_owners]
        negatives = np.concatenate([[0], weights[self._negative_owners].cumsum()])
        wins = (positives * (negatives[self._below] + negatives[self._not_above])).sum() / 2
        return ratio(wins, positives.sum() * negatives[-1])


def _sorted_with_owners(parts: Sequence[Floats]) -> tuple[Floats, NDArray[np.intp]]:
    values = np.concatenate(parts)
    order = values.argsort()
    return values[order], np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]


def sov(observed: Labels, predicted: Labels, mask: NDArray[np.bool_] | None = None) -> float:
    """Segment overlap of one protein in percent: SOV'99 of Zemla, Venclovas, Fidelis and Rost (1999).

    Residues where `mask` is false are not scored, and no segment spans them. NaN if none is scored.
    """
    observed_starts, predicted_starts = _run_starts(observed), _run_starts(predicted)
    if mask is not None:
        scored = np.asarray(mask, dtype=bool)
        resumes = _run_starts(scored)
        observed_starts = (observed_starts | resumes)[scored]
        predicted_starts = (predicted_starts | resumes)[scored]
        observed, predicted = observed[scored], predicted[scored]
    if len(observed) == 0:
        return float("nan")
    observed_lengths, predicted_lengths = _run_lengths(observed_starts), _run_lengths(predicted_starts)

    # Each stretch where the strings agree and neither changes is the overlap of exactly one pair of segments.
    either_starts = observed_starts | predicted_starts
    agrees = (observed == predicted)[either_starts]
    overlap = _run_lengths(either_starts)[agrees]
    observed_segment = np.cumsum(observed_starts[either_starts])[agrees] - 1
    predicted_segment = np.cumsum(predicted_starts[either_starts])[agrees] - 1

    first, second = observed_lengths[observed_segment], predicted_lengths[predicted_segment]
    extent = first + second - overlap
    allowance = np.minimum(np.minimum(extent - overlap, overlap), np.minimum(first, second) // 2)
    # An observed segment counts once for each partner, and once if it has none.
    partners = np.bincount(observed_segment, minlength=len(observed_lengths))
    normaliser = (observed_lengths * np.maximum(partners, 1)).sum()
    return float(100 * ((overlap + allowance) / extent * first).sum() / normaliser)


def _run_starts(labels: NDArray) -> NDArray[np.bool_]:
    starts = np.ones(len(labels), dtype=bool)
    starts[1:] = labels[1:] != labels[:-1]
    return starts


def _run_lengths(starts: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.bincount(np.cumsum(starts))[1:]
