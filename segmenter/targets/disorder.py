"""Intrinsic disorder: residues that a crystal does not resolve, or that NMR finds mobile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.target import UNLABELLED, Annotation, State, Target, runs_of

_TERM = ("intrinsically_unstructured_polypeptide_region", "SO:0100003")
_FLAGS = Annotation(
    "disorder", "01", headings=("disordered", "disorder"), synonyms={"D": "1", "O": "0", "-": "?", "X": "?"}
)


def _labels(chain: Any) -> NDArray[np.integer]:
    return np.where(chain.disorder < 0, UNLABELLED, 1 - chain.disorder)


def _summarise(states: str) -> dict[str, Any]:
    return {"disordered_regions": runs_of("D", states)}


DISORDER = Target(
    "disorder",
    "Disorder",
    (State("D", "disordered", "#7B3294", term=_TERM), State("O", "ordered", "#D9D9D9")),
    _labels,
    background="O",
    annotations=(_FLAGS,),
    summarise=_summarise,
    constrained_by="topology",
    ruled_out_by="SMB",
)
TARGETS = (DISORDER,)
