"""Where a training run gets its recipe, and the weights of encoders that were trained before it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from segmenter.cascade.recipe import Recipe, check_label_name, parse_recipe
from segmenter.encoders import Encoder
from segmenter.errors import InputError
from segmenter.model import is_bundled, resolve_model
from segmenter.model.archive import DAMAGE
from segmenter.model.modelfile import with_weights_in
from segmenter.model.recipefile import blaming, read_table
from segmenter.records import LabelledProtein
from segmenter.targets.custom import LabelRecipe
from segmenter.training.own_labels import declared_labels, retargeted, targets_that_learn, with_classes

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Recipe

DEFAULT_RECIPE = "fast"


def recipe_path(recipe: str | os.PathLike[str]) -> Path:
    return resolve_model(recipe).with_suffix(".toml") if is_bundled(recipe) else Path(recipe)


class RecipeSource:
    """A recipe as it was given. One for labels of the user's own is complete only once the data is read."""

    def __init__(self, recipe: RecipeLike, labels: str | None) -> None:
        self._path = recipe_path(recipe) if isinstance(recipe, str | os.PathLike) else ""
        self.name = Path(str(recipe)).name.removesuffix(".toml") if self._path else "of this recipe"
        self._is_bundled = isinstance(recipe, str) and is_bundled(recipe)
        if self._path:
            self._table = read_table(self._path)
        else:
            self._table = dict(recipe) if isinstance(recipe, Mapping) else msgspec.to_builtins(recipe)
        with blaming(self._path):
            declared = declared_labels(self._table)
            names = list(dict.fromkeys([*declared, *([] if labels is None else [labels])]))
            if len(names) > 1:
                raise InputError(f"one run learns one kind of own labels, not both {names[0]} and {names[1]}")
        self.labels = names[0] if names else None
        if self.labels is not None and not targets_that_learn(self.labels):
            check_label_name(self.labels)
        self._declared = next(iter(declared.values()), LabelRecipe())

    def complete(
        self, chains: Sequence[LabelledProtein], reduction: str | None, targets: str | Iterable[str] | None
    ) -> Recipe:
        """`chains` matter only if there are `labels`."""
        if self.labels is None:
            with blaming(self._path):
                recipe = parse_recipe(self._table)
        else:
            recipe = self._for_labels(self.labels, chains)
        if targets is not None and targets != "all":
            names = targets.split(",") if isinstance(targets, str) else targets
            recipe = recipe.with_targets(tuple(dict.fromkeys(name.strip() for name in names)))
        return recipe if reduction is None else recipe.with_reduction(reduction)

    def _for_labels(self, labels: str, chains: Sequence[LabelledProtein]) -> Recipe:
        table, is_borrowed = dict(self._table), self._is_bundled
        built_in = targets_that_learn(labels)
        own = {} if built_in else {labels: with_classes(labels, self._declared, chains)}
        wanted = built_in or (labels,)
        if "levels" not in table:
            default = read_table(recipe_path(DEFAULT_RECIPE))
            table, is_borrowed = default | table | {"targets": default["targets"]}, True
        listed = table.setdefault("targets", list(wanted))
        with blaming(self._path):
            if isinstance(listed, list | tuple) and any(name in listed for name in wanted):
                recipe = parse_recipe(table | {"labels": msgspec.to_builtins(own)})
                kept = tuple(name for name in recipe.targets if name in wanted or not is_borrowed)
                return recipe.with_targets(kept)
            return retargeted(parse_recipe(table | {"labels": {}}), wanted[0], own, add_letters=is_borrowed)


def learned_encoders(recipe: Recipe) -> dict[str, Encoder]:
    return {track: _learned(track, encoder) for track, encoder in recipe.blank_encoders.items()}


def _learned(track: str, encoder: Encoder) -> Encoder:
    if not encoder.array_shapes():
        return encoder
    source = getattr(encoder.settings, "source", "")
    if not source:
        raise InputError(f"encoders.{track}: `source` must name the model or file that holds its weights")
    path = resolve_model(source)
    try:
        return with_weights_in(path, track, encoder)
    except DAMAGE as error:
        raise InputError(f"holds no weights for the encoder {track} ({error})", source) from error
