"""The summary of an evaluation as tables for people to read."""

from typing import Any

from segmenter._util.printable import printable
from segmenter._util.tables import table
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES
from segmenter.evaluation.scores import CLASS_FIGURES
from segmenter.evaluation.summary import Summary

_DECIMALS = {"accuracy": 2, "sov": 2, "log_loss": 4, "ece": 4}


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
