"""Proteins in GenBank, EMBL and UniProt text entries, parsed by Biopython one entry at a time."""

import re
import warnings
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.residues import COMMENT_MARKS

ENTRY_START = re.compile(r"^(LOCUS  |ID   )", re.MULTILINE)

_MAX_ENTRY_TEXT = 50_000_000  # without bases; a human chromosome's annotation fits
_NO_START = "the entry does not start with a LOCUS or ID line"
_PROTEIN_LENGTH = re.compile(r"\s(\d{1,12}) aa\b", re.IGNORECASE)
_SEQUENCE_START = ("ORIGIN", "SQ   ")
_CODING_FEATURE = ("     CDS  ", "FT   CDS  ")


def read_flat_file(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Entry]:
    """One record per protein entry, and one per CDS feature of a nucleotide entry."""
    kept: list[str] = []
    first_line = size = stray_line = 0
    in_bases = False
    for number, line in lines:
        line = line.replace("\u00a0", " ")
        if ENTRY_START.match(line):
            if kept:
                break
            first_line, size, stray_line, in_bases = number, 0, 0, False
        elif not kept:
            if line.startswith(">"):
                raise InputError("FASTA follows a GenBank or UniProt entry; use separate files", name, number)
            # A release file opens with a banner, but text that ends in // was meant as an entry.
            if stray_line and line.startswith("//"):
                yield Entry("", "", stray_line, _NO_START)
                stray_line = 0
            elif line.strip() and not line.startswith(("//", *COMMENT_MARKS)):
                stray_line = stray_line or number
            continue
        if line.startswith("//"):
            yield from _parse(kept, first_line)
            kept = []
        elif not in_bases:
            kept.append(line)
            size += len(line) + 1
            if size > _MAX_ENTRY_TEXT:
                raise InputError("the entry is too large; give its proteins as FASTA", name, first_line)
            in_bases = line.startswith(_SEQUENCE_START) and not _PROTEIN_LENGTH.search(kept[0])
    if kept:
        raise InputError("the entry has no closing //, so the file is truncated", name, first_line)
    if stray_line:
        yield Entry("", "", stray_line, _NO_START)


def _parse(lines: list[str], first_line: int) -> Iterator[Entry]:
    from Bio import SeqIO

    label = "".join(lines[0].split()[1:2]).rstrip(";")
    declared = _PROTEIN_LENGTH.search(lines[0])
    dialect = "genbank" if lines[0].startswith("LOCUS") else "swiss" if declared else "embl"
    text = "".join(f"{line}\n" for line in lines if line.strip()) + "//\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            record = SeqIO.read(StringIO(text), dialect)
        sequence = str(record.seq) if declared else ""
    except Exception as error:  # Biopython fails on malformed entries in many ways, assertions included
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        yield Entry(label, "", first_line, f"the entry is malformed ({cause})")
        return

    if not declared:
        starts = [first_line + index for index, line in enumerate(lines) if line.startswith(_CODING_FEATURE)]
        yield from _coding_features(record, starts, first_line)
    elif len(sequence) != int(declared[1]):
        yield Entry(
            record.id, "", first_line, f"the entry declares {declared[1]} residues but has {len(sequence)}"
        )
    else:
        yield Entry(f"{record.id} {record.description}", sequence, first_line)


def _coding_features(record: Any, starts: list[int], first_line: int) -> Iterator[Entry]:
    features = [feature.qualifiers for feature in record.features if feature.type == "CDS"]
    if not features:
        yield Entry(record.id, "", first_line, "a nucleotide entry with no CDS feature")
    if len(starts) != len(features):
        starts = [first_line] * len(features)
    for count, (qualifiers, line) in enumerate(zip(features, starts, strict=True), 1):
        name = _qualifier(qualifiers, "protein_id", "locus_tag", "gene") or f"{record.id}_cds{count}"
        header = f"{name} {_qualifier(qualifiers, 'product')}"
        translation = _qualifier(qualifiers, "translation")
        yield Entry(header, translation, line, "" if translation else "the CDS feature has no /translation")


def _qualifier(qualifiers: dict[str, list[str]], *keys: str) -> str:
    return next((qualifiers[key][0] for key in keys if qualifiers.get(key)), "")
