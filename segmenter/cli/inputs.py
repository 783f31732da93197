"""What a command says of its inputs: notes on standard error as they are read, and a closing summary."""

import os
import sys
from collections import Counter
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

from segmenter._util.text import counted
from segmenter.cli.messages import say
from segmenter.io.entries import ROUTINE_NOTES, AlignmentNote, Note, NoteKind, Skipped
from segmenter.io.text import source_name, unreadable

if TYPE_CHECKING:
    from segmenter.records import Protein

_WARNINGS_PER_KIND = 10
_SKIPS_KEPT = 1000
_DEPTH_BANDS = (("only the query", 1, 1), ("2 to 9", 2, 9), ("10 or more", 10, sys.maxsize))
_SUMMARY_WORDS: dict[NoteKind, str] = {
    "final stop": "with a final stop dropped",
    "rare residues": "with X, B, Z, J, U or O",
    "gaps": "with gaps dropped",
    "internal stop": "with an internal stop",
    "mostly unknown": "mostly unknown",
    "generated id": "with a generated id",
    "duplicate id": "renamed for a duplicate id",
    "glued header": "with a header in mid-line",
    "states line": "with annotation ignored",
    "joined chains": "split into chains",
    "placeholder": "with a placeholder for a sequence",
    "query only": "taken from an alignment or profile",
    "family": "taken from an alignment",
    "no homologues": "with no homologue in the alignment",
    "sampled": "with a deep alignment sampled",
    "empty file": "empty among the files",
}


class Tally:
    """Prints what a reader reports, and counts it for the summary."""

    def __init__(self) -> None:
        self.proteins = 0
        self.residues = 0
        self.skipped = 0
        self.skipped_records: list[Skipped] = []  # the first of them, for a report
        self._other_rows = 0
        self._notes: Counter[NoteKind] = Counter()
        self._depths: Counter[int] = Counter()

    def skip(self, skipped: Skipped) -> None:
        self.skipped += 1
        if self.skipped <= _SKIPS_KEPT:
            self.skipped_records.append(skipped)
        say(f"warning: {skipped}")

    def note(self, note: Note) -> None:
        self._notes[note.kind] += 1
        if isinstance(note, AlignmentNote):
            self._other_rows += note.other_rows
        if note.kind in ROUTINE_NOTES:
            return
        if self._notes[note.kind] <= _WARNINGS_PER_KIND:
            say(f"warning: {note}")
        elif self._notes[note.kind] == _WARNINGS_PER_KIND + 1:
            say(f"warning: further cases of this kind ({note.kind}) are only counted")

    def count(self, protein: "Protein", has_profile: bool) -> None:
        self.proteins += 1
        self.residues += len(protein.sequence)
        if protein.depth and has_profile:
            self._depths[protein.depth] += 1

    def summarise(self, model: str) -> None:
        amount = f"{counted(self.proteins, 'protein')} ({counted(self.residues, 'residue')})"
        parts = [f"predicted {amount} with {model}"]
        parts += [f"{count:,} {_SUMMARY_WORDS[kind]}" for kind, count in self._notes.items()]
        if self._other_rows:
            parts.append(f"{counted(self._other_rows, 'other row')} of alignments not predicted")
        if self.skipped:
            parts.append(f"skipped {counted(self.skipped, 'record')}")
        if self._depths:
            say(_depth_summary(self._depths))
        say("; ".join(parts))


def _depth_summary(depths: Counter[int]) -> str:
    if depths.total() == 1:
        return f"alignment depth: {counted(max(depths), 'row')}"
    bands = [
        f"{sum(count for depth, count in depths.items() if low <= depth <= high):,} with {words}"
        for words, low, high in _DEPTH_BANDS
    ]
    return f"alignment depths: median {median_low(depths.elements()):,} rows; {', '.join(bands)}"


def require_inputs(inputs: list[str]) -> None:
    """Find a mistyped name before the model loads, and not after hours of work on the files before it."""
    for name in inputs:
        if name == "-":
            if sys.stdin is not None and sys.stdin.isatty():
                say("reading standard input; end it with Ctrl-D")
            continue
        try:
            os.stat(name)  # noqa: PTH116 - Path("") would mean the current folder
            if Path(name).is_dir():
                raise IsADirectoryError
        except OSError as error:
            raise unreadable(error, source_name(name)) from None
