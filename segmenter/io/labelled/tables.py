"""Delimited tables with one row a chain, or one row a residue."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from segmenter.errors import InputError
from segmenter.io.labelled.chains import Field, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_LABELLED_CHAINS, MAX_RESIDUES
from segmenter.io.residues import TOO_LONG
from segmenter.io.tables import Dialect, plain_heading, read_rows, split_first_lines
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
# With one row a residue: what an empty cell stands for, and what joins the cells.
_RESIDUE_CELLS = {
    "sequence": ("", ""),
    "states": ("C", ""),
    "mask": ("", " "),
    "rsa": ("nan", " "),
    "disorder": ("-", " "),
}
_NETSURFP_NAMES = {"input", "dssp3", "dssp8", "cb513mask"}
_NEARLY_ALL = 0.9
_ROWS_TO_JUDGE = 1_000

_Row = tuple[int, dict[str, str]]  # line number, and the cell of each role


class Header(NamedTuple):
    dialect: Dialect
    names: tuple[str, ...]


def find_header(document: Document) -> Header | None:
    """The first line that names a sequence column and a column of labels."""
    commented = None  # stands only if no better header comes before the first row
    for _, group in groupby(split_first_lines(document.lines()), key=lambda split: split[0].line):
        splits = list(group)
        header = next(filter(None, (_as_header(*split) for split in splits)), None)
        if "".join(splits[0][1]).startswith("#"):
            commented = header or commented
        elif header or commented:
            return header or commented
    return commented


def _as_header(dialect: Dialect, cells: list[str]) -> Header | None:
    names = [plain_heading(cell) for cell in cells]
    if _has_required(names) and (dialect.delimiter != " " or _is_made_of_column_names(names)):
        return Header(dialect, tuple(names))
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
    rows: Iterable[_Row] = _rows(document, header)
    # One pass decides the layout and another reads it, so that rows are never held.
    if all(
        len(cells["sequence"].strip()) == 1 for _, cells in islice(_rows(document, header), _ROWS_TO_JUDGE)
    ):
        rows = _join_residues(rows, document.source)
    elif document.blocks[-1][0] > MAX_LABELLED_CHAINS:  # counting is much quicker than reading
        document.check_count(sum(1 for _ in islice(_rows(document, header), MAX_LABELLED_CHAINS + 1)))
    stem = document.base.name
    chains = document.limited(
        _chain(row, f"{stem}_{rank}", document.source) for rank, row in enumerate(rows, 1)
    )
    if not chains:
        raise InputError("the table has a header but no rows", document.source)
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
    for found in chains:
        if is_mask:
            disordered = ~found.mask
        elif found.disorder is None:
            continue
        else:
            disordered = found.disorder == 1
        codes = np.frombuffer(found.states.encode("ascii"), dtype=np.uint8)
        is_regular = (codes == ord("H")) | (codes == ord("E"))
        regular += int(is_regular.sum())
        contrary += int((is_regular & disordered).sum())
    if contrary > _NEARLY_ALL * regular:
        raise _ambiguous_disorder(f"it gives {int(not is_mask)} to helices and strands", source)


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
    rows = read_rows(document.lines(), header.dialect, document.source)
    line, headings = next(rows)
    names = [plain_heading(cell) for cell in headings]
    if not _has_required(names):
        raise InputError("the header has a quote that is never closed", document.source, line)
    columns = _columns(names, document.source, line)
    last = max(columns.values())
    for line, cells in rows:
        if len(cells) <= last or any(cell.strip() for cell in cells[len(names) :]):
            reason = f"the row has {len(cells)} cells but the header has {len(names)}"
            raise InputError(reason, document.source, line)
        yield line, {role: cells[index] for role, index in columns.items()}


def _name(cells: dict[str, str]) -> str:
    parts = (" ".join(cells.get(role, "").split()) for role in ("id", "chain"))  # a cell may hold line ends
    return "_".join(filter(None, parts))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")


def _join_residues(rows: Iterable[_Row], source: str) -> Iterator[_Row]:
    seen = set()
    for name, group in groupby(rows, key=lambda row: _name(row[1])):
        residues = iter(group)
        start, first = next(residues)
        if not name or name in seen:
            reason = (
                "with one row a residue, every row needs its chain's id, and a chain's rows must be together"
            )
            raise InputError(reason, source, start)
        seen.add(name)
        values: dict[str, list[str]] = {role: [] for role in _RESIDUE_CELLS if role in first}
        before = None
        for count, (line, cells) in enumerate(chain([(start, first)], residues), start=1):
            if (
                fault := f"{name} is {TOO_LONG}"
                if count > MAX_RESIDUES
                else _residue_fault(name, cells, before)
            ):
                raise InputError(fault, source, line)
            for role, found in values.items():
                found.append(cells[role].strip())
            before = cells.get("position")
        joined = {"id": name, "cluster": first.get("cluster", "")}
        for role, found in values.items():
            empty, separator = _RESIDUE_CELLS[role]
            # Empty states are coil, unless the chain has only labels of another kind.
            if any(found) or (
                role == "states" and not any(values.get("rsa", []) + values.get("disorder", []))
            ):
                joined[role] = separator.join(value or empty for value in found)
        yield start, joined


def _residue_fault(name: str, cells: dict[str, str], before: str | None) -> str:
    if before is not None and _number(cells["position"]) != _number(before) + 1:
        reason = f"position {cells['position'][:20]} of {name} follows {before[:20]}"
        return f"{reason}; give every residue a row, in order, with X if unknown"
    if len(cells["sequence"].strip()) != 1:
        return f"with one row a residue, {cells['sequence'][:20]!r} must be one letter"
    if len(cells.get("states", "").strip()) > 1:
        return f"one residue has the states {cells['states'][:20]!r}"
    return ""
