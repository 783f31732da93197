"""Per-protein counts, from which every figure of any sample of the proteins follows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import Estimate, bootstrap
from segmenter.evaluation.topology import LETTERS, count_topology, percentages
from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.records.labelled import as_array
from segmenter.targets import UNKNOWN_LABEL, Target, Value, get_target
from segmenter.targets.target import UNLABELLED

CLASS_FIGURES = {"precision": metrics.precision, "recall": metrics.recall, "mcc": metrics.mcc}


class ProteinScore(NamedTuple):
    sequence: str
    sums: dict[str, NDArray]  # what adds up over proteins, as `score_protein` names it
    # With two classes, the probabilities given to the first: at its own residues, and at the other's.
    ranked: tuple[metrics.Floats, metrics.Floats] | None


class Scores:
    """One predictor's counts for one target on P proteins, from `evaluate` or `score`.

    Attributes
    ----------
    target : Target
    sums : dict of str to array of shape (P, ...)
        Each protein's counts. In "confusion", rows are observed classes, and columns predicted ones.
    """

    def __init__(self, target: Target, proteins: Sequence[ProteinScore]) -> None:
        if not proteins:
            raise InputError("nothing to evaluate: no residue has a known state")
        self.target, self._proteins = target, proteins
        self.sequences = [protein.sequence for protein in proteins]
        self.sums = {name: np.array([each.sums[name] for each in proteins]) for name in proteins[0].sums}
        ranked = [protein.ranked for protein in proteins if protein.ranked]
        self._ranking = metrics.Ranking(*zip(*ranked, strict=True)) if ranked else None

    def __len__(self) -> int:
        return len(self._proteins)

    def total(self, name: str) -> NDArray:
        """One of the `sums`, over all the proteins."""
        return self.sums[name].sum(axis=0)

    def take(self, indices: Iterable[int]) -> "Scores":
        """The scores of some of the proteins.

        Parameters
        ----------
        indices : iterable of int
        """
        return Scores(self.target, [self._proteins[index] for index in indices])

    def figures(self, weights: NDArray | None = None) -> dict[str, metrics.Floats]:
        """Every figure by name, and NaN where it is undefined.

        Every target has "accuracy", "baseline_accuracy", "sov", "log_loss", "ece" and "mcc", and for each
        class figures such as "precision/H", "recall/H" and "mcc/H". Two classes add "auc". Continuous values
        add "correlation", or such as "phi_error" for an angle. Topology adds those of `score_topology`.

        Parameters
        ----------
        weights : array of shape (..., P), optional
            How many times each protein counts; once by default.
        """
        weights = np.ones(len(self)) if weights is None else weights.astype(np.float64)
        totals = {name: np.tensordot(weights, own, axes=1) for name, own in self.sums.items()}
        confusion = totals["confusion"]
        figures = {
            "accuracy": metrics.accuracy(confusion),
            "sov": totals["sov"] / weights.sum(axis=-1),
            "log_loss": totals["log_loss"] / confusion.sum(axis=(-2, -1)),
            "ece": metrics.calibration_error(totals["reliability"]),
            "mcc": metrics.overall_mcc(confusion),
            "baseline_accuracy": metrics.baseline_accuracy(confusion),
        }
        if self._ranking:
            figures["auc"] = self._ranking.auc(weights)
        for name, value in values_by_figure(self.target).items():
            sums = totals[name]
            figures[name] = (
                metrics.ratio(sums[..., 0], sums[..., 1]) if value.circular else metrics.correlation(sums)
            )
        if "topology" in totals:
            figures |= percentages(totals["topology"])
        for name, measure in CLASS_FIGURES.items():
            by_class = zip(self.target.classes, np.moveaxis(measure(confusion), -1, 0), strict=True)
            figures |= {f"{name}/{state}": values for state, values in by_class}
        return figures


def estimate(scores: Scores, seed: int = 0) -> dict[str, Estimate]:
    """Each of `Scores.figures`, with its interval.

    Parameters
    ----------
    scores : Scores
        Proteins with the same sequence are resampled together.
    seed : int
        Seeds the resampling.
    """
    return bootstrap(scores.figures, scores.sequences, seed)


def compare(first: Scores, second: Scores, seed: int = 0) -> dict[str, Estimate]:
    """Each figure of `first` minus that of `second`, with both scored on the same resamples.

    Parameters
    ----------
    first, second : Scores
        Two predictors' scores on the same proteins, in the same order.
    seed : int
        Seeds the resampling.
    """
    observed = [each.sums["confusion"].sum(axis=-1) for each in (first, second)]
    if not np.array_equal(*observed) or first.figures().keys() != second.figures().keys():
        raise ValueError("a paired comparison needs the same proteins and labels, in the same order")

    def differences(weights: NDArray) -> dict[str, metrics.Floats]:
        subtracted = second.figures(weights)
        return {name: values - subtracted[name] for name, values in first.figures(weights).items()}

    return bootstrap(differences, first.sequences, seed)


def score(pairs: Iterable[tuple[LabelledProtein, Prediction]], target: str | Target) -> Scores:
    """Count any predictor's results. Proteins with no label for the target are left out.

    Parameters
    ----------
    pairs : iterable of (LabelledProtein, Prediction)
        Probability columns are matched by their classes. They are not renormalised.
    target : str or Target
        What to score. A prediction of eight states is reduced if the target has three.
    """
    target = get_target(target) if isinstance(target, str) else target
    counts = []
    for known, prediction in pairs:
        observed = target.observe(known)
        if (observed == UNLABELLED).all():
            continue
        if prediction.sequence != known.protein.sequence or len(prediction) != len(observed):
            raise ValueError(f"the prediction paired with {known.protein.id} is of another sequence")
        output = prediction.outputs.get(target.name) or next(iter(prediction.outputs.values()))
        if strays := set(output.states) - set(output.classes):
            raise ValueError(f"{prediction.id}: the state {min(strays)!r} is not among {output.classes}")
        counts.append(score_protein(known, observed, reduced(output, target)))
    return Scores(target, counts)


def reduced(output: Output, target: Target) -> Output:
    """`output` in the classes of `target`, which are its own or coarser ones."""
    images = [target.reduction.get(letter, letter) for letter in output.classes]
    if set(images) != set(target.classes):
        raise ValueError(f"a prediction of {output.classes} cannot be scored on {target.classes}")
    merge = np.eye(len(target.classes))[[target.classes.index(image) for image in images]]
    states = output.states.translate(str.maketrans("".join(output.classes), "".join(images)))
    return Output(target, states, output.probabilities @ merge, output.read_out)


def score_protein(known: LabelledProtein, observed: metrics.Labels, output: Output) -> ProteinScore:
    """`observed` holds the labels of the output's own target."""
    target, mask = output.target, observed != UNLABELLED
    predicted = target.encode(as_array(output.states))
    scored, probabilities = observed[mask], output.probabilities[mask]
    sums = {
        "confusion": metrics.confusion_matrix(scored, predicted[mask], len(target.classes)),
        "reliability": metrics.reliability_bins(scored, probabilities),
        "log_loss": np.array(metrics.log_loss(scored, probabilities) * len(scored)),
        "sov": np.array(metrics.sov(observed, predicted, mask)),
        **{name: _value_sums(value, known, output, mask) for name, value in values_by_figure(target).items()},
    }
    if target.name == "topology" and set(target.classes) < set(LETTERS):
        labels = "".join(np.array([*target.classes, UNKNOWN_LABEL])[observed].tolist())
        sums["topology"] = count_topology(labels, output.states)
    ranked = probabilities[scored == 0, 0], probabilities[scored == 1, 0]
    return ProteinScore(known.protein.sequence, sums, ranked if len(target.classes) == 2 else None)


def _value_sums(
    value: Value, known: LabelledProtein, output: Output, mask: NDArray[np.bool_]
) -> metrics.Floats:
    """For an angle, the summed error and the number of residues. For any other value, its moments."""
    observed = known.annotations.get(value.name, np.full(len(mask), np.nan))
    mask = mask & ~np.isnan(observed)
    observed, predicted = observed[mask], output.values[value.name][mask]
    if value.circular:
        return np.array([metrics.angular_errors(observed, predicted).sum(), len(observed)])
    return metrics.moments(observed, predicted)


def values_by_figure(target: Target) -> dict[str, Value]:
    """By the figure that scores each. The first plain one has the short name, as few targets have more."""
    named: dict[str, Value] = {}
    for value in target.values:
        plain = f"{value.name}_correlation" if "correlation" in named else "correlation"
        named[f"{value.name}_error" if value.circular else plain] = value
    return named
