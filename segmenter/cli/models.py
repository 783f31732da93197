"""`segmenter models`."""

import json
from typing import Annotated

import typer

from segmenter._util.tables import table
from segmenter.model import bundled_figures


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every test set.")] = False,
) -> None:
    """List the bundled models, with their accuracy and speed."""
    figures = bundled_figures()
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    rows = [["Model", "States", "Needs", "Test set", "Accuracy (%)", "SOV (%)", "Residues/s"]]
    for name, model in figures.items():
        test_set, found = next(iter(model["tests"].items()))
        scores = [f"{found[figure]:.1f}" for figure in ("accuracy", "sov")]
        rows.append(
            [
                name,
                str(model["states"]),
                model["needs"],
                test_set,
                *scores,
                f"{model['residues_per_second']:,}",
            ]
        )
    print(table(rows))
    print("\nSpeeds are for one CPU core. Figures from different test sets are not comparable.")
