"""An evaluation as plain data for JSON, and that data as tables for people."""

import math
from typing import Any

from segmenter import metrics
from segmenter._util.printable import printable
from segmenter._util.tables import table
from segmenter.alphabet import STATE_NAMES
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES, Estimate, estimate
from segmenter.evaluation.scores import CLASS_FIGURES, OVERALL_FIGURES, Scores
from segmenter.evaluation.stages import Evaluation

Summary = dict[str, Any]

_DECIMALS = {"accuracy": 2, "sov": 2, "log_loss": 4, "ece": 4, "precision": 3, "recall": 3, "mcc": 3}


def summarise(evaluation: Evaluation, seed: int = 0) -> Summary:
    """Every figure, with None for those that are undefined."""
    stages = {stage: _figures(scores, seed) for stage, scores in evaluation.stages.items()}
    final = evaluation.final
    return {
        "model": evaluation.model,
        "reduction": evaluation.scheme.name,
        "classes": list(final.classes),
        "proteins": len(final),
        "residues": int(final.confusion.sum()),
        **[*stages.values()][-1],
        "confusion": final.confusion.sum(axis=0).tolist(),
        "reliability": _reliability(final),
        "three_state": None if evaluation.three_state is None else _figures(evaluation.three_state, seed),
        "stages": [{"stage": stage, **figures} for stage, figures in stages.items()],
        "bootstrap": {"resamples": RESAMPLES, "level": LEVEL, "seed": seed},
    }


def _figures(scores: Scores, seed: int) -> Summary:
    estimates = estimate(scores, seed)
    per_class = {
        state: {
            "residues": int(scores.confusion[:, k].sum()),
            **_with_intervals({name: estimates[f"{name}/{state}"] for name in CLASS_FIGURES}),
        }
        for k, state in enumerate(scores.classes)
    }
    return {**_with_intervals({name: estimates[name] for name in OVERALL_FIGURES}), "per_class": per_class}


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


def as_text(summary: Summary) -> str:
    n_classes, proteins = len(summary["classes"]), summary["proteins"]
    titles = _titles(n_classes)
    overall = [[titles[name], _cell(summary, name)] for name in OVERALL_FIGURES]
    if implied := summary["three_state"]:
        overall += [[f"Implied {_titles(3)[name]}", _cell(implied, name)] for name in ("accuracy", "sov")]
    classes = [["Class", "Residues", "Precision", "Recall", "MCC"]] + [
        [
            f"{state} {STATE_NAMES[state]}",
            f"{row['residues']:,}",
            *(_cell(row, name) for name in CLASS_FIGURES),
        ]
        for state, row in summary["per_class"].items()
    ]
    stages = [["Stage", *titles.values()]] + [
        [row["stage"], *(_cell(row, name) for name in OVERALL_FIGURES)] for row in summary["stages"]
    ]
    heading = (
        f"Model {printable(summary['model'])} (reduction: {summary['reduction']}) on {proteins:,} "
        f"protein{'s' * (proteins != 1)}, {summary['residues']:,} scored residues"
    )
    footnote = (
        f"In brackets: {LEVEL:.0%} intervals from {RESAMPLES:,} resamples of the proteins."
        if proteins > 1
        else "One protein gives no intervals."
    )
    return "\n\n".join([heading, table(overall), table(classes), table(stages), footnote])


def _titles(n_classes: int) -> dict[str, str]:
    titles = (f"Q{n_classes} (%)", f"SOV{n_classes} (%)", "Log loss", "Calibration error")
    return dict(zip(OVERALL_FIGURES, titles, strict=True))


def _cell(figures: Summary, name: str) -> str:
    if figures[name] is None:
        return "n/a"
    value, *interval = (
        f"{x:.{_DECIMALS[name]}f}" for x in (figures[name], *(figures["intervals"][name] or ()))
    )
    return f"{value} [{', '.join(interval)}]" if interval else value
