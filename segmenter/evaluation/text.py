"""The summary of an evaluation as tables for people to read."""

from typing import Any

from segmenter._util.text import counted, printable, table
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES
from segmenter.evaluation.topology import FIGURES as TOPOLOGY_TITLES

Summary = dict[str, Any]

_DECIMALS = {"accuracy": 2, "baseline_accuracy": 2, "sov": 2, "log_loss": 4, "ece": 4}
_DECIMALS |= dict.fromkeys(TOPOLOGY_TITLES, 1)
_CLASS_TITLES = {"precision": "Precision", "recall": "Recall", "mcc": "MCC"}


def as_text(summary: Summary) -> str:
    targets = summary["targets"].values()
    parts = [part for each in targets for part in _tables(summary["model"], each, len(targets) > 1)]
    parts += [f"Left out {name}: {printable(reason)}" for name, reason in summary["unscored"].items()]
    if any(each["identities"] for each in targets):
        parts.append(
            f"Templates over {100 * limit:g}% identity were hidden, since a chain's own structure may "
            "be among them; --max-identity sets this limit."
            if (limit := summary["max_identity"]) < 1
            else "No template was hidden, so a chain may have been predicted from its own structure."
        )
    footnote = (
        f"In brackets: {LEVEL:.0%} intervals from {RESAMPLES:,} resamples of the proteins."
        if any(each["intervals"]["accuracy"] for each in targets)
        else "One protein gives no intervals."
    )
    return "\n\n".join([*parts, footnote])


def _tables(model: str, summary: Summary, is_among_others: bool) -> list[str]:
    reduction, titles = summary["reduction"], _titles(summary)
    notes = [f"target: {printable(summary['target'])}"] if is_among_others or not reduction else []
    notes += [f"reduction: {reduction}"] if reduction else []
    amount = f"{counted(summary['proteins'], 'protein')}, {summary['residues']:,} scored residues"
    heading = f"Model {printable(model)} ({', '.join(notes)}) on {amount}"
    overall = [[title, _cell(summary, name)] for name, title in titles.items()]
    if implied := summary["three_state"]:
        overall.append(["Implied Q3 (%)", _cell(implied, "accuracy")])
        overall.append(["Implied SOV3 (%)", _cell(implied, "sov")])
    if plain := summary["without_templates"]:
        overall.append([f"{titles['accuracy']} without templates", _cell(plain, "accuracy")])
    topology = [["Topology", "Percent", "Count"]] + [
        [TOPOLOGY_TITLES[name], _cell(summary, name), f"{part:,} of {whole:,}"]
        for name, (part, whole) in (summary["counts"] or {}).items()
        if whole
    ]
    classes = [
        row | {"class": state if name == state else f"{state} {printable(name)}"}
        for (state, row), name in zip(summary["per_class"].items(), summary["class_names"], strict=True)
    ]
    # With every figure, the last three tables would be wider than a terminal.
    leading = [(name, title) for name, title in titles.items() if name != "baseline_accuracy"][:4]
    if summary["counts"]:
        leading[2:] = [(name, f"{TOPOLOGY_TITLES[name]} (%)") for name in ("helix_recall", "helix_precision")]
    bands = [row | {"plain": _cell(row["without_templates"], leading[0][0])} for row in summary["identities"]]
    compared = dict(leading[:1], plain="Without templates", ece=titles["ece"])
    sizes = {"proteins": "Proteins", "residues": "Residues"}
    tables = [
        topology,
        overall,
        _rows(classes, {"class": "Class", "residues": "Residues", **_CLASS_TITLES}),
        _rows(summary["stages"], {"stage": "Stage", **dict(leading)}),
        _rows(summary["depths"], {"depth": "Alignment depth", **sizes, **dict(leading[:2])}),
        _rows(bands, {"identity": "Template identity", "residues": "Residues", **compared}),
    ]
    return [heading, *(table(rows) for rows in tables if rows[1:])]


def _titles(summary: Summary) -> dict[str, str]:
    """The target's figures, the most telling first."""
    titles = {}
    if "auc" in summary:
        titles["auc"] = "AUC"
    for value in summary["values"]:
        name = value["name"]
        titles[value["figure"]] = (
            f"Mean error ({name}, degrees)" if value["circular"] else f"Correlation ({name})"
        )
    n_classes = len(summary["classes"])
    if summary["reduction"]:  # secondary structure has no rare class to hide behind its accuracy
        titles["accuracy"] = f"Q{n_classes} (%)"
    else:
        commonest = max(summary["classes"], key=lambda state: summary["per_class"][state]["residues"])
        titles |= {"mcc": "MCC", "accuracy": f"Q{n_classes} (%)"}
        titles["baseline_accuracy"] = f"Always guessing {commonest} (%)"
    return titles | {"sov": f"SOV{n_classes} (%)", "log_loss": "Log loss", "ece": "Calibration error"}


def _rows(entries: list[Summary], titles: dict[str, str]) -> list[list[str]]:
    return [list(titles.values()), *([_cell(entry, name) for name in titles] for entry in entries)]


def _cell(figures: Summary, name: str) -> str:
    """A label, a count, or a figure with its interval."""
    if name not in figures["intervals"]:
        return f"{figures[name]:,}" if isinstance(figures[name], int) else figures[name]
    if figures[name] is None:
        return "n/a"
    decimals = _DECIMALS.get(name, 1 if name.endswith("_error") else 3)
    value, *interval = (f"{x:.{decimals}f}" for x in (figures[name], *(figures["intervals"][name] or ())))
    return f"{value} [{', '.join(interval)}]" if interval else value
