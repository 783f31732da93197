"""The rows of each alignment in a file of A3M or aligned FASTA, Stockholm or Clustal, or in Boltz's table."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from segmenter.errors import InputError
from segmenter.io.fasta import CONTENT, FastaRecord, split_fasta, without_pir_title
from segmenter.io.limits import MAX_HELD_ROWS
from segmenter.io.sequences.tables import find_table
from segmenter.io.tables import plain_heading, read_rows
from segmenter.io.text import Blocks, id_from_name, lines_of, peek
from segmenter.profiles.alignments import (
    ANNOTATION_ROW,
    Alignment,
    Preamble,
    Sample,
    residues_of,
    split_complex,
)

NewSample = Callable[[], Sample]

# ColabFold's first line: each chain's length, then its number of copies.
CHAIN_LENGTHS = re.compile(r"(?:^|\0)#(\d{1,9}(?:,\d{1,9})*)[ \t]+\d+(?:,\d+)*[ \t]*$", re.MULTILINE)
CLUSTAL_TITLE = re.compile(r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.* alignment")

JOINED_QUERIES = re.compile(r"101(\t1\d\d)+\s*")  # ColabFold's names for the chains of a complex
_JACKHMMER_ID = re.compile(r"(.+)-i\d+")  # the query's name and the iteration
_LONGEST_DESCRIPTION = 1000
_COMMENT = re.compile(r"^\0*+(#.*)", re.MULTILINE)
_MOST_COMMENTS = 1000


def read_fasta_alignments(
    blocks: Blocks, new_sample: NewSample, *, is_a3m: bool = False
) -> Iterator[Alignment]:
    """A NUL byte or ColabFold's `#` line ends one alignment, unless the same query opens the next."""
    sample, preamble = new_sample(), Preamble()
    source = sample.source
    lengths: list[int] = []
    boundary: list[int] | None = []  # once an alignment has ended, the chain lengths of the next
    first_line = size = 0
    for record in split_fasta(blocks):
        if record.too_long:
            raise sample.too_wide(record.line)
        text, nul, after = record.text.partition("\0")
        if record.header is None:
            after = record.text
            preamble.comments += _COMMENT.findall(record.text)[:_MOST_COMMENTS]
        if after and CONTENT.search(after.replace("\0", "")):
            raise InputError("this text is under no >name line", source, _line_of_content(record, after))
        if record.header is not None and (annotation := ANNOTATION_ROW.match(record.header)):
            if annotation[1] not in ("ss_pred", "ss_conf"):  # a new prediction replaces these
                letters = "".join(row.strip() for _, row in record._replace(text=text).rows())
                preamble.annotations.setdefault(annotation[1], (record.header.strip(), letters))
        elif record.header is not None:
            if boundary is not None:
                if not _repeats_query(sample, record.header, text):
                    if sample.depth:
                        yield from _finished(sample, lengths, is_a3m)
                    sample, lengths, first_line, size = new_sample(), boundary, record.line, 0
                    sample.preamble = preamble
                    _add(sample, record, text)
                boundary, preamble = None, sample.preamble
            else:
                _add(sample, record, text)
        size += len(record.text) + len(record.header or "")
        sample.require_within(record.line - first_line if sample.depth else 0, size)
        if "#" in record.text and (stated := CHAIN_LENGTHS.search(record.text)):
            boundary = [int(length) for length in stated[1].split(",")]
            if sample.depth:
                preamble = Preamble([stated[0].strip("\0")])
        elif nul and boundary is None:
            boundary, preamble = [], Preamble(_COMMENT.findall(after)[:_MOST_COMMENTS])
    yield from _finished(sample, lengths, is_a3m)


def read_stockholm(blocks: Blocks, new_sample: NewSample) -> Iterator[Alignment]:
    lines = lines_of(blocks)
    for line, text in lines:
        if text := text.strip("\0 \t\x1a"):
            sample = new_sample()
            if not text.upper().startswith("# STOCKHOLM"):
                reason = "text follows '//' that does not start with '# STOCKHOLM'"
                raise InputError(reason, sample.source, line)
            yield _one_stockholm(lines, line, sample)


def read_clustal(blocks: Blocks, new_sample: NewSample) -> Iterator[Alignment]:
    """Rows are told apart by their place in a block, because names that were cut short may be alike."""
    sample = new_sample()
    rank = first_line = size = 0
    in_first_block = True
    for line, text in lines_of(blocks):
        size += len(text) + 1
        sample.require_within(line - first_line, size)
        words = text.split()
        if CLUSTAL_TITLE.match(text.lstrip()) and (not sample.depth or "alignment" in text):
            if sample.depth:
                yield Alignment.of(sample)
            sample, in_first_block = new_sample(), True
            rank, first_line, size = 0, line, 0
        elif not "".join(words).strip("*:.\x1a"):  # blank, or the marks of conservation
            in_first_block, rank = in_first_block and not rank, 0
        elif not words[0].startswith("#"):
            residues = "".join(words[1:-1] if words[-1].isdecimal() else words[1:])
            if in_first_block:
                sample.offer(words[0], line, residues)
            elif rank >= sample.depth or (rank in sample.rows and sample.rows[rank].header != words[0]):
                reason = f"the first block has no row {words[0][:50]!r} in this place"
                raise InputError(reason, sample.source, line)
            sample.extend(rank, residues, line)
            rank += 1
    yield Alignment.of(sample)


def read_keyed_table(blocks: Blocks, new_sample: NewSample) -> Iterator[Alignment]:
    """Boltz keeps the rows of an A3M in a table, with a key that pairs rows across chains."""
    sample = new_sample()
    name, size = id_from_name(sample.source), 0
    for line, _, row in keyed_rows(blocks, sample.source):
        sample.require_within(line, size := size + len(row))
        if (rank := sample.offer(f"line_{line}" if sample.depth else name, line, row)) is not None:
            sample.extend(rank, row, line)
    yield Alignment.of(sample, is_a3m=True, is_fasta=True)


def keyed_rows(blocks: Blocks, source: str) -> Iterator[tuple[int, str, str]]:
    """Each row's line, key and letters; nothing unless the text is a table with those columns."""
    head, blocks = peek(blocks)
    first = next(blocks)
    if table := find_table(head, first[0]):
        rows = read_rows(lines_of(chain([first], blocks)), table.dialect, source)
        headings = [plain_heading(cell) for cell in next(rows)[1]]
        if {"key", "sequence"} <= set(headings):
            for line, cells in rows:
                row = dict(zip(headings, cells, strict=False))
                yield line, row.get("key", "").strip(), row.get("sequence", "").strip()


def _one_stockholm(lines: Iterator[tuple[int, str]], first_line: int, sample: Sample) -> Alignment:
    ranks: dict[str, int] = {}
    descriptions: dict[str, str] = {}
    in_first_block = True
    line, size = first_line, 0
    for line, text in lines:
        size += len(text) + 1
        sample.require_within(line - first_line, size)
        words = text.split(maxsplit=3)
        if not words:
            continue
        if words == ["//"]:
            break
        if not words[0].startswith("#"):
            residues = "".join(words[1:])
            rank = ranks.get(words[0])
            if rank is not None:
                in_first_block = False
            elif in_first_block or sample.stride == 1:
                rank = sample.offer(words[0], line, residues)
            if rank is not None:
                ranks[words[0]] = rank
                stride = sample.stride
                sample.extend(rank, residues, line)
                if sample.stride != stride:
                    ranks = {row.header: rank for rank, row in sample.rows.items()}
        elif words[0] == "#=GS" and len(words) == 4 and words[2] == "DE":
            if len(descriptions) < MAX_HELD_ROWS and len(words[1]) < _LONGEST_DESCRIPTION:
                descriptions.setdefault(words[1], words[3].strip()[:_LONGEST_DESCRIPTION])
        elif words[:2] == ["#=GF", "ID"] and words[2:]:
            if named := _JACKHMMER_ID.fullmatch(words[2]):
                sample.query_name = named[1]
            else:
                sample.preamble.comments = [f"#{words[2]}"]
        elif words[:2] == ["#", "STOCKHOLM"] and sample.depth:
            raise InputError("a new alignment starts before the last one's '//'", sample.source, line)
    else:
        raise InputError("the alignment has no closing '//'; is the file cut short?", sample.source, line)
    for row in sample.rows.values():
        if row.header in descriptions:
            row.header += f" {descriptions[row.header]}"
    return Alignment.of(sample)


def _add(sample: Sample, record: FastaRecord, text: str) -> None:
    assert record.header is not None
    if record.header[2:3] == ";":
        try:
            plain = without_pir_title(record._replace(text=text))
        except InputError as error:
            raise InputError(error.reason, sample.source, record.line) from None
        if plain.header != record.header:  # PIR's closing * is no column
            record, text = plain, plain.text.rstrip().removesuffix("*")
    rank = sample.offer((record.header or "").strip(), record.line, text)
    if rank is not None:
        for line, row in record._replace(text=text).rows():
            sample.extend(rank, row, line)
        sample.extend(rank, "", record.line)  # a header alone counts towards what is held


def _repeats_query(sample: Sample, header: str, text: str) -> bool:
    """ColabFold joins one query's hits in several databases."""
    query = sample.rows.get(0)
    return bool(query and query.header == header.strip() and residues_of(query.text) == residues_of(text))


def _finished(sample: Sample, lengths: list[int], is_a3m: bool) -> list[Alignment]:
    alignment = Alignment.of(sample, is_a3m=is_a3m or bool(lengths), is_fasta=True)
    if len(lengths) > 1:
        return split_complex(alignment, lengths)
    query = alignment.rows[0]
    if JOINED_QUERIES.fullmatch(query.header):
        raise InputError(
            "the query could be one chain, or the joined chains of a ColabFold complex; "
            "put back the first line that gives their lengths (such as #76,109 1,1), or rename the query",
            sample.source,
            query.line,
        )
    return [alignment]


def _line_of_content(record: FastaRecord, tail: str) -> int:
    content = CONTENT.search(tail.replace("\0", " "))
    before = len(record.text) - len(tail) + (content.start() if content else 0)
    return record.line + (record.header is not None) + record.text.count("\n", 0, before)
