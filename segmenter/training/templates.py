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
from segmenter.encoders.encoder import Encoder, Settings
from segmenter.encoders.letters import Residues
from segmenter.errors import InputError
from segmenter.model.bundled import bundled_libraries
from segmenter.model.cascadefile import classifier_arrays, read_template_stage
from segmenter.model.fitted import Fitted
from segmenter.records import LabelledProtein, Protein
from segmenter.records.protein import TEMPLATE_FEATURES
from segmenter.runtime import Choices, Runtime
from segmenter.targets import UNKNOWN_LABEL
from segmenter.templates import TemplateSearch
from segmenter.training.checkpoints import Checkpoints, generator, key_of
from segmenter.training.corpus import Corpus, Progress, Task
from segmenter.training.lem import fit_lem
from segmenter.training.levels import describe_stage, fit_level

IDENTITY_LIMITS = (0.35, 0.5, 0.7, 0.98)
MOST_RESIDUES = 300_000  # of the chains that are searched; more gain nothing

_FEWEST_COVERED = 3_000  # labelled residues; with fewer, the stage would be worse than none

Posteriors = Mapping[int, NDArray]  # by the number of the chain


class _TemplateTrack(Encoder[Settings]):
    kind = TEMPLATE_TRACK
    is_standardised = False
    width = TEMPLATE_FEATURES

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[Any]:
        return [protein.templates and protein.templates.features for protein in proteins]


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
    owners, corpus = [number for number, _ in copies], Corpus([copy for _, copy in copies], checkpoints)
    stages = {}
    if copies:
        digest = hashlib.sha256()
        for rows in _TemplateTrack(Settings()).encode([each.protein for each in corpus.chains], Runtime()):
            digest.update(rows)
        track = _TemplateTrack(Settings(), {"content": np.frombuffer(digest.digest(), np.uint8)})
        for name, encoder in ((TEMPLATE_TRACK, track), (RESIDUE_TRACK, Residues(Settings()))):
            corpus.encode(name, encoder, Runtime(threads=1), progress)
    for name, known in posteriors.items():
        plan = recipe.template_plan(name)
        assert plan
        if task := _task(corpus, plan, folds[owners]):
            used = [known[owners[index]] for index in np.flatnonzero(task.folds >= 0)]
            task.consensus[POSTERIOR_TRACK] = np.concatenate(used, dtype=np.float32)
            stages[name] = _stage(task, seed, progress)
        else:
            progress(f"{name} will not read templates: too few of its labelled residues have one")
    kept = [
        (level, tuple(name for name in stages if level in stages[name].plan.levels))
        for level in recipe.templates.levels
    ]
    levels = tuple(msgspec.structs.replace(level, targets=names) for level, names in kept if names)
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


def _stage(task: Task, seed: int, progress: Progress) -> TemplateStage:
    plan, posteriors = task.plan, task.consensus[POSTERIOR_TRACK]
    data = hashlib.sha256(task.labels.tobytes() + task.folds.tobytes() + posteriors.tobytes()).hexdigest()
    keys = [
        key_of(seed, plan.target.name, plan.folds, data, task.corpus.keys, level) for level in plan.levels
    ]

    def fit() -> tuple[dict[str, NDArray], dict[str, Any]]:
        levels, by_level, stages = [], [], dict[str, Any]()
        for settings, key in zip(plan.levels, keys, strict=True):
            level, probabilities, figures = fit_level(task, settings, key, seed, progress)
            stages |= {f"{settings.name}/{machine}": found for machine, found in figures.items()}
            levels.append(level)
            by_level.append(probabilities)
        outputs = np.concatenate(by_level, axis=1)
        used = (
            task.corpus.chains[index].protein.templates for index in np.flatnonzero(task.folds >= 0).tolist()
        )
        bare = ~np.concatenate([each.covered for each in used if each])
        outputs[bare] = posteriors[bare, None]
        lem, stages["lem with templates"] = fit_lem(
            task, outputs, generator(seed, plan.target.name, "/templates")
        )
        for stage, found in stages.items():
            progress(describe_stage(task, stage, found))
        record = {"residues": int(task.scored.sum()), "stages": stages}
        return classifier_arrays(TemplateStage(plan, tuple(levels), lem, record)), record

    with threadpool_limits(1, user_api="blas"):  # BLAS rounds differently with its thread count
        return task.corpus.checkpoints.step(
            key_of(keys, plan.ensemble), fit, lambda stored, record: read_template_stage(stored, plan, record)
        )
