"""How each learned window is trained. Its shape is in the recipe of its model."""

from pathlib import Path
from typing import NamedTuple

from segmenter.encoders import Encoder
from segmenter.model.recipefile import read_recipe

TEACHER = "esm-35m"


class Stage(NamedTuple):
    model: str
    track: str
    steps: int
    labelled: int  # residues in a step
    taught: int = 0
    rate: float = 0.003
    decay: float = 0.05
    dropout: float = 0.0
    input_dropout: float = 0.0
    mutated: float = 0.0  # the largest share of a labelled chain's letters
    shallow: float = 0.0  # the share of labelled chains whose profile is a sample

    @property
    def encoder(self) -> Encoder:
        return read_recipe(Path(__file__).parents[2] / "models" / f"{self.model}.toml").blank_encoders[
            self.track
        ]


STAGES = {
    "esm-35m": Stage("esm-35m", "esm", 4000, 4000, rate=0.0025, decay=0.15, dropout=0.05, input_dropout=0.1),
    "fast": Stage("fast", "window", 8000, 2500, 3500, rate=0.004, decay=0.03, mutated=0.6),
    "profile": Stage(
        "profile", "family", 8000, 4000, rate=0.003, decay=0.1, dropout=0.05, mutated=0.3, shallow=0.35
    ),
}
