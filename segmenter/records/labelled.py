"""A chain with what was observed of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.records.protein import Protein
from segmenter.targets import UNKNOWN_LABEL

_NOT_GIVEN: Any = object()  # None removes an annotation, as in `dataclasses.replace(chain, rsa=None)`


@dataclass(frozen=True, eq=False, init=False)
class LabelledProtein:
    """A chain with any number of named annotations. Every array has shape (L,).

    All labels are kept in `annotations`. The parameters `states`, `mask`, `rsa` and `disorder` are another
    way to give three of them, and the properties of the same names read them back.

    Parameters
    ----------
    protein : Protein
    states : str, optional
        DSSP's letters, not yet reduced.
    mask : array of bool, optional
        False where the state is unknown.
    rsa : array of float32, optional
        Relative solvent accessibility from 0 to 1; NaN where unknown.
    disorder : array of int8, optional
        1 disordered, 0 ordered, -1 unknown.
    cluster : str
        Chains with the same name here are relatives, and share a fold in training.
    annotations : mapping of str to array or str, optional
        Letters, with ? for unknown, or numbers, with NaN. They are kept as arrays of dtype U1 or float32.

    Examples
    --------
    >>> chain = LabelledProtein(Protein("a", "MNGT"), annotations={"site": "0100", "states": "?HHH"})
    >>> sorted(chain.annotations), chain.states, int(chain.mask.sum())
    (['site', 'states'], 'CHHH', 3)
    """

    protein: Protein
    cluster: str
    annotations: Mapping[str, NDArray] = field(repr=False)

    def __init__(
        self,
        protein: Protein,
        states: str = "",
        mask: NDArray[np.bool_] | None = None,
        rsa: NDArray[np.float32] | None = _NOT_GIVEN,
        disorder: NDArray[np.int8] | None = _NOT_GIVEN,
        cluster: str = "",
        annotations: Mapping[str, Any] | None = None,
    ) -> None:
        given = {"rsa": rsa, "disorder": disorder}
        given = {
            **(annotations or {}),
            **{name: each for name, each in given.items() if each is not _NOT_GIVEN},
        }
        arrays = {name: as_array(values) for name, values in given.items() if values is not None}
        if len(states):
            mask = arrays["states"] != UNKNOWN_LABEL if mask is None and "states" in arrays else mask
            arrays["states"] = as_array(states)
        if mask is not None and "states" in arrays:
            arrays["states"] = np.where(mask, arrays["states"], UNKNOWN_LABEL)
        if "states" in arrays and (arrays["states"] == UNKNOWN_LABEL).all():
            del arrays["states"]
        if (flags := arrays.get("disorder")) is not None and flags.dtype.kind == "f":
            arrays["disorder"] = np.select([flags == 1, flags == 0], ["1", "0"], UNKNOWN_LABEL)
        vars(self).update(protein=protein, cluster=cluster, annotations=arrays)

    @property
    def states(self) -> str:
        """DSSP's letters. Coil stands in where `mask` is false."""
        if "states" not in self.annotations:
            return "C" * len(self.protein.sequence)
        return (
            self.annotations["states"].astype("<U1").tobytes().decode("utf-32-le").replace(UNKNOWN_LABEL, "C")
        )

    @property
    def mask(self) -> NDArray[np.bool_]:
        """True where the state is known."""
        if "states" not in self.annotations:
            return np.zeros(len(self.protein.sequence), dtype=bool)
        return self.annotations["states"] != UNKNOWN_LABEL

    @property
    def rsa(self) -> NDArray[np.float32] | None:
        return self.annotations.get("rsa")

    @property
    def disorder(self) -> NDArray[np.int8] | None:
        if (flags := self.annotations.get("disorder")) is None:
            return None
        return np.select([flags == "1", flags == "0"], [1, 0], -1).astype(np.int8)


def as_array(values: Any) -> NDArray:
    """Letters as an array of dtype U1, and numbers as one of float32."""
    if isinstance(values, str):
        return np.frombuffer(values.encode("utf-32-le"), dtype="<U1").copy()
    array = np.asarray(values)
    return array if array.dtype.kind == "U" else array.astype(np.float32, copy=False)
