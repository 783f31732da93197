"""A chain with what was observed of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.records.protein import Protein
from segmenter.targets import UNKNOWN_LABEL


@dataclass(frozen=True, eq=False)
class LabelledProtein:
    """A chain with any number of named annotations. Every array has shape (L,).

    Parameters
    ----------
    protein : Protein
    states : str, optional
        DSSP's letters, not yet reduced. Coil stands in where `mask` is false.
    mask : array of bool, optional
        True where the state is known and scored. By default, everywhere if there are states.
    rsa : array of float32, optional
        Relative solvent accessibility from 0 to 1; NaN where unknown.
    disorder : array of int8, optional
        1 disordered, 0 ordered, -1 unknown.
    cluster : str
        Chains with the same name here are relatives, and share a fold in training.
    annotations : mapping of str to array or str, optional
        Letters, with ? for unknown, or numbers, with NaN. They are kept as arrays of dtype U1 or float32.
        The annotations "states", "rsa" and "disorder" (0 or 1) are another view of the fields above.

    Examples
    --------
    >>> chain = LabelledProtein(Protein("a", "MNGT"), annotations={"site": "0100", "states": "?HHH"})
    >>> sorted(chain.annotations), chain.states, int(chain.mask.sum())
    (['site', 'states'], 'CHHH', 3)
    """

    protein: Protein
    states: str = ""
    mask: NDArray[np.bool_] = None  # type: ignore[assignment]  # an array once it is built
    rsa: NDArray[np.float32] | None = field(default=None, repr=False)
    disorder: NDArray[np.int8] | None = field(default=None, repr=False)
    cluster: str = ""
    annotations: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        fields: dict[str, Any] = {}
        # After `dataclasses.replace`, the plain fields are what the caller changed, and so they win.
        if isinstance(self.annotations, _Annotations):
            others = self.annotations.others
        else:
            others = {name: _as_array(values) for name, values in self.annotations.items()}
        if (letters := others.pop("states", None)) is not None:
            fields["mask"] = letters != UNKNOWN_LABEL
            fields["states"] = "".join(np.where(fields["mask"], letters, "C").tolist())
        elif not len(self.states):
            length = len(self.protein.sequence)
            fields |= {"states": "C" * length, "mask": np.zeros(length, dtype=bool)}
        elif self.mask is None:
            fields["mask"] = np.ones(len(self.states), dtype=bool)
        if "rsa" in others:
            fields["rsa"] = others.pop("rsa")
        if (flags := others.pop("disorder", None)) is not None:
            choices = (1, 0) if flags.dtype.kind == "f" else ("1", "0")
            fields["disorder"] = np.select([flags == each for each in choices], [1, 0], -1).astype(np.int8)
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        view = _Annotations(self.states, self.mask, self.rsa, self.disorder, others)
        object.__setattr__(self, "annotations", view)


def _as_array(values: Any) -> NDArray:
    array = np.asarray(list(values) if isinstance(values, str) else values)
    return array if array.dtype.kind == "U" else array.astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class _Annotations(Mapping[str, NDArray]):
    """The plain fields are converted only when asked for, as letters take four bytes each."""

    states: str
    mask: NDArray[np.bool_]
    rsa: NDArray[np.float32] | None
    disorder: NDArray[np.int8] | None
    others: dict[str, NDArray]

    def __iter__(self) -> Iterator[str]:
        plain = {
            "states": np.any(self.mask),
            "rsa": self.rsa is not None,
            "disorder": self.disorder is not None,
        }
        return iter([*filter(plain.get, plain), *self.others])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return any(name == each for each in self)

    def __getitem__(self, name: str) -> NDArray:
        if name == "states" and name in self:
            return np.where(self.mask, _as_array(self.states), UNKNOWN_LABEL)
        if name == "rsa" and self.rsa is not None:
            return self.rsa
        if name == "disorder" and self.disorder is not None:
            return np.array(["0", "1", UNKNOWN_LABEL])[self.disorder]
        return self.others[name]

    def __repr__(self) -> str:
        return repr(dict(self))
