"""Features that may be too large for memory, as blocks of rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HELD_BYTES = 1_000_000_000


class FeatureBlocks:
    """Held in memory while all `count` rows will fit, and else kept in `folder`.

    The files keep single precision. Whitened features differ in size by orders of magnitude, and the machines
    must be solved on the very numbers that prediction computes.
    """

    def __init__(self, count: int, folder: Path | None = None) -> None:
        self._count, self._folder = count, folder
        self._blocks: list[NDArray[np.floating] | Path] = []
        self.spans: list[slice] = []

    def append(self, rows: NDArray[np.floating]) -> None:
        start = self.spans[-1].stop if self.spans else 0
        self.spans.append(slice(start, start + len(rows)))
        if self._folder is None or self._count * rows[:1].nbytes <= HELD_BYTES:
            self._blocks.append(rows.view())
        else:
            np.save(path := self._folder / f"{start}.npy", rows)
            self._blocks.append(path)

    def __getitem__(self, index: int) -> NDArray[np.floating]:
        block = self._blocks[index]
        rows = np.load(block) if isinstance(block, Path) else block
        rows.flags.writeable = False  # or read-only input would compile every loop a second time
        return rows

    def __iter__(self) -> Iterator[tuple[slice, NDArray[np.floating]]]:
        return ((span, self[index]) for index, span in enumerate(self.spans))
