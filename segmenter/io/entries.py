"""What a sequence file yields before it is checked, and what a reader reports beside its proteins."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from segmenter.errors import InputError, InputWarning

if TYPE_CHECKING:
    from segmenter.records import Protein

NoteKind = Literal[
    "final stop",
    "rare residues",
    "gaps",
    "internal stop",
    "mostly unknown",
    "generated id",
    "duplicate id",
    "glued header",
    "states line",
    "joined chains",
    "placeholder",
    "query only",
    "family",
    "no homologues",
    "sampled",
    "empty file",
]
Remark = tuple[NoteKind, str]
# So common, and so harmless, that they are counted rather than warned of.
ROUTINE_NOTES: tuple[NoteKind, ...] = ("final stop", "rare residues", "family")


class Entry(NamedTuple):
    """A record as its file has it."""

    header: str | None  # None where a sequence has no header line
    text: str  # the sequence's lines, with their numbering, gaps and comments
    line: int | None
    problem: str = ""  # why the record cannot be used, if its parser already knows
    remarks: tuple[Remark, ...] = ()  # what its parser assumed
    under_header: bool = True  # the text starts on the line after `line`, and not on it
    molecule: str = ""  # its kind, where something other than the header states it
    protein: "Protein | None" = None  # where its parser knows more than letters, as of a structure's chain


class Skipped(NamedTuple):
    """A record that cannot be predicted."""

    id: str
    source: str
    line: int | None
    reason: str

    def as_error(self) -> InputError:
        return InputError(f"{self.id}: {self.reason}", self.source, self.line)

    def __str__(self) -> str:
        return str(InputError(f"skipped {self.id}: {self.reason}", self.source, self.line))


class Note(NamedTuple):
    """Something that was changed or assumed in order to use the input."""

    id: str
    source: str
    line: int | None
    kind: NoteKind
    message: str

    def __str__(self) -> str:
        return str(
            InputError(f"{self.id}: {self.message}" if self.id else self.message, self.source, self.line)
        )


class AlignmentNote(Note):
    """Says that an alignment or a profile stood for its query."""

    other_rows = 0  # which were not predicted


def warn(remark: str, source: str = "", line: int | None = None) -> None:
    warnings.warn(str(InputError(remark, source, line)), InputWarning, stacklevel=3)


def warn_of(report: Skipped | Note) -> None:
    if isinstance(report, Skipped) or report.kind not in ROUTINE_NOTES:
        warn(str(report))


@contextmanager
def errors_at(source: str, line: int | None = None) -> Iterator[None]:
    """Gives its place to an InputError that has no source, so that parsers need not know their file."""
    try:
        yield
    except InputError as error:
        if error.source:
            raise
        raise InputError(error.reason, source, error.line or line) from None


def passing(
    check: "Callable[[Protein], Protein]",
    proteins: "Iterable[Protein]",
    on_skip: Callable[[Skipped], None] | None,
) -> "Iterator[Protein]":
    """What `check` makes of each protein. Its InputError goes to `on_skip`, or without that is raised."""
    for protein in proteins:
        try:
            checked = check(protein)
        except InputError as error:
            if on_skip is None:
                raise
            is_own = error.source in ("", protein.source)
            reason = error.reason.removeprefix(f"{protein.id}: ") if is_own else str(error)
            on_skip(Skipped(protein.id[:200], protein.source, protein.line, reason))
        else:
            yield checked
