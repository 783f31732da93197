"""Cutting FASTA into records: the one parser under sequences, alignments and labelled data.

Biopython's reader gives no line numbers and holds a record of any size, so it is not used here.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.limits import MAX_RECORD_TEXT
from segmenter.io.residues import COMMENT_MARKS
from segmenter.io.text import HEAD_SIZE

CONTENT = re.compile(r"^[^\S\n]*+[^\s;#]", re.MULTILINE)  # a line that is neither blank nor a comment

_NO_NAME = re.compile(r"\s*|[A-Z]{12,}|[a-z]{20,}")  # after a stray > among residues
_LONG_FILLER = 50_000  # characters of blank or comment lines that are not worth holding
_PIR_HEADER = re.compile(r"(P1|F1|D[LC]|R[LC]|N[13]|XX);")
_PIR_REMARK = re.compile(r"^[A-Z];.*", re.MULTILINE)
_SHORTEST_WRAP = 40
_RECORDS_TO_JUDGE = 100
_Header = tuple[str, int, bool]  # its text, its line, and whether it is glued


class FastaRecord(NamedTuple):
    """A header and the text under it, not yet interpreted."""

    header: str | None  # without its >; None for the text above the first header
    text: str  # the lines as they are, with blank lines and comments
    line: int  # of the header, or else of the text
    glued: bool = False  # the header began in the middle of a line
    too_long: bool = False  # the text is past MAX_RECORD_TEXT, and was dropped

    def rows(self) -> list[tuple[int, str]]:
        """The numbered lines that are neither empty nor comments. A line of blanks is kept."""
        lines = enumerate(self.text.split("\n"), self.line + (self.header is not None))
        return [(line, text) for line, text in lines if text and not text.lstrip().startswith(COMMENT_MARKS)]

    def letters(self) -> str:
        """Those lines joined, without any blanks."""
        return "".join(word for _, text in self.rows() for word in text.split())


def split_fasta(blocks: Iterable[tuple[int, str]]) -> Iterator[FastaRecord]:
    """The records in `blocks`, which are runs of whole lines as `read_blocks` gives them.

    A record is yielded only once its end has been seen, so a truncated file never gives half a chain. Text
    above the first header, unless it is blank, comes first as a record with no header.
    """
    header: str | None = None
    pieces: list[str] = []
    line, glued, size = 1, False, 0
    for number, text, following in _cut_at_headers(blocks):
        if header is None and not size:
            line, text = number, "" if _is_filler(text) else text
        if text and size <= MAX_RECORD_TEXT and not (len(text) > _LONG_FILLER and text.isspace()):
            pieces.append(text)
            if (size := size + len(text)) > MAX_RECORD_TEXT:
                yield FastaRecord(header, "", line, glued, too_long=True)
        if following:
            if size <= MAX_RECORD_TEXT and (size or header is not None):
                yield FastaRecord(header, "".join(pieces), line, glued)
            (header, line, glued), pieces, size = following, [], 0


def first_records(head: str) -> list[FastaRecord]:
    """The whole records at the start of a text, as `peek` gives it, from which to judge the rest."""
    records = list(islice(split_fasta([(1, head)]), _RECORDS_TO_JUDGE))
    return records[:-1] if len(head) >= HEAD_SIZE and len(records) > 1 else records


def without_pir_title(record: FastaRecord) -> FastaRecord:
    """A PIR (NBRF) record as plain FASTA, with its title as the description. Any other is left as it is.

    Raises InputError where the line under the header could be a title or residues.
    """
    if record.header is None or not _PIR_HEADER.match(record.header):
        return record
    title, _, rest = record.text.partition("\n")
    rest = _PIR_REMARK.sub("", rest)
    body = rest.split()
    if not body and re.fullmatch(r"[A-Z.-]*\*?\s*", title):
        return record
    word = title.strip()
    if body and re.fullmatch(r"[A-Z-]+|[a-z-]{40,}", word):
        is_wrapped = _SHORTEST_WRAP <= len(word) >= len(body[0].rstrip("*"))
        if is_wrapped or not body[-1].endswith("*"):
            raise InputError(
                f"line {record.line + 1} is a title if this is PIR, and residues if it is FASTA; "
                f"for PIR, reword the title and end the sequence with *, and for FASTA remove "
                f"{record.header[:3]!r} from the header",
                line=record.line,
            )
    return record._replace(header=f"{record.header[3:]} {word}", text=f"\n{rest}")


def _is_filler(text: str) -> bool:
    return not text or text.isspace() or (len(text) > _LONG_FILLER and not CONTENT.search(text))


def _cut_at_headers(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, _Header | None]]:
    """Each stretch of text with its line, and the header that ends it unless the block ends first."""
    seen_header = False
    for number, block in blocks:
        taken = searched = 0
        while (mark := block.find(">", searched)) >= 0:
            start = block.rfind("\n", 0, mark) + 1
            searched = block.index("\n", mark) + 1
            header = block[mark + 1 : searched - 1]
            before = block[start:mark].strip()
            glued = bool(before.strip("\0"))  # MMseqs2 and ffindex end each alignment with NUL
            # Joining a file that has no final line end to another glues a header to a sequence line.
            if glued and (not seen_header or before.startswith(COMMENT_MARKS) or _NO_NAME.fullmatch(header)):
                continue
            seen_header = True
            line = number + block.count("\n", taken, mark)
            yield number, block[taken : mark if before else start], (header, line, glued)
            number, taken = line + 1, searched
        yield number, block[taken:], None
    yield 0, "", ("", 0, False)  # ends the last record
