"""Alignments as A3M rows: a capital or a dash for each residue of the query, and insertions in lower case."""

import re
import string

import numpy as np

A3M = tuple[tuple[str, str], ...]  # (header, A3M row), query first

# HH-suite's rows that describe the alignment and are no part of it.
ANNOTATION_ROWS = frozenset({"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred", "Consensus"})
ANNOTATION_ROW = re.compile(rf"\s*({'|'.join(sorted(ANNOTATION_ROWS))})(\s|$)")

INSERTIONS = (string.ascii_lowercase + ".").encode()
_MATCH_COLUMN = re.compile(r"([A-Z*-])")
_CASE_BIT = 32


def match_columns(row: str) -> str:
    return row.encode("ascii").translate(None, INSERTIONS).decode("ascii")


def split_at_matches(row: str) -> list[str]:
    """Insertions and match columns by turns."""
    return _MATCH_COLUMN.split(row.replace(".", ""))


def from_columns(texts: list[str]) -> list[str]:
    """Rows of one length: whatever faces a gap in the query becomes an insertion."""
    rows = [text.upper().replace(".", "-") for text in texts]
    if "-" not in rows[0]:
        return rows
    is_match = np.frombuffer(rows[0].encode("ascii"), dtype=np.uint8) != ord("-")
    to_lower = np.where(is_match, 0, _CASE_BIT).astype(np.uint8)
    for index, row in enumerate(rows):
        codes = np.frombuffer(row.encode("ascii"), dtype=np.uint8)
        rows[index] = (codes | to_lower)[is_match | (codes >= ord("A"))].tobytes().decode("ascii")
    return rows


def on_query_columns(rows: list[str]) -> list[str]:
    """Give each of the query's residues a match column, and nothing else one."""
    if "-" not in rows[0] and rows[0] == rows[0].upper():
        return rows
    query = _MATCH_COLUMN.split(rows[0])  # insertions and match columns by turns
    moved = [rows[0].upper().replace("-", "")]
    changes = [(index, ours) for index, ours in enumerate(query) if ours == "-" or ours.islower()]
    for row in rows[1:]:
        pieces = _MATCH_COLUMN.split(row)
        for index, ours in changes:
            if ours == "-":
                pieces[index] = pieces[index].strip("-*").lower()
            else:
                pieces[index] += "-" * len(ours)
        moved.append("".join(pieces))
    return moved
