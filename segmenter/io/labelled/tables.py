"""Delimited tables with one row a chain, or one row a residue."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

import numpy as np

from segmenter.errors import InputError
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
    "rsa": ("rsa", "rasa", "relasa"),
    "disorder": ("disordered", "disorder"),
    "cluster": ("cluster", "clusterid"),
    "position": ("position", "pos", "resnum"),
}
_LABELS = ("states", "rsa", "disorder")
_NETSURFP_NAMES = {"input", "dssp3", "dssp8", "cb513mask"}
_NEARLY_ALL = 0.9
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
    names: tuple[str, ...]


def find_header(document: Document) -> Header | None:
    """The first line that names a sequence column and a column of labels."""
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
            return Header(
                index, delimiter, padded=delimiter == " " or f"{delimiter} " in text, names=tuple(names)
            )
    return None


def missing_header_error(document: Document) -> InputError:
    return InputError(
        "not labelled data. A table needs a header row with a sequence column (sequence, seq or input) and a "
        f"states column (states, ss, dssp3 or dssp8), rsa or disorder, "
        f"but this starts {document.first_text()[:50]!r}. "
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

    chains = [
        _chain(row, f"{document.base.name}_{rank}", document.source) for rank, row in enumerate(rows, 1)
    ]
    _check_sense_of_disorder(chains, list(header.names), document.source)
    return chains


def _chain(row: _Row, default_name: str, source: str) -> LabelledProtein:
    line, cells = row
    fields = {role: Field(text, source, line) for role, text in cells.items()}
    filled = {role: field for role, field in fields.items() if field.text.strip()}
    name = _name(cells) or default_name
    states = fields.get("states")
    if "rsa" in filled or "disorder" in filled:
        # Blanks are coil only if there is one for each residue.
        is_coil = len(cells.get("states", "")) == len(cells["sequence"].strip())
        states = states if is_coil else filled.get("states")
    elif states is None:
        raise InputError(f"{name} has no labels", source, line)
    return labelled_chain(
        name,
        fields["sequence"],
        states,
        filled.get("mask"),
        rsa=filled.get("rsa"),
        disorder=filled.get("disorder"),
        cluster=cells.get("cluster", "").strip(),
    )


def _is_netsurfp(names: list[str]) -> bool:
    """NetSurfP's tables give the name `disorder` to their mask, where 1 means the opposite: resolved."""
    unclear = "disorder" in names and "disordered" not in names and _column(names, "mask") is None
    return unclear and not _NETSURFP_NAMES.isdisjoint(names)


def _ambiguous_disorder(evidence: str, source: str, line: int | None = None) -> InputError:
    return InputError(
        f"the column 'disorder' can be read in two ways, as {evidence}. Name it 'mask' if 1 marks a resolved "
        "residue to score, as in NetSurfP's tables, or 'disordered' if 1 marks a disordered one",
        source,
        line,
    )


def _check_sense_of_disorder(chains: list[LabelledProtein], names: list[str], source: str) -> None:
    """The header says what `disorder` means, and helices and strands, which are ordered, must agree."""
    if "disorder" not in names or "disordered" in names:
        return
    is_mask = _is_netsurfp(names)
    regular = contrary = 0
    for chain in chains:
        if is_mask:
            disordered = ~chain.mask
        elif chain.disorder is None:
            continue
        else:
            disordered = chain.disorder == 1
        codes = np.frombuffer(chain.states.encode("ascii"), dtype=np.uint8)
        is_regular = (codes == ord("H")) | (codes == ord("E"))
        regular += int(is_regular.sum())
        contrary += int((is_regular & disordered).sum())
    if contrary > _NEARLY_ALL * regular:
        raise _ambiguous_disorder(f"it gives {int(not is_mask)} to helices and strands", source)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _column(names: list[str], role: str) -> int | None:
    return next((names.index(name) for name in _NAMES[role] if name in names), None)


def _has_required(names: list[str]) -> bool:
    return _column(names, "sequence") is not None and any(
        _column(names, role) is not None for role in _LABELS
    )


def _is_made_of_column_names(words: list[str]) -> bool:
    """Tells a blank-separated header from a title such as `Sequence and structure of our proteins`."""
    known = [any(word in names for names in _NAMES.values()) for word in words if word]
    return sum(known) > len(known) / 2 and "and" not in words


def _columns(names: list[str], source: str, line: int) -> dict[str, int]:
    columns = {role: index for role in _NAMES if (index := _column(names, role)) is not None}
    if columns.get("chain") == columns.get("id"):
        columns.pop("chain", None)
    if _is_netsurfp(names):
        if "states" not in columns:
            raise _ambiguous_disorder("the table has NetSurfP's column names but no states", source, line)
        columns["mask"] = columns.pop("disorder")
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
            if len(cells.get("states", "").strip()) > 1:
                raise InputError(f"one residue has the states {cells['states'][:20]!r}", source, line)
        joined = {
            "id": name,
            "sequence": "".join(cells["sequence"] for _, cells in residues),
            "cluster": residues[0][1].get("cluster", ""),
            "mask": " ".join(cells.get("mask", "") for _, cells in residues),
        }
        for role, empty, separator in (("states", "C", ""), ("rsa", "nan", " "), ("disorder", "-", " ")):
            values = [cells[role].strip() for _, cells in residues if role in cells]
            if any(values) or (values and role == "states"):
                joined[role] = separator.join(value or empty for value in values)
        yield residues[0][0], joined
