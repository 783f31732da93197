"""Labels in FASTA form: under each sequence, or in files of their own that are matched by id."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from pathlib import PurePath

from segmenter.alphabet import DSSP_STATES
from segmenter.errors import InputError, InputWarning
from segmenter.io.fasta import FastaRecord, split_fasta
from segmenter.io.labelled.chains import COIL_SPELLINGS, UNKNOWN_STATES, Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_RECORD_TEXT
from segmenter.records import LabelledProtein

_STATE_LETTERS = DSSP_STATES + COIL_SPELLINGS + UNKNOWN_STATES
_WITHOUT_STATES = str.maketrans("", "", _STATE_LETTERS + _STATE_LETTERS.lower())
_WITHOUT_MASK = str.maketrans("", "", "01., \t")
_DISORDER_MARKS = frozenset("01-")
_SAMPLED_RECORDS = 200
_NEARLY_ALL = (
    0.9  # short of all, so that a typing error is reported as one, and not as a file of another kind
)


class _Kind(Enum):
    SEQUENCES = auto()
    STATES = auto()
    MASKS = auto()
    THREE_LINE = auto()
    DISORDER = auto()  # the references of CAID


_Rows = list[tuple[int, str]]


@dataclass(frozen=True, slots=True)
class _Record:
    name: str
    description: str
    source: str
    written: FastaRecord

    @property
    def line(self) -> int:
        return self.written.line

    def rows(self, with_blanks: bool = False) -> _Rows:
        """A row of blanks may be all coil, or just an empty line."""
        return [row for row in self.written.rows() if with_blanks or row[1].strip()]

    def joined(self, rows: _Rows | None = None) -> Field:
        rows = self.rows(with_blanks=True) if rows is None else rows
        return Field("".join(text for _, text in rows), self.source, rows[0][0] if rows else self.line)

    def parts(self, with_blanks: bool = False) -> tuple[Field, Field, Field | None]:
        """Sequence, states and mask of the three-line layout, each of which may be wrapped."""
        rows = self.rows(with_blanks)
        end = len(rows)
        while end and _is_mask(rows[end - 1][1]):
            end -= 1
        mask = self.joined(rows[end:]) if end < len(rows) else None
        middle = (end + 1) // 2
        return self.joined(rows[:middle]), self.joined(rows[middle:end]), mask

    def disorder_parts(self) -> tuple[Field, Field]:
        """The sequence, and the rows of 1, 0 and - under it."""
        rows = self.rows()
        end = next(
            (index for index, (_, text) in enumerate(rows) if text.lstrip()[0] in _DISORDER_MARKS), len(rows)
        )
        return self.joined(rows[:end])._replace(line=self.line), self.joined(rows[end:])


def is_fasta(document: Document) -> bool:
    return document.first_text().startswith(">")


def is_bare_states(document: Document) -> bool:
    """States with no header, as in JPred's `.dssp` files."""
    return _is_states("".join(text for _, text in islice(document.lines(), _SAMPLED_RECORDS)))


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
            chains[document] = document.limited(_three_line(record, masks) for record in records[document])
        elif kinds[document] is _Kind.DISORDER:
            chains[document] = document.limited(map(_with_disorder, records[document]))
        elif kinds[document] is _Kind.STATES:
            chains[document] = document.limited(_pair(records[document], sequences, masks))

    used = {(chain.protein.source, chain.protein.id) for found in chains.values() for chain in found}
    for document in sequence_files:
        if document.base not in assigned:
            _report_unlabelled(records[document], used)
    _check_masks(chains, masks)
    return chains


def _records(document: Document) -> list[_Record]:
    records: list[_Record] = []
    for written in split_fasta(document.blocks):
        if written.too_long:
            raise _too_long(document.source, written.line)
        if written.header is not None:
            words = written.header.split(maxsplit=1)
            name = words[0] if words else f"{document.base.name}_{len(records) + 1}"
            records.append(_Record(name, "".join(words[1:]).strip(), document.source, written))
            document.check_count(len(records))
    return records


def _too_long(source: str, line: int | None = None) -> InputError:
    return InputError(f"the record is longer than the limit of {MAX_RECORD_TEXT:,} characters", source, line)


def _is_mostly(text: str, without: dict[int, int | None]) -> bool:
    text = "".join(text[:MAX_RECORD_TEXT].split())
    return len(text.translate(without)) < (1 - _NEARLY_ALL) * len(text)


def _is_states(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_STATES)


def _is_mask(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_MASK) and ("0" in text or "1" in text)


def _kind(records: list[_Record]) -> _Kind:
    sample: list[_Record] = []
    text = ""
    for record in records[:_SAMPLED_RECORDS]:
        if len(text) < MAX_RECORD_TEXT:
            sample.append(record)
            text += record.joined().text
    if _is_mask(text):
        return _Kind.MASKS
    marked = [record.disorder_parts()[0].text for record in sample if _has_disorder(record)]
    if len(marked) > len(sample) / 2 and not _is_states("".join(marked)):
        return _Kind.DISORDER
    if _is_states(text):
        return _Kind.STATES
    paired = sum(_are_states_of(*record.parts()[:2]) for record in sample)
    return _Kind.THREE_LINE if paired >= len(sample) / 2 else _Kind.SEQUENCES


def _are_states_of(sequence: Field, states: Field) -> bool:
    lengths = {len(states.text), len("".join(states.text.split()))}
    return _is_states(states.text) and len("".join(sequence.text.split()).removesuffix("*")) in lengths


def _has_disorder(record: _Record) -> bool:
    """Digits under a sequence with no states. Under states they are a mask."""
    sequence, marks = record.disorder_parts()
    if not sequence.text or not _is_mask(marks.text.replace("-", "")):
        return False
    _, states, mask = record.parts()
    return len(sequence.text) == len(marks.text) or not (mask and _is_states(states.text))


def _with_disorder(record: _Record) -> LabelledProtein:
    sequence, marks = record.disorder_parts()
    return labelled_chain(record.name, sequence, None, description=record.description, disorder=marks)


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
    sequence, states, mask = record.parts()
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
) -> Iterator[LabelledProtein]:
    if not any(record.name in sequences for record in labels) and all(map(_has_equal_halves, labels)):
        # Peptides spelt only with state letters.
        yield from (_three_line(record, masks) for record in labels)
        return
    _by_name([labels])
    for record in labels:
        if record.name not in sequences:
            advice = "" if sequences else "; give the FASTA file of sequences as well"
            raise InputError(f"{record.name} has states but no sequence{advice}", record.source, record.line)
        yield _join(sequences[record.name], record.joined(), masks, record.description)


def _has_equal_halves(record: _Record) -> bool:
    sequence, states, _ = record.parts(with_blanks=True)
    # Wrapped states can split evenly too, but then both halves draw on the same letters.
    return len(sequence.text) == len(states.text) and not set(sequence.text) & set(states.text)


def _pair_bare(document: Document, sequences: list[_Record], masks: dict[str, _Record]) -> LabelledProtein:
    if len(sequences) != 1:
        raise InputError(
            f"holds states with no id, so it needs {document.base.name}.fasta beside it, with one sequence; "
            "give both files, or their folder",
            document.source,
        )
    if sum(len(text) for _, text in document.blocks) > MAX_RECORD_TEXT:
        raise _too_long(document.source)
    rows = list(document.lines())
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
        if len(rows := record.rows()) == 2 and _is_states(rows[1][1]):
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
