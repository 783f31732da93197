"""The peak memory of training at scale. Needs Linux, and 2 kB of disk for each residue.

python -m scripts.measure.training PREPARED WORK [--residues N]

Embedding millions of residues takes hours and its memory does not grow with them, so the network is loaded
and run once, and its rows are then dealt out at random. Each pass is cut short; only the sizes are real.
"""

import argparse
import resource
import tomllib
from pathlib import Path
from unittest import mock

import numpy as np

from segmenter import Protein, Runtime, train
from segmenter.encoders.esm import Esm
from segmenter.io import read_labelled
from segmenter.model.parallel import in_groups
from segmenter.training.sources import RecipeSource, learned_encoders, recipe_path

# It reads the embeddings themselves, which are far wider than the features of any CNN.
LEVEL = {
    "name": "direct",
    "windows": {"esm": 1, "residues": 5},
    "landmarks": 64,
    "machines": {"ww": 0.1, "msvm2": 0.1},
    "kernel_epochs": 0.1,
    "solver_epochs": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("--residues", type=int, default=4_000_000)
    parser.add_argument("--target", default="ss8", help="default: the one that needs the most memory")
    options = parser.parse_args()
    chains = [chain for chain in read_labelled(options.prepared / "train.tsv") if chain.mask.any()]
    chains = chains[: len(next(in_groups((chain.protein for chain in chains), options.residues)))]
    embeddings = tomllib.loads(recipe_path("esm-35m").read_text())["encoders"]["embeddings"]
    recipe = {"targets": [options.target], "encoders": {"esm": embeddings}, "levels": [LEVEL]}
    encoder = learned_encoders(RecipeSource(recipe, None).complete([], None, None))["esm"]
    (rows,) = encoder.encode(
        [Protein("", "".join(chain.protein.sequence for chain in chains[:9]))], Runtime()
    )
    rng = np.random.default_rng(0)

    def dealt(_encoder, proteins, _runtime):
        return [rows[rng.integers(len(rows), size=len(protein.sequence))] for protein in proteins]

    def report(line: str) -> None:
        if not line.startswith("embedding"):
            print(
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB  {line}",
                flush=True,
            )

    with mock.patch.object(Esm, "encode", dealt), mock.patch.dict("os.environ", SEGMENTER_EMBEDDING_CACHE=""):
        train(chains, recipe, checkpoints=options.work, progress=report)
    report(f"{sum(len(chain.states) for chain in chains):,} residues")


if __name__ == "__main__":
    main()
