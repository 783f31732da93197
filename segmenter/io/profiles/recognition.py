"""Telling a profile or an alignment from the start of its text."""

import re
from itertools import islice, takewhile
from pathlib import PurePath

from segmenter.io import compression
from segmenter.io.fasta import FastaRecord, first_records
from segmenter.io.profiles import matrices
from segmenter.io.profiles.layouts import CHAIN_LENGTHS, CLUSTAL_TITLE, JOINED_QUERIES
from segmenter.profiles.a3m import ANNOTATION_ROW, match_columns

ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".afasta", ".aln", ".msa")
MATRIX_SUFFIXES = (".pssm", ".mtx", ".hhm")

_OPENING_LINES = 30
_MTX_OPENING = re.compile(r"[0-9]{1,9}\n[A-Za-z*]+(\n[-+.0-9eE]+){2}")
_ROW = re.compile(r"[A-Za-z.*~-]+")
_END_OF_ENTRY = re.compile(r"\n\0(?!\0)")  # a run of NULs is what a crash leaves in a file
_SEARCH_HIT = re.compile(r"\S+(\t[-+.\deE]+){9}\s*")  # MMseqs2's score, identity, E-value and ranges
_NOT_READ = (
    (r"PssmWithParameters", "a PSI-BLAST checkpoint; write the profile with -out_ascii_pssm, not -out_pssm"),
    (
        r"HMMER\d",
        "a model of HMMER's, which is not read; give the Stockholm alignment that it was built from",
    ),
    (
        r"(Query profile of sequence|Pos\s+Cns\s+A\s+C\s)",
        "a PSSM from MMseqs2's profile2pssm, which holds a consensus in place of the query; "
        "give the alignment (mmseqs result2msa), or use --database",
    ),
    (r"Query\s+\S.*\nMatch_columns", "a list of HH-suite's hits; give the alignment, written with -oa3m"),
    (r"(T?BLAST[PNX]|PSIBLAST) \d", "a BLAST report; give the profile, written with -out_ascii_pssm"),
    (r"# (jackhmmer|phmmer|hmmsearch) ::", "a HMMER report; give the alignment, written with -A"),
    (
        r"(?i:#NEXUS|#MEGA\b)|!!AA_MULTIPLE_ALIGNMENT|PileUp\b|.*\bMSF: +\d|\d+ +\d+ *\n[A-Za-z]",
        "an alignment in NEXUS, MEGA, MSF or PHYLIP, which are not read; save it as FASTA or Clustal",
    ),
)


def split_suffix(name: str | PurePath) -> tuple[PurePath, str]:
    """`set/1abc.A3M.gz` gives `set/1abc` and `.a3m`."""
    path = PurePath(name)
    if path.suffix.lower() in compression.SUFFIXES:
        path = path.parent / path.stem
    return path.parent / path.stem, path.suffix.lower()


def recognise(head: str, suffix: str) -> str | None:
    """The format of a text that starts with `head`; "fasta" may be an alignment or separate proteins.

    Rows of one length with no insertions could be either, and only there does the suffix count.
    """
    stripped = (line.strip("\0 \t") for line in head.split("\n"))
    filled = list(islice(filter(None, stripped), _OPENING_LINES))
    if any(text.upper().startswith("# STOCKHOLM") for text in filled[:1]):
        return "stockholm"
    content = [text for text in filled if text[0] not in "#;"]
    if not content:
        return None
    if content[0].startswith(">"):
        if suffix == ".a3m" or _is_a3m(head):
            return "a3m"
        could_be_aligned = suffix in ALIGNMENT_SUFFIXES and (
            len(set(map(len, _rows(head)))) == 1 or has_gaps(head) or not "".join(_rows(head)).isupper()
        )
        return "aligned-fasta" if could_be_aligned else "fasta"
    if content[0].startswith("HHsearch"):
        return "hhm"
    if CLUSTAL_TITLE.match(content[0]) and not any(text.startswith(">") for text in content):
        return "clustal"
    if any(
        matrices.PSSM_TITLE in text.lower() or matrices.column_order(text.split()) for text in content[:5]
    ):
        return "pssm"
    return "mtx" if _MTX_OPENING.fullmatch("\n".join(filled[:4])) else None


def has_even_rows(head: str) -> bool:
    """Whether FASTA starts with several rows of one length."""
    lengths = [len(row) for row in _rows(head)]
    return len(lengths) > 1 and len(set(lengths)) == 1


def has_gaps(head: str) -> bool:
    return any("-" in row or "." in row[:-1] for row in _rows(head))


def why_not_read(head: str) -> str | None:
    """For the look-alikes of profiles and alignments that other programs write."""
    start = head.lstrip("\0 \t\n")[:2000]
    if start.startswith(">"):
        return None
    return next((f"this is {kind}" for signature, kind in _NOT_READ if re.match(signature, start)), None)


def _is_a3m(head: str) -> bool:
    if CHAIN_LENGTHS.search(head) or _END_OF_ENTRY.search(head):
        return True
    records = [record for record in first_records(head) if record.header is not None]
    if not records:
        return False
    headers = [record.header or "" for record in records]
    if ANNOTATION_ROW.match(headers[0]) and not headers[0].lstrip().startswith("Consensus"):
        return True
    if JOINED_QUERIES.fullmatch(headers[0]):
        return True
    rows = list(takewhile(_ROW.fullmatch, map(_row, records)))
    if len(rows) < 2 or not rows[0].isupper():
        return False
    width = len(match_columns(rows[0]))
    fitting = list(takewhile(lambda row: len(match_columns(row)) == width, rows))
    # Masked proteins have lower case too, and two of them may have as many capitals by chance.
    if len(fitting) < min(len(records), 3):
        return False
    has_insertions = any(len(row) != len(rows[0]) and row != row.upper() for row in fitting)
    return has_insertions or bool(_SEARCH_HIT.fullmatch(headers[1]))


def _rows(head: str) -> list[str]:
    return [_row(record) for record in first_records(head) if record.header is not None]


def _row(record: FastaRecord) -> str:
    return "".join("".join(text for _, text in record.rows()).split())
