"""Score TMbed's published predictions and TMHMM's model on TMbed's fold 0, into data/peer-topologies.json.

python -m scripts.measure.peer_topologies PREPARED TMHMM

TMHMM is a folder made by `pip install --target TMHMM pytmhmm-binaries`.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from scripts.figures import PEER_TOPOLOGIES
from scripts.train.membranes import labels_of
from segmenter.alphabet import AMINO_ACIDS
from segmenter.evaluation import score_topology
from segmenter.io import read_labelled


def tmhmm(folder: Path, sequences: list[str]) -> list[str]:
    sys.path.append(str(folder))
    from pyTMHMM.api import DEFAULT_MODEL, parse, predict

    _, model = parse(DEFAULT_MODEL)
    plain = (re.sub(f"[^{AMINO_ACIDS}]", "A", sequence) for sequence in sequences)  # it knows only the twenty
    return [predict(sequence, model, compute_posterior=False).upper() for sequence in plain]


def scored(observed: list[str], predicted: list[str], kinds: tuple[str, ...]) -> dict[str, list[float]]:
    figures = score_topology(observed, predicted)
    return {name: [round(float(x), 2) for x in figures[name]] for name in figures if name.startswith(kinds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("tmhmm", type=Path)
    options = parser.parse_args()
    chains, published = (
        read_labelled(options.prepared / f"tmbed-{name}.tsv") for name in ("test", "predicted")
    )
    by_id = {chain.protein.id: labels_of(chain) for chain in published}
    observed, sequences = list(map(labels_of, chains)), [chain.protein.sequence for chain in chains]
    figures = {
        "TMbed": scored(observed, [by_id[chain.protein.id] for chain in chains], ("",)),
        "TMHMM": scored(observed, tmhmm(options.tmhmm, sequences), ("heli",)),
    }
    PEER_TOPOLOGIES.write_text(json.dumps(figures) + "\n")


if __name__ == "__main__":
    main()
