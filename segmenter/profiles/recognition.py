"""Telling a profile or an alignment from the start of its text."""

import re
from itertools import islice, takewhile

from segmenter.errors import InputError
from segmenter.io.fasta import FastaRecord, first_records
from segmenter.io.text import ALIGNMENT_SUFFIXES, HEAD_SIZE, Text, peek, split_suffix
from segmenter.profiles import matrices
from segmenter.profiles.alignments import ANNOTATION_ROW, match_columns
from segmenter.profiles.layouts import CHAIN_LENGTHS, CLUSTAL_TITLE, JOINED_QUERIES, keyed_rows

_OPENING_LINES = 30
_MTX_OPENING = re.compile(r"[0-9]{1,9}\n[A-Za-z*]+(\n[-+.0-9eE]+){2}")
_ROW = re.compile(r"[A-Za-z.*~-]+")
_END_OF_ENTRY = re.compile(r"\n\0(?!\0)")  # a run of NULs is what a crash leaves in a file
_SEARCH_HIT = re.compile(r"\S+(\t[-+.\deE]+){9}\s*")  # MMseqs2's score, identity, E-value and ranges
_KEY = re.compile(r"(-?\d+(\.0)?)?")
_ROWS_TO_JUDGE = 100
_INNER_INSERTION = re.compile(r"[A-Z-]\.*+[a-z][a-z.]*+[A-Z-]")


def recognise(text: Text) -> str | None:
    """The layout of a profile or an alignment, or None for any other text.

    "fasta" and "table" may be one alignment or separate proteins. Any other answer rests on the file's
    suffix, or on something in its text that separate proteins could not give.
    """
    head, suffix = text.head, split_suffix(text.name)[1]
    stripped = (line.strip("\0 \t") for line in head.split("\n"))
    filled = list(islice(filter(None, stripped), _OPENING_LINES))
    if any(line.upper().startswith("# STOCKHOLM") for line in filled[:1]):
        return "stockholm"
    content = [line for line in filled if line[0] not in "#;"]
    if not content:
        return None
    if content[0].startswith(">"):
        if suffix == ".a3m" or _is_a3m(head):
            return "a3m"
        rows = first_rows(head) if suffix in ALIGNMENT_SUFFIXES else []
        could_be_aligned = len(set(map(len, rows))) == 1 or _has_gaps(rows) or not "".join(rows).isupper()
        return "aligned-fasta" if suffix in ALIGNMENT_SUFFIXES and could_be_aligned else "fasta"
    if content[0].startswith("HHsearch"):
        return "hhm"
    if CLUSTAL_TITLE.match(content[0]) and not any(line.startswith(">") for line in content):
        return "clustal"
    opening = content[:5]
    if any(matrices.PSSM_TITLE in line.lower() or matrices.column_order(line.split()) for line in opening):
        return "pssm"
    if _MTX_OPENING.fullmatch("\n".join(filled[:4])):
        return "mtx"
    return _keyed_table(head, suffix) if "key" in head[:4096].lower() else None


def first_rows(head: str) -> list[str]:
    return [record.letters() for record in first_records(head) if record.header is not None]


def are_gapped(rows: list[str]) -> bool:
    return line_up(rows) and _has_gaps(rows)


def line_up(rows: list[str]) -> bool:
    """As the rows of an alignment do, but also mutants, and peptides of one length."""
    widths = {len(match_columns(row)) if row.isascii() else 0 for row in rows}
    return len(rows) > 1 and (len(set(map(len, rows))) == 1 or (len(widths) == 1 and widths != {0}))


def _has_gaps(rows: list[str]) -> bool:
    """A dash in the same place in every row may be a stop or an end group, and so may a lone dot."""
    places = {tuple(gap.span() for gap in re.finditer(r"[-~]+|\.{2,}", row)) for row in rows}
    return len(places) > 1


def _keyed_table(head: str, suffix: str) -> str | None:
    """Boltz's alignment is evident from a gap, or from -1, the key of a row that has no partner."""
    try:
        table = list(islice(keyed_rows(peek(iter([(1, head)]))), _ROWS_TO_JUDGE))
    except InputError:  # the reader of ordinary tables says what is wrong
        return None
    if len(head) >= HEAD_SIZE:
        table = table[:-1] or table  # the last row may be cut
    keys, rows = [key for _, key, _ in table], [row for _, _, row in table]
    if not table or not all(map(_KEY.fullmatch, keys)):
        return None
    if {"-1", "-1.0"} & set(keys) or suffix in ALIGNMENT_SUFFIXES or are_gapped(rows):
        return "boltz"
    return "table" if line_up(rows) else None


def _is_a3m(head: str) -> bool:
    if _END_OF_ENTRY.search(head):
        return True
    records = [record for record in first_records(head) if record.header is not None]
    if not records:
        return False
    # A comment such as "#2024 11" looks like ColabFold's first line, but has no tab and fits no sequence.
    stated = CHAIN_LENGTHS.search(head)
    if stated and ("\t" in stated[0] or "," in stated[0] or int(stated[1]) == len(records[0].letters())):
        return True
    headers = [record.header or "" for record in records]
    annotation = ANNOTATION_ROW.match(headers[0])
    if (annotation and annotation[1] != "Consensus") or JOINED_QUERIES.fullmatch(headers[0]):
        return True
    rows = list(takewhile(_ROW.fullmatch, map(FastaRecord.letters, records)))
    if len(rows) < 2 or not rows[0].isupper():
        return False
    width = len(match_columns(rows[0]))
    fitting = list(takewhile(lambda row: len(match_columns(row)) == width, rows))
    # Masked proteins have lower case too, and two of them may have as many capitals by chance.
    if len(fitting) < min(len(records), 3):
        return False
    # Lower case alone is no evidence, since people write a tag or a linker so.
    has_insertions = any(len(row) != len(rows[0]) and _INNER_INSERTION.search(row) for row in fitting)
    is_hit = _SEARCH_HIT.fullmatch(headers[1]) is not None
    return is_hit or (has_insertions and _has_gaps([match_columns(row) for row in fitting]))
