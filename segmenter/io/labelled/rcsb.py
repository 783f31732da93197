"""The PDB's own lists of secondary structure: ss.txt, and ss_dis.txt, which adds disorder."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, repeat

from segmenter.errors import InputError
from segmenter.io.entries import warn
from segmenter.io.fasta import FastaRecord
from segmenter.io.labelled.chains import Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.records import LabelledProtein
from segmenter.targets import known_annotations
from segmenter.targets.secondary import STATES

_HEADER = re.compile(r">?(\w+):(\w*):(sequence|secstr|disorder)\s*")
_OBSERVED = str.maketrans("-X", "01")


def is_rcsb_list(document: Document) -> bool:
    """A file of the sequences alone has the same headers, and may come with its labels in another."""
    has_headers = _HEADER.fullmatch(document.first_text()) is not None
    return has_headers and any(":secstr" in text for _, text in document.blocks)


def read_rcsb_list(document: Document) -> Iterator[LabelledProtein]:
    source = document.source
    # A blank is coil, and every chain ends with one. Without any, the file has been through an editor.
    is_trimmed = not any(" \n" in text for _, text in document.blocks)
    if is_trimmed:
        warn("no line ends with a blank, so lines that are too short are filled with coil", source)
    for name, group in groupby(document.records(), lambda record: _name_and_part(record)[0]):
        records = list(group)
        parts = {_name_and_part(each)[1]: Field(each.text, source, each.line) for each in records}
        if len(parts) < len(records) or not {"sequence", "secstr"} <= parts.keys():
            reason = f"{name} needs one sequence record and one secstr record; is the file cut short?"
            raise InputError(reason, line=records[0].line)
        states = _states(parts["secstr"].text, parts["sequence"].text, is_trimmed)
        labels = {STATES: parts["secstr"]._replace(text=states)}
        if "disorder" in parts:
            flags = "".join(parts["disorder"].text.split()).translate(_OBSERVED)
            labels[known_annotations()["disorder"]] = parts["disorder"]._replace(text=flags)
        found = labelled_chain(name, parts["sequence"], labels)
        # A residue that was not observed is written as coil, but has no state.
        mask = None if found.disorder is None else found.disorder != 1
        yield LabelledProtein(found.protein, mask=mask, annotations=found.annotations)


def _states(text: str, sequence: str, is_trimmed: bool) -> str:
    """The rows of states, each given back the width of its row of the sequence where blanks are at fault."""
    rows, widths = text.removesuffix("\n").split("\n"), [len(row) for row in sequence.split()]
    if sum(map(len, rows)) != sum(widths):
        pairs = zip(rows, chain(widths, repeat(0)), strict=False)
        rows = [row.rstrip().ljust(width if is_trimmed else min(width, len(row))) for row, width in pairs]
    return "".join(rows).replace(" ", "C")


def _name_and_part(record: FastaRecord) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(record.header or "")):
        raise InputError("expected a header such as >1ABC:A:secstr, as in the lines above", line=record.line)
    return "_".join(filter(None, found.group(1, 2))), found[3]
