"""Giving a protein its profile: finding its row in an alignment, and making sure of the match."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError
from segmenter.io.limits import MAX_PROFILE_FILE_TEXT
from segmenter.io.profiles.alignments import Alignment
from segmenter.io.profiles.reader import query_of, read_families
from segmenter.io.profiles.sampling import Sample, residues_of
from segmenter.io.text import Source, regular_file, source_name
from segmenter.records import Protein

_AS_X = str.maketrans("BJOUZ*", "XXXXXX")  # as search programs write the residues that they do not know
_ROW_OVERHEAD = 200  # bytes


class ProfileFile:
    """One matrix, or any number of alignments, in any row of which a protein may be."""

    def __init__(self, path: Source) -> None:
        self._path = path
        self._families: list[Alignment | Protein] = []
        size = 0
        for family in read_families(path):
            self._families.append(family)
            if isinstance(family, Alignment):
                size += family.size + _ROW_OVERHEAD * len(family.rows)
            if size > MAX_PROFILE_FILE_TEXT:
                raise InputError(
                    f"the alignments take more than the limit of {MAX_PROFILE_FILE_TEXT:,} bytes; "
                    "give this file as the input, or one file for each protein in a folder",
                    source_name(path),
                )
        self._rows = _RowIndex([family for family in self._families if isinstance(family, Alignment)])

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile. Raises InputError if the file has none for it."""
        query = self._rows.query_for(protein)
        if query is None and self._rows.is_sampled and regular_file(self._path):
            families = read_families(self._path, wanted=protein)
            found = (_RowIndex([one]).query_for(protein) for one in families if isinstance(one, Alignment))
            query = next(filter(None, found), None)
        if query is None and len(self._families) > 1:
            reason = (
                f"none of the {len(self._families)} alignments has a row with the sequence of {protein.id}"
            )
            raise InputError(reason, source_name(self._path))
        return with_profile(protein, query or self._first_query)

    @cached_property
    def _first_query(self) -> Protein:
        return query_of(self._families[0])


def profile_of_alignment(alignment: Any, query: Protein) -> Protein:
    """`query` with the profile of one of Biopython's alignments, in which it must be a row.

    Parameters
    ----------
    alignment : Bio.Align.MultipleSeqAlignment or Bio.Align.Alignment
    query : Protein
    """
    sample = Sample("the alignment", query)
    records = getattr(alignment, "sequences", alignment)
    for index, record in enumerate(records):
        text = alignment[index] if records is not alignment else str(record.seq)
        rank = sample.offer(getattr(record, "id", None) or f"row_{index + 1}", None, text)
        if rank is not None:
            sample.extend(rank, text, None)
    family = Alignment.of(sample)
    return with_profile(query, _RowIndex([family]).query_for(query) or query_of(family))


def with_profile(protein: Protein, query: Protein) -> Protein:
    """`protein` with the profile and alignment of `query`, which must have the same sequence."""
    ours, theirs, profile = protein.sequence, query.sequence, query.profile
    if len(theirs) == len(ours) + 1 and theirs[-1] == "X" and not query.alignment and profile is not None:
        theirs, profile = theirs[:-1], profile[:-1]  # the search was given the final stop
    if (index := _first_difference(ours, theirs)) is not None:
        letters = [sequence[index] if index < len(sequence) else "nothing" for sequence in (ours, theirs)]
        lengths = f" ({len(ours)} residues against {len(theirs)})" if len(ours) != len(theirs) else ""
        raise InputError(
            f"the profile does not match {protein.id}: at position {index + 1} the sequence has {letters[0]} "
            f"and the profile has {letters[1]}{lengths}; give a profile made from this sequence",
            query.source,
        )
    return replace(protein, profile=profile, alignment=query.alignment, depth=query.depth)


class _RowIndex:
    """Rows by their residues. An alignment's own query goes before the other rows of any."""

    def __init__(self, alignments: list[Alignment]) -> None:
        self._alignments = alignments
        self._queries: dict[str, tuple[Alignment, int]] = {}
        self._others: dict[str, tuple[Alignment, int]] = {}
        for alignment in alignments:
            self._queries.setdefault(_key(alignment, alignment.query), (alignment, alignment.query))
        self.is_sampled = any(len(alignment.rows) < alignment.depth for alignment in alignments)

    def query_for(self, protein: Protein) -> Protein | None:
        key = protein.sequence.translate(_AS_X)
        if key in self._queries:
            return query_of(*self._queries[key])
        if f"{key}X" in self._queries:  # the search was given the final stop
            return query_of(*self._queries[f"{key}X"], final_x_is_stop=True)
        if not self._others:
            for alignment in self._alignments:
                for row in range(len(alignment.rows)):
                    self._others.setdefault(_key(alignment, row), (alignment, row))
        return query_of(*self._others[key]) if key in self._others else None


def _key(alignment: Alignment, row: int) -> str:
    return residues_of(alignment.rows[row].text).translate(_AS_X)


def _first_difference(ours: str, theirs: str) -> int | None:
    shared = min(len(ours), len(theirs))
    for index in np.flatnonzero(encode_residues(ours[:shared]) != encode_residues(theirs[:shared])):
        # Search programs write X for the rare residues that they do not know.
        if ours[index] in AMINO_ACIDS or theirs[index] in AMINO_ACIDS:
            return int(index)
    return None if len(ours) == len(theirs) else shared
