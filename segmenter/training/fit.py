"""Fitting every cascade of a recipe.

Every level is cross-fitted on the same folds, so each later stage is fitted on outputs for families that the
machines which produced them never trained on.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Standardiser
from segmenter.encoders import Encoder
from segmenter.errors import InputError
from segmenter.model.archive import Archive
from segmenter.model.cascadefile import cascade_arrays, read_cascade
from segmenter.model.fitted import Fitted
from segmenter.records import LabelledProtein
from segmenter.runtime import Runtime
from segmenter.targets.target import UNLABELLED
from segmenter.templates import TemplateSearch
from segmenter.training.checkpoints import Checkpoints, generator
from segmenter.training.corpus import Corpus, Progress, Task
from segmenter.training.folds import deal_folds
from segmenter.training.hmm import fit_decoder
from segmenter.training.lem import fit_lem
from segmenter.training.levels import fit_levels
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
    corpus = Corpus(chains, checkpoints, seed, progress)
    digest = corpus.digest(any(encoder.needs_profile for encoder in encoders.values()))
    folds, method = deal_folds(chains, recipe.folds, generator(seed, "folds"), progress, targets)
    tasks = _tasks(corpus, recipe, folds, may_drop_targets)
    recipe = recipe.with_targets(tuple(tasks))
    encoders = {name: encoders[name].pinned(runtime) for name in recipe.blank_encoders}
    residues = tasks[recipe.targets[0]].record["residues"]
    progress(f"training on {len(chains):,} proteins, {residues:,} labelled residues")
    standardisers, cascades, held_out = {}, {}, {}
    for name, encoder in encoders.items():
        if standardiser := corpus.encode(name, encoder, runtime, (scales or {}).get(name)):
            standardisers[name] = standardiser
    # BLAS rounds differently with its thread count, which would make the model depend on the core count.
    with threadpool_limits(1, user_api="blas"):
        for name in recipe.targets:
            task = tasks.pop(name)  # its held-out outputs are large, and are not needed afterwards
            digest.update(task.labels.tobytes())
            cascades[name], posteriors = _cascade(task)
            if recipe.template_plan(name):
                held_out[name] = posteriors
    data = {"proteins": len(chains), "residues": residues, "sha256": digest.hexdigest(), "folds_by": method}
    recipe = recipe.with_encoders(encoders)
    fitted = Fitted(recipe, encoders, standardisers, cascades, {"seed": seed, "data": data})
    if search and held_out:
        return with_template_stages(fitted, chains, folds, held_out, search, checkpoints, progress)
    return fitted


def _tasks(corpus: Corpus, recipe: Recipe, folds: NDArray[np.int64], may_drop: bool) -> dict[str, Task]:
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
        corpus.progress(f"leaving out {name}: {refusal}")
    return tasks


def _cascade(task: Task) -> tuple[Cascade, Posteriors]:
    """With the held-out posteriors of the first chains, on which a stage for templates can be fitted."""
    plan, first = task.plan, task.prefix(MOST_RESIDUES)

    def compute() -> tuple[dict[str, NDArray], dict[str, Any]]:
        levels, outputs = fit_levels(task)
        lem = fit_lem(task, outputs, "lem", task.random("/lem"))
        cascade = Cascade(plan, levels, lem, fit_decoder(task, lem, outputs), task.record)
        posteriors = lem.posteriors(outputs[: len(first.rows)], first).astype(np.float32)
        return cascade_arrays(cascade) | {"held-out": posteriors}, task.record

    def read(stored: Archive, record: dict[str, Any]) -> tuple[Cascade, Posteriors]:
        chains = first.split(stored.take("held-out", len(first.rows), len(task.priors)))
        return read_cascade(stored, plan, record), dict(zip(task.used, chains, strict=False))

    key = task.key(plan.levels[-1], plan.ensemble, plan.hmm, plan.own, plan.learned.full_grammar)
    return task.corpus.checkpoints.step(key, compute, read)
