"""The rows of each alignment in a file of A3M or aligned FASTA, Stockholm or Clustal, or in Boltz's table."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from segmenter.errors import InputError
from segmenter.io.fasta import CONTENT, FastaRecord, split_fasta, without_pir_title
from segmenter.io.limits import MAX_HELD_ROWS
from segmenter.io.sequences.tables import find_table
from segmenter.io.tables import plain_heading, read_rows
from segmenter.io.text import Text, id_from_name
from segmenter.profiles import alignments
from segmenter.profiles.alignments import ANNOTATION_ROW, Alignment, Preamble, Sample, residues_of

NewSample = Callable[[], Sample]

# ColabFold's first line: each chain's length, then its number of copies.
CHAIN_LENGTHS = re.compile(r"(?:^|\0)#(\d{1,9}(?:,\d{1,9})*)[ \t]+\d+(?:,\d+)*[ \t]*$", re.MULTILINE)
CLUSTAL_TITLE = re.compile(r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.* alignment")
JOINED_QUERIES = re.compile(r"101(\t1\d\d)+\s*")  # ColabFold's names for the chains of a complex
_JACKHMMER_ID = re.compile(r"(.+)-i\d+")  # the query's name and the iteration
_LONGEST_DESCRIPTION = 1000
_COMMENT = re.compile(r"^\0*+(#.*)", re.MULTILINE)
_MOST_COMMENTS = 1000


def read_fasta(text: Text, new_sample: NewSample, *, is_a3m: bool = False) -> Iterator[Alignment]:
    """A NUL byte or ColabFold's `#` line ends one alignment, unless the same query opens the next."""
    sample = new_sample()
    following: Preamble | None = Preamble()  # of the next alignment, once one has ended
    for record in split_fasta(text.blocks):
        if record.too_long:
            raise InputError(alignments.TOO_WIDE, line=record.line)
        own, nul, after = record.text.partition("\0")
        if record.header is None:
            after, following = record.text, Preamble(_COMMENT.findall(record.text)[:_MOST_COMMENTS])
        if after and (stray := CONTENT.search(after.replace("\0", " "))):
            above = record.text.count("\n", 0, len(record.text) - len(after) + stray.start())
            line = record.line + (record.header is not None) + above
            raise InputError("this text is under no >name line", line=line)
        row = record._replace(text=own) if nul else record
        if annotation := ANNOTATION_ROW.match(header := (record.header or "").strip()):
            if annotation[1] not in ("ss_pred", "ss_conf"):  # a new prediction replaces these
                letters = "".join(line.strip() for _, line in row.rows())
                (following or sample.preamble).annotations.setdefault(annotation[1], (header, letters))
        elif record.header is not None:
            if following is None:
                _add(sample, row)
            elif not _repeats_query(sample, header, own):
                if sample.depth:
                    yield from _finished(sample, is_a3m)
                sample = new_sample()
                sample.preamble = following
                _add(sample, row)
            following = None
        sample.count_text(record.text.count("\n") + 1, len(record.text) + len(header))
        if "#" in record.text and (stated := CHAIN_LENGTHS.search(record.text)):
            following = following if following and not sample.depth else Preamble([stated[0].strip("\0")])
            following.chain_lengths = [int(length) for length in stated[1].split(",")]
        elif nul and following is None:
            following = Preamble(_COMMENT.findall(after)[:_MOST_COMMENTS])
    yield from _finished(sample, is_a3m)


def read_stockholm(text: Text, new_sample: NewSample) -> Iterator[Alignment]:
    lines = text.lines()
    for line, written in lines:
        if written := written.strip("\0 \t\x1a"):
            if not written.upper().startswith("# STOCKHOLM"):
                raise InputError("text follows '//' that does not start with '# STOCKHOLM'", line=line)
            yield _one_stockholm(lines, line, new_sample())


def read_clustal(text: Text, new_sample: NewSample) -> Iterator[Alignment]:
    """Rows are told apart by their place in a block, because names that were cut short may be alike."""
    sample, rank, in_first_block = new_sample(), 0, True
    for line, written in text.lines():
        sample.count_text(1, len(written) + 1)
        words = written.split()
        if CLUSTAL_TITLE.match(written.lstrip()) and (not sample.depth or "alignment" in written):
            if sample.depth:
                yield sample.finish()
                sample, rank, in_first_block = new_sample(), 0, True
        elif not "".join(words).strip("*:.\x1a"):  # blank, or the marks of conservation
            in_first_block, rank = in_first_block and not rank, 0
        elif not words[0].startswith("#"):
            residues = "".join(words[1:-1] if words[-1].isdecimal() else words[1:])
            if in_first_block:
                sample.offer(words[0], line, residues)
            elif rank >= sample.depth or (rank in sample.rows and sample.rows[rank].header != words[0]):
                raise InputError(f"the first block has no row {words[0][:50]!r} in this place", line=line)
            sample.extend(rank, residues, line)
            rank += 1
    yield sample.finish()


def read_keyed_table(text: Text, new_sample: NewSample) -> Iterator[Alignment]:
    """Boltz keeps the rows of an A3M in a table, with a key that pairs rows across chains."""
    sample = new_sample()
    for line, _, row in keyed_rows(text):
        sample.count_text(1, len(row))
        name = f"line_{line}" if sample.depth else id_from_name(sample.source)
        sample.extend(sample.offer(name, line, row), row, line)
    yield sample.finish(is_fasta=True, is_a3m=True)


def keyed_rows(text: Text) -> Iterator[tuple[int, str, str]]:
    """Each row's line, key and letters; nothing unless the text is a table with those columns."""
    if dialect := find_table(text):
        rows = read_rows(text.lines(), dialect)
        headings = [plain_heading(cell) for cell in next(rows)[1]]
        if {"key", "sequence"} <= set(headings):
            for line, cells in rows:
                row = dict(zip(headings, cells, strict=False))
                yield line, row.get("key", "").strip(), row.get("sequence", "").strip()


def _one_stockholm(lines: Iterator[tuple[int, str]], first_line: int, sample: Sample) -> Alignment:
    ranks: dict[str, int] = {}  # of the rows that are held
    descriptions: dict[str, str] = {}
    line, in_first_block = first_line, True
    for line, text in lines:
        sample.count_text(1, len(text) + 1)
        match text.split(maxsplit=3):
            case ["//"]:
                break
            case [name, *pieces] if not name.startswith("#"):
                residues, stride = "".join(pieces), sample.stride
                in_first_block = in_first_block and name not in ranks
                is_new = name not in ranks and (in_first_block or stride == 1)
                if is_new and (rank := sample.offer(name, line, residues)) in sample.rows:
                    ranks[name] = rank
                if name in ranks:
                    sample.extend(ranks[name], residues, line)
                if sample.stride != stride:
                    ranks = {row.header: rank for rank, row in sample.rows.items()}
            case ["#=GS", name, "DE", description]:
                if len(descriptions) < MAX_HELD_ROWS and len(name) < _LONGEST_DESCRIPTION:
                    descriptions.setdefault(name, description.strip()[:_LONGEST_DESCRIPTION])
            case ["#=GF", "ID", name, *_] if named := _JACKHMMER_ID.fullmatch(name):
                sample.query_name = named[1]
            case ["#=GF", "ID", name, *_]:
                sample.preamble.comments = [f"#{name}"]
            case ["#", "STOCKHOLM", *_] if sample.depth:
                raise InputError("a new alignment starts before the last one's '//'", line=line)
    else:
        raise InputError("the alignment has no closing '//'; is the file cut short?", line=line)
    for row in sample.rows.values():
        if row.header in descriptions:
            row.header += f" {descriptions[row.header]}"
    return sample.finish()


def _add(sample: Sample, record: FastaRecord) -> None:
    if (plain := without_pir_title(record)) is not record:  # PIR's closing * is no column
        record = plain._replace(text=plain.text.rstrip().removesuffix("*"))
    if (rank := sample.offer((record.header or "").strip(), record.line, record.text)) in sample.rows:
        for line, row in record.rows():
            sample.extend(rank, row, line)
        sample.extend(rank, "", record.line)  # a header alone counts towards what is held


def _repeats_query(sample: Sample, header: str, text: str) -> bool:
    """ColabFold joins one query's hits in several databases."""
    query = sample.rows.get(0)
    return bool(query and query.header == header and residues_of(query.text) == residues_of(text))


def _finished(sample: Sample, is_a3m: bool) -> list[Alignment]:
    lengths = sample.preamble.chain_lengths
    alignment = sample.finish(is_fasta=True, is_a3m=is_a3m or bool(lengths))
    if len(lengths) > 1:
        return alignments.split_complex(alignment)
    if JOINED_QUERIES.fullmatch(alignment.rows[0].header):
        raise InputError(
            "the query could be one chain, or the joined chains of a ColabFold complex; "
            "put back the first line that gives their lengths (such as #76,109 1,1), or rename the query",
            line=alignment.rows[0].line,
        )
    return [alignment]


READERS: dict[str, Callable[[Text, NewSample], Iterator[Alignment]]] = {
    "stockholm": read_stockholm,
    "clustal": read_clustal,
    "a3m": partial(read_fasta, is_a3m=True),
    **dict.fromkeys(("aligned-fasta", "fasta"), read_fasta),
    **dict.fromkeys(("boltz", "table"), read_keyed_table),
}
