"""DSSP's states in an mmCIF file, on the whole deposited sequence of each protein chain."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from segmenter.errors import InputError
from segmenter.io.labelled.documents import Document
from segmenter.io.labelled.dssp import ObservedChain
from segmenter.records import LabelledProtein

Items = dict[str, list[str]]

_STATE_OF_CONFORMATION = {
    "HELX_RH_AL_P": "H",
    "HELX_RH_3T_P": "G",
    "HELX_RH_PI_P": "I",
    "HELX_LH_PP_P": "P",  # polyproline: named like a helix, but it folds to coil
    "STRN": "E",
    "TURN_TY1_P": "T",
    "TURN_P": "T",
    "BEND": "S",
    "OTHER": "C",
}
_BACKBONE = {"N", "CA", "C", "O"}  # DSSP passes over a residue that lacks any of these
_LONGEST_STEP = 4.5  # angstroms between the alpha carbons of bonded residues


@dataclass
class _Residue:
    name: str
    author_number: str = ""
    state: str = "C"
    is_assigned: bool = False
    atoms: set[str] = field(default_factory=set)
    position: tuple[float, ...] | None = None

    @property
    def is_resolved(self) -> bool:
        return self.is_assigned or self.atoms >= _BACKBONE


_Chains = dict[str, dict[int, _Residue]]  # by label_asym_id, then label_seq_id


def is_mmcif(document: Document) -> bool:
    return document.first_text().lower().startswith("data_") and any(
        text.lstrip().startswith("_") for _, text in document.lines
    )


def parse_mmcif(document: Document) -> Items:
    from Bio.PDB.MMCIF2Dict import MMCIF2Dict

    try:
        items = MMCIF2Dict(io.StringIO("\n".join(text for _, text in document.lines)))
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise InputError(f"not valid mmCIF: {str(error)[:100]}", document.source) from error
    return {key.lower(): values for key, values in items.items()}


def has_dssp_states(items: Items) -> bool:
    """False for a plain structure, whose helices and sheets are its authors' own."""
    if "_dssp_struct_summary.secondary_structure" in items:
        return True
    credits = items.get("_software.name", []) + items.get("_struct_conf_type.criteria", [])
    conformations = set(items.get("_struct_conf.conf_type_id", []))
    is_credited = any("dssp" in credit.lower() for credit in credits)
    return is_credited and bool(conformations) and conformations <= _STATE_OF_CONFORMATION.keys()


def chains_of_mmcif(items: Items, document: Document) -> list[LabelledProtein]:
    try:
        chains, labels = _residues(items)
        _assign_states(chains, items)
    except (KeyError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(f"cannot read the mmCIF tables: {cause}", document.source) from error
    proteins = [
        _collect(labels.get(asym, asym), residues).finish(document)
        for asym, residues in chains.items()
        if any(residue.is_resolved for residue in residues.values())
    ]
    if not proteins:
        raise InputError("the structure has no protein chain with a complete backbone", document.source)
    return proteins


def _table(items: Items, category: str, *names: str) -> Iterator[tuple[str, ...]]:
    """The named columns, row by row. A name that ends in `?` may be absent."""
    if f"_{category}.{names[0]}" not in items:
        return iter(())
    size = len(items[f"_{category}.{names[0]}"])
    columns = [
        items.get(f"_{category}.{name[:-1]}", [""] * size)
        if name[-1] == "?"
        else items[f"_{category}.{name}"]
        for name in names
    ]
    if any(len(column) != size for column in columns):
        raise ValueError(f"{category} stops in the middle of a row; is the file cut short?")
    return zip(*columns, strict=True)


def _residues(items: Items) -> tuple[_Chains, dict[str, str]]:
    """Each chain's residues, and the label that its authors gave it."""
    chains: _Chains = defaultdict(dict)
    labels = {}
    scheme = _table(items, "pdbx_poly_seq_scheme", "asym_id", "seq_id", "mon_id", "pdb_strand_id?")
    for asym, number, name, label in scheme:
        chains[asym].setdefault(int(number), _Residue(name))
        labels[asym] = label or asym

    atoms = _table(
        items,
        "atom_site",
        *("label_asym_id", "label_seq_id", "label_comp_id", "label_atom_id"),
        *("auth_asym_id?", "auth_seq_id?", "pdbx_pdb_model_num?", "cartn_x", "cartn_y", "cartn_z"),
    )
    first_model = None
    for asym, number, name, atom, label, author_number, model, *position in atoms:
        first_model = model if first_model is None else first_model
        if model != first_model or number in (".", "?") or atom not in _BACKBONE:
            continue
        labels.setdefault(asym, label or asym)
        residue = chains[asym].setdefault(int(number), _Residue(name))
        residue.atoms.add(atom)
        residue.author_number = author_number
        if atom == "CA":
            residue.position = tuple(map(float, position))
    return chains, labels


def _assign_states(chains: _Chains, items: Items) -> None:
    names = ("secondary_structure", "label_asym_id", "label_seq_id", "label_comp_id")
    if summary := list(_table(items, "dssp_struct_summary", *names)):
        for state, asym, number, name in summary:
            if len(state) != 1:
                raise ValueError(f"{state[:20]!r} is not a DSSP state")
            residue = chains[asym].setdefault(int(number), _Residue(name))
            residue.state, residue.is_assigned = state, True
        return
    names = ("conf_type_id", "beg_label_asym_id", "beg_label_seq_id", "end_label_seq_id")
    for conformation, asym, first, last in _table(items, "struct_conf", *names):
        state = _STATE_OF_CONFORMATION.get(conformation, "C")
        if state == "C":  # a range of OTHER may run on into the next chain
            continue
        if state == "E" and first == last:  # bridges are written as strands, which are otherwise longer
            state = "B"
        residues = chains[asym]
        if int(first) not in residues or int(last) not in residues:
            raise ValueError(f"{conformation} covers {asym} {first}-{last}, which the chain does not have")
        for index, residue in residues.items():
            if int(first) <= index <= int(last):
                residue.state = state


def _collect(label: str, residues: dict[int, _Residue]) -> ObservedChain:
    from Bio.Data.PDBData import protein_letters_3to1_extended as one_letter

    chain = ObservedChain(label)
    previous = None
    for number, residue in sorted(residues.items()):
        if previous is not None and number - 1 not in residues:
            chain.add_break(str(previous), str(number))
        elif previous is not None and _are_apart(residues[previous], residue):
            # With no deposited sequence, residues are numbered straight across a missing stretch.
            chain.add_break(residues[previous].author_number, residue.author_number)
        chain.add(one_letter.get(residue.name.upper(), "X"), residue.state if residue.is_resolved else "?")
        previous = number
    return chain


def _are_apart(first: _Residue, second: _Residue) -> bool:
    if first.position is None or second.position is None:
        return False
    return math.dist(first.position, second.position) > _LONGEST_STEP
