"""Turning a recipe into one for labels of the user's own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from segmenter.cascade.recipe import LevelRecipe, Recipe, check_label_name, convert_table
from segmenter.cascade.windows import RESIDUE_TRACK
from segmenter.errors import InputError
from segmenter.records import LabelledProtein
from segmenter.targets import UNKNOWN_LABEL, known_targets
from segmenter.targets.custom import LabelRecipe

_SETTINGS: dict[str, Any] = {"kernel_epochs": 4, "kernel_steps": 900, "solver_epochs": 10}


def declared_labels(table: Mapping[str, Any]) -> dict[str, LabelRecipe]:
    """A recipe's tables [labels.NAME], which may still lack classes that only the data can give."""
    declared: dict[str, LabelRecipe] = convert_table(
        table.get("labels", {}), dict[str, LabelRecipe], "labels: "
    )
    for name in declared:
        check_label_name(name)
    return declared


def targets_that_learn(labels: str) -> tuple[str, ...]:
    """The built-in targets that learn from the annotation of this name."""
    targets = known_targets().values()
    return tuple(each.name for each in targets if [kind.name for kind in each.annotations] == [labels])


def with_classes(name: str, declared: LabelRecipe, chains: Sequence[LabelledProtein]) -> LabelRecipe:
    counts: Counter[str] = Counter()
    for chain in chains:
        if name in chain.annotations:
            if chain.annotations[name].dtype.kind != "U":
                raise InputError(
                    f"the labels {name} of {chain.protein.id} are numbers; give one character each"
                )
            counts.update(chain.annotations[name].tolist())
    del counts[UNKNOWN_LABEL]
    if not counts:
        raise InputError(f"the data has no labels named {name!r}")
    return declared.with_counts(counts)


def retargeted(recipe: Recipe, name: str, labels: dict[str, LabelRecipe], *, add_letters: bool) -> Recipe:
    """The cascade of the recipe's first target, for the target `name` instead.

    A bundled model's features were learned for other targets, and have lost the letters that make a motif.
    With `add_letters`, one more level reads those, and another joins what the two kinds of level found.
    """
    recipe = recipe.with_targets(recipe.targets[:1])
    levels = tuple(replace(level, targets=()) for level in recipe.levels)
    if add_letters:
        machines = {"ww": 1.0, "msvm2": 1.0}
        letters = LevelRecipe("letters", {RESIDUE_TRACK: 9}, machines, landmarks=64, rank=16, **_SETTINGS)
        windows = {letters.name: 5, levels[0].name: 21, RESIDUE_TRACK: 3}
        joined = LevelRecipe("joined", windows, {"msvm2": 0.3}, landmarks=32, rank=16, decay=0.5, **_SETTINGS)
        levels += (letters, joined)
    return replace(recipe, targets=(name,), levels=levels, only={}, labels=labels)
