"""A profile or an alignment as proteins: its query or each of its rows, with their scores."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError, InputWarning
from segmenter.io.entries import Remark
from segmenter.io.limits import MAX_HELD_ROWS, MAX_HELD_TEXT, MAX_MATRIX_LINES, MAX_PROFILE_LENGTH
from segmenter.io.markup import why_not_read
from segmenter.io.sequences.checking import split_header
from segmenter.io.text import (
    Blocks,
    Source,
    id_from_name,
    lines_of,
    peek,
    read_blocks,
    regular_file,
    source_name,
    split_suffix,
)
from segmenter.profiles import layouts, matrices
from segmenter.profiles.alignments import Alignment, Sample, match_columns, residues_of
from segmenter.profiles.recognition import recognise
from segmenter.profiles.scoring import Family, scores_of_alignment
from segmenter.records import Protein

EMPTY = "the file is empty; a search that finds no hit, or is stopped, may leave it so"

_MATRIX_READERS = {"pssm": matrices.read_pssm, "mtx": matrices.read_mtx, "hhm": matrices.read_hhm}
_ALIGNMENT_READERS: dict[str, Callable[[Blocks, layouts.NewSample], Iterator[Alignment]]] = {
    "stockholm": layouts.read_stockholm,
    "clustal": layouts.read_clustal,
    "a3m": partial(layouts.read_fasta_alignments, is_a3m=True),
    **dict.fromkeys(("aligned-fasta", "fasta"), layouts.read_fasta_alignments),
    **dict.fromkeys(("boltz", "table"), layouts.read_keyed_table),
}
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
        raise InputError(
            "the file holds several alignments, or the chains of a complex; read it with read_proteins",
            source_name(path),
        )
    protein = query_of(first)
    for _, message in remarks_on_depth(protein):
        warnings.warn(f"{protein.source}: {message}", InputWarning, stacklevel=2)
    return protein


def read_families(path: Source, wanted: Protein | None = None) -> Iterator[Alignment | Protein]:
    """A file's alignments, or the protein of its matrix. A sample keeps the row that is like `wanted`."""
    source = source_name(path)
    head, blocks = peek(read_blocks(path))
    found = recognise(head, split_suffix(source)[1])
    if found is None:
        raise InputError(why_not_read(head) or (_UNKNOWN if head.strip("\0\n") else EMPTY), source)
    return families_in(blocks, found, path, wanted)


def families_in(
    blocks: Blocks, found: str, path: Source, wanted: Protein | None = None, *, whole: bool = False
) -> Iterator[Alignment | Protein]:
    """As `read_families`, for text whose format `recognise` has found."""
    source = source_name(path)
    if found in _MATRIX_READERS:
        sequence, scores, header = _MATRIX_READERS[found](_bounded(lines_of(blocks), source), source)
        sequence = sequence.rstrip("*")
        if not sequence:
            raise InputError("the profile has no residues", source)
        name, description = split_header(header or id_from_name(source))
        yield Protein(name, sequence, description, scores[: len(sequence)], source=source)
        return
    alignments = _ALIGNMENT_READERS[found](blocks, partial(Sample, source, wanted, whole=whole))
    for index, alignment in enumerate(alignments):
        if len(alignment.rows) < alignment.depth and (file := regular_file(path)):
            alignment = replace(alignment, read_whole=partial(_read_whole, file.absolute(), found, index))
        yield alignment


def _read_whole(file: Path, found: str, index: int) -> Alignment:
    family = next(islice(families_in(read_blocks(file), found, file, whole=True), index, None), None)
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


def _bounded(lines: Iterator[tuple[int, str]], source: str) -> Iterator[tuple[int, str]]:
    size = 0
    for count, (line, text) in enumerate(lines, 1):
        size += len(text)
        if count > MAX_MATRIX_LINES or size > MAX_HELD_TEXT:
            limit = f"{MAX_MATRIX_LINES:,} lines or {MAX_HELD_TEXT:,} characters"
            raise InputError(f"the profile is longer than the limit of {limit}", source, line)
        yield line, text


def rows_as_proteins(alignment: Alignment, with_profiles: bool) -> Iterator[Protein]:
    """Every row, with its columns. With `with_profiles`, each has the profile that the others give it."""
    if len(alignment.rows) < alignment.depth:
        raise InputError(
            f"the alignment is over the limit of {MAX_HELD_ROWS:,} rows or {MAX_HELD_TEXT:,} characters "
            "for --aligned; thin it, or give its sequences as FASTA without --aligned",
            alignment.source,
        )
    family = None
    if with_profiles and len(alignment.rows) > MOST_ROWS_WEIGHED_AFRESH:
        on_columns = match_columns if alignment.has_insertions else lambda row: row.upper().replace(".", "-")
        family = Family(on_columns(row.text) for row in alignment.rows)
    for index, (row, text) in enumerate(zip(alignment.rows, alignment.padded(), strict=True)):
        sequence = residues_of(text)
        name, description = split_header(row.header)
        protein = Protein(name, sequence, description, source=alignment.source, line=row.line)
        if family and sequence:
            protein = replace(
                protein, profile=_member_scores(family, alignment, index), depth=alignment.depth
            )
        elif with_profiles and sequence:
            protein = replace(query_of(alignment, index), id=name)
        codes = np.frombuffer(text.encode("ascii"), dtype=np.uint8)
        columns = np.flatnonzero((codes != ord("-")) & (codes != ord(".")))[: len(sequence)] + 1
        as_read = partial(alignment.as_read, index)
        yield replace(protein, columns=tuple(columns.tolist()), width=len(text), alignment_as_read=as_read)


def _member_scores(family: Family, alignment: Alignment, index: int) -> NDArray[np.float32]:
    _check_length(alignment, index)
    row = alignment.rows[index]
    sequence = residues_of(row.text)
    letters = np.frombuffer(bytes(row.letters), dtype=np.uint8)
    is_insertion = ((letters >= ord("a")) | (letters == ord("."))) & alignment.has_insertions
    columns = np.where(is_insertion, -1, np.cumsum(~is_insertion) - 1)
    is_residue = (letters != ord("-")) & (letters != ord("."))
    return family.scores_of_member(sequence, columns[is_residue][: len(sequence)])
