"""Proteins in GenBank, EMBL and UniProt text entries, parsed by Biopython one entry at a time."""

import re
import warnings
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import dropwhile, pairwise
from typing import Any

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.limits import MAX_ENTRY_LINES, MAX_ENTRY_TEXT
from segmenter.io.residues import COMMENT_MARKS
from segmenter.io.text import as_one_word

# A table's heading may be "ID" or "LOCUS" too, but no number follows it.
ENTRY_START = re.compile(r"^(LOCUS[ \t].*(\d|bp|aa)|ID   .*[;\d])", re.MULTILINE)

_NO_START = "the entry does not start with a LOCUS or ID line"
_PROTEIN_LENGTH = re.compile(r"(?<!\d)(\d++) aa\b", re.IGNORECASE)  # a long name may run into it
_FEATURES = re.compile(r"FEATURES|FT   ")
_ACCESSION = re.compile(r"(?:VERSION|ACCESSION|AC) +([^\s;.][^\s;]*)")
_SEQUENCE_START = ("ORIGIN", "SQ   ")
_CODING_FEATURE = re.compile(r"(FT)? {1,8}CDS\s")
_NO_QUALIFIER = re.compile(r"(FT)? {1,8}[\w'-]+\s+\S|(ORIGIN|BASE COUNT|CONTIG|WGS|TSA|TLS|XX|SQ|CO)(\s|$)")
_PROTEIN_LOCUS = "LOCUS       entry                      1 aa            linear   UNK 01-JAN-2000"
_PROTEIN_ID = "ID   entry; SV 1; linear; protein; PRT; UNC; 1 AA."
_PLAIN_START = (
    "LOCUS       entry                      3 bp    DNA     linear   UNK 01-JAN-2000",
    "FEATURES             Location/Qualifiers",
    "     CDS             1..3",
)


def read_flat_file(lines: Iterable[tuple[int, str]]) -> Iterator[Entry]:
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
                raise InputError("FASTA follows a GenBank or UniProt entry; use separate files", line=number)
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
                raise InputError(reason, line=first_line)
            in_bases = line.startswith(_SEQUENCE_START) and not _PROTEIN_LENGTH.search(kept[0])
    if kept:
        raise InputError("the entry has no closing //, so the file is truncated", line=first_line)
    if stray_line:
        yield Entry("", "", stray_line, _NO_START)


def _parse(lines: list[str], first_line: int) -> Iterator[Entry]:
    label = "".join(lines[0].split()[1:2]).rstrip(";")
    if declared := _PROTEIN_LENGTH.search(lines[0]):
        yield _protein_entry(lines, label, declared[1], first_line)
        return
    label = _accession(lines) or label
    count = 0
    for count, (offset, qualifiers) in enumerate(_coding_features(lines), 1):
        yield _translation(qualifiers, f"{label}_cds{count}", first_line + offset)
    if not count:
        yield Entry(label, "", first_line, "a nucleotide entry with no CDS feature")


def _protein_entry(lines: list[str], label: str, declared: str, first_line: int) -> Entry:
    try:
        if lines[0].startswith("LOCUS"):
            record = _record([_PROTEIN_LOCUS, *lines[1:]], "genbank")
        elif "; SV " in lines[0] or any(line.startswith("XX") for line in lines):  # UniProt has neither
            # Each patent office has its own ID line and its own fields.
            kept = [line for line in lines if line.startswith(("DE ", "SQ ", " "))]
            record, label = _record([_PROTEIN_ID, *kept], "embl"), _accession(lines) or label
        else:
            record = _record(lines, "swiss")
    except InputError as error:
        return Entry(label, "", first_line, error.reason)
    name = label if record.id in ("entry", "entry.1") else record.id
    sequence = str(record.seq) if record.seq.defined else ""
    length = str(len(sequence))
    is_run_in = lines[0].startswith("LOCUS") and label.endswith(declared) and declared.endswith(length)
    if declared != length and not is_run_in:
        return Entry(name, "", first_line, f"the entry declares {declared[:20]} residues but has {length}")
    return Entry(f"{name} {record.description}", sequence, first_line)


def _accession(lines: list[str]) -> str:
    """With its version, where there is one."""
    found = [match for line in lines[:200] if (match := _ACCESSION.match(line))]
    if not found:
        return ""
    version = re.search(r"; SV (\d+);", lines[0])
    versioned = next((match[1] for match in found if match[0].startswith("VERSION")), "")
    return versioned or found[0][1] + (f".{version[1]}" if version else "")


def _coding_features(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each CDS feature's index in `lines`, and the lines of its qualifiers."""
    start = next((index for index, line in enumerate(lines) if _FEATURES.match(line)), len(lines))
    keys = [index for index in range(start, len(lines)) if _NO_QUALIFIER.match(lines[index])]
    for index, end in pairwise([*keys, len(lines)]):
        if _CODING_FEATURE.match(lines[index]):
            texts = (line.removeprefix("FT   ").strip() for line in lines[index + 1 : end])
            yield index, list(dropwhile(lambda text: not text.startswith("/"), filter(None, texts)))


def _translation(qualifier_lines: list[str], fallback_name: str, line: int) -> Entry:
    """Biopython gets the qualifiers in a plain entry: annotation programs and editors bend all the rest."""
    try:
        record = _record([*_PLAIN_START, *(" " * 21 + text for text in qualifier_lines), "ORIGIN"], "genbank")
    except InputError as error:
        return Entry(fallback_name, "", line, error.reason)
    found = {key: values[0] for key, values in record.features[0].qualifiers.items() if values}
    name = as_one_word(found.get("protein_id") or found.get("locus_tag") or found.get("gene", ""))
    problem = "" if found.get("translation") else "the CDS feature has no /translation"
    header = f"{name or fallback_name} {found.get('product', '')}"
    return Entry(header, found.get("translation", ""), line, problem)


def _record(lines: list[str], dialect: str) -> Any:
    from Bio import SeqIO

    text = "".join(f"{line}\n" for line in lines if line.strip()) + "//\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            return SeqIO.read(StringIO(text), dialect)
    except Exception as error:  # Biopython fails on malformed entries in many ways, assertions included
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        raise InputError(f"the entry is malformed ({cause})") from None
