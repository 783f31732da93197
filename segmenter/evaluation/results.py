"""What `evaluate` returns, and its scores as plain data, ready for JSON or a table of proteins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from segmenter import metrics
from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES, Estimate, estimate
from segmenter.evaluation.scores import CLASS_FIGURES, Scores, TargetEvaluation
from segmenter.evaluation.text import Summary, as_text
from segmenter.model.run import WITHOUT_TEMPLATES
from segmenter.records import Protein

_DEPTH_BANDS = {"1": (1, 1), "2-9": (2, 9), "10+": (10, math.inf)}
_PROTEIN_FIGURES = ("accuracy", "sov", "log_loss", "mcc", "auc")
_TOPOLOGY_FIGURES = ("helix_recall", "helix_precision", "strand_recall", "strand_precision", "exact_sites")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's scores on one set of proteins. `print` shows the tables of `segmenter evaluate`.

    Attributes
    ----------
    model, label : str
        The model's name, alone and with its version.
    targets : dict of str to TargetEvaluation
    proteins : tuple of Protein
        Those with a label for any of the targets, in the order of the data.
    unscored : dict of str to str
        Why each other target that "all" stands for was left out.
    max_identity : float or None
        Templates above this identity were hidden. It is None if no templates were used.
    """

    model: str
    label: str
    targets: dict[str, TargetEvaluation]
    proteins: tuple[Protein, ...]
    unscored: dict[str, str]
    max_identity: float | None = None

    @property
    def stages(self) -> dict[str, Scores]:
        """The first target's scores after each stage."""
        return self._of(None).stages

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
        targets = {name: _summarise(result, self.proteins, seed) for name, result in self.targets.items()}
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
        rows: list[Summary] = [
            {"id": each.id, "length": len(each.sequence), "depth": each.depth} for each in self.proteins
        ]
        for name, result in self.targets.items():
            final = result.final
            kept = [figure for figure in _PROTEIN_FIGURES if figure in final.figures()]
            kept += [*final.values, *(_TOPOLOGY_FIGURES if final.topology else ())]
            for row in rows:
                row |= {f"{name}_residues": 0, **{f"{name}_{figure}": None for figure in kept}}
            for index, position in enumerate(result.positions):
                figures = final.take([index]).figures()
                rows[position][f"{name}_residues"] = int(final.confusion[index].sum())
                rows[position] |= {f"{name}_{figure}": _defined(float(figures[figure])) for figure in kept}
        return rows

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<Evaluation of {self.label} on {len(self.proteins):,} proteins: {', '.join(self.targets)}>"

    def _of(self, target: str | None) -> TargetEvaluation:
        if target is not None and target not in self.targets:
            reason = self.unscored.get(target, "name it in `targets` when you call evaluate")
            raise InputError(f"{target} was not scored: {reason}")
        return self.targets[target or next(iter(self.targets))]


def _summarise(result: TargetEvaluation, proteins: Sequence[Protein], seed: int) -> Summary:
    """Every figure of one target, with None for those that are undefined."""
    stages = {stage: _figures(scores, seed) for stage, scores in result.stages.items()}
    target, final = result.target, result.final
    return {
        "target": target.name,
        "reduction": target.reduction_name or None,
        "quantity": next((value.name for value in target.values), None),
        "values": [
            {"name": value.name, "figure": figure, "circular": value.circular}
            for figure, value in final.values.items()
        ],
        "classes": list(final.classes),
        "class_names": [state.name for state in target.states],
        **_sizes(final),
        **[*stages.values()][-1],
        "confusion": final.confusion.sum(axis=0).tolist(),
        "counts": final.topology and {name: list(pair) for name, pair in final.topology.counts().items()},
        "reliability": _reliability(final),
        "three_state": None if result.three_state is None else _figures(result.three_state, seed),
        "stages": [{"stage": stage, **figures} for stage, figures in stages.items()],
        "depths": _by_depth(final, [proteins[position].depth for position in result.positions], seed),
        "without_templates": stages.get(WITHOUT_TEMPLATES),
        "identities": [
            {
                "identity": band,
                **_sizes(final),
                **_figures(final, seed),
                "without_templates": _figures(plain, seed),
            }
            for band, (final, plain) in result.identity_bands.items()
        ],
    }


def _by_depth(scores: Scores, depths: list[int | None], seed: int) -> list[Summary]:
    bands = []
    for band, (least, most) in _DEPTH_BANDS.items():
        if members := [index for index, depth in enumerate(depths) if depth and least <= depth <= most]:
            part = scores.take(members)
            bands.append({"depth": band, **_sizes(part), **_figures(part, seed)})
    return bands


def _sizes(scores: Scores) -> Summary:
    return {"proteins": len(scores), "residues": int(scores.confusion.sum())}


def _figures(scores: Scores, seed: int) -> Summary:
    estimates = estimate(scores, seed)
    per_class = {
        state: {
            "residues": int(scores.confusion[:, k].sum()),
            **_with_intervals({name: estimates.pop(f"{name}/{state}") for name in CLASS_FIGURES}),
        }
        for k, state in enumerate(scores.classes)
    }
    return {**_with_intervals(estimates), "per_class": per_class}


def _with_intervals(estimates: dict[str, Estimate]) -> Summary:
    intervals = {name: None if math.isnan(low) else [low, high] for name, (_, low, high) in estimates.items()}
    return {**{name: _defined(found.value) for name, found in estimates.items()}, "intervals": intervals}


def _reliability(scores: Scores) -> list[Summary]:
    bins = scores.reliability.sum(axis=0)
    claimed, right = metrics.ratio(bins[1:], bins[0])
    return [
        {"residues": int(count), "probability": _defined(claimed[n]), "correct": _defined(right[n])}
        for n, count in enumerate(bins[0])
    ]


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
