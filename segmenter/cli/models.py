"""`segmenter models`."""

import json
from typing import Annotated, Any

import typer

from segmenter._util.text import table
from segmenter.model.bundled import bundled_figures, bundled_label


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every test set.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list earlier versions and retired names.")
    ] = False,
) -> None:
    """List the bundled models, with their accuracy and speed.

    Give a name from this list to -m. A name alone means the model's newest version.

    Examples:
      segmenter models
      segmenter models --all --json
    """
    figures: dict[str, Any] = {}
    for label, model in bundled_figures().items():
        name, _, version = label.partition("@")
        if everything or model["current"]:
            figures[name if bundled_label(name) == label else label] = {"version": int(version), **model}
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    figure_headings = ["Test set", "Accuracy (%)", "SOV (%)", "Residues/s"]
    rows = [["Model", "States", "Needs", *figure_headings, "Version", "Targets"]]
    for name, model in figures.items():
        test_set, found = next(iter(model["tests"].items()))
        scores = [f"{found[figure]:.1f}" for figure in ("accuracy", "sov")]
        rest = [f"{model['residues_per_second']:,}", str(model["version"]), ",".join(model["targets"])]
        rows.append([name, str(model["states"]), model["needs"], test_set, *scores, *rest])
    print(table(rows))
    print("\nSpeeds are for one CPU core. Figures from different test sets are not comparable.")
