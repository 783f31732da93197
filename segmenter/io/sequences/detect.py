"""Choosing an input's parser from the start of its text."""

import os
import re
from collections.abc import Iterator
from itertools import chain

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.fasta import first_records
from segmenter.io.markup import markup_format
from segmenter.io.profiles import recognition
from segmenter.io.profiles.reader import EMPTY, families_in, query_of
from segmenter.io.sequences import boltz
from segmenter.io.sequences.aligned import rows_as_proteins
from segmenter.io.sequences.checking import as_one_word
from segmenter.io.sequences.fasta import dialect_of, read_fasta
from segmenter.io.sequences.flatfiles import ENTRY_START, read_flat_file
from segmenter.io.sequences.tables import find_table, read_table
from segmenter.io.text import Blocks, Source, lines_of, peek, read_blocks, regular_file, source_name
from segmenter.records import Protein

_NOT_PROTEINS = (
    (r"[\x01-\x08\x0e-\x19]|\0\0", "binary data, not a sequence file"),
    (r"\A\s*+@.*\n.*\n\+", "FASTQ, which holds nucleotide reads; give protein FASTA"),
    (r"\A# PSIPRED [HV]FORMAT", "a prediction in PSIPRED's format; give its sequence as FASTA"),
    (r"\A==== Secondary Structure Definition", "DSSP's output; give the structure, or its sequence as FASTA"),
    (r"\ADEFINITION  seqnum=", "Prodigal's list of genes, without their proteins; give the file of its -a"),
    (r"\A# This output was generated with AUGUSTUS", "AUGUSTUS's GFF; make FASTA of it with getAnnoFasta.pl"),
)
_ONLY_SEQUENCES = (
    "the model needs a profile, and this file holds only sequences; add --database, or --profile with an "
    "alignment, a PSSM or a folder of them, or choose a sequence-only model"
)


def read_records(source: Source, must_be_profile: bool, aligned: bool) -> Iterator[Entry | Protein]:
    """Unchecked records of sequences, or the proteins of a structure, an alignment or a profile."""
    name = source_name(source)
    suffix = recognition.split_suffix(name)[1]
    head, blocks = peek(read_blocks(source))
    if not head:
        if suffix in (*recognition.MATRIX_SUFFIXES, ".a3m", ".sto"):
            yield Entry(recognition.split_suffix(name)[0].name, "", 0, EMPTY)
        return
    first = next(blocks)
    blocks = chain([first], blocks)
    found = recognition.recognise(head, suffix)
    if found is None and (dialect := boltz.find_alignment_table(head, first[0])):
        query = as_one_word(recognition.split_suffix(name)[0].name.strip("<>"))
        found, blocks = "a3m", boltz.as_a3m(lines_of(blocks), dialect, name, query)
    if found == "fasta" and not (aligned or (must_be_profile and _is_alignment(head, source))):
        found = None
    if found is None:
        records = _sequences(head, blocks, first[0], name)
        if aligned:
            raise InputError("--aligned needs aligned FASTA, A2M, A3M, Stockholm or Clustal", name)
        if must_be_profile:
            could_be = recognition.has_even_rows(head)
            other = "; if its rows are an alignment without gaps, name it .afa" if could_be else ""
            raise InputError(_ONLY_SEQUENCES + other, name)
        yield from records
        return
    for family in families_in(blocks, found, name):
        if not aligned:
            yield query_of(family)
        elif isinstance(family, Protein):
            raise InputError("this is a profile, which has no rows; leave --aligned out", name)
        else:
            yield from rows_as_proteins(family, must_be_profile)


def _is_alignment(head: str, source: Source) -> bool:
    """Whether FASTA is one family to a model that needs one. Rows without gaps may be mutants, but a pipe
    has no name with which to say otherwise.
    """
    if regular_file(source) is None and isinstance(source, str | os.PathLike):
        return sum(record.header is not None for record in first_records(head)) > 1
    return recognition.has_even_rows(head) and recognition.has_gaps(head)


def _sequences(head: str, blocks: Blocks, first_line: int, name: str) -> Iterator[Entry] | Iterator[Protein]:
    """Refuses a file of another kind at once, and reads the others lazily."""
    above_first_header = re.split(r"(?m)^>", head, maxsplit=1)[0]
    for signature, kind in _NOT_PROTEINS:
        if re.search(signature, above_first_header[:4096]):
            raise InputError(f"this is {kind}", name)
    if above_first_header.strip():
        from segmenter.io.structures import is_structure  # plain FASTA never loads this

        if markup := markup_format(head):
            advice = "download or save the sequences as FASTA, or as a table with the columns id and sequence"
            raise InputError(f"this is {markup}, which is not read; {advice}", name)
        if is_structure(above_first_header):
            # The blank lines that `peek` dropped keep the numbers of lines right.
            return _chains(chain(["\n" * (first_line - 1)], (block for _, block in blocks)), name)
        if ENTRY_START.search(above_first_header.replace("\u00a0", " ")):
            return read_flat_file(lines_of(blocks), name)
        if reason := recognition.why_not_read(head):
            raise InputError(reason, name)
        if table := find_table(head, first_line):
            return read_table(lines_of(blocks), name, table)
    return read_fasta(blocks, name, dialect_of(first_records(head)))


def _chains(texts: Iterator[str], name: str) -> Iterator[Protein]:
    from segmenter.io.structures import read_chains

    yield from read_chains(texts, name)
