"""A recipe: the encoders, the targets, the shape of each cascade, and the settings that train them."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from segmenter.alphabet import REDUCED_STATES
from segmenter.cascade.windows import (
    POSTERIOR_TRACK,
    RESIDUE_TRACK,
    SURROUNDINGS,
    SURROUNDINGS_PER_CLASS,
    TEMPLATE_TRACK,
    WIDEST_WINDOW,
)
from segmenter.encoders import Encoder, known_encoders
from segmenter.errors import InputError
from segmenter.machines import MACHINES
from segmenter.records.protein import TEMPLATE_FEATURES
from segmenter.targets import Target, get_target, known_annotations, known_targets
from segmenter.targets.custom import LabelRecipe
from segmenter.targets.topology import TOPOLOGY

_PLAIN_TRACKS = (RESIDUE_TRACK, "composition", "profile")  # these need no table of their own
_TEMPLATE_TRACKS = (TEMPLATE_TRACK, POSTERIOR_TRACK, RESIDUE_TRACK)
_TEMPLATE_TARGETS = ("ss3", "ss8", "burial", "angles")  # what a structure tells of its relatives
_RESERVED_NAMES = ("all", "id", "sequence", "mask", "cluster")  # a request for targets, and columns of data


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def _require_window(width: int, what: str) -> None:
    _require(width % 2 and 1 <= width <= WIDEST_WINDOW, f"{what} must be odd, from 1 to {WIDEST_WINDOW}")


def _require_name(name: str) -> None:
    _require(re.fullmatch(r"[\w-]+", name), f"the name {name!r} may hold only letters, digits, _ and -")


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class LevelRecipe(_Table, frozen=True):
    name: str
    windows: dict[str, int]  # track -> positions
    machines: dict[str, float]  # machine -> C
    targets: tuple[str, ...] = ()  # none means all
    kernel: Literal["position", "projection"] = "projection"
    landmarks: int = 256
    rank: int = 32
    kernel_epochs: float = 3.0
    kernel_steps: int = 0
    dropout: float = 0.0
    decay: float = 0.05
    solver_epochs: int = 15
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        _require_name(self.name)
        _require(self.windows and self.machines, "windows and machines cannot be empty")
        if self.kernel == "position":
            _require(list(self.windows) == [RESIDUE_TRACK], f"a position kernel reads only {RESIDUE_TRACK}")
        for track, width in self.windows.items():
            _require_window(width, f"the window on {track}")
        for machine, penalty in self.machines.items():
            _require(machine in MACHINES, f"unknown machine {machine!r}; choose from {', '.join(MACHINES)}")
            _require(0 < penalty < math.inf, f"C of {machine} must be positive")
        for name in ("landmarks", "rank", "kernel_epochs", "solver_epochs", "tolerance"):
            _require(0 < getattr(self, name) < math.inf, f"{name} must be positive")
        _require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        _require(0 <= self.decay <= 50, "decay must be from 0 to 50")

    def require_tracks(self, known: Sequence[str]) -> None:
        for track in self.windows:
            _require(track in known, f"{self.name}: unknown track {track!r}; choose from {', '.join(known)}")


class EnsembleRecipe(_Table, frozen=True):
    window: int = 5
    loss: Literal["cross-entropy", "quadratic", "l1"] = "cross-entropy"
    convex: bool = False
    max_residues: int = 300_000
    recalibrate: bool = False

    def __post_init__(self) -> None:
        _require_window(self.window, "window")
        _require(self.max_residues > 0, "max_residues must be positive")


class HmmRecipe(_Table, frozen=True):
    durations: int = 6  # residues that are counted of a segment with no longest length
    accuracy_cost: float = 0.05  # percentage points that decoding may give up for segment overlap

    def __post_init__(self) -> None:
        _require(1 <= self.durations <= 30, "durations must be from 1 to 30")
        _require(0 <= self.accuracy_cost < math.inf, "accuracy_cost cannot be negative")


class TemplateRecipe(_Table, frozen=True):
    """The machines and the LEM for residues that a template covers."""

    levels: tuple[LevelRecipe, ...]
    ensemble: EnsembleRecipe = EnsembleRecipe(window=1, max_residues=100_000, recalibrate=True)
    library: str = ""  # the SHA-256 of a bundled library; by default, training takes the newest

    def __post_init__(self) -> None:
        for level in self.levels:
            for name in level.targets:
                _require(name in _TEMPLATE_TARGETS, f"templates serve only {', '.join(_TEMPLATE_TARGETS)}")
            level.require_tracks(_TEMPLATE_TRACKS)

    def levels_of(self, target: str) -> tuple[LevelRecipe, ...]:
        return tuple(level for level in self.levels if target in (level.targets or _TEMPLATE_TARGETS))


class TargetRecipe(_Table, frozen=True):
    """What one target has instead of the recipe's tables, or beside them."""

    ensemble: EnsembleRecipe | None = None
    hmm: HmmRecipe | None = None
    subclasses: bool = False  # whether the cascade learns the target's finer classes
    within: str = ""  # a coarser target that this one's states must reduce to
    constrained_by: str = ""  # a target whose result rules out some of this one's classes
    calls: bool = False  # whether topology comes with the calls about the whole protein
    one_basin: bool = False  # whether the values are means over the most probable basin alone

    def among(self, targets: tuple[str, ...]) -> "TargetRecipe":
        """Without its ties to any other targets."""
        ties = {key: "" for key in ("within", "constrained_by") if getattr(self, key) not in targets}
        return replace(self, **ties)


class Recipe(_Table, frozen=True, dict=True):
    levels: tuple[LevelRecipe, ...]
    targets: tuple[str, ...] = ("ss3",)
    reduction: str = "standard"
    folds: int = 2
    max_proteins: int | None = None
    encoders: dict[str, dict[str, Any]] = {}  # track -> the encoder's settings; `kind` defaults to the track
    ensemble: EnsembleRecipe = EnsembleRecipe()
    hmm: HmmRecipe = HmmRecipe()
    only: dict[str, TargetRecipe] = {}  # by target
    labels: dict[str, LabelRecipe] = {}  # the targets that are not built in
    templates: TemplateRecipe | None = None

    def __post_init__(self) -> None:
        if self.reduction not in REDUCED_STATES:
            raise InputError(f"unknown reduction {self.reduction!r}; choose from {', '.join(REDUCED_STATES)}")
        _require(self.targets and len(set(self.targets)) == len(self.targets), "name each target once")
        _require(self.folds >= 2, "folds must be at least 2")
        _require(self.max_proteins is None or self.max_proteins > 0, "max_proteins must be positive")
        for name in self.encoders:
            _require_name(name)
            _require(name in self.tracks, f"no level reads the track {name}: remove its table")
            _require(name not in _PLAIN_TRACKS, f"the name {name!r} is taken")
        for name in self.labels:
            check_label_name(name)
        ties = [name for own in self.only.values() for name in (own.within, own.constrained_by) if name]
        served = [name for level in self.levels for name in level.targets]
        for name in (*self.only, *self.labels, *served, *ties):
            _require(name in self.targets, f"{name!r} is not among the recipe's targets")
        self.blank_encoders  # noqa: B018 - checks their settings
        for name in self.targets:
            self._check_cascade(self.target(name))

    def target(self, name: str) -> Target:
        return self.labels[name].target(name) if name in self.labels else get_target(name, self.reduction)

    def _check_cascade(self, target: Target) -> None:
        levels, own = self.levels_of(target.name), self._own_tables(target.name)
        _require(levels, f"the target {target.name} needs at least one [[levels]] table")
        target.full_grammar  # noqa: B018 - checks it
        _require(target.subclasses or not own.subclasses, f"the target {target.name} has no subclasses")
        if own.within:
            coarse = self.target(own.within)
            is_finer = coarse.annotations == target.annotations and len(coarse.states) < len(target.states)
            _require(is_finer, f"the classes of {target.name} do not lie within those of {own.within}")
        if other := own.constrained_by:
            _require(other == target.constrained_by, f"{other} cannot constrain {target.name}")
        if own.calls:
            _require(target.name == TOPOLOGY.name and own.subclasses, "calls need topology with subclasses")
        elif target.name == TOPOLOGY.name:
            _require(not own.constrained_by, "topology can be constrained only with calls = true")
        _require(target.basins or not own.one_basin, f"the target {target.name} has no basins")
        known = [*_PLAIN_TRACKS, *self.encoders]
        for level in levels:
            level.require_tracks(known)
            _require(level.name not in known, f"the level name {level.name!r} is taken")
            known += [level.name, level.name + SURROUNDINGS]
        known += _TEMPLATE_TRACKS
        for level in self.templates.levels_of(target.name) if self.templates else ():
            _require(level.name not in known, f"the level name {level.name!r} is taken")
            known.append(level.name)

    def levels_of(self, target: str) -> tuple[LevelRecipe, ...]:
        return tuple(level for level in self.levels if target in (level.targets or self.targets))

    def _own_tables(self, target: str) -> TargetRecipe:
        return self.only.get(target, TargetRecipe())

    @cached_property
    def tracks(self) -> frozenset[str]:
        """Every track that some level reads."""
        return frozenset(track for level in self.levels for track in level.windows)

    @cached_property
    def blank_encoders(self) -> dict[str, Encoder]:
        """The encoder of each track that needs one, without anything that it learned."""
        names = [*(name for name in _PLAIN_TRACKS if name in self.tracks), *self.encoders]
        return {name: _encoder(name, self.encoders.get(name, {})) for name in names}

    def with_encoders(self, encoders: Mapping[str, Encoder]) -> "Recipe":
        """This recipe with every setting of these encoders written out."""
        settings = {name: msgspec.to_builtins(encoders[name].settings) for name in self.encoders}
        return replace(
            self, encoders={name: {"kind": encoders[name].kind, **settings[name]} for name in settings}
        )

    def with_targets(self, names: tuple[str, ...]) -> "Recipe":
        """This recipe for other targets, without the levels and encoders that they do not use."""
        kept = [(level, tuple(name for name in level.targets if name in names)) for level in self.levels]
        levels = tuple(replace(level, targets=left) for level, left in kept if left or not level.targets)
        tracks = {track for level in levels for track in level.windows}
        encoders = {name: table for name, table in self.encoders.items() if name in tracks}
        only = {name: own.among(names) for name, own in self.only.items() if name in names}
        labels = {name: table for name, table in self.labels.items() if name in names}
        templates = self.templates if self.templates and any(map(self.templates.levels_of, names)) else None
        return replace(
            self,
            targets=names,
            levels=levels,
            encoders=encoders,
            only=only,
            labels=labels,
            templates=templates,
        )

    def with_reduction(self, reduction: str) -> "Recipe":
        """The reduction "none" stands for the target ss8 in the place of ss3."""
        if reduction != "none":
            is_unreduced = "ss3" not in self.targets and "ss8" in self.targets
            return replace(self._swapped("ss8", "ss3") if is_unreduced else self, reduction=reduction)
        return replace(self._swapped("ss3", "ss8"), reduction="standard")

    def _swapped(self, old: str, new: str) -> "Recipe":
        def swap(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(new if name == old else name for name in names))

        if new in self.targets:
            return self.with_targets(swap(self.targets))
        levels = tuple(replace(level, targets=swap(level.targets)) for level in self.levels)
        tables = (own.among(swap(self.targets)) for own in self.only.values())
        only = dict(zip(swap(tuple(self.only)), tables, strict=True))
        return replace(self, targets=swap(self.targets), levels=levels, only=only)

    def plan(self, name: str) -> "Plan":
        target, levels, own = self.target(name), self.levels_of(name), self._own_tables(name)
        learned = (own.subclasses and target.subclasses) or target
        widths = {track: encoder.width for track, encoder in self.blank_encoders.items()}
        for level in levels:
            widths[level.name] = len(learned.classes)
            widths[level.name + SURROUNDINGS] = SURROUNDINGS_PER_CLASS * len(learned.classes)
        ensemble, hmm = own.ensemble or self.ensemble, own.hmm or self.hmm
        return Plan(target, learned, own, levels, self.folds, ensemble, hmm, widths)

    def template_plan(self, name: str) -> "Plan | None":
        """The plan of the target's template stage, if it has one."""
        if not self.templates or not (levels := self.templates.levels_of(name)):
            return None
        plan = self.plan(name)
        widths = {
            TEMPLATE_TRACK: TEMPLATE_FEATURES,
            POSTERIOR_TRACK: len(plan.learned.classes),
            RESIDUE_TRACK: _encoder(RESIDUE_TRACK, {}).width,
        }
        return replace(plan, levels=levels, ensemble=self.templates.ensemble, widths=widths)


class Plan(msgspec.Struct, frozen=True, dict=True):
    """The part of a recipe that describes one target's cascade."""

    target: Target  # what it reports
    learned: Target  # what its stages classify: the target, or its subclasses
    own: TargetRecipe
    levels: tuple[LevelRecipe, ...]
    folds: int
    ensemble: EnsembleRecipe
    hmm: HmmRecipe
    widths: dict[str, int]  # the number of columns of each track

    @cached_property
    def tracks(self) -> frozenset[str]:
        return frozenset(track for level in self.levels for track in level.windows)

    @property
    def machine_names(self) -> list[str]:
        return [f"{level.name}/{machine}" for level in self.levels for machine in level.machines]


def check_label_name(name: str) -> None:
    _require_name(name)
    is_taken = name.lower() in (*_RESERVED_NAMES, *known_targets(), *known_annotations())
    _require(not is_taken, f"the name {name!r} is taken: give your labels another")


def parse_recipe(table: Any) -> Recipe:
    """From TOML's or JSON's values, in today's form or in that of model format 1."""
    if isinstance(table, dict) and "esm" in table and isinstance(others := table.get("encoders", {}), dict):
        _require("esm" not in others, "[esm] is short for [encoders.esm]: give only one of them")
        table = dict(table)
        table["encoders"] = others if (esm := table.pop("esm")) is None else others | {"esm": esm}
    recipe = convert_table(table, Recipe)
    recipe = recipe.with_encoders(recipe.blank_encoders)
    return recipe.with_reduction("none") if recipe.reduction == "none" else recipe


def _encoder(track: str, table: dict[str, Any]) -> Encoder:
    settings, kinds = dict(table), known_encoders()
    kind = str(settings.pop("kind", track))
    _require(kind in kinds, f"encoders.{track}: unknown kind {kind!r}; choose from {', '.join(kinds)}")
    _require(kind != RESIDUE_TRACK or track == kind, f"encoders.{track}: read the track {kind} instead")
    return kinds[kind](convert_table(settings, kinds[kind].settings_type, f"encoders.{track}: "))


def convert_table(table: Any, kind: type, place: str = "") -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(place + str(error).replace("`$.", "`").replace(" - at ", ", at ")) from error
