"""Telling lines of per-residue annotation, which predictors write under a sequence, from more residues.

Most of their letters are amino acids too. What gives them away is one letter for each residue, from a small
alphabet, in long runs.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from segmenter.io.fasta import CONTENT
from segmenter.io.residues import USUAL_WIDTHS, evenly_cut

_STRUCTURE = frozenset("HGIEBTSCLP -.~_=?X!")  # DSSP, STRIDE and their reductions
_ALPHABETS = (
    _STRUCTURE,
    frozenset("IOMSBPTLHU12 -."),  # topology and signal peptides: TMHMM, DeepTMHMM, SignalP, TOPCONS, TMbed
    frozenset("NHCOIMS -."),  # Phobius
    frozenset("BEIMP -."),  # burial
    frozenset("DOSX -.*+"),  # disorder
)
_ANGLES = frozenset("abcdeglmpqxz-")  # ours, which only their lower case tells from residues
# Proteins have long runs of S, E, G, P, T, H, D and N, but not of these.
_TELLTALE = re.compile(r"[OB]|[CIM]{3}|[ .~_-]{2}")
_NUMBERS = re.compile(r"[\d\s.,]*\d[\d\s.,]*")  # positions or confidence
_MOST_LINES_PER_RESIDUE = 7
_MOST_SYMBOLS = 13
POSSIBLE, LIKELY, CLEAR = range(3)


class Annotated(NamedTuple):
    """A reading of a record as residues with annotation under them."""

    residues: str  # the record's text with the annotation's lines left empty
    offset: int  # of the annotation's first line in the text
    width: int  # at which the whole record could also be one wrapped sequence, or 0
    likeness: int  # to annotation: POSSIBLE, LIKELY or CLEAR

    def is_right(self, wrap: int = 0) -> bool | None:
        """Whether to take this reading, or None if it is ambiguous. Other records are wrapped at `wrap`."""
        if self.likeness == POSSIBLE or (wrap and self.width == wrap):
            return False
        return True if self.likeness == CLEAR or not self.width else None


def find_annotation(text: str) -> Annotated | None:
    """None for a record that can only be residues."""
    if len(set(text[-min(40, len(text) // 2) :])) > _MOST_SYMBOLS:
        return None
    lines = text.split("\n")
    kept = [index for index, line in enumerate(lines) if CONTENT.match(line) and not _NUMBERS.fullmatch(line)]
    rows = [lines[index] for index in kept]
    for chosen, tracks in _readings(rows):
        sequence = "".join(rows[index].strip() for index in chosen)
        likenesses = [_likeness(track, sequence) for track in tracks]
        if min(likenesses) >= POSSIBLE:
            dropped = set(kept) - {kept[index] for index in chosen}
            residues = "\n".join("" if index in dropped else line for index, line in enumerate(lines))
            stripped = [row.strip() for row in rows]
            is_wrapped = evenly_cut(stripped) and not any(" " in row for row in stripped)
            return Annotated(residues, min(dropped), len(stripped[0]) * is_wrapped, max(likenesses))
    return None


def ends_in_misfit(text: str, wrap: int, file_is_annotated: bool) -> bool:
    """Whether one line of residues has what looks like annotation under it, but of another length."""
    if len(rows := text.split(maxsplit=2)) != 2 or text.count("\n") > 4:
        return False
    sequence, track = rows
    if file_is_annotated:
        return _fits(track)
    if len(track) < 20 or (len(track) <= len(sequence) and len(sequence) in (wrap, *USUAL_WIDTHS)):
        return False
    return _likeness(track, sequence) == CLEAR and _mean_run(track) >= 3


def is_only_states(text: str) -> bool:
    track = "".join(text.split())
    return len(track) >= 20 and _fits(track) and _mean_run(track) >= 2.5 and _has_telltale(track, "")


def _readings(rows: list[str]) -> Iterator[tuple[range, list[str]]]:
    """Each way to take some rows as the sequence and the rest as tracks of its length."""
    for step in range(2, min(len(rows), _MOST_LINES_PER_RESIDUE) + 1):
        if len(rows) % step == 0:  # each line of residues has its annotation right under it
            chosen = range(0, len(rows), step)
            tracks = [
                [_under(rows[index], rows[index + depth]) for index in chosen] for depth in range(1, step)
            ]
            if all(map(all, tracks)):
                yield chosen, ["".join(track) for track in tracks]
    rows = [row if " " in row.strip() else row.strip() for row in rows]
    ends = list(accumulate(map(len, rows)))
    for count, end in enumerate(ends[:-1], 1):  # all the residues come first
        for length in {end, end - rows[count - 1].endswith("*")} - {0}:
            copies, spare = divmod(ends[-1] - end, length)
            if not spare and copies < _MOST_LINES_PER_RESIDUE:
                rest = "".join(rows[count:])
                yield range(count), [rest[start : start + length] for start in range(0, len(rest), length)]


def _under(residues: str, track: str) -> str:
    """`track` if it is as long as `residues`. DSSP's coil is a blank, which editors trim from line ends."""
    residues, track = residues.rstrip(), track.rstrip()
    if len(track) in (len(residues), len(residues.removesuffix("*"))):
        return track.strip() if residues[0].isspace() else track
    has_blank_coil = " " in track and " " not in residues and len(track) < len(residues)
    return track.ljust(len(residues)) if has_blank_coil else ""


def _likeness(track: str, sequence: str) -> int:
    upper = track.upper()
    letters = set(upper) - {":", "/"}
    run = _mean_run(track)
    if not _fits(track):
        is_unknown_kind = len(track) >= 20 and len(letters) <= 5 and run >= 4 and len(set(sequence)) > 10
        return LIKELY if is_unknown_kind and len(track) not in USUAL_WIDTHS else POSSIBLE - 1
    if set(sequence.upper()) <= letters | set("HEC") or (_fits(sequence) and _mean_run(sequence) >= 2):
        return POSSIBLE  # the sequence looks no different
    if "C" in letters and len(track) >= (3 if letters <= set("HEC") else 10) and letters <= set("HGIEBTSC"):
        return CLEAR
    is_plain = (len(track) >= 5 and run >= 2) or (len(track) >= 20 and (len(letters) <= 4 or track.islower()))
    if is_plain and _has_telltale(track, sequence):
        return CLEAR
    return LIKELY if len(track) >= 10 and run >= 2 and "-" not in sequence else POSSIBLE


def _fits(track: str) -> bool:
    letters = set(track.upper()) - {":", "/"}  # these join chains
    return set(track) <= _ANGLES or any(letters <= alphabet for alphabet in _ALPHABETS)


def _has_telltale(track: str, sequence: str) -> bool:
    if "-" in sequence or "." in sequence:  # then gaps are no sign of anything
        track = track.replace("-", "").replace(".", "")
    is_other_case = sequence.isupper() and not track.isupper() and any(map(str.isalpha, track))
    return is_other_case or bool(_TELLTALE.search(track.upper())) or ("L" * 3 in track and "H" * 3 in track)


def _mean_run(track: str) -> float:
    return len(track) / max(1, sum(1 for _ in groupby(track)))
