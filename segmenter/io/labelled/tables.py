"""Delimited tables with one row a chain, or one row a residue."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from segmenter.errors import InputError
from segmenter.io.entries import warn
from segmenter.io.labelled.chains import NAME_THEM, Field, Request, labelled_chain
from segmenter.io.labelled.documents import Document
from segmenter.io.limits import MAX_LABELLED_CHAINS, MAX_RESIDUES
from segmenter.io.residues import TOO_LONG
from segmenter.io.tables import Dialect, plain_heading, read_rows, sequence_columns, split_first_lines
from segmenter.records import LabelledProtein
from segmenter.targets import UNKNOWN_LABEL, Annotation

# The headings of the columns that are not labels, best first, without case or punctuation.
_ROLES = {
    "id": ("id", "proteinid", "seqid", "pdbid", "pdb", "accession", "entry", "name", "protein", "chainid"),
    "chain": ("chain", "chaincode", "chainid"),
    "sequence": ("sequence", "seq", "input", "primary", "residues", "aa", "residue"),
    "mask": ("mask", "validmask", "resolved"),
    "cluster": ("cluster", "clusterid"),
    "position": ("position", "pos", "resnum"),
}
_ALWAYS_LABELS = {"states", "rsa", "disorder"}  # the other names may head a column of something else
_NETSURFP_NAMES = {"input", "dssp3", "dssp8", "cb513mask"}
_NEARLY_ALL = 0.9
_ROWS_TO_JUDGE = 1_000


class Header(NamedTuple):
    dialect: Dialect
    names: list[str]
    roles: dict[str, int]  # the column of each
    labels: dict[Annotation, int]


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by role
    labels: list[str]  # in the order of the header's


def find_header(document: Document, request: Request) -> Header | None:
    """The first line that names a sequence column and a column of labels."""
    commented = None  # stands only if no better header comes before the first row
    for _, group in groupby(split_first_lines(document.lines()), key=lambda split: split[0].line):
        splits = list(group)
        header = next(filter(None, (_as_header(*split, request.columns) for split in splits)), None)
        if "".join(splits[0][1]).startswith("#"):
            commented = header or commented
        elif header or commented:
            return header or commented
    return commented


def _as_header(dialect: Dialect, cells: list[str], annotations: Sequence[Annotation]) -> Header | None:
    names = [plain_heading(cell) for cell in cells]
    labels: dict[Annotation, int] = {}

    def column(headings: Iterable[str]) -> int | None:
        indices = (names.index(heading) for heading in headings if heading in names)
        return next((index for index in indices if index not in labels.values()), None)

    for each in annotations:
        headings = each.headings if each.name in each.headings else (each.name, *each.headings)
        if (index := column(map(plain_heading, headings))) is not None:
            labels[each] = index
    roles = {role: index for role, headings in _ROLES.items() if (index := column(headings)) is not None}
    used = {*labels.values(), *roles.values()}
    others = ["" if index in used else cell for index, cell in enumerate(cells)]
    if "sequence" not in roles and len(found := sequence_columns(others)) == 1:
        roles["sequence"] = found[0]
    if roles.get("chain") == roles.get("id"):
        roles.pop("chain", None)
    # Split at blanks, a title such as `Sequence and structure of our proteins` would pass for a header.
    is_prose = "and" in names or 2 * (len(roles) + len(labels)) < len(list(filter(None, names)))
    is_title = dialect.delimiter == " " and is_prose
    return Header(dialect, names, roles, labels) if labels and "sequence" in roles and not is_title else None


def missing_header_error(document: Document, request: Request) -> InputError:
    names = ", ".join(each.name for each in request.columns)
    labels = f"a column {request.named.name}" if request.named else f"a column of labels ({names})"
    return InputError(
        f"not labelled data. A table needs a header row with a sequence column and {labels}, but this starts "
        f"{document.first_text()[:50]!r}. If the labels have another heading, {NAME_THEM}. "
        "FASTA, DSSP, PDB and mmCIF files are also read"
    )


def read_table(document: Document, header: Header, request: Request) -> list[LabelledProtein]:
    """Chains are read from the columns that are sure to hold labels, and from any other that proves to."""
    header = _checked(header)
    sure = {each for each in header.labels if each.name in _ALWAYS_LABELS or each == request.named}
    ignored = []
    for each in [each for each in header.labels if sure and each not in sure]:
        alone = header._replace(labels={each: header.labels[each]})
        try:
            next(_chains(document, alone, skip_empty=True), None)
        except InputError as error:
            ignored.append((f"{error.reason}. The column {each.name} was ignored", error.line))
            del header.labels[each]
    chains = document.limited(_chains(document, header))
    if not chains:
        raise InputError("the table has a header but no rows")
    _check_sense_of_disorder(chains, header, document)
    for remark, line in ignored:
        warn(remark, document.source, line)
    return chains


def _chains(document: Document, header: Header, skip_empty: bool = False) -> Iterator[LabelledProtein]:
    rows, annotations = _rows(document, header), list(header.labels)
    # One pass decides the layout and another reads it, so that rows are never held.
    opening = islice(_rows(document, header), _ROWS_TO_JUDGE)
    if all(len(row.cells["sequence"].strip()) == 1 for row in opening):
        rows = _join_residues(rows, annotations)
    elif document.blocks[-1][0] > MAX_LABELLED_CHAINS:  # counting is much quicker than reading
        document.limited(row.line for row in _rows(document, header))
    stem = document.base.name
    for rank, (line, cells, texts) in enumerate(rows, start=1):
        name, residues = _name(cells) or f"{stem}_{rank}", cells["sequence"]
        labels = {
            each: Field(text, document.source, line)
            for each, text in zip(annotations, texts, strict=True)
            # Blanks are labels, as they are coil, only if there is one for each residue.
            if text.strip() or (" " in each.synonyms and len(text) == len(residues.strip()))
        }
        if labels:
            mask = Field(cells["mask"], document.source, line) if cells.get("mask", "").strip() else None
            sequence = Field(residues, document.source, line)
            yield labelled_chain(name, sequence, labels, mask, cluster=cells.get("cluster", "").strip())
        elif not skip_empty:
            raise InputError(f"{name} has no labels", line=line)


def _checked(header: Header) -> Header:
    """NetSurfP's tables give the name `disorder` to their mask, where 1 means the opposite: resolved."""
    names, line = header.names, header.dialect.line
    for index in (*header.roles.values(), *header.labels.values()):
        if names.count(names[index]) > 1:
            raise InputError(f"two columns are named {names[index]!r}", line=line)
    is_unclear = "disorder" in names and "disordered" not in names and "mask" not in header.roles
    if not is_unclear or _NETSURFP_NAMES.isdisjoint(names):
        return header
    labels = {each: index for each, index in header.labels.items() if each.name != "disorder"}
    if not labels:
        raise _ambiguous_disorder("the table has NetSurfP's column names but no states", line)
    return header._replace(roles={**header.roles, "mask": names.index("disorder")}, labels=labels)


def _ambiguous_disorder(evidence: str, line: int | None = None) -> InputError:
    return InputError(
        f"the column 'disorder' can be read in two ways, as {evidence}. Name it 'mask' if 1 marks a resolved "
        "residue to score, as in NetSurfP's tables, or 'disordered' if 1 marks a disordered one",
        line=line,
    )


def _check_sense_of_disorder(chains: list[LabelledProtein], header: Header, document: Document) -> None:
    """The header says what `disorder` means, and helices and strands, which are ordered, must agree."""
    if "disorder" not in header.names or "disordered" in header.names:
        return
    is_mask = header.roles.get("mask") == header.names.index("disorder")
    # The states that a mask hides are not kept, so some rows are read again without it.
    unmasked = header._replace(roles={role: index for role, index in header.roles.items() if role != "mask"})
    wholes = islice(_chains(document, unmasked), _ROWS_TO_JUDGE) if "mask" in header.roles else chains
    regular = contrary = 0
    for whole, found in zip(wholes, chains, strict=False):
        if "states" in whole.annotations and (is_mask or found.disorder is not None):
            is_regular = np.isin(whole.annotations["states"], ["H", "E"])
            regular += int(is_regular.sum())
            contrary += int((is_regular & (~found.mask if is_mask else found.disorder == 1)).sum())
    if contrary > _NEARLY_ALL * regular:
        raise _ambiguous_disorder(f"it gives {int(not is_mask)} to helices and strands")


def _rows(document: Document, header: Header) -> Iterator[_Row]:
    rows = read_rows(document.lines(), header.dialect)
    line, headings = next(rows)
    last = max(*header.roles.values(), *header.labels.values())
    if [plain_heading(cell) for cell in headings[: last + 1]] != header.names[: last + 1]:
        raise InputError("the header has a quote that is never closed", line=line)
    for line, cells in rows:
        if len(cells) <= last or any(cell.strip() for cell in cells[len(headings) :]):
            raise InputError(f"the row has {len(cells)} cells but the header has {len(headings)}", line=line)
        by_role = {role: cells[index] for role, index in header.roles.items()}
        yield _Row(line, by_role, [cells[index] for index in header.labels.values()])


def _name(cells: dict[str, str]) -> str:
    parts = (" ".join(cells.get(role, "").split()) for role in ("id", "chain"))  # a cell may hold line ends
    return "_".join(filter(None, parts))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")


def _join_residues(rows: Iterable[_Row], annotations: list[Annotation]) -> Iterator[_Row]:
    seen = set()
    for name, group in groupby(rows, key=lambda row: _name(row.cells)):
        first = next(group)
        if not name or name in seen:
            reason = "every row needs its chain's id, and a chain's rows must be together"
            raise InputError(f"with one row a residue, {reason}", line=first.line)
        seen.add(name)
        sequence, mask, *columns = zip(*_residues(name, chain([first], group)), strict=True)  # noqa: B031
        # An empty cell is a blank where that is a label, unless the chain has only labels of another kind.
        has_labels = any(map(any, columns))
        texts = [
            " ".join(text or each.synonyms.get(" ", UNKNOWN_LABEL) for text in column)
            if any(column) or not has_labels
            else ""
            for each, column in zip(annotations, columns, strict=True)
        ]
        yield _Row(first.line, first.cells | {"sequence": "".join(sequence), "mask": " ".join(mask)}, texts)


def _residues(name: str, rows: Iterable[_Row]) -> Iterator[list[str]]:
    """The letter, mask and labels in each row of one chain."""
    before = None
    for count, (line, cells, labels) in enumerate(rows, 1):
        if before is not None and _number(cells["position"]) != _number(before) + 1:
            reason = f"position {cells['position'][:20]} of {name} follows {before[:20]}"
            raise InputError(f"{reason}; give every residue a row, in order, with ? if unknown", line=line)
        if len(letter := cells["sequence"].strip()) != 1:
            raise InputError(f"with one row a residue, {letter[:20]!r} must be one letter", line=line)
        if count > MAX_RESIDUES:
            raise InputError(f"{name} is {TOO_LONG}", line=line)
        before = cells.get("position")
        yield [letter, *map(str.strip, (cells.get("mask", ""), *labels))]
