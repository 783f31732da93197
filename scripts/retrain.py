"""Train bundled models from their recipes. Run it again to resume.

python scripts/retrain.py PREPARED WORK MODEL... [--out DIR] [--device cuda]

WORK keeps features, checkpoints and the learned windows. Making those needs torch.
"""

import argparse
import subprocess
import sys
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

from figures import MANIFEST, ROOT
from preparation.pool import is_held_out
from window.chains import with_frequencies
from window.stages import STAGES, TEACHER

from segmenter import LabelledProtein, Runtime, train
from segmenter.alphabet import encode_residues

RELEASES = MANIFEST["models"]
PROFILES_PER_CHAIN = 2


def held_out(prepared: Path) -> list[LabelledProtein]:
    """The families that the learned windows never saw."""
    return [chain for chain, _ in with_frequencies(prepared, "train.tsv") if is_held_out(chain.cluster)]


def one_for_each_family(prepared: Path) -> list[LabelledProtein]:
    """For the costliest network: of those families, the crystal with the most labels, and one NMR chain."""
    chains, chosen = held_out(prepared), {}
    for chain in sorted(chains, key=lambda chain: (chain.rsa is None, chain.disorder is None)):
        chosen.setdefault((chain.cluster, chain.mask.any()), chain)
    return [chain for chain in chains if chosen[chain.cluster, chain.mask.any()] is chain]


def held_out_with_profiles(prepared: Path) -> list[LabelledProtein]:
    """All their chains, each with alignments of several depths."""
    import torch
    from window.relatives import sampled_profile

    torch.manual_seed(0)
    chains = []
    for chain, known in with_frequencies(prepared, "train.tsv"):
        if is_held_out(chain.cluster):
            codes = torch.tensor(encode_residues(chain.protein.sequence)[None])
            frequencies = torch.zeros(*codes.shape, 20) if known is None else torch.tensor(known[None])
            for copy in range(1 if known is None else PROFILES_PER_CHAIN):
                profile = sampled_profile(codes, frequencies, STAGES["profile"].shallow)[0].numpy()
                disorder = None if copy else chain.disorder  # its machines read no profile
                chains.append(
                    replace(chain, protein=replace(chain.protein, profile=profile), disorder=disorder)
                )
    return chains


SELECTIONS = {select.__name__: select for select in (held_out, one_for_each_family, held_out_with_profiles)}


def learned_window(name: str, options: argparse.Namespace) -> Path:
    """The weights of a stage, made if need be, after whatever it learns from."""

    def run(script: str, *arguments: str) -> None:
        command = [sys.executable, ROOT / "scripts" / script, options.prepared, options.work, *arguments]
        subprocess.run([*command, "--device", options.device], check=True)

    stage, weights = STAGES[name], options.work / f"{name}-window.npz"
    if not weights.exists():
        if stage.taught and not (options.work / "taught.npz").exists():
            learned_window(TEACHER, options)
            run("teach.py")
        run("train_window.py", name)
    return weights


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
    parser.add_argument("--device", default="cpu", help="for training the windows, and for ESM-2")
    options = parser.parse_args()
    if unknown := [name for name in options.models if not label_of(name)]:
        parser.error(f"unknown model {unknown[0]}; choose from {', '.join(RELEASES)}")
    options.work.mkdir(parents=True, exist_ok=True)
    for label in map(label_of, options.models):
        recipe, source = tomllib.loads(recipe_path(label).read_text()), RELEASES[label]["train"]
        encoders = recipe.get("encoders", {})
        for encoder in encoders.values():
            if "source" in encoder:
                encoder["source"] = str(learned_window(encoder["source"].partition("@")[0], options))
        data = SELECTIONS[source](options.prepared) if source in SELECTIONS else options.prepared / source
        runtime = Runtime(options.device if "esm" in (*encoders, *recipe) else "cpu")
        model = train(
            data, recipe, runtime=runtime, checkpoints=options.work, progress=partial(print, flush=True)
        )
        model.save((options.out or options.work) / recipe_path(label).with_suffix(".npz").name)


if __name__ == "__main__":
    main()
