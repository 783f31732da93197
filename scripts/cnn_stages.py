"""How each CNN of the bundled models is trained. Its shape is in the recipe of its model."""

from typing import NamedTuple

from figures import ROOT

from segmenter.encoders import Encoder
from segmenter.model.recipefile import read_recipe
from segmenter.targets import get_target
from segmenter.training.cnn import Head, Schedule

# Three states have a head of their own. As sums of the eight, they are too curved for the cascade to match.
_WEIGHTS = {"ss3": 1.0, "ss8": 0.7, "burial": 0.6, "disorder": 0.7}
STRUCTURE = tuple(Head(get_target(name), weight) for name, weight in _WEIGHTS.items())
GEOMETRY = (*STRUCTURE[:2], Head(get_target("burial").subclasses, 0.6), Head(get_target("angles"), 0.8))
MEMBRANE = (Head(get_target("topology").subclasses, class_weights={"C": 3}),)


class Stage(NamedTuple):
    model: str
    track: str
    schedule: Schedule
    teacher: str = ""  # the stage whose labels it learns from as well
    start: str = ""  # the model whose CNN it starts from

    @property
    def encoder(self) -> Encoder:
        return read_recipe(ROOT / "models" / f"{self.model}.toml").blank_encoders[self.track]


STAGES = {
    "esm-35m": Stage(
        "esm-35m",
        "esm",
        Schedule(STRUCTURE, 4000, 4000, rate=0.0025, decay=0.15, dropout=0.05, input_dropout=0.1),
    ),
    "fast": Stage(
        "fast",
        "window",
        Schedule(STRUCTURE, 8000, 2500, 3500, rate=0.004, decay=0.03, mutated=0.6),
        teacher="esm-35m",
    ),
    "profile": Stage(
        "profile",
        "family",
        Schedule(STRUCTURE, 8000, 4000, decay=0.1, dropout=0.05, mutated=0.3, shallow=0.35),
    ),
    "esm-35m-geometry": Stage(
        "esm-35m",
        "esm-geometry",
        Schedule(GEOMETRY, 2800, 4000, rate=0.0025, decay=0.2, dropout=0.05, input_dropout=0.15),
    ),
    "esm-35m-membrane": Stage(
        "esm-35m",
        "esm-membrane",
        Schedule(
            MEMBRANE, 1250, 3000, rate=0.002, decay=0.3, dropout=0.1, input_dropout=0.3, keep_starts=True
        ),
    ),
    "fast-membrane": Stage(
        "fast",
        "membrane",
        Schedule(MEMBRANE, 4000, 1200, 3600, rate=0.002, dropout=0.03, mutated=0.2, keep_starts=True),
        teacher="esm-35m-membrane",
        start="fast@2",
    ),
}
