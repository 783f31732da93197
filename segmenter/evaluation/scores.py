"""Per-protein counts, from which every figure of any sample of the proteins follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.alphabet import Scheme
from segmenter.errors import InputError
from segmenter.records import LabelledProtein, Prediction

OVERALL_FIGURES = ("accuracy", "sov", "log_loss", "ece")
CLASS_FIGURES = ("precision", "recall", "mcc")


class ProteinScore(NamedTuple):
    confusion: NDArray[np.int64]
    reliability: metrics.Floats
    summed_log_loss: float
    sov: float


@dataclass(frozen=True, eq=False)
class Scores:
    """One predictor's counts on P proteins."""

    classes: tuple[str, ...]
    confusion: NDArray[np.int64]  # (P, Q, Q)
    reliability: metrics.Floats  # (P, 3, bins), as `metrics.reliability_bins`
    summed_log_loss: metrics.Floats  # (P,)
    sov: metrics.Floats  # (P,)

    @classmethod
    def gather(cls, classes: tuple[str, ...], proteins: Sequence[ProteinScore]) -> "Scores":
        if not proteins:
            raise InputError("nothing to evaluate: no residue has a known state")
        return cls(classes, *(np.array(column) for column in zip(*proteins, strict=True)))

    def __len__(self) -> int:
        return len(self.sov)

    def figures(self, weights: NDArray | None = None) -> dict[str, metrics.Floats]:
        """Every figure by name: "accuracy", "sov", "log_loss", "ece", and per class such as "mcc/H".

        `weights`, shape (..., P), says how many times each protein counts; once by default.
        """
        weights = np.ones(len(self)) if weights is None else weights.astype(np.float64)
        confusion = np.tensordot(weights, self.confusion, axes=1)
        figures = {
            "accuracy": metrics.accuracy(confusion),
            "sov": weights @ self.sov / weights.sum(axis=-1),
            "log_loss": weights @ self.summed_log_loss / confusion.sum(axis=(-2, -1)),
            "ece": metrics.binned_calibration_error(np.tensordot(weights, self.reliability, axes=1)),
        }
        for name, measure in zip(
            CLASS_FIGURES, (metrics.precision, metrics.recall, metrics.mcc), strict=True
        ):
            values = measure(confusion)
            figures |= {f"{name}/{state}": values.take(k, axis=-1) for k, state in enumerate(self.classes)}
        return figures


def score(pairs: Iterable[tuple[LabelledProtein, Prediction]], scheme: Scheme) -> Scores:
    """Count any predictor's results. Proteins with no scored residue are left out.

    `scheme` reduces the labels, and the predictions too if they have more classes than it.
    """
    counts = [score_protein(known, prediction, scheme) for known, prediction in pairs if known.mask.any()]
    return Scores.gather(scheme.classes, counts)


def score_protein(known: LabelledProtein, prediction: Prediction, scheme: Scheme) -> ProteinScore:
    if prediction.sequence != known.protein.sequence or len(prediction) != len(known.states):
        raise ValueError(f"the prediction paired with {known.protein.id} is of another sequence")
    if set(scheme.reduce("".join(prediction.classes))) != set(scheme.classes):
        raise ValueError(f"a prediction of {prediction.classes} cannot be scored on {scheme.classes}")
    n_classes = len(scheme.classes)
    observed, predicted = scheme.encode(known.states), scheme.encode(prediction.states)
    merge_columns = np.eye(n_classes)[scheme.encode("".join(prediction.classes))]
    probabilities = prediction.probabilities[known.mask] @ merge_columns
    scored = observed[known.mask]
    return ProteinScore(
        metrics.confusion_matrix(scored, predicted[known.mask], n_classes),
        metrics.reliability_bins(scored, probabilities),
        metrics.log_loss(scored, probabilities) * len(scored),
        metrics.sov(observed, predicted, known.mask),
    )
