"""Labels in FASTA form: under each sequence, or in files of their own that are matched by id."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, dropwhile, islice
from pathlib import PurePath
from typing import Literal

from segmenter.errors import InputError
from segmenter.io.entries import warn
from segmenter.io.fasta import FastaRecord
from segmenter.io.labelled.chains import NAME_THEM, Field, Request, has_tmbeds_dots, labelled_chain, spellings
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_LABELLED_CHAINS, MAX_RECORD_TEXT
from segmenter.records import LabelledProtein
from segmenter.targets import Annotation, known_annotations
from segmenter.targets.secondary import STATES

_WITHOUT_STATES = str.maketrans("", "", "".join(spellings(STATES)))
_WITHOUT_MASK = str.maketrans("", "", "01., \t")
_NOT_RESIDUES = re.compile(r"[^A-Za-z*\s]")
_DEEPTMHMM_TYPE = re.compile(r"\|\s*(GLOB|SP|TM|SP\+TM|BETA)$")
_SIGNALP_TYPE = re.compile(r"\|(NO_SP|SP|LIPO|TAT|TATLIPO|PILIN)(\|[0-9])?$")
_DISPROT_ID = re.compile(r"DP[0-9]{5}\b")
_ATTRIBUTE = re.compile(r"(?<!\S)(TARGET|MASK)=(\S+)")  # biotrainer's
_STATES_APART = "only secondary structure can be in a file of its own"
_SAMPLED_RECORDS = 200
_NEARLY_ALL = 0.9  # so that a typing error is reported as one, and not as a file of another kind

_Rows = list[tuple[int, str]]
# What a file holds. An annotation stands for sequences with its labels under them.
_Kind = Literal["sequences", "states", "masks"] | Annotation


@dataclass(frozen=True, slots=True)
class _Record:
    name: str
    description: str
    source: str
    line: int
    written: FastaRecord | _Rows

    def error(self, reason: str) -> InputError:
        return InputError(reason, self.source, self.line)

    def rows(self, with_blanks: bool = False) -> _Rows:
        """A row of blanks may be all coil, or just an empty line."""
        rows = self.written.rows() if isinstance(self.written, FastaRecord) else self.written
        return [row for row in rows if with_blanks or row[1].strip()]

    def joined(self, rows: _Rows | None = None) -> Field:
        rows = self.rows(with_blanks=True) if rows is None else rows
        return Field("".join(text for _, text in rows), self.source, rows[0][0] if rows else self.line)

    def sequence(self, rows: _Rows) -> Field:
        return Field("".join(text for _, text in rows), self.source, self.line)

    def in_header(self, name: str) -> Field | None:
        text = dict(_ATTRIBUTE.findall(self.description)).get(name)
        return None if text is None else Field(text, self.source, self.line)

    def parts(self, with_blanks: bool = False) -> tuple[Field, Field, Field | None]:
        """Sequence, states and mask of the three-line layout, each of which may be wrapped."""
        if target := self._target():
            return self.sequence(self.rows()), target, self.in_header("MASK")
        rows = self.rows(with_blanks)
        end = len(rows)
        while end and _is_mask(rows[end - 1][1]):
            end -= 1
        mask = self.joined(rows[end:]) if end < len(rows) else None
        middle = (end + 1) // 2
        return self.sequence(rows[:middle]), self.joined(rows[middle:end]), mask

    def halves(self) -> tuple[Field, Field]:
        """The sequence and the labels under it, of any alphabet. Either may be wrapped."""
        rows = self.rows()
        if target := self._target():
            return self.sequence(rows), target
        sizes = list(accumulate(len("".join(text.split()).removesuffix("*")) for _, text in rows))
        if sizes and sizes[-1] / 2 in sizes:
            middle = sizes.index(sizes[-1] // 2) + 1
        else:
            labels = (index for index, (_, text) in enumerate(rows) if index and _NOT_RESIDUES.search(text))
            middle = next(labels, (len(rows) + 1) // 2)
        return self.sequence(rows[:middle]), self.joined(rows[middle:])

    def _target(self) -> Field | None:
        """Labels in the header. One that is a class or a number for the whole protein is passed over."""
        if not (target := self.in_header("TARGET")):
            return None
        length = len("".join(self.joined().text.split()).removesuffix("*"))
        return target if length in (len(target.text), target.text.count(";") + 1) else None

    def labelled(self, annotation: Annotation) -> LabelledProtein:
        self.refuse_odd_target()
        sequence, labels = self.halves()
        if not labels.text:
            reason = f"{self.name} has no line of {annotation.name} labels under its sequence"
            raise sequence.error(f"{reason}; {_STATES_APART}")
        return self.chain(sequence, {annotation: labels}, self.in_header("MASK"))

    def with_states(self, masks: dict[str, Field]) -> LabelledProtein:
        sequence, states, mask = self.parts()
        if not states.text:
            self.refuse_odd_target()
        return self.chain(sequence, {STATES: states}, mask or masks.get(self.name))

    def chain(self, sequence: Field, labels: dict[Annotation, Field], mask: Field | None) -> LabelledProtein:
        return labelled_chain(self.name, sequence, labels, mask, self.description, masks_all=True)

    def refuse_odd_target(self) -> None:
        if (target := self.in_header("TARGET")) and not self._target():
            reason = f"TARGET={target.text[:20]} of {self.name} does not have one label for each residue"
            raise target.error(reason)


def is_fasta(document: Document) -> bool:
    return document.first_text().startswith(">")


def is_bare_states(document: Document) -> bool:
    """States with no header, as in JPred's `.dssp` files."""
    return _is_states("".join(text for _, text in islice(document.lines(), _SAMPLED_RECORDS)))


def read_three_line(document: Document, annotation: Annotation) -> list[LabelledProtein]:
    """Labels that are known to be `annotation`, under each sequence."""
    return [record.labelled(annotation) for record in _unwrapped_records(document) or _records(document)]


def read_fasta_set(
    documents: list[Document], assigned: set[PurePath], request: Request
) -> dict[Document, list[LabelledProtein]]:
    """The chains of each document that holds labels. `N.fasta` may go unlabelled if N is in `assigned`."""
    records = {document: _records(document) for document in documents if is_fasta(document)}
    kinds = {document: _kind(found, request) for document, found in records.items()}
    sequence_files = {document: records[document] for document in records if kinds[document] == "sequences"}
    sequences = _by_name(sequence_files.values())
    mask_records = _by_name(records[document] for document in records if kinds[document] == "masks")
    masks = {name: record.joined() for name, record in mask_records.items()}
    by_base = {document.base: found for document, found in sequence_files.items()}

    chains: dict[Document, list[LabelledProtein]] = {}
    for document in documents:
        if (kind := kinds.get(document)) is None:
            chains[document] = [_pair_bare(document, by_base.get(document.base, []), masks)]
        elif kind == "states":
            chains[document] = _pair(records[document], sequences, masks)
        elif kind == STATES:
            chains[document] = [record.with_states(masks) for record in records[document]]
        elif isinstance(kind, Annotation):
            chains[document] = [record.labelled(kind) for record in records[document]]

    used = {(chain.protein.source, chain.protein.id) for found in chains.values() for chain in found}
    for document, found in sequence_files.items():
        if document.base not in assigned:
            _report_unlabelled(found, used)
    of_states = (chains[document] for document in chains if kinds.get(document) in (None, "states", STATES))
    _check_masks(of_states, mask_records)
    return chains


def _record(document: Document, rank: int, header: str, line: int, written: FastaRecord | _Rows) -> _Record:
    name, *description = header.split(maxsplit=1) or [f"{document.base.name}_{rank}"]
    return _Record(name, "".join(description).strip(), document.source, line, written)


def _records(document: Document) -> list[_Record]:
    numbered = enumerate(document.records(), start=1)
    return document.limited(_record(document, n, each.header or "", each.line, each) for n, each in numbered)


def _unwrapped_records(document: Document) -> list[_Record]:
    """Empty unless every record is three lines. Only then can >, # and ; be told to be labels."""
    filled = (row for row in document.lines() if not row[1].isspace())
    rows = dropwhile(lambda row: row[1].lstrip()[0] != ">", filled)
    records: list[_Record] = []
    for line, header in islice(rows, MAX_LABELLED_CHAINS + 1):
        below, header = list(islice(rows, 2)), header.lstrip()
        if header[0] != ">" or len(below) < 2 or not below[0][1].lstrip()[0].isalpha():
            return []
        records.append(_record(document, len(records) + 1, header[1:], line, below))
    return document.limited(records)


def _is_mostly(text: str, without: dict[int, int | None]) -> bool:
    text = "".join(text[:MAX_RECORD_TEXT].split())
    return len(text.translate(without)) < (1 - _NEARLY_ALL) * len(text)


def _is_states(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_STATES)


def _is_mask(text: str) -> bool:
    return _is_mostly(text, _WITHOUT_MASK) and ("0" in text or "1" in text)


def _kind(records: list[_Record], request: Request) -> _Kind:
    """Labels that were named can only be states here."""
    sample: list[_Record] = []
    text = ""
    for record in records[:_SAMPLED_RECORDS]:
        if len(text) < MAX_RECORD_TEXT:
            sample.append(record)
            text += record.joined().text
    if _is_mask(text):
        return "masks"
    if request.named is None and (annotation := _recognised(sample, request.expects_disorder)):
        return annotation
    if _is_states(text):
        return "states"
    paired = sum(_are_states_of(*record.parts()[:2]) for record in sample)
    return STATES if paired >= len(sample) / 2 else "sequences"


def _recognised(sample: list[_Record], expects_disorder: bool) -> Annotation | None:
    """What labels other than states are, where the file shows it. Labels with two readings are refused."""
    pairs = [record.halves() for record in sample]
    stripped = ((above.text.strip(), below.text.strip()) for above, below in pairs)
    labels = [below for above, below in stripped if len(above) == len(below)]
    if len(labels) >= len(sample) / 2:
        if _is_topology(sample, set("".join(labels)) - {"?"}):
            return known_annotations()["topology"]
        if labels and all(map(has_tmbeds_dots, labels)):
            raise pairs[0][1].error(
                "the labels look like TMbed's, where H is a membrane helix and a dot is not in a membrane; "
                "add --labels topology if they are, or --labels states if they are secondary structure"
            )
    marked = [pair for record, pair in zip(sample, pairs, strict=True) if _has_digits(record)]
    if len(marked) <= len(sample) / 2 or _is_states("".join(above.text for above, _ in marked)):
        return None
    if expects_disorder or all(_DISPROT_ID.match(record.name) for record in sample):  # CAID's references
        return known_annotations()["disorder"]
    raise marked[0][1].error(
        "the labels are digits, which could mean anything; add --labels disorder if 1 marks a disordered "
        f"residue, or else {NAME_THEM}"
    )


def _is_topology(sample: list[_Record], letters: set[str]) -> bool:
    """Whether the file is unmistakably DeepTMHMM's or SignalP's, or TMbed's with the sides written out."""
    headers = [record.name + record.description for record in sample]
    if all(_DEEPTMHMM_TYPE.search(header) or _SIGNALP_TYPE.search(header) for header in headers):
        return set() < letters <= set("SMBIOPLT")
    sides = letters - set("HhBbSU")
    return bool(letters & set("HhBbS")) and (set() < sides <= set("12") or {"o"} <= sides <= set("io"))


def _are_states_of(sequence: Field, states: Field) -> bool:
    lengths = {len(states.text), len("".join(states.text.split()))}
    return _is_states(states.text) and len("".join(sequence.text.split()).removesuffix("*")) in lengths


def _has_digits(record: _Record) -> bool:
    """Digits under a sequence with no states. Under states they are a mask."""
    sequence, marks = record.halves()
    if not sequence.text or not _is_mask(marks.text.replace("-", "")):
        return False
    _, states, mask = record.parts()
    return len(sequence.text) == len(marks.text) or not (mask and _is_states(states.text))


def _by_name(files: Iterable[list[_Record]]) -> dict[str, _Record]:
    found: dict[str, _Record] = {}
    for record in (record for records in files for record in records):
        if (first := found.setdefault(record.name, record)) is not record:
            clash = f"the id {record.name} is also at {first.source}, line {first.line}"
            raise record.error(f"{clash}, and sequences are matched to their states by id")
    return found


def _join(record: _Record, states: Field, masks: dict[str, Field], description: str = "") -> LabelledProtein:
    description = " ".join(dict.fromkeys(filter(None, (record.description, description))))
    sequence = record.sequence(record.rows())
    return labelled_chain(record.name, sequence, {STATES: states}, masks.get(record.name), description)


def _pair(
    labels: list[_Record], sequences: dict[str, _Record], masks: dict[str, Field]
) -> list[LabelledProtein]:
    if not any(record.name in sequences for record in labels) and all(map(_has_equal_halves, labels)):
        return [record.with_states(masks) for record in labels]  # peptides spelt only with state letters
    for name, record in _by_name([labels]).items():
        if name not in sequences:
            advice = "" if sequences else "; give the FASTA file of sequences as well"
            raise record.error(f"{name} has states but no sequence{advice}")
    return [_join(sequences[record.name], record.joined(), masks, record.description) for record in labels]


def _has_equal_halves(record: _Record) -> bool:
    sequence, states, _ = record.parts(with_blanks=True)
    # Wrapped states can split evenly too, but then both halves draw on the same letters.
    return len(sequence.text) == len(states.text) and not set(sequence.text) & set(states.text)


def _pair_bare(document: Document, sequences: list[_Record], masks: dict[str, Field]) -> LabelledProtein:
    if len(sequences) != 1:
        raise InputError(
            f"holds states with no id, so it needs {document.base.name}.fasta beside it, with one sequence; "
            "give both files, or their folder",
            document.source,
        )
    if sum(len(text) for _, text in document.blocks) > MAX_RECORD_TEXT:
        raise document.record_too_long()
    rows = list(document.lines())
    return _join(sequences[0], Field("".join(text for _, text in rows), document.source, rows[0][0]), masks)


def _report_unlabelled(records: list[_Record], used: set[tuple[str, str]]) -> None:
    missing = [record for record in records if (record.source, record.name) not in used]
    if not missing:
        return
    first = missing[0]
    if len(missing) < len(records):
        left_out = f"left out {len(missing)} of {len(records)} sequences with no states, first {first.name}"
        warn(left_out, first.source, first.line)
        return
    for record in records:
        record.refuse_odd_target()
        sequence, labels = record.halves()
        if len(record.rows()) == 2 and _is_states(labels.text) and len(sequence.text) != len(labels.text):
            raise labels.error(
                f"{record.name} has {len(sequence.text)} residues but {len(labels.text)} states; "
                "if the file holds only sequences, give the FASTA file of states as well"
            )
    halves = [record.halves() for record in records[:_SAMPLED_RECORDS]]
    paired = [labels for sequence, labels in halves if len(sequence.text) == len(labels.text) > 0]
    if len(paired) > len(halves) / 2:
        letters = " ".join(sorted(set("".join(labels.text for labels in paired))))
        raise paired[0].error(
            f"the labels under the sequences use {letters[:60]!r}, so they are not DSSP's states; "
            f"{NAME_THEM}, or with --labels topology if they are membrane topology"
        )
    raise InputError(
        "holds sequences but no states; give a FASTA file of states with the same ids as well, "
        f"or put each chain's labels on the line under its sequence, and unless they are states {NAME_THEM} "
        f"({_STATES_APART})",
        first.source,
    )


def _check_masks(files: Iterable[list[LabelledProtein]], masks: dict[str, _Record]) -> None:
    """A mask file that covers a set in part, or not at all, has the wrong ids."""
    applied = set()
    for chains in files:
        names = [chain.protein.id for chain in chains]
        sources = {masks[name].source for name in names if name in masks}
        if sources and (unmasked := next((name for name in names if name not in masks), None)):
            raise InputError(f"has no mask for {unmasked}", min(sources))
        applied |= sources
    for record in masks.values():
        if record.source not in applied:
            raise record.error(f"{record.name} has a mask but no sequence and states")
