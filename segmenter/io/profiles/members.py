"""A profile for every row of an alignment, in a time that grows only as the number of rows does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from segmenter.io.profiles.alignments import Alignment
from segmenter.io.profiles.reader import check_length, query_of
from segmenter.io.profiles.sampling import residues_of
from segmenter.profiles.a3m import match_columns
from segmenter.profiles.scoring import Family
from segmenter.records import Protein

# Up to here each row is made the query, and all the others are weighed afresh on its columns. That takes the
# square of the rows, so a larger alignment is weighed once, on all its columns.
MOST_ROWS_WEIGHED_AFRESH = 100


@dataclass(frozen=True)
class Members:
    alignment: Alignment

    def with_profile(self, index: int) -> Protein:
        alignment, row = self.alignment, self.alignment.rows[index]
        if len(alignment.rows) <= MOST_ROWS_WEIGHED_AFRESH:
            return query_of(alignment, index)
        check_length(alignment, index)
        sequence = residues_of(row.text)
        letters = np.frombuffer(bytes(row.letters), dtype=np.uint8)
        is_insertion = ((letters >= ord("a")) | (letters == ord("."))) & alignment.has_insertions
        columns = np.where(is_insertion, -1, np.cumsum(~is_insertion) - 1)
        columns = columns[(letters != ord("-")) & (letters != ord("."))][: len(sequence)]
        profile = self._family.scores_of_member(sequence, columns)
        name, description = [*row.header.split(maxsplit=1), "", ""][:2]
        rows = _RowsOnDemand(alignment, index)
        return Protein(
            name, sequence, description, profile, rows, alignment.source, row.line, alignment.depth
        )

    @cached_property
    def _family(self) -> Family:
        texts = (row.text for row in self.alignment.rows)
        if self.alignment.has_insertions:
            return Family(map(match_columns, texts))
        return Family(text.upper().replace(".", "-") for text in texts)


@dataclass(frozen=True, repr=False)
class _RowsOnDemand(Sequence[tuple[str, str]]):
    """The alignment as A3M with this query, which only the format `a3m` ever reads."""

    alignment: Alignment
    query: int

    def __len__(self) -> int:
        return len(self.alignment.rows)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    @cached_property
    def _rows(self) -> tuple[tuple[str, str], ...]:
        return self.alignment.as_a3m(self.query)
