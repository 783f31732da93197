"""A3M, aligned FASTA and Stockholm, each brought to A3M rows on the query's columns."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from segmenter.errors import InputError

Lines = Iterator[tuple[int, str]]
Alignment = tuple[tuple[str, str], ...]  # (header, A3M row), query first

# HH-suite's rows that describe the alignment and are no part of it.
ANNOTATION_ROWS = frozenset({"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred", "Consensus"})

_INSERTIONS = (string.ascii_lowercase + ".").encode()
_STRAY = re.compile(r"[^A-Za-z.*~-]")
_COMPLEX = re.compile(r"#\d+(,\d+)+\s")  # ColabFold's first line: the length of each chain
_MATCH_COLUMN = re.compile(r"([A-Z*-])")
_CASE_BIT = 32


@dataclass
class _Row:
    header: str
    line: int
    pieces: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return next(iter(self.header.split()), "the row")

    def add(self, text: str, source: str, line: int) -> None:
        text = "".join(text.split())
        if stray := _STRAY.search(text):
            raise InputError(
                f"{self.name} has {stray[0]!r}, which is neither a residue nor a gap", source, line
            )
        self.pieces.append(text.replace("~", "-"))


def match_columns(row: str) -> str:
    return row.encode("ascii").translate(None, _INSERTIONS).decode("ascii")


def read_a3m(lines: Lines, source: str) -> Alignment:
    """Lower case marks an insertion."""
    return _read_fasta(lines, source, case_matters=True)


def read_aligned_fasta(lines: Lines, source: str) -> Alignment:
    """Rows of one length in any case, or else A3M under another name."""
    return _read_fasta(lines, source, case_matters=False)


def read_stockholm(lines: Lines, source: str) -> Alignment:
    rows: dict[str, _Row] = {}
    descriptions: dict[str, str] = {}
    line = 0
    for line, text in lines:
        words = text.split(maxsplit=3)
        if words == ["//"]:
            break
        if len(words) == 4 and (words[0], words[2]) == ("#=GS", "DE"):
            descriptions.setdefault(words[1], words[3].strip())
        elif words and not words[0].startswith("#"):
            rows.setdefault(words[0], _Row(words[0], line)).add("".join(words[1:]), source, line)
    else:
        raise InputError("the alignment has no closing '//'; is the file cut short?", source, line)
    for line, text in lines:
        if text.strip():
            raise InputError("a second alignment starts here; keep one in a file", source, line)
    for name in descriptions.keys() & rows.keys():
        rows[name].header += f" {descriptions[name]}"
    members, texts = _members(list(rows.values()), source)
    _require_equal(members, [len(text) for text in texts], "columns", source)
    return _named(members, _from_columns(texts))


def _read_fasta(lines: Lines, source: str, case_matters: bool) -> Alignment:
    rows: list[_Row] = []
    for line, text in lines:
        text = text.replace("\0", "").strip()  # MMseqs2 and ffindex end each entry with NUL
        if text.startswith(">"):
            rows.append(_Row(text[1:].strip(), line))
        elif not rows and _COMPLEX.match(text):
            raise InputError(
                "this alignment joins the chains of a complex; give one for each chain", source, line
            )
        elif rows and text and text[0] not in "#;" and rows[-1].name not in ANNOTATION_ROWS:
            rows[-1].add(text, source, line)
    members, texts = _members(rows, source)
    if texts[0].endswith("*"):
        texts = [text.removesuffix("*") for text in texts]

    lengths = [len(text) for text in texts]
    widths = [len(match_columns(text)) for text in texts]
    has_plain_query = texts[0] == texts[0].upper()
    is_a3m = len(set(widths)) == 1 and widths[0] > 0
    # Where rows line up, the query's own lower-case residues can keep what is aligned to them.
    if len(set(lengths)) == 1 and not (has_plain_query and (is_a3m or case_matters)):
        return _named(members, _from_columns(texts))
    if not is_a3m and not (case_matters and widths[0]):
        advice = "; a profile needs aligned sequences"
        _require_equal(members, lengths, "columns", source, advice)
    _require_equal(members, widths, "match columns", source)
    return _named(members, _from_a3m([text.replace(".", "") for text in texts]))


def _members(rows: list[_Row], source: str) -> tuple[list[_Row], list[str]]:
    members = [row for row in rows if row.name not in ANNOTATION_ROWS]
    if not members:
        raise InputError("the alignment has no sequences", source)
    texts = ["".join(row.pieces) for row in members]
    if not texts[0].strip("-.*"):
        raise InputError(f"the query, {members[0].name}, has no residues", source, members[0].line)
    return members, texts


def _require_equal(rows: list[_Row], sizes: list[int], unit: str, source: str, advice: str = "") -> None:
    for row, size in zip(rows, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{row.name} has {size} {unit} but the query has {sizes[0]}{advice}", source, row.line
            )


def _named(rows: list[_Row], texts: list[str]) -> Alignment:
    return tuple((row.header, text) for row, text in zip(rows, texts, strict=True))


def _from_columns(texts: list[str]) -> list[str]:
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


def _from_a3m(rows: list[str]) -> list[str]:
    """Give each of the query's residues a match column, and nothing else one."""
    if "-" not in rows[0] and rows[0] == rows[0].upper():
        return rows
    query = _MATCH_COLUMN.split(rows[0])  # insertions and match columns by turns
    moved = [rows[0].upper().replace("-", "")]
    for row in rows[1:]:
        pieces = _MATCH_COLUMN.split(row)
        for index, ours in enumerate(query):
            if ours == "-":
                pieces[index] = pieces[index].strip("-*").lower()
            elif ours.islower():
                pieces[index] += "-" * len(ours)
        moved.append("".join(pieces))
    return moved
