"""What a training run starts from: its proteins, a recipe that fits their labels, and reused weights."""

import os
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from segmenter.cascade.recipe import (
    LevelRecipe,
    Recipe,
    TargetRecipe,
    check_label_name,
    convert_table,
    parse_recipe,
)
from segmenter.cascade.windows import RESIDUE_TRACK
from segmenter.encoders import Encoder
from segmenter.errors import InputError
from segmenter.model import is_bundled, resolve_model
from segmenter.model.archive import DAMAGE, Archive
from segmenter.model.modelfile import read_json, read_model, with_stored_arrays
from segmenter.records import LabelledProtein
from segmenter.targets import UNKNOWN_LABEL, known_targets
from segmenter.targets.custom import LabelRecipe

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Recipe

DEFAULT_RECIPE = "fast"
_LARGEST_RECIPE, _LONGEST_LINE = 64_000, 1_000
_ADDED_LEVELS: dict[str, Any] = {"kernel_epochs": 4, "kernel_steps": 900, "solver_epochs": 10, "rank": 16}
_FREE_SETTINGS = ("source", "precision", "sha256")  # a CNN's weights do not depend on these


def recipe_path(recipe: str | os.PathLike[str]) -> Path:
    """A model that no current one draws on has its recipe only inside its own file."""
    if not is_bundled(recipe):
        return Path(recipe)
    model = resolve_model(recipe)
    return model.with_suffix(".toml") if model.with_suffix(".toml").exists() else model


@contextmanager
def _blaming(path: str | Path) -> Iterator[None]:
    """Name this file in any fault of the input that names none."""
    try:
        yield
    except InputError as error:
        raise InputError(error.reason, error.source or path, error.line) from error


def _read_table(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(_LARGEST_RECIPE + 1)
    except OSError as error:
        raise InputError(f"cannot read the recipe: {error.strerror}", path) from error
    if len(content) > _LARGEST_RECIPE:
        raise InputError(f"a recipe may have at most {_LARGEST_RECIPE:,} bytes", path)
    for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
        if len(line) > _LONGEST_LINE:  # the parser's memory grows with the square of a dotted key
            raise InputError(f"a line may have at most {_LONGEST_LINE:,} characters", path, number)
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except RecursionError:
        raise InputError("not a recipe: its lists or tables are nested too deeply", path) from None
    except ValueError as error:
        raise InputError(f"not a TOML recipe: {error}", path) from error


class _Outline(msgspec.Struct):
    """What can be read of a recipe before it is complete."""

    targets: tuple[str, ...] | None = None
    encoders: dict[str, Any] = {}
    only: dict[str, TargetRecipe] = {}
    labels: dict[str, LabelRecipe] = {}  # they may still lack classes that only the data can give


class RecipeSource:
    """A recipe as it was given. One for labels of the user's own is complete only once the data is read."""

    def __init__(self, recipe: RecipeLike, labels: str | None) -> None:
        self._path = recipe_path(recipe) if isinstance(recipe, str | os.PathLike) else ""
        self.name = Path(str(recipe)).name.removesuffix(".toml") if self._path else "of this recipe"
        self._is_bundled = isinstance(recipe, str) and is_bundled(recipe)
        if self._is_bundled and Path(self._path).suffix == ".npz":
            self._table = msgspec.to_builtins(read_model(self._path)[0].recipe)
        elif self._path:
            self._table = _read_table(self._path)
        else:
            self._table = dict(recipe) if isinstance(recipe, Mapping) else msgspec.to_builtins(recipe)
        with _blaming(self._path):
            self._outline: _Outline = convert_table(self._table, _Outline)
            for name in self._outline.labels:
                check_label_name(name)
            names = list(dict.fromkeys([*self._outline.labels, *([] if labels is None else [labels])]))
            if len(names) > 1:
                raise InputError(f"one run learns one kind of own labels, not both {names[0]} and {names[1]}")
        self.labels = names[0] if names else None
        if self.labels is not None and not _targets_that_learn(self.labels):
            check_label_name(self.labels)

    def complete(
        self, chains: Sequence[LabelledProtein], reduction: str | None, targets: str | Iterable[str] | None
    ) -> Recipe:
        """`chains` matter only if there are `labels`."""
        wanted = _targets_that_learn(self.labels) if self.labels else ()
        own = {}
        if self.labels and not wanted:
            declared = self._outline.labels.get(self.labels, LabelRecipe())
            wanted, own = (self.labels,), {self.labels: _with_classes(self.labels, declared, chains)}
        with _blaming(self._path):
            recipe = self._parsed(wanted, own)
        if targets is not None and targets != "all":
            names = targets.split(",") if isinstance(targets, str) else targets
            recipe = recipe.with_targets(tuple(dict.fromkeys(name.strip() for name in names)))
        return recipe if reduction is None else recipe.with_reduction(reduction)

    def _parsed(self, wanted: tuple[str, ...], own: dict[str, LabelRecipe]) -> Recipe:
        """`wanted` are the targets that learn from the labels that were named, if any were."""
        table, only = self._table | {"labels": msgspec.to_builtins(own)}, self._outline.only
        listed = wanted if self._outline.targets is None else self._outline.targets
        is_listed = not wanted or any(name in listed for name in wanted)
        if "levels" not in table:
            if not is_listed:
                raise InputError(f"targets lists {', '.join(listed)}, but the labels are for {wanted[0]}")
            return self._over_the_default(listed, own)
        if is_listed:
            recipe = parse_recipe({"targets": listed} | table if listed else table)
            if not (wanted and self._is_bundled):
                return recipe
            return recipe.with_targets(tuple(name for name in listed if name in wanted))
        others = {name: each for name, each in only.items() if name not in wanted}
        recipe = parse_recipe(table | {"labels": {}, "only": msgspec.to_builtins(others)})
        recipe = _with_target(recipe, wanted[0], own, add_letters=self._is_bundled).with_targets(wanted[:1])
        return replace(recipe, only={name: each for name, each in only.items() if name in wanted})

    def _over_the_default(self, targets: tuple[str, ...], own: dict[str, LabelRecipe]) -> Recipe:
        default = _read_table(recipe_path(DEFAULT_RECIPE))
        kept = {"targets": default["targets"], "only": default["only"], "labels": {}}
        encoders = default["encoders"] | self._outline.encoders
        recipe = parse_recipe(default | self._table | kept | {"encoders": encoders})
        for name in own:
            recipe = _with_target(recipe, name, own, add_letters=True)
        if unknown := [name for name in targets if name not in recipe.targets]:
            raise InputError(f"unknown target {unknown[0]!r}; choose from {', '.join(recipe.targets)}")
        recipe = recipe.with_targets(targets or recipe.targets)
        return replace(recipe, only=recipe.only | self._outline.only)


def _with_target(recipe: Recipe, name: str, own: dict[str, LabelRecipe], *, add_letters: bool) -> Recipe:
    """The recipe with one more target, which has the levels of its first.

    A bundled model's features were learned for other targets, and have lost the letters that make a motif.
    With `add_letters`, one more level reads those, and another joins what the two kinds of level found.
    """
    added = recipe.levels_of(recipe.targets[0])
    if add_letters:
        machines = {"ww": 1.0, "msvm2": 1.0}
        letters = LevelRecipe("letters", {RESIDUE_TRACK: 9}, machines, landmarks=64, **_ADDED_LEVELS)
        windows = {letters.name: 5, added[0].name: 21, RESIDUE_TRACK: 3}
        joined = LevelRecipe("joined", windows, {"msvm2": 0.3}, landmarks=32, decay=0.5, **_ADDED_LEVELS)
        added += (letters, joined)
    levels = [replace(level, targets=level.targets or recipe.targets) for level in recipe.levels]
    levels += [replace(level, targets=(name,)) for level in added]
    return replace(recipe, targets=(*recipe.targets, name), levels=tuple(levels), labels=own)


def _targets_that_learn(labels: str) -> tuple[str, ...]:
    """The built-in targets that learn from the annotation of this name."""
    targets = known_targets().values()
    return tuple(each.name for each in targets if [kind.name for kind in each.annotations] == [labels])


def _with_classes(name: str, declared: LabelRecipe, chains: Sequence[LabelledProtein]) -> LabelRecipe:
    counts: Counter[str] = Counter()
    for chain in (chain for chain in chains if name in chain.annotations):
        if chain.annotations[name].dtype.kind != "U":
            raise InputError(f"the labels {name} of {chain.protein.id} are numbers; give one character each")
        counts.update(chain.annotations[name].tolist())
    del counts[UNKNOWN_LABEL]
    if not counts:
        raise InputError(f"the data has no labels named {name!r}")
    return declared.with_counts(counts)


def without_test_set(chains: list[LabelledProtein], progress: Callable[[str], None]) -> list[LabelledProtein]:
    """FLIP's and biotrainer's files hold their test proteins too, with SET=test in the header."""
    kept = [chain for chain in chains if "set=test" not in chain.protein.description.lower().split()]
    if not kept and chains:
        raise InputError(
            "every protein is marked SET=test; remove that to train on them", chains[0].protein.source
        )
    if marked := len(chains) - len(kept):
        progress(f"leaving out {marked:,} of {len(chains):,} proteins, which are marked SET=test")
    return kept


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
        with path.open("rb") as stream:
            if "manifest" not in (archive := Archive(stream)):  # the file of one CNN
                settings = read_json(archive, "settings") if "settings" in archive else {}
                _check_settings(track, encoder, settings, source)
                return with_stored_arrays(encoder, archive)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"holds no weights for the encoder {track} ({error})", source) from error
    trained = read_model(path)[0].encoders.get(track)
    if trained is None or trained.kind != encoder.kind:
        raise InputError(f"holds no weights for the encoder {track}", source)
    _check_settings(track, encoder, msgspec.to_builtins(trained.settings), source)
    return encoder.with_arrays(trained.arrays)


def _check_settings(track: str, encoder: Encoder, trained: Mapping[str, Any], source: str) -> None:
    """The weights' shapes do not show the dilations, nor which of ESM-2's layers they read."""
    for name, value in msgspec.to_builtins(encoder.settings).items():
        given, known = (msgspec.json.encode(each).decode() for each in (value, trained.get(name, value)))
        if given != known and name not in _FREE_SETTINGS:
            raise InputError(
                f"its encoder {track} was trained with {name} = {known}, but the recipe has {given}", source
            )
