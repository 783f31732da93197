"""Where a training run gets its recipe, and the weights of encoders that were trained before it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from segmenter.cascade.recipe import Recipe, parse_recipe
from segmenter.encoders import Encoder
from segmenter.errors import InputError
from segmenter.model import is_bundled, resolve_model
from segmenter.model.archive import DAMAGE, Archive
from segmenter.model.modelfile import with_learned
from segmenter.model.recipefile import read_recipe

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Recipe


def recipe_path(recipe: str | os.PathLike[str]) -> Path:
    return resolve_model(recipe).with_suffix(".toml") if is_bundled(recipe) else Path(recipe)


def open_recipe(recipe: RecipeLike, reduction: str | None, targets: str | Iterable[str] | None) -> Recipe:
    if isinstance(recipe, Mapping):
        recipe = parse_recipe(dict(recipe))
    elif not isinstance(recipe, Recipe):
        recipe = read_recipe(recipe_path(recipe))
    if targets is not None and targets != "all":
        names = targets.split(",") if isinstance(targets, str) else targets
        recipe = recipe.with_targets(tuple(dict.fromkeys(name.strip() for name in names)))
    return recipe if reduction is None else recipe.with_reduction(reduction)


def learned_encoders(recipe: Recipe) -> dict[str, Encoder]:
    return {track: _learned(track, encoder) for track, encoder in recipe.blank_encoders.items()}


def _learned(track: str, encoder: Encoder) -> Encoder:
    if not encoder.array_shapes():
        return encoder
    source = getattr(encoder.settings, "source", "")
    if not source:
        raise InputError(f"encoders.{track}: `source` must name the model or file that holds its weights")
    with resolve_model(source).open("rb") as stream:
        try:
            archive = Archive(stream)
            return with_learned(
                encoder, archive.within(f"encoders/{track}") if "manifest" in archive else archive
            )
        except DAMAGE as error:
            raise InputError(f"holds no weights for the encoder {track} ({error})", source) from error
