"""Train bundled models from their recipes. Run it again to resume.

python scripts/retrain.py PREPARED WORK MODEL... [--out DIR]

WORK keeps features, checkpoints and the learned windows. Making those needs torch.
"""

import argparse
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
from figures import MANIFEST, ROOT
from window import examples

from segmenter import LabelledProtein, train
from segmenter.alphabet import encode_residues
from segmenter.io import read_labelled

RELEASES = MANIFEST["models"]
WINDOW_STAGES = {"fast@2": "fast", "profile@2": "profile"}  # an encoder's source -> the stage that makes it
PROFILES_PER_CHAIN = 2


def whole_chains(prepared: Path) -> list[LabelledProtein]:
    """Embedding is the cost, so each family gives one crystal with every label, and one NMR chain."""
    chosen = {}
    for chain in read_labelled(prepared / "train.tsv"):
        if chain.disorder is not None and (chain.rsa is not None or not chain.mask.any()):
            chosen.setdefault((chain.cluster, chain.mask.any()), chain)
    return list(chosen.values())


def held_out(prepared: Path) -> list[LabelledProtein]:
    """The families that the learned windows never saw."""
    return [
        chain for chain, _ in examples.with_frequencies(prepared, "train.tsv") if examples.is_held_out(chain)
    ]


def one_for_each_family(prepared: Path) -> list[LabelledProtein]:
    """For the costliest network: of those families, the crystal with the most labels, and one NMR chain."""
    chains, chosen = held_out(prepared), {}
    for chain in sorted(chains, key=lambda chain: (chain.rsa is None, chain.disorder is None)):
        chosen.setdefault((chain.cluster, chain.mask.any()), chain)
    return [chain for chain in chains if chosen[chain.cluster, chain.mask.any()] is chain]


def held_out_with_profiles(prepared: Path) -> list[LabelledProtein]:
    """The same, each with alignments of several depths."""
    rng, chains = np.random.default_rng(0), []
    for chain, frequencies in examples.with_frequencies(prepared, "train.tsv"):
        if examples.is_held_out(chain):
            for copy in range(1 if frequencies is None else PROFILES_PER_CHAIN):
                profile = examples.sampled_profile(encode_residues(chain.protein.sequence), frequencies, rng)
                disorder = None if copy else chain.disorder  # its machines read no profile
                chains.append(
                    replace(chain, protein=replace(chain.protein, profile=profile), disorder=disorder)
                )
    return chains


SELECTIONS = {
    select.__name__: select
    for select in (whole_chains, held_out, one_for_each_family, held_out_with_profiles)
}


def learned_window(stage: str, prepared: Path, work: Path) -> Path:
    def make(file: str, script: str, *arguments: str) -> Path:
        if not (work / file).exists():
            subprocess.run(
                [sys.executable, ROOT / "scripts" / script, prepared, work, *arguments], check=True
            )
        return work / file

    make("start-window.npz", "train_window.py", "start")
    if stage == "fast":
        make("taught.npz", "teach.py")
    return make(f"{stage}-window.npz", "train_window.py", stage)


def label_of(name: str) -> str | None:
    """From the manifest and not from the model files, since a new model has none yet."""
    return max((label for label in RELEASES if name in (label, label.partition("@")[0])), default=None)


def recipe_path(label: str) -> Path:
    name, _, version = label.partition("@")
    return ROOT / "models" / ("" if label == label_of(name) else f"v{version}") / f"{name}.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("models", nargs="+", help="NAME or NAME@VERSION")
    parser.add_argument("--out", type=Path, help="default: WORK")
    options = parser.parse_args()
    if unknown := [name for name in options.models if not label_of(name)]:
        parser.error(f"unknown model {unknown[0]}; choose from {', '.join(RELEASES)}")
    options.work.mkdir(parents=True, exist_ok=True)
    for label in map(label_of, options.models):
        recipe, source = tomllib.loads(recipe_path(label).read_text()), RELEASES[label]["train"]
        for encoder in recipe.get("encoders", {}).values():
            if stage := WINDOW_STAGES.get(encoder.get("source")):
                encoder["source"] = str(learned_window(stage, options.prepared, options.work))
        data = SELECTIONS[source](options.prepared) if source in SELECTIONS else options.prepared / source
        model = train(data, recipe, checkpoints=options.work, progress=lambda line: print(line, flush=True))
        model.save((options.out or options.work) / recipe_path(label).with_suffix(".npz").name)


if __name__ == "__main__":
    main()
