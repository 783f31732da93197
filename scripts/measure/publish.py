"""Write the figures of models/figures.json into the README, the model cards and the manual.

python -m scripts.measure.publish [--check]

Text between `<!-- NAME -->` and `<!-- end -->` is replaced. Without --check, the plot is drawn too.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable

from scripts.figures import FIGURES, MANIFEST, PEER_TOPOLOGIES, ROOT

MODELS = json.loads(FIGURES.read_text())
CURRENT = {label.partition("@")[0]: entry for label, entry in MODELS.items() if entry["current"]}
MARKED = re.compile(r"(<!-- (?!end)([\w@ -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
HEADLINES = {  # column -> the test sets that may give it, the target, the figure and its digits
    "Q3": (("CB513", "ProMod3 CB513", "JPred4 blind"), "ss3", "accuracy", 1),
    "Q8": (("CB513", "ProMod3 CB513"), "ss8", "accuracy", 1),
    "RSA correlation": (("ProMod3 TEST2018",), "burial", "correlation", 2),
    "Disorder AUC": (("CAID3", "CAID3, query only"), "disorder", "auc", 3),
}
TOPOLOGY = {
    "helical_found": "Helical proteins found",
    "helical_false": "Others called helical",
    "helix_recall": "Helix recall",
    "helix_precision": "Helix precision",
    "helix_orientation": "Helices with the right orientation",
    "barrel_found": "Barrels found",
    "barrel_false": "Others called barrels",
    "strand_recall": "Strand recall",
    "strand_precision": "Strand precision",
    "signal_found": "Signal peptides found",
    "signal_false": "False signal peptides",
    "exact_sites": "Exact cleavage sites",
}


def table(header: list[str], rows: Iterable[list]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]).replace("  |", " |")


def by_target(entry: dict, test: str) -> dict:
    found = entry["tests"].get(test)
    return found.get("targets", {entry["targets"][0]: found}) if found else {}


def cell(entry: dict, tests: Iterable[str], target: str, figure: str, digits: int) -> str:
    found = [by_target(entry, test).get(target, {}) for test in tests]
    values = [figures[figure] for figures in found if figure in figures]
    return f"{values[0]:.{digits}f}" if values else ""


def recent(entry: dict, target: str = "ss3") -> list[str]:
    """The accuracy on recent structures, with templates and without."""
    found = entry["templates"].get("recent", {}).get(target)
    return [f"{each['accuracy']:.1f}" for each in (found, found["without"])] if found else ["", ""]


def models() -> str:
    columns = [HEADLINES[name] for name in ("Q3", "RSA correlation", "Disorder AUC")]
    rows = (
        [f"[`{name}`](models/{name}.md)", entry["needs"], *recent(entry)]
        + [cell(entry, *column) for column in columns]
        + [f"{entry['residues_per_second']:,}"]
        for name, entry in CURRENT.items()
    )
    accuracies = ["Q3 with templates", "Q3 without", "Q3 on CB513", "RSA correlation", "Disorder AUC"]
    return table(["Model", "Needs", *accuracies, "Residues per second"], rows)


def with_templates() -> str:
    rows = []
    for name, entry in CURRENT.items():
        if found := entry["templates"].get("recent"):
            (three, plain), (low, high) = recent(entry), found["ss3"]["accuracy_interval"]
            errors = f"{found['ss3']['ece']:.3f}, {found['ss8']['ece']:.3f}"
            rows.append(
                [
                    f"`{name}`",
                    found["proteins"],
                    f"{three} ({low:.1f}-{high:.1f})",
                    plain,
                    *recent(entry, "ss8"),
                    errors,
                ]
            )
    header = ["Q3 (95% interval)", "Q3 without", "Q8", "Q8 without", "Calibration error of Q3, Q8"]
    return table(["Model", "Chains", *header], rows)


def identity_bands() -> str:
    bands = {name: CURRENT[name]["templates"]["recent"]["bands"] for name in ("fast", "esm-35m")}
    rows = (
        [band, f"{found['share']:.0%}"]
        + [
            text
            for each in bands.values()
            for text in (
                f"{each[band]['without']['accuracy']:.1f} to {each[band]['accuracy']:.1f}",
                f"{each[band]['ece']:.3f}",
            )
        ]
        for band, found in bands["fast"].items()
    )
    header = [title for name in bands for title in (f"Q3 of `{name}`, without and with", "Calibration error")]
    return table(["Identity", "Residues", *header], rows)


def pool_templates() -> str:
    columns = {
        "Q3": ("ss3", "accuracy", 1),
        "Q8": ("ss8", "accuracy", 1),
        "RSA correlation": ("burial", "correlation", 2),
        "Phi error": ("angles", "phi_error", 1),
        "Psi error": ("angles", "psi_error", 1),
    }
    rows = (
        [f"`{name}`"]
        + [
            f"{found[target]['without'][figure]:.{digits}f} to {found[target][figure]:.{digits}f}"
            for target, figure, digits in columns.values()
        ]
        for name, entry in CURRENT.items()
        if (found := entry["templates"].get("ProMod3"))
    )
    return table(["Without and with templates", *columns], rows)


def card(label: str) -> str:
    entry = MODELS[label]
    cells = {name: cell(entry, *column) for name, column in HEADLINES.items()}
    figures = ", ".join(f"{name} {value}" for name, value in cells.items() if value)
    return f"`{label}`, without templates: {figures}." if "templates" in entry else f"`{label}`: {figures}."


def states() -> str:
    rows = []
    for name, entry in CURRENT.items():
        for test in entry["tests"]:
            if three := by_target(entry, test).get("ss3"):
                low, high = three["accuracy_interval"]
                accuracy = f"{three['accuracy']:.2f} ({low:.1f}-{high:.1f})"
                eight = cell(entry, [test], "ss8", "accuracy", 2)
                rows.append(
                    [f"`{name}`", test, accuracy, f"{three['sov']:.1f}", f"{three['ece']:.3f}", eight]
                )
    return table(["Model", "Test set", "Q3", "SOV", "Calibration error", "Q8"], rows)


def others() -> str:
    columns = {"RSA correlation": (["ProMod3 TEST2018"], "burial", "correlation", 3)}
    for angle in ("Phi", "Psi"):
        columns[f"{angle} error"] = (["ProMod3 TEST2018"], "angles", f"{angle.lower()}_error", 1)
    for test in ("CAID3", "CheZOD"):
        for figure in ("auc", "mcc"):
            columns[f"{test} {figure.upper()}"] = ([test, f"{test}, query only"], "disorder", figure, 3)
    entries = {name: entry for name, entry in CURRENT.items() if "disorder" in entry["targets"]}
    rows = (
        [f"`{name}`", *(cell(entry, *column) for column in columns.values())]
        for name, entry in entries.items()
    )
    return table(["Model", *columns], rows)


def topology() -> str:
    columns = {
        f"`{name}`": by_target(entry, test)["topology"]
        for name, entry in CURRENT.items()
        for test in entry["tests"]
        if test.startswith("TMbed")
    }
    columns |= json.loads(PEER_TOPOLOGIES.read_text())
    rows = (
        [
            title,
            *(
                "{:.1f} ({:.1f}-{:.1f})".format(*each[figure]) if figure in each else ""
                for each in columns.values()
            ),
        ]
        for figure, title in TOPOLOGY.items()
    )
    return table(["Percent", *columns], rows)


def stages() -> str:
    rows = []
    for name, entry in CURRENT.items():
        measured = next(filter(None, (test.get("stages") for test in entry["tests"].values())))
        machines = [found for stage, found in measured.items() if "/" in stage]
        best, lem, hmm = max(machines, key=lambda found: found["accuracy"]), measured["lem"], measured["hmm"]
        accuracies = [
            min(found["accuracy"] for found in machines),
            *(each["accuracy"] for each in (best, lem, hmm)),
        ]
        rows.append(
            [
                f"`{name}`",
                *(f"{accuracy:.2f}" for accuracy in accuracies),
                f"{best['log_loss']:.3f} to {lem['log_loss']:.3f}",
                f"{lem['sov']:.1f} to {hmm['sov']:.1f}",
            ]
        )
    accuracies = ["Q3 of the worst machine", "Best machine", "LEM", "HMM"]
    return table(["Model", *accuracies, "Log loss, best machine to LEM", "SOV, LEM to HMM"], rows)


def depths() -> str:
    bands = CURRENT["profile"]["tests"]["CB513, Swiss-Prot"]["depths"]
    rows = (
        [band, found["proteins"], f"{found['accuracy']:.2f}", f"{found['fast']:.2f}"]
        for band, found in bands.items()
    )
    return table(["Rows found", "Chains", "Q3 of `profile`", "Q3 of `fast`"], rows)


def prolines() -> str:
    rows = (
        [
            f"`{name}`, {use} templates",
            *(f"{found[change]:+.2f}" for change in ("proline_change", "alanine_change")),
            f"{found['broken']} of {found['helices']}",
        ]
        for name, entry in CURRENT.items()
        for use, found in entry.get("prolines", {}).items()
    )
    return table(["Model", "Change with proline", "With alanine", "Helices broken"], rows)


def peers() -> str:
    rows = ([name, found["accuracy"], found["source"]] for name, found in MANIFEST["peers"].items())
    return table(["Predictor", "CB513 Q3", "Source"], rows)


def draw() -> None:
    import matplotlib
    from matplotlib.figure import Figure

    axes = (figure := Figure((6.4, 3.8), layout="constrained")).add_subplot(xscale="log")
    ours = {
        name: {**entry, "accuracy": float(accuracy)}
        for name, entry in CURRENT.items()
        if (accuracy := cell(entry, *HEADLINES["Q3"]))
    }
    for points, colour in ((ours, "#0072B2"), (MANIFEST["peers"], "#707070")):
        for name, found in points.items():
            if "residues_per_second" in found:
                place = (found["residues_per_second"], found["accuracy"])
                axes.plot(*place, "o", color=colour)
                axes.annotate(name, place, (0, 6), textcoords="offset points", color=colour, ha="center")
            else:
                axes.axhline(found["accuracy"], color=colour, linewidth=0.7, linestyle=":")
                edge = axes.get_yaxis_transform()
                axes.text(
                    0.3, found["accuracy"] + 0.15, f"{name} (not timed)", color=colour, size=8, transform=edge
                )
    axes.margins(0.12)
    axes.set(xlabel="Residues per second on one core", ylabel="Q3 on CB513, without templates")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(ROOT / "docs" / "accuracy-speed.svg", metadata={"Date": None})


SECTIONS = {
    each.__name__: each
    for each in (
        models,
        card,
        states,
        others,
        topology,
        stages,
        depths,
        prolines,
        peers,
        with_templates,
        identity_bands,
        pool_templates,
    )
}


def filled(match: re.Match) -> str:
    name, *arguments = match[2].split()
    return f"{match[1]}{SECTIONS[name](*arguments)}\n{match[3]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--check", action="store_true", help="change nothing, and fail if a page is out of date"
    )
    is_check = parser.parse_args().check
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/**/*.md")):
        old = page.read_text(encoding="utf-8")
        if (new := MARKED.sub(filled, old)) != old:
            if is_check:
                sys.exit(f"{page} is out of date: run scripts/measure/publish.py")
            page.write_text(new, encoding="utf-8")
    if not is_check:
        draw()


if __name__ == "__main__":
    main()
