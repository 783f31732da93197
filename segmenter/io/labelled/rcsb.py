"""The PDB's own lists of secondary structure: ss.txt, and ss_dis.txt, which adds disorder."""

import re
import warnings
from collections.abc import Iterator
from itertools import groupby

from segmenter.errors import InputError, InputWarning
from segmenter.io.fasta import FastaRecord
from segmenter.io.labelled.chains import labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.io.labelled.values import Field
from segmenter.records import LabelledProtein
from segmenter.targets import known_annotations
from segmenter.targets.secondary import STATES

_HEADER = re.compile(r">?(\w+):(\w*):(sequence|secstr|disorder)\s*")
_OBSERVED = str.maketrans("-X", "01")


def is_rcsb_list(document: Document) -> bool:
    """A file of the sequences alone has the same headers, and may come with its labels in another."""
    return bool(_HEADER.fullmatch(document.first_text())) and any(
        ":secstr" in text for _, text in document.blocks
    )


def read_rcsb_list(document: Document) -> Iterator[LabelledProtein]:
    # A blank is coil, so a file in which no line ends with one has been through an editor.
    is_trimmed = not any(" \n" in text for _, text in document.blocks)
    source, has_warned = document.source, False
    for name, group in groupby(document.records(), lambda record: _name_and_part(record, source)[0]):
        records = list(group)
        parts = {_name_and_part(record, source)[1]: record for record in records}
        if len(parts) < len(records) or not {"sequence", "secstr"} <= parts.keys():
            reason = f"{name} needs one sequence record and one secstr record; is the file cut short?"
            raise InputError(reason, source, records[0].line)
        fields = {part: Field(each.text.replace("\n", ""), source, each.line) for part, each in parts.items()}
        widths = [len(row) for row in parts["sequence"].text.split()]
        rows = parts["secstr"].text.split("\n")
        states = fields["secstr"].text
        if is_trimmed and len(states) < sum(widths) and len(rows) >= len(widths):
            states = "".join(map(str.ljust, rows, widths)) + "".join(rows[len(widths) :])
            if not has_warned:
                remark = "the blanks at the ends of its lines were lost, and are taken for coil"
                warnings.warn(f"{source}: {remark}", InputWarning, stacklevel=2)
                has_warned = True
        labels = {}
        if marks := fields.get("disorder"):
            labels[known_annotations()["disorder"]] = marks._replace(text=marks.text.translate(_OBSERVED))
            if len(marks.text) == len(states):  # a residue that was not observed has no state
                states = "".join(
                    "?" if mark == "X" else each for each, mark in zip(states, marks.text, strict=True)
                )
        yield labelled_chain(
            name,
            fields["sequence"],
            {STATES: fields["secstr"]._replace(text=states.replace(" ", "C")), **labels},
        )


def _name_and_part(record: FastaRecord, source: str) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(record.header or "")):
        raise InputError(
            "expected a header such as >1ABC:A:secstr, as in the lines above", source, record.line
        )
    return "_".join(filter(None, found.group(1, 2))), found[3]
