"""Which of a table's columns hold the id, the sequence, the description and the kind of molecule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from segmenter.errors import InputError

# Headings are compared without case, punctuation or a remark in brackets. An earlier pattern wins.
_SEQUENCE = (
    r"(protein|prot|aa|aminoacids?|peptide)seq(uence)?s?|seq(uence)?(aa|protein)|translation",
    r"seq(uence)?s?",
    r"peptides?|aminoacids",
    r"(?!.*(dna|rna|nt|nucleotide|cds|con))\w+seq(uence)?",
)
_ID = (
    r"ids?|identifier",
    r"(seq|sequence|protein|prot|uniprot|entry|chain)id",
    r"entry|accession|acc|uniprot",
    r"(seq|sequence|protein|entry)?name|header",
    r"protein|gene|genename|geneid|locustag|label|construct|variant|\w+(id|name)",
)
_DESCRIPTION = (r"description|desc|product|proteinnames",)
_MOLECULE = (r"(mol|molecule|entity|polymer|chain|seq|sequence)(type|kind)", r"type|kind|molecule")


class Headings(NamedTuple):
    """Column indices."""

    sequence: int
    id: int | None
    description: int | None = None
    molecule: int | None = None


def sequence_columns(headings: Sequence[str]) -> list[int]:
    """The columns whose headings say best that they hold sequences."""
    return _matching(_SEQUENCE, headings)


def heading_score(cells: Sequence[str]) -> int:
    """0 for a row that names no column of sequences, and more the less it could be a mere title."""
    if not sequence_columns(cells):
        return 0
    return 1 + (sum(map(bool, cells)) > 1) + bool(_matching(_ID, cells))


def find_headings(headings: Sequence[str]) -> Headings:
    """Raises InputError, with no place, unless exactly one column is that of the sequences."""
    sequences = sequence_columns(headings)
    if not sequences:
        listed = ", ".join(repr(heading[:30]) for heading in headings[:12])
        raise InputError(f"no column is named 'sequence' (found {listed or 'none'})")
    if len(sequences) > 1:
        first, second = (headings[index][:50] for index in sequences[:2])
        raise InputError(
            f"the sequences could be those of the column {first!r} or of {second!r}; keep one of the two"
        )
    others = ["" if index in sequences else heading for index, heading in enumerate(headings)]
    found = (next(iter(_matching(patterns, others)), None) for patterns in (_ID, _DESCRIPTION, _MOLECULE))
    return Headings(sequences[0], *found)


def _matching(patterns: tuple[str, ...], headings: Sequence[str]) -> list[int]:
    plain = [re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", heading[:100].lower()) for heading in headings]
    for pattern in patterns:
        if found := [index for index, heading in enumerate(plain) if re.fullmatch(pattern, heading)]:
            return found
    return []
