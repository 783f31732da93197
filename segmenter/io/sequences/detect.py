"""Choosing the parser for a file of sequences or a structure, from the start of its text."""

import re
from collections.abc import Iterator

from segmenter.errors import InputError
from segmenter.io.entries import Entry
from segmenter.io.fasta import first_records
from segmenter.io.markup import markup_format, why_not_read
from segmenter.io.sequences.checking import entry_of
from segmenter.io.sequences.fasta import dialect_of, read_fasta
from segmenter.io.sequences.flatfiles import ENTRY_START, read_flat_file
from segmenter.io.sequences.tables import find_table, read_table
from segmenter.io.text import Text

_NOT_PROTEINS = (
    (r"[\x01-\x08\x0e-\x19]|\0\0", "binary data, not a sequence file"),
    (r"\A\s*+@.*\n.*\n\+", "FASTQ, which holds nucleotide reads; give protein FASTA"),
    (r"\A# PSIPRED [HV]FORMAT", "a prediction in PSIPRED's format; give its sequence as FASTA"),
    (r"\A==== Secondary Structure Definition", "DSSP's output; give the structure, or its sequence as FASTA"),
    (r"\ADEFINITION  seqnum=", "Prodigal's list of genes, without their proteins; give the file of its -a"),
    (r"\A# This output was generated with AUGUSTUS", "AUGUSTUS's GFF; make FASTA of it with getAnnoFasta.pl"),
)


def read_sequences(text: Text) -> Iterator[Entry]:
    """Refuses a file of another kind at once, and reads the others lazily."""
    head = text.head
    above_first_header = re.split(r"(?m)^>", head, maxsplit=1)[0]
    for signature, kind in _NOT_PROTEINS:
        if re.search(signature, above_first_header[:4096]):
            raise InputError(f"this is {kind}")
    if above_first_header.strip():
        from segmenter.io.structures.reader import is_structure  # plain FASTA never loads this

        if markup := markup_format(head):
            advice = "download or save the sequences as FASTA, or as a table with the columns id and sequence"
            raise InputError(f"this is {markup}, which is not read; {advice}")
        if is_structure(above_first_header):
            return _chains(text)
        if ENTRY_START.search(above_first_header.replace("\u00a0", " ")):
            return read_flat_file(text.lines())
        if reason := why_not_read(head):
            raise InputError(reason)
        if table := find_table(text):
            return read_table(text.lines(), table)
    return read_fasta(text.blocks, dialect_of(first_records(head)))


def _chains(text: Text) -> Iterator[Entry]:
    from segmenter.io.structures.reader import first_model, read_structure

    yield from (entry_of(chain.protein) for chain in read_structure(first_model(text), text.name)[0])
