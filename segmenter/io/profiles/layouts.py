"""The rows of each alignment in a file of A3M or aligned FASTA, Stockholm, or Clustal."""

import re
from collections.abc import Iterator

from segmenter.errors import InputError
from segmenter.io.fasta import CONTENT, FastaRecord, split_fasta, without_pir_title
from segmenter.io.limits import MAX_HELD_ROWS
from segmenter.io.profiles.alignments import Alignment, split_complex
from segmenter.io.profiles.sampling import Sample, residues_of
from segmenter.io.text import Blocks, lines_of
from segmenter.profiles.a3m import ANNOTATION_ROW
from segmenter.records import Protein

# ColabFold's first line: each chain's length, then its number of copies.
CHAIN_LENGTHS = re.compile(r"(?:^|\0)#(\d{1,9}(?:,\d{1,9})*)[ \t]+\d+(?:,\d+)*[ \t]*$", re.MULTILINE)
CLUSTAL_TITLE = re.compile(r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.* alignment")

JOINED_QUERIES = re.compile(r"101(\t1\d\d)+\s*")  # ColabFold's names for the chains of a complex
_JACKHMMER_ID = re.compile(r"(.+)-i\d+")  # the query's name and the iteration
_LONGEST_DESCRIPTION = 1000


def read_fasta_alignments(
    blocks: Blocks, source: str, wanted: Protein | None = None, *, is_a3m: bool = False
) -> Iterator[Alignment]:
    """A NUL byte or ColabFold's `#` line ends one alignment, unless the same query opens the next."""
    sample = Sample(source, wanted)
    lengths: list[int] = []
    boundary: list[int] | None = []  # once an alignment has ended, the chain lengths of the next
    first_line = size = 0
    for record in split_fasta(blocks):
        if record.too_long:
            raise sample.too_wide(record.line)
        text, nul, after = record.text.partition("\0")
        if record.header is None:
            after = record.text
        if after and CONTENT.search(after.replace("\0", "")):
            raise InputError("this text is under no >name line", source, _line_of_content(record, after))
        if record.header is not None and not ANNOTATION_ROW.match(record.header):
            if boundary is not None:
                if not _repeats_query(sample, record.header, text):
                    if sample.depth:
                        yield from _finished(sample, lengths, is_a3m)
                    sample, lengths, first_line, size = Sample(source, wanted), boundary, record.line, 0
                    _add(sample, record, text)
                boundary = None
            else:
                _add(sample, record, text)
        size += len(record.text) + len(record.header or "")
        sample.require_within(record.line - first_line if sample.depth else 0, size)
        if "#" in record.text and (stated := CHAIN_LENGTHS.search(record.text)):
            boundary = [int(length) for length in stated[1].split(",")]
        elif nul and boundary is None:
            boundary = []
    yield from _finished(sample, lengths, is_a3m)


def read_stockholm(blocks: Blocks, source: str, wanted: Protein | None = None) -> Iterator[Alignment]:
    lines = lines_of(blocks)
    for line, text in lines:
        if text := text.strip("\0 \t\x1a"):
            if not text.upper().startswith("# STOCKHOLM"):
                raise InputError("text follows '//' that does not start with '# STOCKHOLM'", source, line)
            yield _one_stockholm(lines, line, Sample(source, wanted))


def read_clustal(blocks: Blocks, source: str, wanted: Protein | None = None) -> Iterator[Alignment]:
    """Rows are told apart by their place in a block, because names that were cut short may be alike."""
    sample = Sample(source, wanted)
    rank = first_line = size = 0
    in_first_block = True
    for line, text in lines_of(blocks):
        size += len(text) + 1
        sample.require_within(line - first_line, size)
        words = text.split()
        if CLUSTAL_TITLE.match(text.lstrip()) and (not sample.depth or "alignment" in text):
            if sample.depth:
                yield Alignment.of(sample)
            sample, in_first_block = Sample(source, wanted), True
            rank, first_line, size = 0, line, 0
        elif not "".join(words).strip("*:.\x1a"):  # blank, or the marks of conservation
            in_first_block, rank = in_first_block and not rank, 0
        elif not words[0].startswith("#"):
            residues = "".join(words[1:-1] if words[-1].isdecimal() else words[1:])
            if in_first_block:
                sample.offer(words[0], line, residues)
            elif rank >= sample.depth or (rank in sample.rows and sample.rows[rank].header != words[0]):
                reason = f"the first block has no row {words[0][:50]!r} in this place"
                raise InputError(reason, source, line)
            sample.extend(rank, residues, line)
            rank += 1
    yield Alignment.of(sample)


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
        elif words[:2] == ["#=GF", "ID"] and (named := _JACKHMMER_ID.fullmatch("".join(words[2:3]))):
            sample.query_name = named[1]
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
