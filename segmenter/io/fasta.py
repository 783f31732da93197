"""Cutting FASTA into records.

Biopython's reader gives no line numbers and holds a record of any size, so it is not used here.
"""

import re
from collections.abc import Iterable, Iterator

from segmenter.alphabet import DSSP_STATES
from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.residues import COMMENT_MARKS, MAX_RESIDUES, TOO_LONG, clean_residues

_MAX_RECORD_TEXT = 4 * MAX_RESIDUES  # leaves room for numbering, blanks and gaps
_CONTENT = re.compile(r"^[^\S\n]*+[^\s;#]", re.MULTILINE)
_ANNOTATION_HEADER = re.compile(r"(ss_pred|ss_conf|ss_dssp|sa_dssp)(\s|$)")
_NO_NAME = re.compile(r"\s*|[A-Z]{12,}|[a-z]{20,}")  # after a stray > among residues
_PIR_HEADER = re.compile(r"[PF]1;")
_STATES = re.compile(f"[HEC]{{3,}}|[{DSSP_STATES}]{{10,}}")


def read_fasta(blocks: Iterable[tuple[int, str]], name: str) -> Iterator[Entry]:
    """A record is yielded only once its end has been seen, so a truncated file never gives half a chain."""
    current = Entry(None, "", 1)
    pieces: list[str] = []
    size = 0
    for text, following in _cut_at_headers(blocks):
        if size <= _MAX_RECORD_TEXT:
            pieces.append(text)
            size += len(text)
            if size > _MAX_RECORD_TEXT:
                yield current._replace(problem=TOO_LONG)
                pieces = []
        if following:
            if current.header is None:
                yield from _before_first_header("".join(pieces))
            elif pieces:
                yield _completed(current, "".join(pieces))
            current, pieces, size = following, [], 0
    if current.header is None:
        yield from _file_without_header("".join(pieces), name)
    elif size <= _MAX_RECORD_TEXT:
        yield _completed(current, "".join(pieces))


def _cut_at_headers(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[str, Entry | None]]:
    """Each stretch of text, with the header that ends it unless the block ends first."""
    seen_header = False
    for number, block in blocks:
        taken = searched = 0
        while (mark := block.find(">", searched)) >= 0:
            before = block[block.rfind("\n", 0, mark) + 1 : mark].strip()
            searched = block.index("\n", mark) + 1
            header = block[mark + 1 : searched - 1]
            # Joining a file that has no final line end to another glues a header to a sequence line.
            if before and (not seen_header or before.startswith(COMMENT_MARKS) or _NO_NAME.fullmatch(header)):
                continue
            seen_header = True
            number += block.count("\n", taken, mark)
            yield block[taken:mark], Entry(header, "", number, glued=bool(before))
            number += 1
            taken = searched
        yield block[taken:], None


def _completed(entry: Entry, text: str) -> Entry:
    """Look-alikes of FASTA have lines of letters that are not residues: A3M, PIR and our own `fas`."""
    header = entry.header or ""
    if _ANNOTATION_HEADER.match(header):
        return entry._replace(problem="an annotation row of an alignment, not a protein")
    first, _, rest = text.partition("\n")
    if (
        _PIR_HEADER.match(header)
        and rest.rstrip().endswith("*")
        and not (first.isalpha() and first.isupper())
    ):
        return entry._replace(header=f"{header[3:]} {first}", text=f"\n{rest}")
    rest = rest.rstrip()
    if len(first) == len(rest) and "C" in rest and _STATES.fullmatch(rest) and not _STATES.fullmatch(first):
        return entry._replace(text=first, had_states=True)
    return Entry(header, text, entry.line, glued=entry.glued)


def _bare_entry(text: str) -> Entry | None:
    content = _CONTENT.search(text)
    return content and Entry(None, text[content.start() :], 1 + text.count("\n", 0, content.start()))


def _before_first_header(text: str) -> Iterator[Entry]:
    if entry := _bare_entry(text):
        # A title such as "Sequences" is made of valid letters.
        letters = re.sub(r"(?m)^[^\S\n]*+[;#].*|[^A-Za-z\n]", "", entry.text).replace("\n", "")
        is_title = len(letters) < 20 or not (letters.isupper() or letters.islower())
        yield entry._replace(problem="text above the first >name line is not a record" if is_title else "")


def _file_without_header(text: str, name: str) -> Iterator[Entry]:
    if entry := _bare_entry(text):
        try:
            clean_residues(entry.text, first_line=entry.line, bare=True)
        except InputError as error:
            reason = f"not FASTA (no line starts with >) and not a bare sequence: {error.reason}"
            raise InputError(reason, name, entry.line) from None
        yield entry
