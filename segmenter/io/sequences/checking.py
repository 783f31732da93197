"""From an unchecked record to proteins: which chains it joins, what molecule each is, and its residues."""

import re
from dataclasses import replace

from segmenter.errors import InputError
from segmenter.io.entries import Entry, Remark
from segmenter.io.fasta import FastaRecord
from segmenter.io.limits import MAX_DESCRIPTION_LENGTH, MAX_ID_LENGTH
from segmenter.io.residues import clean_residues, evenly_cut, looks_like_nucleotides
from segmenter.io.text import split_header
from segmenter.records import Protein

PROTEIN, NUCLEIC_ACID, LIGAND = "a protein", "a nucleic acid", "a ligand"
NUCLEOTIDES = "the sequence looks like nucleotides (DNA or RNA); translate it, or if it is a protein"

MOLECULES = {
    "protein": PROTEIN,
    **dict.fromkeys(("dna", "rna", "na"), NUCLEIC_ACID),
    **dict.fromkeys(("ligand", "smiles", "ccd", "glycan", "ion"), LIGAND),
}
_TYPED_HEADER = re.compile(
    r"\s*(?:(protein|dna|rna|ligand|glycan)\|"  # Chai: >ligand|name=aspirin
    r"|[^\s|]*+\|(protein|dna|rna|smiles|ccd)\s*(?:\||$)"  # Boltz: >B|ccd
    r"|\S++\s+mol:(protein|na)\b)",  # the PDB: >1bna_A mol:na
    re.IGNORECASE,
)
_NAMES_NUCLEIC_ACID = re.compile(r"[DR]NA(?![A-Za-z])|5'-[DR]\(")
_BASES = re.compile(r"\s*+[ACGTUNIX][ACGTUNIX\s]*+", re.IGNORECASE)
_TYPED_CHAIN = re.compile(r"(dna|rna|ccd|smiles)\|", re.IGNORECASE)  # ColabFold: MKV:ccd|ATP
_CHAIN = re.compile(r"[A-Z*-]{2,}|[a-z*-]{2,}")
_DESIGN_NUMBER = re.compile(r", (sample|id)=(\d+),")  # ProteinMPNN gives all its designs one name


def check(entry: Entry, source: str, allow_nucleotides: bool) -> tuple[Protein, list[Remark]]:
    """Raises InputError with a reason and no place."""
    molecule = stated_molecule(entry)
    if molecule == LIGAND or (molecule == NUCLEIC_ACID and not allow_nucleotides):
        raise InputError(f"its header or label says that it is {molecule}, not a protein")
    if entry.problem:
        raise InputError(entry.problem)
    name, description = split_header(entry.header)
    if len(name) > MAX_ID_LENGTH:
        raise InputError(f"the id is longer than the limit of {MAX_ID_LENGTH:,} characters")
    if len(description) > MAX_DESCRIPTION_LENGTH:
        raise InputError(f"the description is longer than the limit of {MAX_DESCRIPTION_LENGTH:,} characters")
    bare = entry.header is None
    first_line = entry.line and entry.line + (not bare and entry.under_header)
    sequence, remarks = clean_residues(entry.text, first_line, bare=bare)
    if not allow_nucleotides and molecule != PROTEIN and looks_like_nucleotides(sequence):
        raise InputError(f"{NUCLEOTIDES} use --allow-nucleotides")
    remarks += entry.remarks
    if entry.protein:
        return replace(entry.protein, id=name, description=description, source=source), remarks
    return Protein(name, sequence, description, source=source, line=entry.line), remarks


def entry_of(protein: Protein) -> Entry:
    """For a structure's chain, whose residues are amino acids by name, or an alignment's row."""
    header, molecule = protein.id and f"{protein.id} {protein.description}", PROTEIN * bool(protein.numbers)
    return Entry(header, protein.sequence, protein.line, molecule=molecule, protein=protein)


def stated_molecule(entry: Entry) -> str:
    """PROTEIN, NUCLEIC_ACID or LIGAND if the file says which this is, and otherwise nothing."""
    if entry.molecule or not entry.header:
        return entry.molecule
    if typed := _TYPED_HEADER.match(entry.header):
        return MOLECULES[typed[typed.lastindex or 0].lower()]
    # Many proteins are named after DNA or RNA, so free text counts only above nothing but bases.
    if _BASES.fullmatch(entry.text) and _NAMES_NUCLEIC_ACID.search(entry.header):
        return NUCLEIC_ACID
    return ""


def split_chains(entry: Entry, fallback_id: str) -> list[Entry]:
    """An entry for each chain, numbered from 1, where `:` or `/` joins several. Else the entry itself."""
    if (":" not in entry.text and "/" not in entry.text) or entry.problem:
        return [entry]
    chains = _joined_chains(entry)
    if len(chains) < 2 or stated_molecule(entry) == LIGAND:
        return [entry]
    name, description = split_header(entry.header)
    name = name.rstrip(",") or fallback_id
    if design := _DESIGN_NUMBER.search(entry.header or ""):
        name += f"_{design[1]}{design[2]}"
    entries = []
    for number, chain in enumerate(chains, 1):
        typed = _TYPED_CHAIN.match(chain)
        molecule = MOLECULES[typed[1].lower()] if typed else entry.molecule
        text = chain.split("|")[1] if typed else chain
        entries.append(Entry(f"{name}_{number} {description}", text, entry.line, molecule=molecule))
    split = f"the record joins {len(chains)} chains, which were split into {name}_1 to {name}_{len(chains)}"
    first = next((index for index, part in enumerate(entries) if part.molecule in ("", PROTEIN)), 0)
    entries[first] = entries[first]._replace(remarks=(*entry.remarks, ("joined chains", split)))
    return entries


def _joined_chains(entry: Entry) -> list[str]:
    """Nothing unless the text is plainly chains, since notes and labels have colons and slashes too."""
    rows = [row for _, line in FastaRecord("", entry.text, 0).rows() if (row := line.strip())]
    # A line ends with its chain, or where the text is wrapped.
    stretches = [stretch.split("\n") for stretch in re.split(r"\n?[:/]\n", "\n".join(rows))]
    if any(len(lines) > 1 for lines in stretches) and entry.header is None:
        return []
    if not evenly_cut(rows) and not all(map(evenly_cut, stretches)):
        return []
    chains = []
    for part in "".join(rows).split(":"):
        chains += [part] if _TYPED_CHAIN.match(part) else part.split("/")  # SMILES has slashes of its own
    proteins = [chain for chain in chains if not _TYPED_CHAIN.match(chain)]
    is_plain = all(map(_CHAIN.fullmatch, proteins)) and len({chain.islower() for chain in proteins}) < 2
    return chains if is_plain else []
