"""How each CNN of the bundled models is trained. A stage is MODEL/TRACK, and its shape is in that recipe."""

import tomllib
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scripts.figures import recipe_path
from segmenter.cascade.recipe import parse_recipe
from segmenter.encoders import Encoder
from segmenter.targets import get_target
from segmenter.training.cnn import Head, Schedule

# Three states have a head of their own. As sums of the eight, they are too curved for the cascade to match.
_WEIGHTS = {"ss3": 1.0, "ss8": 0.7, "burial": 0.6, "disorder": 0.7}
STRUCTURE = tuple(Head(get_target(name), weight) for name, weight in _WEIGHTS.items())
GEOMETRY = (*STRUCTURE[:2], Head(get_target("burial").subclasses, 0.6), Head(get_target("angles"), 0.8))
MEMBRANE = (Head(get_target("topology").subclasses, class_weights={"C": 3}),)
SHALLOW = 0.35  # the share of chains whose profile is a sample of their family's


class Stage(NamedTuple):
    schedule: Schedule
    teacher: str = ""  # the stage whose labels it learns from as well
    start: str = ""  # the stage whose CNN it starts from
    residues: int | None = None  # the most that it reads, where embedding them is the cost


_geometry = partial(Schedule, GEOMETRY, labelled=4000, rate=0.0025)
_membrane = partial(Schedule, MEMBRANE, rate=0.002, keep_starts=True)

STAGES = {
    "esm-35m@2/esm": Stage(
        Schedule(STRUCTURE, 4000, 4000, rate=0.0025, decay=0.15, dropout=0.05, input_dropout=0.1)
    ),
    "fast@2/window": Stage(
        Schedule(STRUCTURE, 8000, 2500, 3500, rate=0.004, decay=0.03, mutated=0.6), teacher="esm-35m@2/esm"
    ),
    "profile@2/family": Stage(
        Schedule(STRUCTURE, 8000, 4000, decay=0.1, dropout=0.05, mutated=0.3, shallow=SHALLOW)
    ),
    "esm-35m@3/esm-geometry": Stage(_geometry(2800, decay=0.2, dropout=0.05, input_dropout=0.15)),
    "esm-35m@3/esm-membrane": Stage(_membrane(1250, 3000, decay=0.3, dropout=0.1, input_dropout=0.3)),
    "fast@3/membrane": Stage(
        _membrane(4000, 1200, 3600, dropout=0.03, mutated=0.2),
        teacher="esm-35m@3/esm-membrane",
        start="fast@2/window",
    ),
    "fast@4/membrane": Stage(
        _membrane(2500, 1200, 3600, decay=0.1, dropout=0.08, mutated=0.6, local=True),
        teacher="esm-35m@3/esm-membrane",
        start="fast@3/membrane",
    ),
    "profile@3/family-geometry": Stage(
        _geometry(1750, rate=0.002, decay=0.1, dropout=0.05, mutated=0.3, shallow=SHALLOW, seed=1),
        start="profile@2/family",
    ),
    "esm-150m@2/esm-geometry": Stage(_geometry(2600, decay=0.3, dropout=0.08, input_dropout=0.2)),
    "esm-150m@2/esm-near": Stage(_geometry(2600, decay=0.3, dropout=0.08, input_dropout=0.2, seed=1)),
    "esm-150m@2/esm-far": Stage(_geometry(2600, decay=0.3, dropout=0.08, input_dropout=0.2, seed=2)),
    "esm-150m@2/esm-membrane": Stage(_membrane(1100, 3000, decay=0.35, dropout=0.1, input_dropout=0.35)),
    "esm-650m@3/esm-geometry": Stage(
        _geometry(1100, decay=0.5, dropout=0.1, input_dropout=0.3), residues=800_000
    ),
    "esm-650m@3/esm-near": Stage(
        _geometry(1100, decay=0.5, dropout=0.1, input_dropout=0.3, seed=1), residues=800_000
    ),
    "esm-650m@3/esm-far": Stage(
        _geometry(1100, decay=0.5, dropout=0.1, input_dropout=0.3, seed=2), residues=800_000
    ),
    "esm-650m@3/esm-membrane": Stage(_membrane(900, 3000, decay=0.4, dropout=0.1, input_dropout=0.4)),
}


def encoder_of(stage: str) -> Encoder:
    label, track = stage.split("/")
    return parse_recipe(tomllib.loads(recipe_path(label).read_text())).blank_encoders[track]


def file_of(stage: str, work: Path, suffix: str) -> Path:
    return work / f"{stage.replace('/', '-')}{suffix}"
