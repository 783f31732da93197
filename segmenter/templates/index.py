"""A library with its table of seeds, ready to search, and the folder in the cache that workers share."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter._util.caches import cached_folder
from segmenter.templates.alignment import WIDEST_BAND, Scores, align_candidates, candidates_of
from segmenter.templates.library import Bytes, Library
from segmenter.templates.scoring import least_score
from segmenter.templates.seeds import SHAPE, SeedTable, seed_table, ungapped_matches

MAX_EVALUE = 0.01
DEPTH = 6  # templates are aligned until this many cover each residue

_LEAST_SIZE = 10_000_000  # a smaller library counts as this large, so that a score always means the same


class Index:
    def __init__(self, library: Library, seeds: SeedTable | None = None) -> None:
        for array in library:
            array.flags.writeable = False  # as in a mapped file; otherwise Numba compiles for both
        self.library, self.seeds = library, seeds or seed_table(library.letters)
        for table in self.seeds:
            table.flags.writeable = False
        self.size = max(len(library.letters), _LEAST_SIZE)

    @cached_property
    def names(self) -> list[str]:
        return self.library.name_list()

    def hits(
        self, query: Bytes, scores: Scores, max_identity: float = 1.0, depth: int = DEPTH
    ) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """For what `query_scores` gives, the hits as `align_candidates` gives them."""
        letters, starts = self.library.letters, self.library.starts
        candidates = candidates_of(ungapped_matches(query, scores, letters, *self.seeds), starts)
        least = least_score(MAX_EVALUE, len(query) - 2 * WIDEST_BAND, self.size)
        return align_candidates(candidates, query, scores, letters, starts, least, float(max_identity), depth)


def cached_index(folder: Path, checksum: str, library: Callable[[], Library]) -> Index:
    """Made if it is missing or damaged, and then mapped into memory, which processes share."""
    names = (*Library._fields, *(f"seed-{name}" for name in SeedTable._fields))

    def fill(empty: Path) -> None:
        index = Index(library())
        arrays: list[NDArray] = [*index.library, *index.seeds]
        for name, array in zip(names, arrays, strict=True):
            np.save(empty / name, array)

    stored = cached_folder(folder / f"{checksum[:16]}-{SHAPE.replace('?', 'h')}", fill)
    *arrays, starts, places, hints = (
        np.asarray(np.load(stored / f"{name}.npy", mmap_mode="r")) for name in names
    )
    return Index(Library(*arrays), SeedTable(starts, places, hints))
