"""A recipe: the shape of a cascade and the settings that train it."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from segmenter.alphabet import Scheme, get_scheme
from segmenter.errors import InputError
from segmenter.features.encoders import FIXED_WIDTHS, SURROUNDINGS
from segmenter.features.esm import EsmSpec
from segmenter.features.long_range import SURROUNDINGS_PER_CLASS
from segmenter.features.windows import RESIDUE_TRACK, WIDEST_WINDOW

Table = TypeVar("Table")

_MACHINES = ("ww", "cs", "llw", "msvm2", "maxnorm")
_LOSSES = ("cross-entropy", "quadratic", "l1")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def _require_window(width: int, what: str) -> None:
    _require(width % 2 and 1 <= width <= WIDEST_WINDOW, f"{what} must be odd, from 1 to {WIDEST_WINDOW}")


@dataclass(frozen=True)
class LevelRecipe:
    name: str
    windows: dict[str, int]  # track -> positions
    machines: dict[str, float]  # machine -> C
    kernel: str = "projection"
    landmarks: int = 256
    rank: int = 32
    kernel_epochs: float = 3.0
    dropout: float = 0.0
    decay: float = 0.05
    solver_epochs: int = 15
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        _require(re.fullmatch(r"[\w-]+", self.name), "name may hold only letters, digits, _ and -")
        _require(self.kernel in ("position", "projection"), "kernel must be 'position' or 'projection'")
        _require(self.windows and self.machines, "windows and machines cannot be empty")
        if self.kernel == "position":
            _require(list(self.windows) == [RESIDUE_TRACK], f"a position kernel reads only {RESIDUE_TRACK}")
        for track, width in self.windows.items():
            _require_window(width, f"the window on {track}")
        for machine, penalty in self.machines.items():
            _require(machine in _MACHINES, f"unknown machine {machine!r}; choose from {', '.join(_MACHINES)}")
            _require(penalty > 0, f"C of {machine} must be positive")
        for name in ("landmarks", "rank", "kernel_epochs", "solver_epochs", "tolerance"):
            _require(getattr(self, name) > 0, f"{name} must be positive")
        _require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        _require(0 <= self.decay <= 50, "decay must be from 0 to 50")


@dataclass(frozen=True)
class EnsembleRecipe:
    window: int = 5
    loss: str = "cross-entropy"
    convex: bool = False
    max_residues: int = 300_000

    def __post_init__(self) -> None:
        _require_window(self.window, "window")
        _require(self.loss in _LOSSES, f"loss must be one of {', '.join(_LOSSES)}")
        _require(self.max_residues > 0, "max_residues must be positive")


@dataclass(frozen=True)
class HmmRecipe:
    durations: int = 6  # states per class
    accuracy_cost: float = 0.05  # percentage points that decoding may give up for segment overlap

    def __post_init__(self) -> None:
        _require(3 <= self.durations <= 30, "durations must be from 3 to 30")
        _require(self.accuracy_cost >= 0, "accuracy_cost cannot be negative")


@dataclass(frozen=True)
class Recipe:
    levels: tuple[LevelRecipe, ...]
    reduction: str = "standard"
    folds: int = 2
    max_proteins: int | None = None
    esm: EsmSpec | None = None
    ensemble: EnsembleRecipe = field(default_factory=EnsembleRecipe)
    hmm: HmmRecipe = field(default_factory=HmmRecipe)

    def __post_init__(self) -> None:
        get_scheme(self.reduction)
        _require(self.levels, "a recipe needs at least one [[levels]] table")
        _require(self.folds >= 2, "folds must be at least 2")
        _require(self.max_proteins is None or self.max_proteins > 0, "max_proteins must be positive")
        if self.esm:
            _require(self.esm.layers and min(self.esm.layers) >= 0, "esm: layers must be numbers from 0")
            _require("esm" in self.tracks, "no level reads the track esm: remove the [esm] table")
        known = [*FIXED_WIDTHS, *(["esm"] if self.esm else [])]
        for level in self.levels:
            for track in level.windows:
                _require(
                    track in known, f"{level.name}: unknown track {track!r}; choose from {', '.join(known)}"
                )
            _require(level.name not in (*known, "esm"), f"the level name {level.name!r} is taken")
            known += [level.name, level.name + SURROUNDINGS]

    @property
    def scheme(self) -> Scheme:
        return get_scheme(self.reduction)

    @cached_property
    def tracks(self) -> frozenset[str]:
        """Every track that some level reads."""
        return frozenset(track for level in self.levels for track in level.windows)

    @property
    def widths(self) -> dict[str, int]:
        """The number of columns of each track."""
        widths = dict(FIXED_WIDTHS)
        if self.esm:
            widths["esm"] = self.esm.width * len(self.esm.layers)
        for level in self.levels:
            widths[level.name] = len(self.scheme.classes)
            widths[level.name + SURROUNDINGS] = SURROUNDINGS_PER_CLASS * len(self.scheme.classes)
        return widths

    @property
    def machine_names(self) -> list[str]:
        return [f"{level.name}/{machine}" for level in self.levels for machine in level.machines]


def read_recipe(path: str | Path) -> Recipe:
    try:
        return parse_recipe(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read the recipe: {error.strerror}", path) from error
    except InputError as error:
        raise InputError(error.reason, path) from error
    except ValueError as error:
        raise InputError(f"not a TOML recipe: {error}", path) from error


def parse_recipe(table: Any) -> Recipe:
    return _from_table(Recipe, table, "")


def _from_table(kind: type[Table], table: Any, place: str) -> Table:
    prefix = f"{place}: " if place else ""
    _require(isinstance(table, Mapping), f"{place or 'the recipe'} must be a table")
    known = {item.name: item for item in fields(kind)}  # type: ignore[arg-type]
    for key in table:
        _require(key in known, f"{prefix}unknown setting {key!r}; choose from {', '.join(known)}")
    for name, item in known.items():
        optional = item.default is not MISSING or item.default_factory is not MISSING
        _require(optional or name in table, f"{prefix}{name} is missing")
    values = {key: _convert(known[key].type, value, prefix + key) for key, value in table.items()}
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(prefix + error.reason) from error


def _convert(kind: Any, value: Any, place: str) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is tuple:
        _require(isinstance(value, list | tuple), f"{place} must be a list")
        return tuple(_convert(inner[0], item, f"{place}[{number}]") for number, item in enumerate(value, 1))
    if origin is dict:
        _require(isinstance(value, Mapping), f"{place} must be a table")
        return {key: _convert(inner[1], item, f"{place}.{key}") for key, item in value.items()}
    if type(None) in inner:
        return None if value is None else _convert(inner[0], value, place)
    if kind is float:
        _require(type(value) in (int, float) and math.isfinite(value), f"{place} must be a number")
        return float(value)
    if kind in (int, str, bool):
        wording = {int: "a whole number", str: "text", bool: "true or false"}[kind]
        _require(type(value) is kind, f"{place} must be {wording}")
        return value
    return _from_table(kind, value, place)
