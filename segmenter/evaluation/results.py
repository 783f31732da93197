"""What `evaluate` returns, and its scores as plain data, ready for JSON or a table of proteins."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from segmenter import metrics
from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES, Estimate
from segmenter.evaluation.scores import (
    CLASS_FIGURES,
    ProteinScore,
    Scores,
    estimate,
    reduced,
    score_protein,
    values_by_figure,
)
from segmenter.evaluation.tasks import ScoredTarget
from segmenter.evaluation.text import Summary, as_text
from segmenter.evaluation.topology import FIGURES
from segmenter.model.run import WITHOUT_TEMPLATES
from segmenter.records import LabelledProtein, Prediction, Protein
from segmenter.targets.secondary import EIGHT_STATES, THREE_STATES
from segmenter.targets.target import UNLABELLED

# The bands of the closest template's identity, each with its upper end.
_BANDS = {"none": -1} | {f"{low}-{high}%": high / 100 for low, high in pairwise((0, 30, 40, 50, 70, 90, 100))}
_DEPTH_BANDS = {"1": (1, 1), "2-9": (2, 9), "10+": (10, math.inf)}
_PROTEIN_FIGURES = ("accuracy", "sov", "log_loss", "mcc", "auc")
_TOPOLOGY_FIGURES = ("helix_recall", "helix_precision", "strand_recall", "strand_precision", "exact_sites")


class TargetEvaluation:
    """A model's counts for one target, which are added a protein at a time."""

    def __init__(self, task: ScoredTarget) -> None:
        self.task = task
        self._stages: dict[str, dict[int, ProteinScore]] = defaultdict(dict)  # by position in the data
        self._three_states: list[ProteinScore] = []  # of the final answer, if that has eight
        self._bands: dict[int, list[list[ProteinScore]]] = defaultdict(list)  # with templates, and without

    def add(self, index: int, known: LabelledProtein, trace: dict[str, Prediction]) -> None:
        if (observed := self.task.observed.get(index)) is None:
            return
        answers = {stage: self.task.answer(stage, prediction.outputs) for stage, prediction in trace.items()}
        outputs = {stage: output for stage, output in answers.items() if output is not None}
        *_, final = outputs.values()
        for stage, output in outputs.items():
            self._stages[stage][index] = score_protein(known, observed, output)
        if (plain := outputs.get(WITHOUT_TEMPLATES)) and (templates := trace[WITHOUT_TEMPLATES].templates):
            bands = np.searchsorted([*_BANDS.values()], np.nan_to_num(templates.identities, nan=-1))
            for band in np.unique(bands[observed != UNLABELLED]).tolist():
                within = np.where(bands == band, observed, UNLABELLED)
                self._bands[band].append([score_protein(known, within, each) for each in (final, plain)])
        if self.task.target == EIGHT_STATES:
            implied = reduced(final, THREE_STATES)
            self._three_states.append(score_protein(known, THREE_STATES.observe(known), implied))

    @cached_property
    def stages(self) -> dict[str, Scores]:
        """In the order of the cascade, each with its proteins in the order of the data."""
        target, order = self.task.target, self.task.observed
        return {name: Scores(target, [own[index] for index in order]) for name, own in self._stages.items()}

    @property
    def final(self) -> Scores:
        """The scores of the last stage, which is the model's answer."""
        return [*self.stages.values()][-1]

    def summary(self, proteins: dict[int, Protein], seed: int) -> Summary:
        """Every figure, with None for those that are undefined."""
        stages = {stage: _figures(scores, seed) for stage, scores in self.stages.items()}
        target, final, implied = self.task.target, self.final, self._three_states
        counts = final.total("topology").tolist() if "topology" in final.sums else None
        return {
            "target": target.name,
            "reduction": target.reduction_name or None,
            "quantity": next((value.name for value in target.values), None),
            "values": [
                {"name": value.name, "figure": figure, "circular": value.circular}
                for figure, value in values_by_figure(target).items()
            ],
            "classes": list(target.classes),
            "class_names": [state.name for state in target.states],
            **_sizes(final),
            **[*stages.values()][-1],
            "confusion": final.total("confusion").tolist(),
            "counts": counts and dict(zip(FIGURES, counts, strict=True)),
            "reliability": _reliability(final),
            "three_state": _figures(Scores(THREE_STATES, implied), seed) if implied else None,
            "stages": [{"stage": stage, **figures} for stage, figures in stages.items()],
            "depths": _by_depth(final, [proteins[index].depth for index in self.task.observed], seed),
            "without_templates": stages.get(WITHOUT_TEMPLATES),
            "identities": [self._band(band, seed) for band in sorted(self._bands)],
        }

    def _band(self, band: int, seed: int) -> Summary:
        final, plain = (Scores(self.task.target, side) for side in zip(*self._bands[band], strict=True))
        figures = _figures(final, seed) | {"without_templates": _figures(plain, seed)}
        return {"identity": [*_BANDS][band], **_sizes(final), **figures}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's scores on one set of proteins. `print` shows the tables of `segmenter evaluate`.

    Attributes
    ----------
    model, label : str
        The model's name, alone and with its version.
    targets : dict of str to TargetEvaluation
    proteins : dict of int to Protein
        Those with a label for any of the targets, by their position in the data.
    unscored : dict of str to str
        Why each other target that "all" stands for was left out.
    max_identity : float or None
        Templates above this identity were hidden. It is None if no templates were used.
    """

    model: str
    label: str
    targets: dict[str, TargetEvaluation]
    proteins: dict[int, Protein]
    unscored: dict[str, str]
    max_identity: float | None = None

    @property
    def final(self) -> Scores:
        """The first target's scores after the last stage."""
        return self._of(None).final

    def figures(self, target: str | None = None) -> dict[str, float]:
        """The model's figures, named as in `Scores.figures`.

        Parameters
        ----------
        target : str, optional
            By default, the first.
        """
        return {name: float(value) for name, value in self._of(target).final.figures().items()}

    def summary(self, seed: int = 0) -> dict[str, Any]:
        """Every figure with its interval, as `segmenter evaluate --json` prints it.

        Parameters
        ----------
        seed : int
            Seeds the bootstrap.
        """
        targets = {name: result.summary(self.proteins, seed) for name, result in self.targets.items()}
        return {
            "model": self.model,
            "label": self.label,
            **next(iter(targets.values())),
            "targets": targets,
            "unscored": self.unscored,
            "bootstrap": {"resamples": RESAMPLES, "level": LEVEL, "seed": seed},
            "max_identity": self.max_identity,
        }

    def per_protein(self) -> list[dict[str, Any]]:
        """A row for each protein, ready for `pandas.DataFrame`, with None where a figure is undefined."""
        rows: dict[int, Summary] = {
            index: {"id": each.id, "length": len(each.sequence), "depth": each.depth}
            for index, each in self.proteins.items()
        }
        for name, result in self.targets.items():
            final, defined = result.final, result.final.figures()
            wanted = (*_PROTEIN_FIGURES, *values_by_figure(final.target), *_TOPOLOGY_FIGURES)
            kept = [figure for figure in wanted if figure in defined]
            for row in rows.values():
                row |= {f"{name}_residues": 0, **{f"{name}_{figure}": None for figure in kept}}
            for position, index in enumerate(result.task.observed):
                figures = final.take([position]).figures()
                rows[index][f"{name}_residues"] = int(final.sums["confusion"][position].sum())
                rows[index] |= {f"{name}_{figure}": _defined(float(figures[figure])) for figure in kept}
        return list(rows.values())

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<Evaluation of {self.label} on {len(self.proteins):,} proteins: {', '.join(self.targets)}>"

    def _of(self, target: str | None) -> TargetEvaluation:
        if target is not None and target not in self.targets:
            reason = self.unscored.get(target, "name it in `targets` when you call evaluate")
            raise InputError(f"{target} was not scored: {reason}")
        return self.targets[target or next(iter(self.targets))]


def _by_depth(scores: Scores, depths: list[int | None], seed: int) -> list[Summary]:
    bands = []
    for band, (least, most) in _DEPTH_BANDS.items():
        if members := [index for index, depth in enumerate(depths) if depth and least <= depth <= most]:
            part = scores.take(members)
            bands.append({"depth": band, **_sizes(part), **_figures(part, seed)})
    return bands


def _sizes(scores: Scores) -> Summary:
    return {"proteins": len(scores), "residues": int(scores.total("confusion").sum())}


def _figures(scores: Scores, seed: int) -> Summary:
    estimates = estimate(scores, seed)
    per_class = {
        state: {
            "residues": int(scores.total("confusion")[k].sum()),
            **_with_intervals({name: estimates.pop(f"{name}/{state}") for name in CLASS_FIGURES}),
        }
        for k, state in enumerate(scores.target.classes)
    }
    return {**_with_intervals(estimates), "per_class": per_class}


def _with_intervals(estimates: dict[str, Estimate]) -> Summary:
    intervals = {name: None if math.isnan(low) else [low, high] for name, (_, low, high) in estimates.items()}
    return {**{name: _defined(found.value) for name, found in estimates.items()}, "intervals": intervals}


def _reliability(scores: Scores) -> list[Summary]:
    bins = scores.total("reliability")
    claimed, right = metrics.ratio(bins[1:], bins[0])
    return [
        {"residues": int(count), "probability": _defined(claimed[n]), "correct": _defined(right[n])}
        for n, count in enumerate(bins[0])
    ]


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
