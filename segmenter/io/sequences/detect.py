"""Choosing an input's parser from its first lines."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.fasta import split_fasta
from segmenter.io.profiles import profile_format, read_profile
from segmenter.io.sequences.fasta import habits_of, read_fasta
from segmenter.io.sequences.flatfiles import ENTRY_START, read_flat_file
from segmenter.io.text import Source, lines_of, read_blocks, source_name
from segmenter.records import Protein

_HEAD_SIZE = 4096
_ROWS_TO_JUDGE = 50
_PROFILE_ADVICE = "name it as a file, or choose a model that reads profiles"
_OTHER_FORMATS = (
    (r"[\x00-\x08\x0e-\x19]", "binary data, not a sequence file"),
    (r"\A\s*+@.*\n.*\n\+", "FASTQ, which holds nucleotide reads; give protein FASTA"),
    (r"\A\s*+# STOCKHOLM", f"a Stockholm alignment; {_PROFILE_ADVICE}"),
    (r"\A\s*+(HHsearch \d|Last position-specific)", f"a profile; {_PROFILE_ADVICE}"),
    (r"\A\s*+(CLUSTAL|MUSCLE \(|#NEXUS)", "an alignment in a format that is not read; save it as FASTA"),
    (r"^(ATOM  [ \d]{5} |HEADER    |_entry\.id\s)", "a structure file; give its sequence as FASTA"),
)


def read_records(source: Source, must_be_profile: bool) -> Iterable[Entry | Protein]:
    """A sequence file's unchecked records, or the query of an alignment or profile."""
    path = regular_file(source)  # looking into a pipe would use it up
    if path and (profile_format(path) or (must_be_profile and _is_aligned_fasta(path))):
        return [read_profile(path)]
    if not must_be_profile:
        return _read_entries(source)
    if path is None and isinstance(source, str | os.PathLike):
        query = read_profile(source)
        if len(query.alignment) != 1:
            return [query]
    raise InputError(
        "the model needs a profile, and this file holds only sequences; add --profile with an alignment, "
        "a PSSM or a folder of them, or choose a sequence-only model",
        source_name(source),
    )


def regular_file(source: Source) -> Path | None:
    if isinstance(source, str | os.PathLike) and source != "-" and os.path.isfile(source):  # noqa: PTH113
        return Path(source)
    return None


def _is_aligned_fasta(path: Path) -> bool:
    """Rows of one length with gaps. Without gaps they could be separate proteins, such as mutants."""
    rows = ["".join(entry.text.split()) for entry in islice(_read_entries(path), _ROWS_TO_JUDGE)]
    return len(rows) > 1 and len(set(map(len, rows))) == 1 and any("-" in row or "." in row for row in rows)


def _read_entries(source: Source) -> Iterator[Entry]:
    """The unchecked records of FASTA, a bare sequence, or GenBank, EMBL or UniProt text."""
    name = source_name(source)
    blocks = read_blocks(source)
    head = ""
    while len(head) < _HEAD_SIZE and ">" not in head and (block := next(blocks, None)):
        head += block[1]
    if not head:
        return
    blocks = chain([(1, head)], blocks)

    above_first_header = re.split(r"(?m)^>", head[:_HEAD_SIZE], maxsplit=1)[0]
    for signature, kind in _OTHER_FORMATS:
        if re.search(signature, above_first_header, re.MULTILINE):
            raise InputError(f"this is {kind}", name)
    if ENTRY_START.search(above_first_header.replace("\u00a0", " ")):
        yield from read_flat_file(lines_of(blocks), name)
    else:
        yield from read_fasta(blocks, name, habits_of(list(islice(split_fasta([(1, head)]), 50))))
