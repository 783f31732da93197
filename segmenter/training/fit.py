"""Fitting every cascade of a recipe.

Every level is cross-fitted on the same folds, so each later stage is fitted on outputs for families that the
machines which produced them never trained on.
"""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Standardiser
from segmenter.encoders import Encoder
from segmenter.encoders.profile import checked_profile
from segmenter.errors import InputError
from segmenter.model.cascadefile import cascade_arrays, read_cascade
from segmenter.model.fitted import Fitted
from segmenter.records import LabelledProtein
from segmenter.runtime import Runtime
from segmenter.targets.target import UNLABELLED
from segmenter.templates import TemplateSearch
from segmenter.training.checkpoints import Checkpoints, generator, key_of
from segmenter.training.corpus import Corpus, Progress, Task
from segmenter.training.folds import deal_folds
from segmenter.training.hmm import fit_decoder
from segmenter.training.lem import fit_lem
from segmenter.training.levels import describe_stage, fit_level
from segmenter.training.templates import MOST_RESIDUES, Posteriors, with_template_stages


def fit(
    chains: Sequence[LabelledProtein],
    recipe: Recipe,
    encoders: Mapping[str, Encoder],
    seed: int,
    runtime: Runtime,
    checkpoints: Checkpoints,
    progress: Progress,
    *,
    may_drop_targets: bool,
    scales: Mapping[str, Standardiser] | None = None,
    search: TemplateSearch | None = None,
) -> Fitted:
    """`scales` fixes the standardisers of some tracks, so that cascades fitted earlier can share them.

    Without `search`, the stage that reads templates is left for the caller to add.
    """
    targets = [recipe.plan(name).target for name in recipe.targets]
    chains = [chain for chain in chains if any((each.observe(chain) != UNLABELLED).any() for each in targets)]
    if not chains:
        raise InputError(f"the data has no labels for {' or '.join(recipe.targets)}")
    chains = chains[: recipe.max_proteins]
    chains = [chains[index] for index in generator(seed).permutation(len(chains))]
    uses_profiles = any(encoder.needs_profile for encoder in encoders.values())
    profiles = [checked_profile(chain.protein) for chain in chains if uses_profiles]
    folds, method = deal_folds(chains, recipe.folds, generator(seed, "folds"), progress, targets)
    corpus = Corpus(chains, checkpoints)
    tasks = _tasks(corpus, recipe, folds, may_drop_targets, progress)
    recipe = recipe.with_targets(tuple(tasks))
    encoders = {name: encoders[name].pinned(runtime) for name in recipe.blank_encoders}
    residues = int(next(iter(tasks.values())).scored.sum())
    progress(f"training on {len(chains):,} proteins, {residues:,} labelled residues")
    found = {
        name: corpus.encode(name, encoder, runtime, progress, (scales or {}).get(name))
        for name, encoder in encoders.items()
    }

    digest, cascades, held_out = hashlib.sha256(), {}, {}
    for chain in chains:
        digest.update(f"{chain.protein.sequence}\n".encode())
    for profile in profiles:
        digest.update(profile.astype("<f4").tobytes())
    # BLAS rounds differently with its thread count, which would make the model depend on the core count.
    with threadpool_limits(1, user_api="blas"):
        for name in recipe.targets:
            task = tasks.pop(name)  # its held-out outputs are large, and are not needed afterwards
            digest.update(task.labels.tobytes())
            cascades[name], posteriors = _cascade(task, seed, progress)
            if recipe.template_plan(name):
                held_out[name] = posteriors
    data = {"proteins": len(chains), "residues": residues, "sha256": digest.hexdigest(), "folds_by": method}
    standardisers = {name: standardiser for name, standardiser in found.items() if standardiser}
    fitted = Fitted(
        recipe.with_encoders(encoders), encoders, standardisers, cascades, {"seed": seed, "data": data}
    )
    if search and held_out:
        return with_template_stages(fitted, chains, folds, held_out, search, checkpoints, progress)
    return fitted


def _tasks(
    corpus: Corpus, recipe: Recipe, folds: NDArray[np.int64], may_drop: bool, progress: Progress
) -> dict[str, Task]:
    tasks, refusals = {}, {}
    for name in recipe.targets:
        try:
            tasks[name] = Task(corpus, recipe.plan(name), folds)
        except InputError as error:
            refusals[name] = error
    # The first target decides the model's default output, so it goes only if the data is not about it at all.
    first = recipe.plan(recipe.targets[0]).target
    loses_first = first.name in refusals and any(
        (first.observe(chain) != UNLABELLED).any() for chain in corpus.chains
    )
    if refusals and (loses_first or not tasks or not may_drop):
        raise next(iter(refusals.values()))
    for name, refusal in refusals.items():
        progress(f"leaving out {name}: {refusal}")
    return tasks


def _cascade(task: Task, seed: int, progress: Progress) -> tuple[Cascade, Posteriors]:
    """With the held-out posteriors of the first chains, on which a stage for templates can be fitted."""
    plan, first = task.plan, task.prefix(MOST_RESIDUES)
    keys = [
        key_of(
            seed,
            plan.target.name,
            plan.learned.classes,
            plan.folds,
            task.labels.tobytes(),
            task.folds.tobytes(),
        )
    ]
    for level in plan.levels:
        keys.append(key_of(keys[-1], level, [task.corpus.keys.get(track) for track in level.windows]))
    cascade, posteriors = task.corpus.checkpoints.step(
        key_of(keys[-1], plan.ensemble, plan.hmm, plan.own, plan.learned.full_grammar),
        partial(_fit_cascade, task, keys[1:], seed, progress),
        lambda stored, record: (
            read_cascade(stored, plan, record),
            stored.take("held-out", len(first.rows), len(task.priors)),
        ),
    )
    return cascade, dict(zip(np.flatnonzero(task.folds >= 0).tolist(), first.split(posteriors), strict=False))


def _fit_cascade(
    task: Task, keys: list[str], seed: int, progress: Progress
) -> tuple[dict[str, NDArray], dict[str, Any]]:
    plan, levels, by_level, stages = task.plan, [], [], {}

    def note(stage: str, figures: dict[str, Any]) -> None:
        stages[stage] = figures
        progress(describe_stage(task, stage, figures))

    for settings, key in zip(plan.levels, keys, strict=True):
        level, probabilities, figures = fit_level(task, settings, key, seed, progress)
        task.consensus[settings.name] = level.consensus(probabilities)
        for machine, found in figures.items():
            note(f"{settings.name}/{machine}", found)
        levels.append(level)
        by_level.append(probabilities)
    outputs = np.concatenate(by_level, axis=1)
    by_level.clear()
    lem, figures = fit_lem(task, outputs, generator(seed, plan.target.name, "/lem"))
    note("lem", figures)
    decoder, figures = fit_decoder(task, lem, outputs, progress)
    note("hmm", figures)
    record = {"residues": int(task.scored.sum()), "stages": stages}
    first = task.prefix(MOST_RESIDUES)
    held_out = {"held-out": lem.posteriors(outputs[: len(first.rows)], first).astype(np.float32)}
    return cascade_arrays(Cascade(plan, tuple(levels), lem, decoder, record)) | held_out, record
