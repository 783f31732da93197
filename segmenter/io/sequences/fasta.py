"""What FASTA's records mean as proteins, given the programs that write look-alikes of it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.entries import Entry, Remark
from segmenter.io.fasta import CONTENT, FastaRecord, split_fasta, without_pir_title
from segmenter.io.residues import TOO_LONG, clean_residues, evenly_cut, is_flanked
from segmenter.io.sequences import annotations
from segmenter.io.sequences.checking import split_chains

_ANNOTATION_HEADER = re.compile(r"(ss_pred|ss_conf|ss_dssp|sa_dssp|(?:[^\s:]*+:)+(secstr|disorder))(\s|$)")
_LONE_DOT = re.compile(r"(?<!\.)\.(?!\.)")
_GLUED: Remark = ("glued header", "the header starts in the middle of a line")
_ANNOTATED: Remark = ("states line", "ignored the line of states or other annotation under the sequence")


class FastaDialect(NamedTuple):
    """What a file's first records say about how to read all of them."""

    wrap: int = 0  # the width at which plain sequences are wrapped
    annotated: bool = False
    gapped: bool = False
    has_stop_dots: bool = False


def dialect_of(records: list[FastaRecord]) -> FastaDialect:
    texts: list[str] = []
    widths: Counter[int] = Counter()
    annotated = 0
    for record in records:
        try:
            record = without_pir_title(record)
        except InputError:
            continue
        found = annotations.find_annotation(record.text)
        if found and found.is_right():
            annotated += 1
            record = record._replace(text=found.residues)
        rows = [row.strip() for _, row in record.rows()]
        is_plain = not found and not annotations.ends_in_misfit(record.text, 0, file_is_annotated=True)
        if is_plain and len(rows) > 1 and evenly_cut(rows):
            widths[len(rows[0])] += 1
        if rows and record.header is not None:
            texts.append("".join(rows))
    is_aligned = len(texts) > 1 and len(set(map(len, texts))) == 1
    text = " ".join(texts)
    return FastaDialect(
        wrap=max(widths, key=widths.__getitem__, default=0),
        annotated=annotated > widths.total() and 2 * annotated >= len(texts) > 1,
        gapped="-" in text or "~" in text or (is_aligned and any("." in row[:-1] for row in texts)),
        has_stop_dots=len(_LONE_DOT.findall(text)) > 4 * len(re.findall(r"\.{2,}", text)),
    )


def read_fasta(blocks: Iterable[tuple[int, str]], dialect: FastaDialect) -> Iterator[Entry]:
    above: FastaRecord | None = None
    previous = ""
    for record in split_fasta(blocks):
        if record.too_long:
            yield Entry(record.header, "", record.line, TOO_LONG)
        elif record.header is not None:
            if above:
                yield _above_first_header(above, dialect)
            yield _entry(record, dialect, previous)
            above, previous = None, record.text
        elif content := CONTENT.search(record.text):
            line = record.line + record.text.count("\n", 0, content.start())
            above = FastaRecord(None, record.text[content.start() :], line)
    if above:
        yield _file_without_header(above)


def with_dots_as_stops(text: str, dialect: FastaDialect = FastaDialect()) -> str:  # noqa: B008 - immutable
    """gffread and Cufflinks write a stop as a dot. Among other gaps, or in an alignment, it is a gap."""
    if "." not in text or dialect.gapped or is_flanked(text):
        return text
    residues = "".join(row for _, row in FastaRecord("", text, 0).rows())
    if "-" in residues or "~" in residues or (".." in residues and not dialect.has_stop_dots):
        return text
    return text.replace(".", "*")


def _entry(record: FastaRecord, dialect: FastaDialect, previous: str = "") -> Entry:
    try:
        record = without_pir_title(record)
        text = _without_annotation(record, dialect, previous)
    except InputError as error:
        return Entry(record.header, "", record.line, error.reason)
    remarks = (_ANNOTATED,) * (text != record.text) + (_GLUED,) * record.glued
    return Entry(record.header, with_dots_as_stops(text, dialect), record.line, remarks=remarks)


def _without_annotation(record: FastaRecord, dialect: FastaDialect, previous: str) -> str:
    text = record.text
    if _ANNOTATION_HEADER.match(record.header or ""):
        raise InputError("an annotation row, not a protein")
    if len(text) == len(previous) and annotations.is_only_states(text) and not dialect.gapped:
        raise InputError("the states of the record above it, not a protein")
    found = annotations.find_annotation(text)
    if found and (is_right := dialect.annotated or found.is_right(dialect.wrap)) is not None:
        return found.residues if is_right else text
    if not found and not annotations.ends_in_misfit(text, dialect.wrap, dialect.annotated):
        return text
    line = record.line + (record.header is not None) + (found.offset if found else text.rstrip().count("\n"))
    raise InputError(
        f"line {line} could be annotation of the sequence above it, or more residues; "
        "delete it, or put the whole sequence on one line"
    )


def _above_first_header(record: FastaRecord, dialect: FastaDialect) -> Entry:
    # A title such as "Sequences" is made of valid letters.
    letters = re.sub(r"[^A-Za-z]", "", record.letters())
    if len(letters) < 20 or not (letters.isupper() or letters.islower()):
        return Entry(None, "", record.line, "text above the first >name line is not a record")
    return _entry(record, dialect)


def _file_without_header(record: FastaRecord) -> Entry:
    entry = _entry(record, FastaDialect())
    try:
        if entry.problem:
            raise InputError(entry.problem)
        if len(split_chains(entry, "")) == 1:
            clean_residues(entry.text, entry.line, bare=True)
    except InputError as error:
        reason = f"not FASTA (no line starts with >) and not a bare sequence: {error.reason}"
        if re.search(r"\w[,;\t]\S", record.text):
            reason += "; a table needs a heading row with a column named 'sequence'"
        raise InputError(reason, line=entry.line) from None
    return entry
