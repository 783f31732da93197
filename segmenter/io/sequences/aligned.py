"""Every row of an alignment as a protein that knows its columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segmenter.errors import InputError
from segmenter.io.limits import MAX_HELD_ROWS, MAX_HELD_TEXT
from segmenter.io.profiles.alignments import Alignment
from segmenter.io.profiles.members import Members
from segmenter.io.profiles.sampling import residues_of
from segmenter.io.sequences.checking import split_header
from segmenter.records import Protein


def rows_as_proteins(alignment: Alignment, with_profiles: bool) -> Iterator[Protein]:
    """With `with_profiles`, each row has the profile that the other rows give it."""
    if len(alignment.rows) < alignment.depth:
        raise InputError(
            f"the alignment is over the limit of {MAX_HELD_ROWS:,} rows or {MAX_HELD_TEXT:,} characters "
            "for --aligned; thin it, or give its sequences as FASTA without --aligned",
            alignment.source,
        )
    members = Members(alignment)
    for index, (row, text) in enumerate(zip(alignment.rows, alignment.padded(), strict=True)):
        sequence = residues_of(text)
        codes = np.frombuffer(text.encode("ascii"), dtype=np.uint8)
        columns = np.flatnonzero((codes != ord("-")) & (codes != ord("."))) + 1
        name, description = split_header(row.header)
        if with_profiles and sequence:
            protein = members.with_profile(index)
        else:
            protein = Protein(name, sequence, description, source=alignment.source, line=row.line)
        yield replace(protein, id=name, columns=tuple(columns[: len(sequence)].tolist()), width=len(text))
