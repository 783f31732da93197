"""The backbone angles phi and psi, as regions of the Ramachandran plot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.targets.target import UNLABELLED, Annotation, State, Target, Value

# The centres are twelve k-means of the angles' sines and cosines, in ProMod3's training chains.
_REGIONS = (
    (State("a", "alpha", "#D55E00"), -63, -42),
    (State("g", "3-10", "#E69F00"), -74, -21),
    (State("d", "bridge region", "#F0E442"), -106, 2),
    (State("b", "beta", "#0072B2"), -127, 135),
    (State("c", "beta, towards polyproline", "#56B4E9"), -99, 121),
    (State("e", "extended beta", "#003F66"), -149, 164),
    (State("p", "polyproline", "#009E73"), -65, 138),
    (State("q", "extended polyproline", "#7FCDBB"), -88, 164),
    (State("z", "zeta", "#999999"), -113, 74),
    (State("l", "left-handed alpha", "#CC79A7"), 59, 40),
    (State("m", "left-handed bridge region", "#7B3294"), 88, -1),
    (State("x", "epsilon", "#4D4D4D"), 87, -163),
)
_STATES, _PHI, _PSI = zip(*_REGIONS, strict=True)
_DEGREES = (-180.0, 180.0)


def _labels(chain: Any) -> NDArray[np.integer]:
    phi, psi = (chain.annotations[name][:, None] for name in ("phi", "psi"))
    closeness = np.cos(np.radians(phi - np.array(_PHI))) + np.cos(np.radians(psi - np.array(_PSI)))
    return np.where(np.isnan(closeness[:, 0]), UNLABELLED, closeness.argmax(axis=1))


ANGLES = Target(
    "angles",
    "Backbone angles",
    _STATES,
    _labels,
    annotations=(Annotation("phi", bounds=_DEGREES), Annotation("psi", bounds=_DEGREES)),
    values=(
        Value("phi", "Phi", _PHI, _DEGREES, circular=True),
        Value("psi", "Psi", _PSI, _DEGREES, circular=True),
    ),
    basins=("agd", "bcepqz", "lm", "x"),
)
TARGETS = (ANGLES,)
