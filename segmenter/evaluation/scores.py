"""Per-protein counts, from which every figure of any sample of the proteins follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import groups_of
from segmenter.evaluation.topology import LETTERS as TOPOLOGY_LETTERS
from segmenter.evaluation.topology import TopologyScores
from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.records.labelled import as_array
from segmenter.targets import UNKNOWN_LABEL, Target, Value, get_target
from segmenter.targets.target import UNLABELLED

CLASS_FIGURES = {"precision": metrics.precision, "recall": metrics.recall, "mcc": metrics.mcc}


class ProteinScore(NamedTuple):
    sequence: str
    confusion: NDArray[np.int64]
    reliability: metrics.Floats
    summed_log_loss: float
    sov: float
    # With two classes, the probabilities given to the first: at its own residues, and at the other's.
    ranked: tuple[metrics.Floats, metrics.Floats] | None
    values: dict[Value, metrics.Floats]  # the sums that `_value_sums` makes
    topologies: tuple[str, str] | None  # observed and predicted


class Scores:
    """One predictor's counts for one target on P proteins, from `evaluate` or `score`.

    Attributes
    ----------
    classes : tuple of str
    confusion : array of shape (P, Q, Q)
        Rows are observed classes, and columns predicted ones.
    reliability : array of shape (P, 3, 10)
        In each tenth of the top probability: residues, their summed top probability, and how many are right.
    observed : array of shape (P, Q)
        Each protein's residues of each class.
    summed_log_loss, sov : arrays of shape (P,)
    groups : array of shape (P,)
        A number for each protein, shared by those with the same sequence.
    values : dict of str to Value
        The target's continuous values, by the name of the figure that scores each.
    topology : TopologyScores or None
    """

    def __init__(self, classes: tuple[str, ...], proteins: Sequence[ProteinScore]) -> None:
        if not proteins:
            raise InputError("nothing to evaluate: no residue has a known state")
        self.classes = classes
        self._proteins = proteins
        self.confusion = np.array([protein.confusion for protein in proteins])
        self.observed = self.confusion.sum(axis=-1)
        self.groups = groups_of(protein.sequence for protein in proteins)
        self.reliability = np.array([protein.reliability for protein in proteins])
        self.summed_log_loss = np.array([protein.summed_log_loss for protein in proteins])
        self.sov = np.array([protein.sov for protein in proteins])
        self.values = _by_figure(proteins[0].values)
        self._sums = {key: np.array([each.values[key] for each in proteins]) for key in proteins[0].values}
        pairs = [protein.topologies for protein in proteins if protein.topologies]
        self.topology = TopologyScores(*zip(*pairs, strict=True)) if pairs else None
        ranked = [protein.ranked for protein in proteins if protein.ranked]
        self._ranking = metrics.Ranking(*zip(*ranked, strict=True)) if ranked else None

    def __len__(self) -> int:
        return len(self.sov)

    def take(self, indices: Iterable[int]) -> "Scores":
        """The scores of some of the proteins.

        Parameters
        ----------
        indices : iterable of int
        """
        return Scores(self.classes, [self._proteins[index] for index in indices])

    def figures(self, weights: NDArray | None = None) -> dict[str, metrics.Floats]:
        """Every figure by name, and NaN where it is undefined.

        Every target has "accuracy", "baseline_accuracy", "sov", "log_loss", "ece" and "mcc", and for each
        class figures such as "precision/H", "recall/H" and "mcc/H". Two classes add "auc". Continuous values
        add "correlation", or such as "phi_error" for an angle. Topology adds those of `TopologyScores`.

        Parameters
        ----------
        weights : array of shape (..., P), optional
            How many times each protein counts; once by default.
        """
        weights = np.ones(len(self)) if weights is None else weights.astype(np.float64)
        confusion = np.tensordot(weights, self.confusion, axes=1)
        figures = {
            "accuracy": metrics.accuracy(confusion),
            "sov": weights @ self.sov / weights.sum(axis=-1),
            "log_loss": weights @ self.summed_log_loss / confusion.sum(axis=(-2, -1)),
            "ece": metrics.calibration_error(np.tensordot(weights, self.reliability, axes=1)),
            "mcc": metrics.overall_mcc(confusion),
            "baseline_accuracy": metrics.baseline_accuracy(confusion),
        }
        if self._ranking:
            figures["auc"] = self._ranking.auc(weights)
        for name, value in self.values.items():
            sums = np.tensordot(weights, self._sums[value], axes=1)
            figures[name] = (
                metrics.ratio(sums[..., 0], sums[..., 1]) if value.circular else metrics.correlation(sums)
            )
        if self.topology:
            figures |= self.topology.figures(weights)
        for name, measure in CLASS_FIGURES.items():
            values = measure(confusion)
            figures |= {f"{name}/{state}": values.take(k, axis=-1) for k, state in enumerate(self.classes)}
        return figures


@dataclass(frozen=True, eq=False)
class TargetEvaluation:
    """A model's scores for one target.

    Attributes
    ----------
    target : Target
    stages : dict of str to Scores
        In the order of the cascade.
    three_state : Scores or None
        For eight states, the final answer reduced to H, E and C.
    positions : tuple of int
        Where each scored protein is in `Evaluation.proteins`.
    identity_bands : dict of str to (Scores, Scores)
        The residues in each band of their closest template's identity, scored with templates and without.
    """

    target: Target
    stages: dict[str, Scores]
    three_state: Scores | None
    positions: tuple[int, ...] = field(repr=False)
    identity_bands: dict[str, tuple[Scores, ...]] = field(default_factory=dict, repr=False)

    @property
    def final(self) -> Scores:
        """The scores of the last stage, which is the model's answer."""
        return [*self.stages.values()][-1]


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
    return Scores(target.classes, counts)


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
    ranked = topologies = None
    if len(target.classes) == 2:
        ranked = probabilities[scored == 0, 0], probabilities[scored == 1, 0]
    if target.name == "topology" and set(target.classes) < set(TOPOLOGY_LETTERS):
        topologies = "".join(np.array([*target.classes, UNKNOWN_LABEL])[observed].tolist()), output.states
    return ProteinScore(
        known.protein.sequence,
        metrics.confusion_matrix(scored, predicted[mask], len(target.classes)),
        metrics.reliability_bins(scored, probabilities),
        metrics.log_loss(scored, probabilities) * len(scored),
        metrics.sov(observed, predicted, mask),
        ranked,
        {value: _value_sums(value, known, output, mask) for value in target.values},
        topologies,
    )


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


def _by_figure(values: Iterable[Value]) -> dict[str, Value]:
    """The first plain value has the short name, as most targets have no more than one."""
    named: dict[str, Value] = {}
    for value in values:
        plain = f"{value.name}_correlation" if "correlation" in named else "correlation"
        named[f"{value.name}_error" if value.circular else plain] = value
    return named
