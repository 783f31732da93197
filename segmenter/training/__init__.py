"""Training a model from labelled proteins."""

import hashlib
import io
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from segmenter._util.files import scratch_folder
from segmenter.errors import InputError
from segmenter.inputs.labelled import Data, as_chains
from segmenter.model.evidence import template_search
from segmenter.model.fitted import check_runtime
from segmenter.model.model import Model
from segmenter.model.modelfile import write_model
from segmenter.profiles import open_profiles
from segmenter.runtime import Choices, PathLike, Runtime, TemplateChoice
from segmenter.training.checkpoints import Checkpoints
from segmenter.training.fit import fit
from segmenter.training.sources import (
    DEFAULT_RECIPE,
    RecipeLike,
    RecipeSource,
    learned_encoders,
    without_test_set,
)
from segmenter.training.templates import with_library


def train(
    data: Data,
    recipe: RecipeLike = DEFAULT_RECIPE,
    seed: int = 0,
    *,
    labels: str | None = None,
    targets: str | Iterable[str] | None = None,
    reduction: str | None = None,
    profile: PathLike | None = None,
    database: PathLike | None = None,
    alignments: PathLike | None = None,
    templates: TemplateChoice = True,
    max_identity: float | None = None,
    runtime: Runtime | None = None,
    checkpoints: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Train a model. The same data, recipe and seed give the same model on the same machine and libraries.

    Parameters
    ----------
    data : path, or iterable of paths or LabelledProtein
        Anything that `segmenter.io.read_labelled` reads, or what it returns.
    recipe : str, path or mapping
        A bundled model's name, a TOML file, or the same settings as a mapping.
    seed : int
        Seeds every random choice.
    labels : str, optional
        The data's labels are a new target of this name: a table's column, the line under each sequence, or
        an annotation. Its classes are the characters found, and ? is unknown.
    targets : str or iterable of str, optional
        By default, those of the recipe that the data has labels for.
    reduction : str, optional
        Replaces the recipe's: "standard", "jpred", "strict", or "none" for eight states.
    profile, database, alignments : path, optional
        For a profile recipe: a folder of profiles, or a database to search and a folder for its alignments.
    templates, max_identity : optional
        As for `load_model`. With False, the model never reads templates. A chain never finds itself.
    runtime : Runtime, optional
        How the encoders run.
    checkpoints : path, optional
        A folder for features and finished steps, from which the same call resumes. It is kept.
        By default, a temporary one.
    progress : callable, optional
        Takes a line of text at each step.

    Returns
    -------
    Model
        Ready to predict, and to `save`.
    """
    runtime, progress = runtime or Runtime(), progress or (lambda line: None)
    if seed < 0:
        raise InputError(f"the seed cannot be negative, and is {seed}")
    given = RecipeSource(recipe, labels)
    # Own labels decide the classes, so they are read first. Otherwise a bad option is refused first.
    chains = (
        without_test_set(as_chains(data, labels=given.labels, progress=progress), progress)
        if given.labels
        else []
    )
    settings, name = given.complete(chains, reduction, targets), given.name
    encoders = learned_encoders(settings)
    check_runtime(name, encoders.values(), runtime)
    needs_profile = any(encoder.needs_profile for encoder in encoders.values())
    choices = Choices.of(templates, max_identity, None)
    settings = with_library(settings, choices)
    search = template_search(name, settings, choices, runtime)
    sources: dict[str, Any] = {"profile": profile, "database": database, "alignments": alignments}
    profiles = open_profiles(name, needs_profile, **sources, runtime=runtime, progress=progress)
    chains = chains or without_test_set(as_chains(data, progress=progress), progress)
    if search:
        search.prepare()  # so that a bad path is found before the work, and not after it
    if profiles:  # templates come later, since each chain is searched under several limits on identity
        proteins = profiles.attach_many(chain.protein for chain in chains)
        chains = [replace(chain, protein=protein) for chain, protein in zip(chains, proteins, strict=True)]
    with nullcontext(checkpoints) if checkpoints else scratch_folder() as folder:
        steps = Checkpoints(Path(folder))
        fitted = fit(
            chains,
            settings,
            encoders,
            seed,
            runtime,
            steps,
            progress,
            may_drop_targets=targets is None,
            search=search,
        )
    content = io.BytesIO()
    write_model(fitted, content)
    return Model(fitted, "trained", hashlib.sha256(content.getbuffer()).hexdigest(), runtime)
