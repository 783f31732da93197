"""A profile or alignment as a protein: its query, with the scores."""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from segmenter.errors import InputError, InputWarning
from segmenter.io.entries import Remark
from segmenter.io.limits import MAX_HELD_TEXT, MAX_MATRIX_LINES, MAX_PROFILE_LENGTH
from segmenter.io.profiles import layouts, matrices
from segmenter.io.profiles.alignments import Alignment
from segmenter.io.profiles.recognition import ALIGNMENT_SUFFIXES, recognise, split_suffix, why_not_read
from segmenter.io.text import Blocks, Source, lines_of, peek, read_blocks, source_name
from segmenter.profiles.a3m import match_columns
from segmenter.profiles.scoring import scores_of_alignment
from segmenter.records import Protein

__all__ = [
    "ALIGNMENT_SUFFIXES",
    "profile_format",
    "read_profile",
    "split_suffix",
]

EMPTY = "the file is empty; a search that finds no hit, or is stopped, may leave it so"

_MATRIX_READERS = {"pssm": matrices.read_pssm, "mtx": matrices.read_mtx, "hhm": matrices.read_hhm}
_UNKNOWN = "not a PSI-BLAST ASCII PSSM, nor a .mtx, .hhm, A3M, Stockholm, Clustal or aligned FASTA file"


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


def profile_format(path: str | os.PathLike[str]) -> str | None:
    """The format of a file of profiles or alignments, or None for a file of sequences."""
    found = recognise(_head_of(path), split_suffix(Path(path))[1])
    return None if found == "fasta" else found


def read_families(path: Source, wanted: Protein | None = None) -> Iterator[Alignment | Protein]:
    """A file's alignments, or the protein of its matrix. A sample keeps the row that is like `wanted`."""
    source = source_name(path)
    head, blocks = peek(read_blocks(path))
    found = recognise(head, split_suffix(source)[1])
    if found is None:
        raise InputError(why_not_read(head) or (_UNKNOWN if head.strip("\0\n") else EMPTY), source)
    return families_in(blocks, found, source, wanted)


def families_in(
    blocks: Blocks, found: str, source: str, wanted: Protein | None = None
) -> Iterator[Alignment | Protein]:
    """As `read_families`, for text whose format `recognise` has found."""
    if found in _MATRIX_READERS:
        sequence, scores, header = _MATRIX_READERS[found](_bounded(lines_of(blocks), source), source)
        sequence = sequence.rstrip("*")
        if not sequence:
            raise InputError("the profile has no residues", source)
        name, description = _named(header, source)
        yield Protein(name, sequence, description, scores[: len(sequence)], source=source)
    elif found == "stockholm":
        yield from layouts.read_stockholm(blocks, source, wanted)
    elif found == "clustal":
        yield from layouts.read_clustal(blocks, source, wanted)
    else:
        yield from layouts.read_fasta_alignments(blocks, source, wanted, is_a3m=found == "a3m")


def query_of(
    family: Alignment | Protein, row: int | None = None, *, final_x_is_stop: bool = False
) -> Protein:
    """An alignment's row (by default its own query) with the profile on that row's columns."""
    if isinstance(family, Protein):
        return family
    row = family.query if row is None else row
    line = family.rows[row].line
    check_length(family, row)
    rows = family.as_a3m(row, final_x_is_stop=final_x_is_stop)
    header, sequence = rows[0]
    scores = scores_of_alignment(match_columns(text) for _, text in rows)
    name, description = _named(header, family.source)
    return Protein(name, sequence, description, scores, rows, family.source, line, family.depth)


def check_length(alignment: Alignment, row: int) -> None:
    if len(alignment.rows[row].letters.translate(None, b"-.*")) > MAX_PROFILE_LENGTH:
        raise InputError(matrices.TOO_LONG, alignment.source, alignment.rows[row].line)


def remarks_on_depth(protein: Protein) -> list[Remark]:
    if protein.depth == 1:
        return [("no homologues", "the alignment holds only its query, so the profile knows no homologues")]
    if 0 < len(protein.alignment) < (protein.depth or 0):
        used = f"{len(protein.alignment):,} of its {protein.depth:,} rows"
        return [("sampled", f"the alignment is too large to hold, so an even sample of {used} is used")]
    return []


def _named(header: str, source: str) -> tuple[str, str]:
    name, *description = header.split(maxsplit=1) or [
        "_".join(split_suffix(source)[0].name.strip("<>").split())
    ]
    return name, "".join(description)


def _head_of(path: str | os.PathLike[str]) -> str:
    if os.path.isfile(path):  # noqa: PTH113  (never raises; and a pipe can be read only once)
        with suppress(InputError):  # whoever reads the file will say what is wrong
            return peek(read_blocks(Path(path)))[0]
    return ""


def _bounded(lines: Iterator[tuple[int, str]], source: str) -> Iterator[tuple[int, str]]:
    size = 0
    for count, (line, text) in enumerate(lines, 1):
        size += len(text)
        if count > MAX_MATRIX_LINES or size > MAX_HELD_TEXT:
            limit = f"{MAX_MATRIX_LINES:,} lines or {MAX_HELD_TEXT:,} characters"
            raise InputError(f"the profile is longer than the limit of {limit}", source, line)
        yield line, text
