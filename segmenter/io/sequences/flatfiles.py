"""Proteins in GenBank, EMBL and UniProt text entries, parsed by Biopython one entry at a time."""

import re
import warnings
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import takewhile
from typing import Any

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.limits import MAX_ENTRY_LINES, MAX_ENTRY_TEXT
from segmenter.io.residues import COMMENT_MARKS
from segmenter.io.sequences.checking import as_one_word

# A table's heading may be "ID" or "LOCUS" too, but no number follows it.
ENTRY_START = re.compile(r"^(LOCUS[ \t].*(\d|bp|aa)|ID   .*[;\d])", re.MULTILINE)

_NO_START = "the entry does not start with a LOCUS or ID line"
_PROTEIN_LENGTH = re.compile(r"(?<!\d)(\d++) aa\b", re.IGNORECASE)  # a long name may run into it
_FEATURES = re.compile(r"FEATURES|FT   ")
_ACCESSION = re.compile(r"(?:VERSION|ACCESSION|AC) +([^\s;.][^\s;]*)")
_LOCUS = "LOCUS       entry              999999999 bp    DNA     linear   UNK 01-JAN-2000"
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
            if size > MAX_ENTRY_TEXT or len(kept) > MAX_ENTRY_LINES:
                limit = f"{MAX_ENTRY_TEXT:,} characters or {MAX_ENTRY_LINES:,} lines"
                reason = f"the entry is over the limit of {limit}; give its proteins as FASTA"
                raise InputError(reason, name, first_line)
            in_bases = line.startswith(_SEQUENCE_START) and not _PROTEIN_LENGTH.search(kept[0])
    if kept:
        raise InputError("the entry has no closing //, so the file is truncated", name, first_line)
    if stray_line:
        yield Entry("", "", stray_line, _NO_START)


def _parse(lines: list[str], first_line: int) -> Iterator[Entry]:
    from Bio import SeqIO

    label = "".join(lines[0].split()[1:2]).rstrip(";")
    declared = _PROTEIN_LENGTH.search(lines[0])
    filled = [line for line in lines if line.strip()]
    dialect = "swiss" if declared and not lines[0].startswith("LOCUS") else "genbank"
    if not declared:
        label, filled = _accession(filled) or label, _features_alone(filled)
    elif dialect == "genbank":
        filled[0] = _LOCUS.replace(" bp    DNA", " aa       ")
    text = "".join(f"{line}\n" for line in filled) + "//\n"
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
        yield from _coding_features(record, label, starts, first_line)
        return
    name = label if record.id == "entry" else record.id
    is_run_in = not lines[0][declared.start() - 1].isspace() or len(declared[1]) > 6
    if declared[1] != str(len(sequence)) and not (is_run_in and declared[1].endswith(str(len(sequence)))):
        reason = f"the entry declares {declared[1][:20]} residues but has {len(sequence)}"
        yield Entry(name, "", first_line, reason)
    else:
        yield Entry(f"{name} {record.description}", sequence, first_line)


def _accession(lines: list[str]) -> str:
    """With its version, where there is one."""
    found = [match for line in lines[:200] if (match := _ACCESSION.match(line))]
    if not found:
        return ""
    version = re.search(r"; SV (\d+);", lines[0])
    versioned = next((match[1] for match in found if match[0].startswith("VERSION")), "")
    return versioned or found[0][1] + (f".{version[1]}" if version else "")


def _features_alone(lines: list[str]) -> list[str]:
    """A nucleotide entry as plain GenBank. Annotation programs and plasmid editors bend the rest of it."""
    start = next((index for index, line in enumerate(lines) if _FEATURES.match(line)), len(lines))
    table = takewhile(lambda line: line.startswith((" ", "FEATURES", "FT   ", "XX")), lines[start:])
    features = [f"  {line[2:]}" for line in table if not line.startswith(("FEATURES", "XX"))]
    return [_LOCUS, "FEATURES             Location/Qualifiers", *features, "ORIGIN"]


def _coding_features(record: Any, label: str, starts: list[int], first_line: int) -> Iterator[Entry]:
    features = [feature.qualifiers for feature in record.features if feature.type == "CDS"]
    if not features:
        yield Entry(label, "", first_line, "a nucleotide entry with no CDS feature")
    if len(starts) != len(features):
        starts = [first_line] * len(features)
    for count, (qualifiers, line) in enumerate(zip(features, starts, strict=True), 1):
        name = as_one_word(_qualifier(qualifiers, "protein_id", "locus_tag", "gene")) or f"{label}_cds{count}"
        header = f"{name} {_qualifier(qualifiers, 'product')}"
        translation = _qualifier(qualifiers, "translation")
        yield Entry(header, translation, line, "" if translation else "the CDS feature has no /translation")


def _qualifier(qualifiers: dict[str, list[str]], *keys: str) -> str:
    return next((qualifiers[key][0] for key in keys if qualifiers.get(key)), "")
