"""A profile or an alignment as proteins: its query or each of its rows, with their scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.io.entries import Remark, errors_at, warn
from segmenter.io.limits import MAX_HELD_ROWS, MAX_HELD_TEXT, MAX_PROFILE_LENGTH
from segmenter.io.markup import why_not_read
from segmenter.io.text import Source, Text, id_from_name, open_text, split_header
from segmenter.profiles import layouts, matrices
from segmenter.profiles.alignments import Alignment, Row, Sample, all_columns, match_columns, residues_of
from segmenter.profiles.recognition import recognise
from segmenter.profiles.scoring import Family, scores_of_alignment
from segmenter.records import Protein

EMPTY = "the file is empty; a search that finds no hit, or is stopped, may leave it so"
_UNKNOWN = "not a PSI-BLAST ASCII PSSM, nor a .mtx, .hhm, A3M, Stockholm, Clustal or aligned FASTA file"

# Up to here each row is made the query, and all the others are weighed afresh on its columns. That takes the
# square of the rows, so a larger alignment is weighed once, on all its columns.
MOST_ROWS_WEIGHED_AFRESH = 100


def read_profile(path: Source) -> Protein:
    """Read one protein's profile or alignment as its query, with `profile` set.

    The profile has shape (L, 20): log-odds scores on PSI-BLAST's scale, in the order ARNDCQEGHILKMFPSTWYV.
    Raises InputError for a file with several alignments, which `read_proteins` reads.

    Parameters
    ----------
    path : path, "-" or binary stream
        A PSSM, .mtx, .hhm, A3M, Stockholm, Clustal or aligned FASTA file, compressed or not.
    """
    first, *others = islice(read_families(path), 2)
    if others:
        reason = "the file holds several alignments, or the chains of a complex; read it with read_proteins"
        raise InputError(reason, first.source)
    protein = query_of(first)
    for _, message in remarks_on_depth(protein):
        warn(message, protein.source)
    return protein


def read_families(path: Source, wanted: Protein | None = None) -> Iterator[Alignment | Protein]:
    """A file's alignments, or the protein of its matrix. A sample keeps the row that is like `wanted`."""
    text = open_text(path)
    if (layout := recognise(text)) is None:
        reason = why_not_read(text.head) or (_UNKNOWN if text.head.strip("\0\n") else EMPTY)
        raise InputError(reason, text.name)
    return families_in(text, layout, wanted)


def families_in(
    text: Text, layout: str, wanted: Protein | None = None, *, whole: bool = False
) -> Iterator[Alignment | Protein]:
    """As `read_families`, for text whose layout `recognise` has found."""
    if layout in matrices.READERS:
        yield matrices.read_matrix(text, layout)
        return
    with errors_at(text.name):
        alignments = layouts.READERS[layout](text, partial(Sample, text.name, wanted, whole=whole))
        for index, alignment in enumerate(alignments):
            if alignment.is_sample and text.file:
                alignment.read_whole = partial(_read_whole, text.file, layout, index)
            yield alignment


def _read_whole(file: Path, layout: str, index: int) -> Alignment:
    family = next(islice(families_in(open_text(file), layout, whole=True), index, None), None)
    if not isinstance(family, Alignment):
        raise InputError("the file changed during the run; run again", file)
    return family


def query_of(
    family: Alignment | Protein, row: int | None = None, *, final_x_is_stop: bool = False
) -> Protein:
    """An alignment's row (by default its own query) with the profile on that row's columns."""
    if isinstance(family, Protein):
        return family
    row = family.query if row is None else row
    line = family.rows[row].line
    _check_length(family, row)
    rows = family.as_a3m(row, final_x_is_stop=final_x_is_stop)
    header, sequence = rows[0]
    scores = scores_of_alignment(match_columns(text) for _, text in rows)
    name, description = split_header(header or id_from_name(family.source))
    protein = Protein(name, sequence, description, scores, rows, family.source, line, family.depth)
    return replace(protein, alignment_as_read=partial(family.as_read, row))


def _check_length(alignment: Alignment, row: int) -> None:
    if len(alignment.rows[row].letters.translate(None, b"-.*")) > MAX_PROFILE_LENGTH:
        raise InputError(matrices.TOO_LONG, alignment.source, alignment.rows[row].line)


def remarks_on_depth(protein: Protein) -> list[Remark]:
    if protein.depth == 1:
        return [("no homologues", "the alignment holds only its query, so the profile knows no homologues")]
    if 0 < len(protein.alignment) < (protein.depth or 0):
        used = f"{len(protein.alignment):,} of its {protein.depth:,} rows"
        return [("sampled", f"the alignment is too large to hold, so an even sample of {used} is used")]
    return []


def rows_as_proteins(alignment: Alignment, with_profiles: bool) -> Iterator[Protein]:
    """Every row, with its columns. With `with_profiles`, each has the profile that the others give it."""
    if alignment.is_sample:
        raise InputError(
            f"the alignment is over the limit of {MAX_HELD_ROWS:,} rows or {MAX_HELD_TEXT:,} characters "
            "for --aligned; thin it, or give its sequences as FASTA without --aligned",
            alignment.source,
        )
    family = None
    if with_profiles and len(alignment.rows) > MOST_ROWS_WEIGHED_AFRESH:
        on_columns = match_columns if alignment.has_insertions else all_columns
        family = Family(on_columns(row.text) for row in alignment.rows)
    for index, (row, text) in enumerate(zip(alignment.rows, alignment.padded(), strict=True)):
        sequence = residues_of(text)
        name, description = split_header(row.header)
        protein = Protein(name, sequence, description, source=alignment.source, line=row.line)
        codes = np.frombuffer(text.encode("ascii"), dtype=np.uint8)
        columns = np.flatnonzero((codes != ord("-")) & (codes != ord(".")))[: len(sequence)] + 1
        if family and sequence:
            _check_length(alignment, index)
            profile = family.scores_of_member(sequence, _match_columns_of(row, alignment)[: len(sequence)])
            protein = replace(protein, profile=profile, depth=alignment.depth)
        elif with_profiles and sequence:
            protein = replace(query_of(alignment, index), id=name)
        as_read = partial(alignment.as_read, index)
        yield replace(protein, columns=tuple(columns.tolist()), width=len(text), alignment_as_read=as_read)


def _match_columns_of(row: Row, alignment: Alignment) -> NDArray[np.intp]:
    """The match column of each of the row's residues, or -1 for an insertion."""
    letters = np.frombuffer(bytes(row.letters), dtype=np.uint8)
    is_insertion = ((letters >= ord("a")) | (letters == ord("."))) & alignment.has_insertions
    columns = np.where(is_insertion, -1, np.cumsum(~is_insertion) - 1)
    return columns[(letters != ord("-")) & (letters != ord("."))]
