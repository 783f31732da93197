"""How each learned window is trained. Its shape is in the recipe of its model."""

from pathlib import Path
from typing import NamedTuple

from segmenter.encoders import Encoder
from segmenter.model.recipefile import read_recipe

TEACHER = "esm-150m"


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
    follows: str = ""

    @property
    def encoder(self) -> Encoder:
        return read_recipe(Path(__file__).parents[2] / "models" / f"{self.model}.toml").blank_encoders[
            self.track
        ]


STAGES = {
    "esm-650m": Stage("esm-650m", "esm", 2500, 8000, rate=0.002, decay=0.2, dropout=0.1, input_dropout=0.2),
    "esm-150m": Stage("esm-150m", "esm", 2500, 8000, rate=0.002, decay=0.2, dropout=0.1, input_dropout=0.1),
    "esm-35m": Stage("esm-35m", "esm", 4000, 4000, 14_000, input_dropout=0.05),
    "fast": Stage("fast", "window", 14_000, 5000, 28_000, rate=0.004, decay=0.02, mutated=0.6),
    "profile-start": Stage("profile", "family", 4000, 5000, 24_000, mutated=0.3, shallow=0.5),
    "profile": Stage(
        "profile", "family", 2000, 10_000, 4000, 0.002, 0.1, 0.1, 0.05, 0.3, 0.5, follows="profile-start"
    ),
}
