"""Recognising a profile or alignment, and reading it as a protein."""

import os
import re
import warnings
from itertools import chain, islice
from pathlib import Path, PurePath

from segmenter.errors import InputError, InputWarning
from segmenter.io import compression
from segmenter.io.profiles import alignments, matrices
from segmenter.io.profiles.scoring import scores_of_alignment
from segmenter.io.residues import MAX_RESIDUES, TOO_LONG
from segmenter.io.text import Source, read_lines, source_name
from segmenter.records import Protein

ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".afasta", ".aln", ".msa")

_OPENING_LINES = 30
_MATRIX_READERS = {"pssm": matrices.read_pssm, "mtx": matrices.read_mtx, "hhm": matrices.read_hhm}
_ALIGNMENT_READERS = {
    "a3m": alignments.read_a3m,
    "aligned-fasta": alignments.read_aligned_fasta,
    "stockholm": alignments.read_stockholm,
}
_MTX_OPENING = re.compile(r"[0-9]{1,9}\n[A-Za-z*]+(\n[-+.0-9eE]+){2}")


def split_suffix(name: str | PurePath) -> tuple[PurePath, str]:
    """`set/1abc.A3M.gz` gives `set/1abc` and `.a3m`."""
    path = PurePath(name)
    if path.suffix.lower() in compression.SUFFIXES:
        path = path.parent / path.stem
    return path.parent / path.stem, path.suffix.lower()


def profile_format(path: str | os.PathLike[str]) -> str | None:
    """The format of a file that is one protein's profile or alignment, or None for a file of sequences.

    Aligned FASTA looks like any FASTA, so it counts only under a name such as `.a3m` or `.afa`.
    """
    if not os.path.isfile(path):  # noqa: PTH113  (never raises; and a pipe can be read only once)
        return None
    try:
        opening = [text for _, text in islice(read_lines(Path(path)), _OPENING_LINES)]
    except InputError:
        return None  # the sequence reader will say what is wrong
    suffix = split_suffix(Path(path))[1]
    found = _recognise(opening, suffix)
    return None if found == "aligned-fasta" and suffix not in ALIGNMENT_SUFFIXES else found


def read_profile(path: Source) -> Protein:
    """Read a PSSM, .mtx, .hhm, A3M, Stockholm or aligned FASTA file as its query, with `profile` set.

    The profile has shape (L, 20): log-odds scores on PSI-BLAST's scale, in the order ARNDCQEGHILKMFPSTWYV.
    """
    source = source_name(path)
    base, suffix = split_suffix(source)
    lines = read_lines(path)
    opening = list(islice(lines, _OPENING_LINES))
    texts = [text for _, text in opening]
    found = _recognise(texts, suffix)
    if found is None:
        raise InputError(_why_unrecognised(texts), source)

    alignment: alignments.Alignment = ()
    if found in _MATRIX_READERS:
        sequence, scores, header = _MATRIX_READERS[found](chain(opening, lines), source)
        sequence = sequence.removesuffix("*")
        if not sequence:
            raise InputError("the profile has no residues", source)
        scores = scores[: len(sequence)]
    else:
        alignment = _ALIGNMENT_READERS[found](chain(opening, lines), source)
        header, sequence = alignment[0]
        if len(sequence) > MAX_RESIDUES:
            raise InputError(f"the query is {TOO_LONG}", source)
        scores = scores_of_alignment(alignments.match_columns(row) for _, row in alignment)
        if len(alignment) == 1:
            message = f"{source}: the alignment holds only its query, so the profile knows no homologues"
            warnings.warn(message, InputWarning, stacklevel=2)
    name, *description = header.split(maxsplit=1) or ["_".join(base.name.strip("<>").split())]
    return Protein(name, sequence, "".join(description), scores, alignment, source)


def _recognise(opening: list[str], suffix: str) -> str | None:
    filled = [text for line in opening if (text := line.strip("\0 \t"))]
    if any(text.upper().startswith("# STOCKHOLM") for text in filled[:1]):
        return "stockholm"
    content = [text for text in filled if text[0] not in "#;"]
    if not content:
        return None
    if content[0].startswith(">"):
        is_annotated = next(iter(content[0][1:].split()), "") in alignments.ANNOTATION_ROWS - {"Consensus"}
        return "a3m" if suffix == ".a3m" or is_annotated else "aligned-fasta"
    if content[0].startswith("HHsearch"):
        return "hhm"
    if any(
        matrices.PSSM_TITLE in text.lower() or matrices.column_order(text.split()) for text in content[:5]
    ):
        return "pssm"
    return "mtx" if _MTX_OPENING.fullmatch("\n".join(filled[:4])) else None


def _why_unrecognised(opening: list[str]) -> str:
    start = "".join(opening).strip()
    if not start:
        return "the file is empty"
    if start.startswith("PssmWithParameters"):
        return "this is a PSI-BLAST checkpoint; write the profile with -out_ascii_pssm, not -out_pssm"
    if start.startswith("HMMER"):
        return "HMMER's models are not read; give the Stockholm alignment that this one was built from"
    return "not a PSI-BLAST ASCII PSSM, nor a .mtx, .hhm, A3M, Stockholm or aligned FASTA file"
