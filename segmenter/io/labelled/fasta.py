"""Labels in FASTA form: under each sequence, or in files of their own that are matched by id."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import PurePath

from segmenter.alphabet import DSSP_STATES
from segmenter.errors import InputError, InputWarning
from segmenter.io.labelled.chains import COIL_SPELLINGS, UNKNOWN_STATES, Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.records import LabelledProtein

_STATE_LETTERS = DSSP_STATES + COIL_SPELLINGS + UNKNOWN_STATES
_WITHOUT_STATES = str.maketrans("", "", _STATE_LETTERS + _STATE_LETTERS.lower())
_WITHOUT_MASK = str.maketrans("", "", "01., \t")
_SAMPLED_RECORDS = 200
_NEARLY_ALL = (
    0.9  # short of all, so that a typing error is reported as one, and not as a file of another kind
)


class _Kind(Enum):
    SEQUENCES = auto()
    STATES = auto()
    MASKS = auto()
    THREE_LINE = auto()


@dataclass
class _Record:
    name: str
    description: str
    source: str
    line: int
    rows: list[tuple[int, str]] = field(default_factory=list)

    def joined(self, start: int = 0, stop: int | None = None) -> Field:
        rows = self.rows[start:stop]
        return Field("".join(text for _, text in rows), self.source, rows[0][0] if rows else self.line)

    def parts(self) -> tuple[Field, Field, Field | None]:
        """Sequence, states and mask of the three-line layout, each of which may be wrapped."""
        end = len(self.rows)
        while end and _is_mask(self.rows[end - 1][1]):
            end -= 1
        mask = self.joined(end) if end < len(self.rows) else None
        middle = (end + 1) // 2
        return self.joined(0, middle), self.joined(middle, end), mask


def is_fasta(document: Document) -> bool:
    return document.first_text().startswith(">")


def is_bare_states(document: Document) -> bool:
    """States with no header, as in JPred's `.dssp` files."""
    return _is_states("".join(text for _, text in document.lines[:_SAMPLED_RECORDS]))


def read_fasta_set(
    documents: list[Document], assigned: set[PurePath]
) -> dict[Document, list[LabelledProtein]]:
    """The chains of each document that holds states. `N.fasta` may go unlabelled if N is in `assigned`."""
    records = {document: _records(document) for document in documents if is_fasta(document)}
    kinds = {document: _kind(found) for document, found in records.items()}
    sequence_files = [document for document in records if kinds[document] is _Kind.SEQUENCES]
    sequences = _by_name(records[document] for document in sequence_files)
    masks = _by_name(records[document] for document in records if kinds[document] is _Kind.MASKS)
    by_base = {document.base: records[document] for document in sequence_files}

    chains: dict[Document, list[LabelledProtein]] = {}
    for document in documents:
        if document not in records:
            chains[document] = [_pair_bare(document, by_base.get(document.base, []), masks)]
        elif kinds[document] is _Kind.THREE_LINE:
            chains[document] = [_three_line(record, masks) for record in records[document]]
        elif kinds[document] is _Kind.STATES:
            chains[document] = _pair(records[document], sequences, masks)

    used = {(chain.protein.source, chain.protein.id) for found in chains.values() for chain in found}
    for document in sequence_files:
        if document.base not in assigned:
            _report_unlabelled(records[document], used)
    _check_masks(chains, masks)
    return chains


def _records(document: Document) -> list[_Record]:
    records: list[_Record] = []
    for line, text in document.lines:
        start = text.lstrip()[:1]
        if start == ">":
            words = text.lstrip()[1:].split(maxsplit=1)
            name = words[0] if words else f"{document.base.name}_{len(records) + 1}"
            records.append(_Record(name, "".join(words[1:]).strip(), document.source, line))
        elif records and text and start not in ("#", ";"):  # a row of blanks may be all coil
            records[-1].rows.append((line, text))
    return records


def _is_mostly(text: str, without: dict[int, int | None]) -> bool:
    text = "".join(text.split())
    return len(text.translate(without)) < (1 - _NEARLY_ALL) * len(text)


def _is_states(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_STATES)


def _is_mask(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_MASK) and ("0" in text or "1" in text)


def _kind(records: list[_Record]) -> _Kind:
    sample = records[:_SAMPLED_RECORDS]
    text = "".join(record.joined().text for record in sample)
    if _is_mask(text):
        return _Kind.MASKS
    if _is_states(text):
        return _Kind.STATES
    paired = 0
    for record in sample:
        sequence, states, _ = _without_blank_rows(record).parts()
        lengths = {len(states.text), len("".join(states.text.split()))}
        paired += _is_states(states.text) and len("".join(sequence.text.split()).removesuffix("*")) in lengths
    return _Kind.THREE_LINE if paired >= len(sample) / 2 else _Kind.SEQUENCES


def _without_blank_rows(record: _Record) -> _Record:
    rows = [row for row in record.rows if row[1].strip()]
    return _Record(record.name, record.description, record.source, record.line, rows)


def _by_name(files: Iterable[list[_Record]]) -> dict[str, _Record]:
    found: dict[str, _Record] = {}
    for records in files:
        for record in records:
            first = found.setdefault(record.name, record)
            if first is not record:
                raise InputError(
                    f"the id {record.name} is also at {first.source}, line {first.line}, "
                    "and sequences are matched to their states by id",
                    record.source,
                    record.line,
                )
    return found


def _mask_of(name: str, masks: dict[str, _Record]) -> Field | None:
    return masks[name].joined() if name in masks else None


def _three_line(record: _Record, masks: dict[str, _Record]) -> LabelledProtein:
    sequence, states, mask = _without_blank_rows(record).parts()
    sequence = sequence._replace(line=record.line)
    return labelled_chain(
        record.name, sequence, states, mask or _mask_of(record.name, masks), record.description
    )


def _join(
    sequence: _Record, states: Field, masks: dict[str, _Record], description: str = ""
) -> LabelledProtein:
    residues = sequence.joined()._replace(line=sequence.line)
    description = " ".join(dict.fromkeys(filter(None, (sequence.description, description))))
    return labelled_chain(sequence.name, residues, states, _mask_of(sequence.name, masks), description)


def _pair(
    labels: list[_Record], sequences: dict[str, _Record], masks: dict[str, _Record]
) -> list[LabelledProtein]:
    if not any(record.name in sequences for record in labels) and all(map(_has_equal_halves, labels)):
        return [_three_line(record, masks) for record in labels]  # peptides spelt only with state letters
    _by_name([labels])
    chains = []
    for record in labels:
        if record.name not in sequences:
            advice = "" if sequences else "; give the FASTA file of sequences as well"
            raise InputError(f"{record.name} has states but no sequence{advice}", record.source, record.line)
        chains.append(_join(sequences[record.name], record.joined(), masks, record.description))
    return chains


def _has_equal_halves(record: _Record) -> bool:
    sequence, states, _ = record.parts()
    # Wrapped states can split evenly too, but then both halves draw on the same letters.
    return len(sequence.text) == len(states.text) and not set(sequence.text) & set(states.text)


def _pair_bare(document: Document, sequences: list[_Record], masks: dict[str, _Record]) -> LabelledProtein:
    if len(sequences) != 1:
        raise InputError(
            f"holds states with no id, so it needs {document.base.name}.fasta beside it, with one sequence; "
            "give both files, or their folder",
            document.source,
        )
    rows = [row for row in document.lines if row[1]]
    return _join(sequences[0], Field("".join(text for _, text in rows), document.source, rows[0][0]), masks)


def _report_unlabelled(records: list[_Record], used: set[tuple[str, str]]) -> None:
    missing = [record for record in records if (record.source, record.name) not in used]
    if not missing:
        return
    first = missing[0]
    if len(missing) < len(records):
        left_out = f"left out {len(missing)} of {len(records)} sequences with no states, first {first.name}"
        warnings.warn(f"{first.source}, line {first.line}: {left_out}", InputWarning, stacklevel=2)
        return
    for record in records:
        if len(record.rows) == 2 and _is_states(record.rows[1][1]):
            sequence, states, _ = record.parts()
            raise states.error(
                f"{record.name} has {len(sequence.text)} residues but {len(states.text)} states; "
                "if the file holds only sequences, give the FASTA file of states as well"
            )
    raise InputError(
        "holds sequences but no states; give a FASTA file of states with the same ids as well, "
        "or put each chain's states on the line under its sequence",
        first.source,
    )


def _check_masks(chains: dict[Document, list[LabelledProtein]], masks: dict[str, _Record]) -> None:
    """A mask file that covers a set in part, or not at all, has the wrong ids."""
    applied = set()
    for found in chains.values():
        proteins = [chain.protein for chain in found]
        sources = {masks[protein.id].source for protein in proteins if protein.id in masks}
        unmasked = next((protein.id for protein in proteins if protein.id not in masks), None)
        if sources and unmasked:
            raise InputError(f"has no mask for {unmasked}", min(sources))
        applied |= sources
    for record in masks.values():
        if record.source not in applied:
            raise InputError(
                f"{record.name} has a mask but no sequence and states", record.source, record.line
            )
