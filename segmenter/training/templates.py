"""Fitting the stage that reads templates, on posteriors from cascades that did not train on its chains.

Most chains are in the library themselves. So each is searched under several limits on identity, which hides
its own structure and shows the machines templates of every quality.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from segmenter.cascade.cascade import TemplateStage
from segmenter.cascade.recipe import Plan, Recipe
from segmenter.cascade.windows import POSTERIOR_TRACK, RESIDUE_TRACK, TEMPLATE_TRACK
from segmenter.encoders.encoder import Settings
from segmenter.encoders.letters import Residues
from segmenter.errors import InputError
from segmenter.model.bundled import bundled_libraries
from segmenter.model.cascadefile import classifier_arrays, read_template_stage
from segmenter.model.fitted import Fitted
from segmenter.records import LabelledProtein, Protein
from segmenter.runtime import Choices, Runtime
from segmenter.targets import UNKNOWN_LABEL
from segmenter.templates import TemplateSearch
from segmenter.training.checkpoints import Checkpoints, generator, key_of
from segmenter.training.corpus import Corpus, Progress, Task
from segmenter.training.lem import fit_lem
from segmenter.training.levels import fit_levels

IDENTITY_LIMITS = (0.35, 0.5, 0.7, 0.98)
MOST_RESIDUES = 300_000  # of the chains that are searched; more gain nothing

_FEWEST_COVERED = 3_000  # labelled residues; with fewer, the stage would be worse than none

Posteriors = Mapping[int, NDArray]  # by the number of the chain


def with_library(recipe: Recipe, choices: Choices) -> Recipe:
    """The recipe as the model will record it: with the checksum of its templates, or without any."""
    templates = recipe.templates if choices.templates else None
    if templates and not templates.library:
        templates = msgspec.structs.replace(templates, library=[*bundled_libraries()][-1])
    return msgspec.structs.replace(recipe, templates=templates)


def with_template_stages(
    fitted: Fitted,
    chains: Sequence[LabelledProtein],
    folds: NDArray[np.int64],
    posteriors: Mapping[str, Posteriors],
    search: TemplateSearch,
    checkpoints: Checkpoints,
    progress: Progress,
) -> Fitted:
    """`posteriors` has, for each target with a plan for templates, those of its labelled chains."""
    recipe, seed = fitted.recipe, fitted.provenance["seed"]
    assert recipe.templates
    numbers = sorted({number for known in posteriors.values() for number in known})
    progress(f"searching for the templates of {len(numbers):,} proteins, without their own structures")
    copies = [(number, copy) for number in numbers for copy in _covered_copies(chains[number], search)]
    copies = [copies[index] for index in generator(seed, "templates").permutation(len(copies))]
    owners = [number for number, _ in copies]
    corpus = Corpus([copy for _, copy in copies], checkpoints, seed, progress)
    corpus.encode(RESIDUE_TRACK, Residues(Settings()), Runtime(threads=1))
    found: list[Any] = [chain.protein.templates for chain in corpus.chains]
    key = key_of([hashlib.sha256(each.features).hexdigest() for each in found])
    corpus.store(TEMPLATE_TRACK, key, lambda shard: np.vstack([found[index].features for index in shard]))
    stages = {}
    for name, known in posteriors.items():
        plan = recipe.template_plan(name)
        assert plan
        if task := _task(corpus, plan, folds[owners]):
            held_out = np.concatenate([known[owners[index]] for index in task.used], dtype=np.float32)
            covered = np.concatenate([found[index].covered for index in task.used])
            stages[name] = _stage(task, held_out, covered)
        else:
            progress(f"{name} will not read templates: too few of its labelled residues have one")
    levels = tuple(
        msgspec.structs.replace(level, targets=names)
        for level in recipe.templates.levels
        if (names := tuple(name for name in stages if level in stages[name].plan.levels))
    )
    templates = msgspec.structs.replace(recipe.templates, levels=levels) if levels else None
    cascades = {
        name: replace(each, template_stage=stages.get(name)) for name, each in fitted.cascades.items()
    }
    return replace(fitted, recipe=msgspec.structs.replace(recipe, templates=templates), cascades=cascades)


def _covered_copies(chain: LabelledProtein, search: TemplateSearch) -> list[LabelledProtein]:
    """The chain with each different set of templates, and labels only where they cover it."""
    copies = {}
    for limit in IDENTITY_LIMITS:
        (protein,) = search.attach([Protein(chain.protein.id, chain.protein.sequence)], limit)
        if (found := protein.templates) and found.hits:
            annotations = {
                name: np.where(found.covered, values, UNKNOWN_LABEL if values.dtype.kind == "U" else np.nan)
                for name, values in chain.annotations.items()
            }
            copies[found.hits] = LabelledProtein(protein, annotations=annotations)
    return list(copies.values())


def _task(corpus: Corpus, plan: Plan, folds: NDArray[np.int64]) -> Task | None:
    try:
        task = Task(corpus, plan, folds)
    except InputError:
        return None
    return task if task.scored.sum() >= _FEWEST_COVERED else None


def _stage(task: Task, posteriors: NDArray[np.float32], covered: NDArray[np.bool_]) -> TemplateStage:
    plan = task.plan
    task.consensus[POSTERIOR_TRACK] = posteriors
    task.data_key = key_of(task.data_key, hashlib.sha256(posteriors.tobytes()).hexdigest())

    def compute() -> tuple[dict[str, NDArray], dict[str, Any]]:
        levels, outputs = fit_levels(task)
        outputs[~covered] = posteriors[~covered, None]
        lem = fit_lem(task, outputs, "lem with templates", task.random("/templates"))
        return classifier_arrays(TemplateStage(plan, levels, lem, task.record)), task.record

    key = task.key(plan.levels[-1], plan.ensemble)
    with threadpool_limits(1, user_api="blas"):  # BLAS rounds differently with its thread count
        return task.corpus.checkpoints.step(
            key, compute, lambda stored, record: read_template_stage(stored, plan, record)
        )
