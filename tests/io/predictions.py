"""Invented predictions for the tests of writers."""

import numpy as np

from segmenter.records import Prediction, Protein

CHAIN = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"
EIGHT = tuple("HGIEBTSC")


def invent(name="a", length=60, classes=("H", "E", "C"), description="", protein=None):
    protein = protein or Protein(name, (CHAIN * (length // 60 + 1))[:length], description)
    length = len(protein.sequence)
    random = np.random.default_rng(length)
    runs = np.arange(length) // 4 % len(classes)
    probabilities = random.dirichlet(np.ones(len(classes)), length) + np.eye(len(classes))[runs]
    return Prediction(protein, "".join(classes[run] for run in runs), classes, probabilities / 2)
