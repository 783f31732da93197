"""DSSP's classic output."""

import re
from dataclasses import dataclass, field

from segmenter.errors import InputError
from segmenter.io.labelled.chains import Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.records import LabelledProtein

_TITLE = "secondary structure definition by the program dssp"
_HEADING = re.compile(r"\s*#\s+RESIDUE\s+AA\b", re.I)
_TOTAL = re.compile(r"\s*([0-9]{1,9}).{0,20}TOTAL NUMBER OF RESIDUES")
_NUMBER = re.compile(r"\s*-?[0-9]{1,9}")
_HEADER_LINES = 100
_AUTHOR_NUMBER, _CHAIN, _RESIDUE, _LAST_BREAK, _STATE = slice(5, 10), 11, 13, 14, 16
_LONGEST_GAP = 200  # a larger jump in numbering marks a fusion partner, not missing residues


@dataclass
class ObservedChain:
    """A chain being collected from a structure, where stretches may be missing."""

    label: str
    line: int | None = None
    residues: list[str] = field(default_factory=list)
    states: list[str] = field(default_factory=list)

    def add(self, residue: str, state: str = "?") -> None:
        self.residues.append(residue)
        self.states.append(state)

    def add_break(self, number_before: str, number_after: str) -> None:
        """Unknown, unscored residues keep the two sides of a break from becoming neighbours."""
        missing = 1
        if _NUMBER.fullmatch(number_before) and _NUMBER.fullmatch(number_after):
            missing = int(number_after) - int(number_before) - 1
        for _ in range(missing if 1 <= missing <= _LONGEST_GAP else 1):
            self.add("X")

    def finish(self, document: Document) -> LabelledProtein:
        name = "_".join(f"{document.base.name} {self.label}".split())
        residues, states = (
            Field("".join(part), document.source, self.line) for part in (self.residues, self.states)
        )
        return labelled_chain(name, residues, states)


def is_classic_dssp(document: Document) -> bool:
    opening = document.lines[:_HEADER_LINES]
    return _TITLE in document.first_text().lower() or any(_HEADING.match(text) for _, text in opening)


def read_classic_dssp(document: Document) -> list[LabelledProtein]:
    lines = iter(document.lines)
    stated = None
    for _, text in lines:
        if total := _TOTAL.match(text):
            stated = int(total[1])
        if _HEADING.match(text):
            break

    chains: list[ObservedChain] = []
    count = 0
    pending_break = previous_number = ""
    for line, text in lines:
        if not text.strip():
            continue
        if text[_RESIDUE : _RESIDUE + 1] == "!":
            pending_break = text[_RESIDUE : _LAST_BREAK + 1]
            continue
        number = text[_AUTHOR_NUMBER]
        if len(text) <= _STATE or not _NUMBER.fullmatch(number) or not text[_RESIDUE].isalpha():
            raise InputError(
                f"expected a residue in DSSP's columns, not {text[:30]!r}", document.source, line
            )
        if text[_STATE] not in "HGIEBTSPC -":
            raise InputError(f"{text[_STATE]!r} is not a DSSP state", document.source, line)
        if not chains or text[_CHAIN] != chains[-1].label or pending_break == "!*":
            chains.append(ObservedChain(text[_CHAIN], line))
        elif pending_break:
            chains[-1].add_break(previous_number, number)
        # Lower case names the two halves of a disulphide bridge.
        chains[-1].add("C" if text[_RESIDUE].islower() else text[_RESIDUE], text[_STATE].strip() or "C")
        pending_break, previous_number = "", number
        count += 1
    if not count or count < (stated or 0):
        promised = f" of the {stated} that its header states" if stated else ""
        reason = f"the file has {count} residues{promised}; is it cut short?"
        raise InputError(reason, document.source, document.lines[-1][0])
    return [chain.finish(document) for chain in chains]
