"""Delimited tables with one row a chain, or one row a residue."""

import csv
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

from segmenter.errors import InputError, InputWarning
from segmenter.io.labelled.chains import Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.records import LabelledProtein

# Each role's column names, best first, without case or punctuation. Eight states come before three.
_NAMES = {
    "id": ("id", "proteinid", "seqid", "pdbid", "pdb", "accession", "entry", "name", "protein", "chainid"),
    "chain": ("chain", "chaincode", "chainid"),
    "sequence": ("sequence", "seq", "input", "primary", "residues", "aa", "residue"),
    "states": (
        *("dssp8", "sst8", "ss8", "q8", "states", "dssp", "ss", "secondarystructure", "secstr"),
        *("dssp3", "sst3", "ss3", "q3", "expected", "structure", "state", "labels", "label", "target"),
    ),
    "mask": ("mask", "validmask", "resolved"),
    "position": ("position", "pos", "resnum"),
}
_DELIMITERS = "\t,;| "
_TITLE_LINES = 50
_LONGEST_HEADER = 10_000
_LONGEST_CELL = 2**31 - 1  # the csv module's default would stop a chain of 33,000 residues

_Row = tuple[int, dict[str, str]]  # line number, and the cell of each role


@dataclass(frozen=True)
class Header:
    index: int  # into the document's lines
    delimiter: str
    padded: bool  # blanks follow the delimiter


def find_header(document: Document) -> Header | None:
    """The first line that names a sequence column and a states column."""
    filled = ((index, text) for index, (_, text) in enumerate(document.lines) if text.strip(_DELIMITERS))
    commented = None  # stands only if no better header comes before the first row
    for index, text in islice(filled, _TITLE_LINES):
        header = _as_header(index, text)
        if text.startswith("#"):
            commented = header or commented
        elif header or commented:
            return header or commented
    return commented


def _as_header(index: int, text: str) -> Header | None:
    if len(text) > _LONGEST_HEADER:
        return None
    for delimiter in _DELIMITERS:
        names = [_plain(cell) for cell in next(csv.reader([text], delimiter=delimiter))]
        if _has_required(names) and (delimiter != " " or _is_made_of_column_names(names)):
            return Header(index, delimiter, padded=delimiter == " " or f"{delimiter} " in text)
    return None


def missing_header_error(document: Document) -> InputError:
    return InputError(
        "not labelled data. A table needs a header row with a sequence column (sequence, seq or input) and a "
        f"states column (states, ss, dssp3 or dssp8), but this starts {document.first_text()[:50]!r}. "
        "FASTA, DSSP, PDB and mmCIF files are also read",
        document.source,
    )


def read_table(document: Document, header: Header) -> list[LabelledProtein]:
    previous_limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        rows = list(_rows(document, header))
    finally:
        csv.field_size_limit(previous_limit)
    if not rows:
        raise InputError("the table has a header but no rows", document.source)
    if all(len(cells["sequence"].strip()) == 1 for _, cells in rows):
        rows = list(_join_residues(rows, document.source))

    chains = []
    for number, (line, cells) in enumerate(rows, start=1):
        fields = {role: Field(text, document.source, line) for role, text in cells.items()}
        name = _name(cells) or f"{document.base.name}_{number}"
        mask = fields["mask"] if cells.get("mask", "").strip() else None
        chains.append(labelled_chain(name, fields["sequence"], fields["states"], mask))
    return chains


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _column(names: list[str], role: str) -> int | None:
    return next((names.index(name) for name in _NAMES[role] if name in names), None)


def _has_required(names: list[str]) -> bool:
    return _column(names, "sequence") is not None and _column(names, "states") is not None


def _is_made_of_column_names(words: list[str]) -> bool:
    """Tells a blank-separated header from a title such as `Sequence and structure of our proteins`."""
    known = [any(word in names for names in _NAMES.values()) for word in words if word]
    return sum(known) > len(known) / 2 and "and" not in words


def _columns(names: list[str], source: str, line: int) -> dict[str, int]:
    columns = {role: index for role in _NAMES if (index := _column(names, role)) is not None}
    if columns.get("chain") == columns.get("id"):
        columns.pop("chain", None)
    if "mask" not in columns and "disorder" in names:
        # NetSurfP's tables give this name to their mask. Elsewhere it probably means the opposite.
        if "input" in names or "dssp3" in names or "dssp8" in names:
            columns["mask"] = names.index("disorder")
        else:
            advice = "ignored the column 'disorder'; name it 'mask' if 1 marks a residue to score"
            warnings.warn(f"{source}, line {line}: {advice}", InputWarning, stacklevel=2)
    for index in columns.values():
        if names.count(names[index]) > 1:
            raise InputError(f"two columns are named {names[index]!r}", source, line)
    return columns


def _rows(document: Document, header: Header) -> Iterator[_Row]:
    lines = document.lines[header.index :]
    texts = (text + "\n" for _, text in lines)
    reader = csv.reader(texts, delimiter=header.delimiter, skipinitialspace=header.padded)
    try:
        names = [_plain(cell) for cell in next(reader)]
        line = lines[0][0]
        if not _has_required(names):
            raise InputError("the header has a quote that is never closed", document.source, line)
        columns = _columns(names, document.source, line)
        consumed = reader.line_num
        for cells in reader:
            line, consumed = lines[consumed][0], reader.line_num
            filled = [cell for cell in cells if cell.strip()]
            if not filled or _is_remark(cells[0], is_alone=len(filled) == 1):
                continue
            if len(cells) <= max(columns.values()) or any(cell.strip() for cell in cells[len(names) :]):
                reason = f"the row has {len(cells)} cells but the header has {len(names)}"
                raise InputError(reason, document.source, line)
            # Files joined end to end repeat their header.
            if all(_plain(cells[index][:40]) == names[index] for index in columns.values()):
                continue
            yield line, {role: cells[index] for role, index in columns.items()}
    except csv.Error as error:
        line = lines[reader.line_num - 1][0]
        raise InputError(f"cannot split the row into cells: {error}", document.source, line) from error


def _is_remark(first_cell: str, is_alone: bool) -> bool:
    """A comment or a Markdown fence. An id such as `#7` is neither."""
    return first_cell.startswith(("# ", "##")) or (is_alone and first_cell.startswith(("#", "```")))


def _name(cells: dict[str, str]) -> str:
    return "_".join(part for role in ("id", "chain") if (part := cells.get(role, "").strip()))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")


def _join_residues(rows: list[_Row], source: str) -> Iterator[_Row]:
    seen = set()
    for name, group in groupby(rows, key=lambda row: _name(row[1])):
        residues = list(group)
        if not name or name in seen:
            reason = (
                "with one row a residue, every row needs its chain's id, and a chain's rows must be together"
            )
            raise InputError(reason, source, residues[0][0])
        seen.add(name)
        for (_, before), (line, cells) in pairwise(residues):
            if "position" in cells and _number(cells["position"]) != _number(before["position"]) + 1:
                reason = f"position {cells['position'][:20]} of {name} follows {before['position'][:20]}"
                raise InputError(
                    f"{reason}; give every residue a row, in order, with X if unknown", source, line
                )
        for line, cells in residues:
            if len(cells["states"].strip()) > 1:
                raise InputError(f"one residue has the states {cells['states'][:20]!r}", source, line)
        joined = {
            "id": name,
            "sequence": "".join(cells["sequence"] for _, cells in residues),
            "states": "".join(cells["states"].strip() or "C" for _, cells in residues),
            "mask": " ".join(cells.get("mask", "") for _, cells in residues),
        }
        yield residues[0][0], joined
