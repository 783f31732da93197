"""Recognising a structure, and giving each of its protein chains a name and a whole sequence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.entries import warn
from segmenter.io.limits import MAX_RESIDUES, MAX_STRUCTURE_TEXT
from segmenter.io.structures import molecules
from segmenter.io.structures.atoms import CAPS, Contents
from segmenter.io.structures.sites import Site, letter_of, sites_of
from segmenter.io.text import Source, Text, as_one_word, id_from_name, open_text, regular_file
from segmenter.records import Protein

_HEAD_SIZE = 65_536
_MMCIF = re.compile(r"^ *+data_\S*+\s++(?:#.*+\s++)*+(?:_|loop_)", re.M | re.I)
_ATOM = re.compile(r"^ *+(?:ATOM|HETATM)[ \t\d*].{10,40}?\d\.\d+[ \t-]+\d+\.\d", re.M | re.I)
_PDB_HEADER = re.compile(
    r"^(?:HEADER|TITLE|COMPND|SOURCE|KEYWDS|EXPDTA|AUTHOR|REVDAT|JRNL|REMARK|SEQRES|HELIX|SHEET|CRYST1) ",
    re.M,
)
_OTHER_FORMAT = re.compile(r"^ *+(?:>|LOCUS |==== Secondary|# +RESIDUE +AA)", re.M)
_FRAME_MARK = re.compile(
    r"^ *+(?:(?:ATOM..|HETATM).{6}(?P<name>.{15})|(?P<model>ENDMDL|MODEL\b)|END\b)", re.M
)
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u2060\ufeff]")
_DOS_END_OF_FILE = "\x1a"


class Chain(NamedTuple):
    """A protein, and the site of each of its residues. None stands for one that was not modelled."""

    protein: Protein
    sites: list[Site | None]
    is_whole: bool  # the file gave the full sequence


def is_structure(head: str) -> bool:
    """Whether a text that starts with `head` is PDB or mmCIF."""
    head = head[:_HEAD_SIZE].replace("\N{NO-BREAK SPACE}", " ")
    other = _OTHER_FORMAT.search(head)
    head = head[: other.start()] if other else head
    is_header = not other and len(_PDB_HEADER.findall(head)) > max(2, head.count("\n") / 2)
    return bool(is_header or _MMCIF.search(head) or _ATOM.search(head))


def holds_structure(source: Source) -> bool:
    """False for a pipe, which a look would use up, and for a bad file, which its reader will report."""
    try:
        return bool(regular_file(source)) and is_structure(open_text(source).head)
    except InputError:
        return False


def read_structure(text: str, source: str) -> tuple[list[Chain], Contents]:
    """The protein chains of a PDB or mmCIF text, as `first_model` gives it, and what else it says.

    A chain is its full sequence where the file has that. Otherwise X stands for each residue that the
    numbering skips at a break. A residue without coordinates has an empty number. Raises InputError if
    the file is damaged, past a limit, or holds no protein.
    """
    from segmenter.io.structures import mmcif, pdb  # gemmi is slow to load

    text = text.replace("\N{NO-BREAK SPACE}", " ").rstrip(_DOS_END_OF_FILE + "\n") + "\n"
    if found := _INVISIBLE.search(text):  # it would turn an atom's name into another, and lose its residue
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"remove the invisible character U+{ord(found[0]):04X}", line=line)
    if start := _MMCIF.search(text, 0, _HEAD_SIZE):
        from_block = "\n" * text.count("\n", 0, start.start()) + text[start.start() :]
        contents = mmcif.read_mmcif(mmcif.parse_mmcif(from_block))
    else:
        contents = pdb.read_pdb(text)
    proteins = molecules.molecules_of(sites_of(contents), contents.sequences, source)
    if not proteins:
        raise InputError("the structure has no protein chain")
    return list(_chains(proteins, contents, source)), contents


def first_model(text: Text) -> str:
    """A structure's text. A PDB trajectory is read no further than its first frame."""
    blocks = (block for _, block in text.blocks)
    kept, size = ["\n" * (text.first_line - 1)], 0  # so that lines keep their numbers
    for block in blocks if _MMCIF.search(text.head, 0, _HEAD_SIZE) else _until_second_frame(blocks):
        if (size := size + len(block)) > MAX_STRUCTURE_TEXT:
            raise InputError(f"the structure is larger than the limit of {MAX_STRUCTURE_TEXT:,} characters")
        kept.append(block)
    return "".join(kept)


def _until_second_frame(blocks: Iterable[str]) -> Iterator[str]:
    """END parts frames, but also the files of different chains, so there the next atom decides."""
    first_atom = None
    has_ended = False
    for block in blocks:
        if first_atom is None or has_ended or "END" in block or "MODEL" in block:
            for mark in _FRAME_MARK.finditer(block):
                if first_atom and (mark["model"] or (has_ended and mark["name"] == first_atom)):
                    yield block[: mark.start()] + "END\n"
                    return
                first_atom = first_atom or mark["name"]
                has_ended = not mark["name"]
        yield block


def chain_id(source: str, name: str) -> str:
    return as_one_word(f"{id_from_name(source)} {name}")


def _chains(proteins: list[list[Site]], contents: Contents, source: str) -> Iterator[Chain]:
    sharing = Counter(molecule[0].residue.chain for molecule in proteins)
    ids: Counter[str] = Counter()
    total = 0
    for molecule in proteins:
        first = molecule[0].residue
        name = first.chain if first.chain and sharing[first.chain] == 1 else first.segment or first.chain
        identifier = chain_id(source, name or "A")
        ids[identifier] += 1
        if ids[identifier] > 1:
            identifier += f"_{ids[identifier]}"

        whole = _on_full_sequence(molecule, contents, f"{source}: {identifier}")
        positions = whole[1] if whole else molecules.place_by_numbers(molecule)
        if (total := total + (len(whole[0]) if whole else positions[-1] + 1)) > MAX_RESIDUES:
            raise InputError(f"the structure has more than the limit of {MAX_RESIDUES:,} residues")
        letters = whole[0] if whole else ["X"] * (positions[-1] + 1)
        sites: list[Site | None] = [None] * len(letters)
        for position, site in zip(positions, molecule, strict=True):
            sites[position] = site
            if letters[position] == "X" or letters[position] in site.alternatives:
                letters[position] = site.letter
        numbers = tuple(site.number if site else "" for site in sites)
        protein = Protein(identifier, "".join(letters), source=source, chain=name, numbers=numbers)
        yield Chain(protein, sites, is_whole=bool(whole))


def _on_full_sequence(
    sites: list[Site], contents: Contents, subject: str
) -> tuple[list[str], list[int]] | None:
    """The letters of the chain's full sequence and each site's position, if the file has one that fits."""
    names = contents.sequences.get(sites[0].residue.chain)
    if not names:
        return None
    modelled = {site.residue.name: site.letter for site in sites}
    letters = [modelled.get(name) or letter_of(name, contents.parents) for name in names]
    labelled = molecules.place_by_labels(sites, letters)
    exact = labelled and molecules.agreeing(sites, labelled, letters) == len(sites)
    positions = labelled if exact else molecules.place_by_letters(sites, "".join(letters))
    if positions is None:
        used = "the full sequence was used" if labelled else "only the modelled residues were used"
        warn(f"{subject} differs between its coordinates and its full sequence, so {used}")
    positions = positions or labelled
    if positions is None or (len(names) == len(sites) and _has_gap(sites)):
        return None  # in the second case a program has listed just the residues that it found
    start = int(names[0] in CAPS and positions[0] > 0)
    end = len(names) - (names[-1] in CAPS and positions[-1] < len(names) - 1)
    return letters[start:end], [position - start for position in positions]


def _has_gap(sites: list[Site]) -> bool:
    return any(b.residue.number - a.residue.number > 1 and not a.precedes(b) for a, b in pairwise(sites))
