"""How each model responds to a proline in the middle of a helix, without templates and with them.

python -m scripts.measure.prolines PREPARED MODEL... [--helices N]

Takes one helix of 12 residues or more from each validation chain of up to 200. Alanine is the control. A
profile model gets the query alone. Updates models/figures.json.
"""

import argparse
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.figures import updated_figures
from segmenter import load_model
from segmenter.io import read_labelled
from segmenter.profiles.scoring import scores_of_alignment


def sites(prepared: Path, count: int) -> list:
    found = {}
    for chain in read_labelled(prepared / "validation.tsv"):
        if (helix := re.search("H{12,}", chain.states)) and len(chain.states) <= 200:
            middle = (helix.start() + helix.end()) // 2
            if chain.protein.sequence[middle] not in "PA":
                found.setdefault(chain.cluster, (chain.protein, middle))
    return list(found.values())[:count]


def at_site(model, protein, place: int, letter: str) -> tuple[float, bool]:
    sequence = protein.sequence[:place] + letter + protein.sequence[place + 1 :]
    profile = scores_of_alignment([sequence]) if model.needs_profile else None
    prediction = model.predict(replace(protein, sequence=sequence), profile)
    return prediction.probabilities[place, prediction.classes.index("H")], prediction.states[place] == "H"


def effects(model, chosen: list) -> dict:
    wild, proline, alanine = np.array(
        [
            [at_site(model, protein, place, letter) for letter in (protein.sequence[place], "P", "A")]
            for protein, place in chosen
        ]
    ).transpose(1, 2, 0)
    was_helix = wild[1] == 1
    return {
        "helices": int(was_helix.sum()),
        "proline_change": round(float((proline[0] - wild[0])[was_helix].mean()), 3),
        "alanine_change": round(float((alanine[0] - wild[0])[was_helix].mean()), 3),
        "broken": int((proline[1][was_helix] == 0).sum()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--helices", type=int, default=40)
    options = parser.parse_args()
    chosen = sites(options.prepared, options.helices)
    for name in options.models:
        found = {
            key: effects(load_model(name, templates=use), chosen)
            for key, use in (("without", False), ("with", True))
        }
        with updated_figures(load_model(name).label) as entry:
            entry["prolines"] = found
        print(name, found)


if __name__ == "__main__":
    main()
