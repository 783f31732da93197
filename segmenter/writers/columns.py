"""Per-residue text built with array operations, which formatting in Python would make as slow as the model.

A column is a (rows, width) array of ASCII bytes in which zeros are padding.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.uint8]

_PIECE_BYTES = 1 << 20
_MARK = b"\xff"  # never part of UTF-8


def letters(text: str) -> Column:
    return np.frombuffer(text.encode("ascii"), dtype=np.uint8)[:, None]


def spelled(states: str, classes: tuple[str, ...], spell: Callable[[str], str]) -> Column:
    """As `letters`, for a format in which `spell` must quote or escape some class letters."""
    return _spelling_table(classes, spell).take(letters(states)[:, 0], axis=0)


def texts(cells: Iterable[str]) -> Column:
    packed = np.array([cell.encode() for cell in cells], dtype=np.bytes_)
    return packed.view(np.uint8).reshape(len(packed), -1)


def integers(values: NDArray[np.integer]) -> Column:
    """Whole numbers from 0."""
    powers = 10 ** np.arange(len(str(values.max())))[::-1]
    leading = values[:, None] // powers
    return np.where((leading > 0) | (powers == 1), leading % 10 + ord("0"), 0).astype(np.uint8)


def digits(values: NDArray[np.uint8]) -> Column:
    return (values + ord("0")).astype(np.uint8)[:, None]


def positions(length: int, min_width: int = 1) -> Column:
    """1 to `length`, right-aligned with blanks."""
    return _position_table(length.bit_length(), min_width)[:length]


def decimals(probabilities: NDArray[np.float64], places: int, separator: str) -> Column:
    """Each row's probabilities in fixed point, with `separator` before each."""
    rounded = np.rint(probabilities * 10**places).astype(np.intp)
    return _decimal_table(places, separator).take(rounded, axis=0, mode="clip").reshape(len(rounded), -1)


def quantities(values: NDArray[np.float64], places: int, separator: str) -> Column:
    """As `decimals`, for one number of any size on each row."""
    if values.min() >= 0 and values.max() <= 1:
        return decimals(values[:, None], places, separator)
    steps = np.rint(np.abs(values) * 10**places)
    if not steps.max() < 2**53:  # also true of NaN
        return texts(f"{separator}{value:.{places}f}" for value in values.tolist())
    whole, fraction = np.divmod(steps.astype(np.int64), 10**places)
    start = texts([separator, f"{separator}-"])[((values < 0) & (steps > 0)).astype(np.intp)]
    return np.hstack([start, integers(whole), _decimal_table(places, "")[fraction, 1:]])


def join(*parts: Column | bytes) -> bytes:
    """Columns side by side; a `bytes` part is the same on every row."""
    columns = [np.frombuffer(part, dtype=np.uint8) if isinstance(part, bytes) else part for part in parts]
    rows = next(len(column) for column in columns if column.ndim == 2)
    table = np.empty((rows, sum(column.shape[-1] for column in columns)), dtype=np.uint8)
    start = 0
    for column in columns:
        table[:, start : start + column.shape[-1]] = column
        start += column.shape[-1]
    return table.tobytes().replace(b"\0", b"")


def lines(start: bytes, *parts: Column | bytes) -> Iterator[bytes]:
    """As `join`, with `start` before each row and a line end after it. In pieces, as an id may be long."""
    rows = next(len(part) for part in parts if not isinstance(part, bytes))
    width = len(start) + sum(len(part) if isinstance(part, bytes) else part.shape[1] for part in parts)
    step = max(1, _PIECE_BYTES // width)
    for top in range(0, rows, step):
        piece = [part if isinstance(part, bytes) else part[top : top + step] for part in parts]
        yield join(_MARK, *piece, b"\n").replace(_MARK, start)


@cache
def _spelling_table(classes: tuple[str, ...], spell: Callable[[str], str]) -> Column:
    """A row for each ASCII code."""
    return texts(spell(letter) if letter in classes else "" for letter in map(chr, range(128)))


@cache
def _position_table(bits: int, min_width: int) -> Column:
    table = integers(np.arange(1, max(1 << bits, 10**min_width)))
    table[:, -min_width:] = np.maximum(table[:, -min_width:], ord(" "))
    return table


@cache
def _decimal_table(places: int, separator: str) -> Column:
    return texts(f"{separator}{step / 10**places:.{places}f}" for step in range(10**places + 1))
