"""An evaluation as plain data for JSON, and that data as tables for people."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from segmenter import metrics
from segmenter._util.printable import printable
from segmenter._util.tables import table
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES, Estimate, estimate
from segmenter.evaluation.reductions import scheme_of_target
from segmenter.evaluation.scores import CLASS_FIGURES, Scores
from segmenter.records import Protein

if TYPE_CHECKING:
    from segmenter.evaluation.results import Evaluation, TargetEvaluation

Summary = dict[str, Any]

_DEPTH_BANDS = {"1": (1, 1), "2-9": (2, 9), "10+": (10, math.inf)}
_DECIMALS = {"accuracy": 2, "sov": 2, "log_loss": 4, "ece": 4}
_PROTEIN_FIGURES = ("accuracy", "sov", "log_loss", "mcc", "auc", "correlation")


def summarise(evaluation: "Evaluation", seed: int = 0) -> Summary:
    """Every figure, with None for those that are undefined. The first target's are also at the top level."""
    targets = {
        name: _of_target(result, evaluation.proteins, seed) for name, result in evaluation.targets.items()
    }
    return {
        "model": evaluation.model,
        "label": evaluation.label,
        **next(iter(targets.values())),
        "targets": targets,
        "unscored": evaluation.unscored,
        "bootstrap": {"resamples": RESAMPLES, "level": LEVEL, "seed": seed},
    }


def protein_rows(evaluation: "Evaluation") -> list[Summary]:
    rows: list[Summary] = [
        {"id": protein.id, "length": len(protein.sequence), "depth": protein.depth}
        for protein in evaluation.proteins
    ]
    for name, result in evaluation.targets.items():
        final = result.final
        kept = [figure for figure in _PROTEIN_FIGURES if figure in final.figures()]
        for row in rows:
            row |= {f"{name}_residues": 0, **{f"{name}_{figure}": None for figure in kept}}
        for index, position in enumerate(result.positions):
            figures = final.take([index]).figures()
            rows[position][f"{name}_residues"] = int(final.confusion[index].sum())
            rows[position] |= {f"{name}_{figure}": _defined(float(figures[figure])) for figure in kept}
    return rows


def _of_target(result: "TargetEvaluation", proteins: Sequence[Protein], seed: int) -> Summary:
    stages = {stage: _figures(scores, seed) for stage, scores in result.stages.items()}
    target, final, scheme = result.target, result.final, scheme_of_target(result.target)
    return {
        "target": target.name,
        "reduction": scheme and scheme.name,
        "quantity": target.quantity or None,
        "classes": list(final.classes),
        "class_names": [state.name for state in target.states],
        **_sizes(final),
        **[*stages.values()][-1],
        "confusion": final.confusion.sum(axis=0).tolist(),
        "reliability": _reliability(final),
        "three_state": None if result.three_state is None else _figures(result.three_state, seed),
        "stages": [{"stage": stage, **figures} for stage, figures in stages.items()],
        "depths": _by_depth(final, [proteins[position].depth for position in result.positions], seed),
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


def as_text(summary: Summary) -> str:
    targets = summary["targets"].values()
    parts = [part for each in targets for part in _tables(summary["model"], each, len(targets) > 1)]
    parts += [f"Left out {name}: {printable(reason)}" for name, reason in summary["unscored"].items()]
    footnote = (
        f"In brackets: {LEVEL:.0%} intervals from {RESAMPLES:,} resamples of the proteins."
        if any(each["intervals"]["accuracy"] for each in targets)
        else "One protein gives no intervals."
    )
    return "\n\n".join([*parts, footnote])


def _tables(model: str, summary: Summary, is_among_others: bool) -> list[str]:
    proteins, reduction, titles = summary["proteins"], summary["reduction"], _titles(summary)
    notes = [f"target: {summary['target']}"] if is_among_others or not reduction else []
    notes += [f"reduction: {reduction}"] if reduction else []
    heading = (
        f"Model {printable(model)} ({', '.join(notes)}) on {proteins:,} "
        f"protein{'s' * (proteins != 1)}, {summary['residues']:,} scored residues"
    )
    overall = [[title, _cell(summary, name)] for name, title in titles.items()]
    if implied := summary["three_state"]:
        overall += [
            ["Implied Q3 (%)", _cell(implied, "accuracy")],
            ["Implied SOV3 (%)", _cell(implied, "sov")],
        ]
    classes = [["Class", "Residues", "Precision", "Recall", "MCC"]] + [
        [f"{state} {name}", f"{row['residues']:,}", *_cells(row, CLASS_FIGURES)]
        for (state, row), name in zip(summary["per_class"].items(), summary["class_names"], strict=True)
    ]
    # With every figure, these two would be wider than a terminal.
    leading = dict(list(titles.items())[:4])
    stages = [["Stage", *leading.values()]] + [
        [row["stage"], *_cells(row, leading)] for row in summary["stages"]
    ]
    leading = dict(list(titles.items())[:2])
    depths = [["Alignment depth", "Proteins", "Residues", *leading.values()]] + [
        [row["depth"], f"{row['proteins']:,}", f"{row['residues']:,}", *_cells(row, leading)]
        for row in summary["depths"]
    ]
    return [heading, table(overall), table(classes), table(stages), *([table(depths)] if depths[1:] else [])]


def _titles(summary: Summary) -> dict[str, str]:
    """The target's figures, the most telling first."""
    titles = {}
    if "auc" in summary:
        titles["auc"] = "AUC"
    if "correlation" in summary:
        titles["correlation"] = f"Correlation ({summary['quantity']})"
    if not summary["reduction"]:  # secondary structure is quoted with an MCC for each class instead
        titles["mcc"] = "MCC"
    n_classes = len(summary["classes"])
    return titles | {
        "accuracy": f"Q{n_classes} (%)",
        "sov": f"SOV{n_classes} (%)",
        "log_loss": "Log loss",
        "ece": "Calibration error",
    }


def _cells(figures: Summary, names: dict[str, Any]) -> list[str]:
    return [_cell(figures, name) for name in names]


def _cell(figures: Summary, name: str) -> str:
    if figures[name] is None:
        return "n/a"
    value, *interval = (
        f"{x:.{_DECIMALS.get(name, 3)}f}" for x in (figures[name], *(figures["intervals"][name] or ()))
    )
    return f"{value} [{', '.join(interval)}]" if interval else value
