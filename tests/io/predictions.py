"""Invented predictions for the tests of writers."""

import io

import numpy as np

from segmenter.io import write_predictions
from segmenter.records import Output, Prediction, Protein
from segmenter.targets import State, Target, Value, get_target, target_of_classes

CHAIN = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"
EIGHT = tuple("HGIEBTSC")
FOUR = ("ss3", "ss8", "burial", "disorder")
# No writer has heard of this one, and its value is not between 0 and 1.
TOY = Target(
    "height",
    "Height",
    (State("U", "up", "#102030"), State("L", "low", "#F0E0D0")),
    values=(Value("z", "Z", (20.0, -20.0), (-20, 20)),),
)
TURNS = Target(
    "turns",
    "Turns",
    (State("a", "alpha", "#102030"), State("b", "beta", "#405060"), State("l", "left", "#708090")),
    values=(
        Value("phi", "Phi", (-63.0, -120.0, 60.0), (-180, 180), circular=True),
        Value("psi", "Psi", (-100.0, 135.0, 40.0), (-180, 180), circular=True),
    ),
)


def own_target(letters, name="own", title="Own", state_name="class"):
    return Target(
        name, title, tuple(State(letter, f"{state_name} {letter}", "#808080") for letter in letters)
    )


def invent(name="a", length=60, classes=("H", "E", "C"), description="", protein=None):
    protein = protein or Protein(name, (CHAIN * (length // 60 + 1))[:length], description)
    length = len(protein.sequence)
    random = np.random.default_rng(length)
    runs = np.arange(length) // 4 % len(classes)
    probabilities = random.dirichlet(np.ones(len(classes)), length) + np.eye(len(classes))[runs]
    states = "".join(classes[run] for run in runs)
    return Prediction.of(protein, [Output(target_of_classes(classes), states, probabilities / 2)])


def invent_outputs(targets=FOUR, protein=None, **fields):
    """A prediction of several targets, given by name or as they are. `fields` go to the Protein."""
    protein = protein or Protein(**{"id": "a", "sequence": CHAIN, **fields})
    outputs = []
    for target in (get_target(each) if isinstance(each, str) else each for each in targets):
        alone = invent(protein=protein, classes=target.classes)
        outputs.append(Output(target, alone.states, alone.probabilities))
    return Prediction.of(protein, outputs, "toy@2")


def written(name, *predictions):
    stream = io.BytesIO()
    write_predictions(predictions, stream, name)
    return stream.getvalue() if name == "parquet" else stream.getvalue().decode()
