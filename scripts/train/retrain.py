"""Train bundled models from their recipes. Run it again to resume.

python -m scripts.train.retrain PREPARED WORK MODEL... [--out DIR] [--device cuda] [--only TARGET...]

What a model takes from another release, a CNN or a whole cascade, is read from that release. Its own CNNs
are trained, which needs torch. WORK keeps them, with the features and checkpoints. With --only, the CNNs
that the model already has, and its other cascades, stay as they are. A model that is not released yet
is read from DIR by those that draw on it, so name it before them.
"""

import argparse
import subprocess
import sys
import tomllib
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from scripts.figures import MANIFEST, label_of, recipe_path
from scripts.train.cnn_stages import STAGES, file_of
from scripts.train.selections import SELECTIONS
from scripts.train.templates import chains_for, with_templates
from segmenter import LabelledProtein, Runtime
from segmenter._util.files import atomic_write
from segmenter.cascade.recipe import Recipe, parse_recipe
from segmenter.cascade.stages import Standardiser
from segmenter.io import read_labelled
from segmenter.model import is_bundled, resolve_model
from segmenter.model.fitted import Fitted
from segmenter.model.modelfile import read_model, write_model
from segmenter.model.run import Run
from segmenter.runtime import Choices
from segmenter.training.checkpoints import Checkpoints
from segmenter.training.fit import fit
from segmenter.training.hmm import Sample, with_calls
from segmenter.training.sources import learned_encoders

RELEASES = MANIFEST["models"]
SIDE_WEIGHT, SIDE_REACH = 0.3, 15


def trained_cnn(stage: str, options: argparse.Namespace) -> Path:
    """The weights of a stage, made if need be, after the teacher's labels that it learns from."""

    def run(script: str, *arguments: str) -> None:
        command = [
            sys.executable,
            "-m",
            f"scripts.train.{script}",
            options.prepared,
            options.work,
            *arguments,
        ]
        subprocess.run([*command, "--device", options.device], check=True)

    teacher, weights = STAGES[stage].teacher, file_of(stage, options.work, ".npz")
    if not weights.exists():
        if teacher and not any(
            file_of(teacher, options.work, f"-labels.{kind}").exists() for kind in ("npz", "tsv")
        ):
            if teacher == "esm-35m@2/esm":  # its labels come from the CNN's heads, which no model keeps
                trained_cnn(teacher, options)
            run("teach", teacher)
        run("cnn", stage)
    return weights


def file_to_write(label: str, options: argparse.Namespace) -> Path:
    return (options.out or options.work) / f"{label.partition('@')[0]}.npz"


def file_to_read(label: str, options: argparse.Namespace) -> Path:
    return resolve_model(label) if is_bundled(label) else file_to_write(label, options)


def recipe_of(label: str, options: argparse.Namespace) -> Recipe:
    table = tomllib.loads(recipe_path(label).read_text())
    kept = read_model(file_to_read(label, options))[0].encoders if options.only else {}
    for track, encoder in table.get("encoders", {}).items():
        if encoder.get("source") == label and track not in kept:
            encoder["source"] = str(trained_cnn(f"{label}/{track}", options))
        elif "source" in encoder:
            encoder["source"] = str(file_to_read(encoder["source"], options))
    return parse_recipe(table)


def borrowed_by(label: str) -> dict[str, str]:
    """The tracks whose CNNs another release holds."""
    encoders = tomllib.loads(recipe_path(label).read_text()).get("encoders", {})
    return {track: each["source"] for track, each in encoders.items() if each.get("source", label) != label}


def kept_from(label: str, targets: list[str], recipe: Recipe, options: argparse.Namespace) -> Fitted:
    """Some cascades of an earlier release, which `recipe` must describe as that release did."""
    earlier, part = read_model(file_to_read(label, options))[0], recipe.with_targets(tuple(targets))
    if any(_shape(recipe, name) != _shape(earlier.recipe, name) for name in targets):
        sys.exit(f"the recipe of {', '.join(targets)} differs from that of {label}")
    return replace(
        earlier,
        encoders={track: earlier.encoders[track] for track in part.blank_encoders},
        standardisers={track: each for track, each in earlier.standardisers.items() if track in part.tracks},
        cascades={name: earlier.cascades[name] for name in targets},
    )


def _shape(recipe: Recipe, name: str) -> tuple:
    plan = recipe.plan(name)
    return [(each.name, each.windows, each.machines) for each in plan.levels], plan.ensemble, plan.hmm


def kept_targets(label: str, recipe: Recipe, only: list[str] | None) -> dict[str, list[str]]:
    """For each release that has some, the cascades that are not fitted anew."""
    keeps = RELEASES[label].get("keeps", {})
    if only:
        if unknown := [name for name in only if name not in recipe.targets]:
            sys.exit(f"{label} has no target {unknown[0]}; choose from {', '.join(recipe.targets)}")
        keeps = {earlier: [name for name in names if name in only] for earlier, names in keeps.items()}
        keeps[label] = [name for name in recipe.targets if name not in only]
    return {earlier: names for earlier, names in keeps.items() if names}


def shared_scales(parts: list[Fitted]) -> dict[str, Standardiser]:
    """A model has one standardiser for each track, so the cascades that it joins must agree on them."""
    scales: dict[str, Standardiser] = {}
    for track, each in (pair for part in parts for pair in part.standardisers.items()):
        if not np.array_equal(astuple(each), astuple(scales.setdefault(track, each))):
            sys.exit(f"the kept cascades scale the track {track} differently; fit more of them again")
    return scales


def with_new_decoder(fitted: Fitted, chains: list[LabelledProtein], runtime: Runtime) -> Fitted:
    """Give a kept cascade of topology its calls, and the same weights of the sides as every other."""
    cascade, posteriors = fitted.cascades["topology"], []
    for chain in chains:
        posteriors += Run(fitted, ["topology"], runtime, Choices(), [chain.protein]).posteriors("topology")
    labels = np.concatenate([cascade.plan.learned.observe(chain) for chain in chains])
    sample = Sample(cascade.plan, [chain.protein.sequence for chain in chains], labels, np.vstack(posteriors))
    decoder = replace(cascade.decoder, side_weight=SIDE_WEIGHT, side_reach=SIDE_REACH)
    cascade = replace(cascade, decoder=with_calls(decoder, sample))
    return replace(fitted, cascades=fitted.cascades | {"topology": cascade})


def retrain(label: str, options: argparse.Namespace) -> Fitted:
    release, recipe = RELEASES[label], recipe_of(label, options)
    templates, recipe = recipe.templates, msgspec.structs.replace(recipe, templates=None)
    parts = [kept_from(*kept, recipe, options) for kept in kept_targets(label, recipe, options.only).items()]
    taken = {name for part in parts for name in part.cascades}
    # Topology has proteins of its own, which the other targets' encoders need not read.
    sources = {name: release.get(name, release["train"]) for name in recipe.targets if name not in taken}
    for source in dict.fromkeys(sources.values()):
        part = recipe.with_targets(tuple(name for name in sources if sources[name] == source))
        # A target that lies within a kept one is fitted alone, and joined to it below.
        encoders = learned_encoders(part)
        runtime = Runtime(options.device if any(each.is_pretrained for each in encoders.values()) else "cpu")
        chains = (
            SELECTIONS[source](options.prepared)
            if source in SELECTIONS
            else read_labelled(options.prepared / source)
        )
        scales = shared_scales(parts)
        progress, steps = partial(print, flush=True), Checkpoints(options.work)
        parts.append(
            fit(chains, part, encoders, 0, runtime, steps, progress, may_drop_targets=False, scales=scales)
        )
    encoders, cascades = (
        {name: each for part in parts for name, each in getattr(part, field).items()}
        for field in ("encoders", "cascades")
    )
    recipe = recipe.with_encoders(encoders)
    cascades = {
        name: replace(cascades[name], plan=recipe.plan(name), template_stage=None) for name in recipe.targets
    }
    first = next(part for part in parts if recipe.targets[0] in part.cascades)
    fitted = Fitted(recipe, encoders, shared_scales(parts), cascades, first.provenance)
    if "decoder" in release:
        chains = SELECTIONS[release["decoder"]](options.prepared)
        fitted = with_new_decoder(fitted, chains, Runtime(options.device))
    if templates:
        chains = chains_for(fitted, options.prepared)
        fitted = with_templates(fitted, templates, chains, options.work, options.device)
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("models", nargs="+", help="NAME or NAME@VERSION")
    parser.add_argument("--out", type=Path, help="default: WORK")
    parser.add_argument("--device", default="cpu", help="for training the CNNs, and for ESM-2")
    parser.add_argument("--only", nargs="+", metavar="TARGET", help="the cascades to replace")
    options = parser.parse_args()
    if unknown := [name for name in options.models if not label_of(name)]:
        parser.error(f"unknown model {unknown[0]}; choose from {', '.join(RELEASES)}")
    options.work.mkdir(parents=True, exist_ok=True)
    for label in map(label_of, options.models):
        fitted = retrain(label, options)
        borrowed = {track: lender for track, lender in borrowed_by(label).items() if is_bundled(lender)}
        with atomic_write(file_to_write(label, options)) as stream:
            write_model(fitted, stream, borrowed)


if __name__ == "__main__":
    main()
