"""Which amino acids make up one molecule, and where each stands in its chain's whole sequence.

Bonds decide first, then the file's names and marks.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise

from segmenter.io.entries import warn
from segmenter.io.structures.atoms import FORCE_FIELD, STANDARD
from segmenter.io.structures.sites import Site

Piece = list[Site]  # bonded from end to end

LONGEST_GAP = 200  # a larger jump in numbering marks a fusion partner, not missing residues
_BOND = 1.8  # angstroms
_CLASH = 3.0  # between alpha carbons
_MOST_CLASHES = 0.1
_ORDINARY = {*STANDARD, *FORCE_FIELD}
_MOSTLY = 0.8
_OFFSETS_TO_TRY = 20


def molecules_of(sites: Iterable[Site], with_sequence: Container[str], source: str) -> list[list[Site]]:
    """The residues of each protein molecule. `with_sequence` names the chains with a full sequence."""
    molecules: list[list[Site]] = []
    latest: dict[str, tuple[list[Site], set[str]]] = {}
    pieces = _runs(sites, lambda last, site: last.residue.chain == site.residue.chain and last.precedes(site))
    for piece in _rejoined(pieces):
        chain = piece[0].residue.chain
        molecule, numbers = latest.get(chain, ([], set()))
        if _is_ligand(piece, molecule, chain in with_sequence):
            continue
        is_new = not molecule or any(site.number in numbers for site in piece)
        if is_new or (chain not in with_sequence and _ends_between(molecule[-1], piece[0])):
            molecule, numbers = latest[chain] = [], set()
            molecules.append(molecule)
        molecule += piece
        numbers.update(site.number for site in piece)
    proteins = [molecule for molecule in molecules if sum(site.is_amino_acid for site in molecule) > 1]
    return list(_first_frame(proteins, source))


def _runs(sites: Iterable[Site], goes_on: Callable[[Site, Site], bool]) -> list[Piece]:
    runs: list[Piece] = []
    for site in sites:
        if not (runs and goes_on(runs[-1][-1], site)):
            runs.append([])
        runs[-1].append(site)
    return runs


def _rejoined(pieces: list[Piece]) -> Iterator[Piece]:
    """Some programs write modified residues last, or sort by number a chain that is not numbered in order."""
    after = _successors(pieces)
    before = {second: first for first, second in after.items()}
    done: set[int] = set()
    for start in range(len(pieces)):
        if start in done:
            continue
        head = start
        while head in before and (head := before[head]) != start:  # a ring starts where the file starts it
            pass
        joined: Piece = []
        index: int | None = head
        while index is not None and index not in done:
            done.add(index)
            joined += pieces[index]
            index = after.get(index)
        yield joined


def _successors(pieces: list[Piece]) -> dict[int, int]:
    """For each piece whose end is bonded to the start of another of its chain, that one."""
    starts = [index for index, piece in enumerate(pieces) if "N" in piece[0].atoms]
    if not starts or len({piece[0].residue.chain for piece in pieces}) == len(pieces):
        return {}
    from scipy.spatial import KDTree

    # Distinct points only: a tree of equal ones is searched from end to end.
    at = {pieces[index][0].atoms["N"].position: index for index in reversed(starts)}
    tree, indices = KDTree(list(at)), list(at.values())
    before: dict[int, int] = {}
    for index, piece in enumerate(pieces):
        if "C" in piece[-1].atoms:
            distance, nearest = tree.query(piece[-1].atoms["C"].position, distance_upper_bound=_BOND)
            if distance < _BOND and pieces[indices[nearest]][0].residue.chain == piece[0].residue.chain:
                before.setdefault(indices[nearest], index)
    return {first: second for second, first in before.items()}


def _is_ligand(piece: Piece, molecule: list[Site], has_sequence: bool) -> bool:
    """A free amino acid, or a cofactor with an amino acid's backbone."""
    if len(piece) > 2 or not all(site.is_amino_acid for site in piece):
        return False
    first = piece[0].residue
    if has_sequence and first.label:
        return False
    if all(site.residue.is_hetero or site.residue.name not in _ORDINARY for site in piece):
        return True
    if len(piece) > 1 or not molecule:
        return False
    last = molecule[-1]
    return "OXT" in last.atoms or abs(first.number - last.residue.number) > LONGEST_GAP


def _ends_between(last: Site, first: Site) -> bool:
    """Whether a break under one chain name parts two molecules, rather than hiding missing residues."""
    before, after = last.residue, first.residue
    if before.segment != after.segment:
        return True
    is_marked = before.part != after.part or "OXT" in last.atoms
    # Programs also mark the ends of a gap, but then the numbers skip it.
    return is_marked and (not after.chain or after.number - before.number <= 1)


def _first_frame(molecules: list[list[Site]], source: str) -> Iterator[list[Site]]:
    """Up to the first molecule that lies on top of its namesake: frames that no record separates."""
    seen: dict[tuple[str, str, str], list[Site]] = {}
    for molecule in molecules:
        residue = molecule[0].residue
        key = residue.chain, residue.segment, "".join(site.letter for site in molecule)
        first = seen.setdefault(key, molecule)
        if first is not molecule and _overlap(first, molecule):
            warn("a chain comes again in the same place, so only the first frame was read", source)
            return
        yield molecule


def _overlap(first: list[Site], second: list[Site]) -> bool:
    from scipy.spatial import KDTree

    ours = {site.atoms["CA"].position for site in first if "CA" in site.atoms}
    theirs = {site.atoms["CA"].position for site in second if "CA" in site.atoms}
    if not ours or not theirs:
        return False
    distances, _ = KDTree(list(ours)).query(list(theirs), distance_upper_bound=_CLASH)
    return bool((distances < _CLASH).mean() > _MOST_CLASHES)


def missing_between(before: int, after: int) -> int:
    """How many unknown residues stand for a break, so that its two sides never become neighbours."""
    missing = after - before - 1
    return missing if 1 <= missing <= LONGEST_GAP else 1


def place_by_numbers(sites: list[Site]) -> list[int]:
    """Positions in a chain that is known only from its coordinates."""
    steps = (
        1 if first.precedes(second) else 1 + missing_between(first.residue.number, second.residue.number)
        for first, second in pairwise(sites)
    )
    return list(accumulate(steps, initial=0))


def place_by_labels(sites: list[Site], letters: list[str]) -> list[int] | None:
    """The positions that an mmCIF file gives, unless the program that wrote it made them up."""
    positions = [site.residue.label[1] - 1 for site in sites if site.residue.label]
    if len(positions) < len(sites) or any(a >= b for a, b in pairwise([-1, *positions, len(letters)])):
        return None
    return positions if agreeing(sites, positions, letters) >= _MOSTLY * len(sites) else None


def agreeing(sites: list[Site], positions: Iterable[int], letters: Sequence[str]) -> int:
    """How many sites have the letter that the full sequence has at their position."""
    placed = zip(positions, sites, strict=True)
    return sum(0 <= at < len(letters) and letters[at] in site.alternatives for at, site in placed)


def place_by_letters(sites: list[Site], sequence: str) -> list[int] | None:
    """Each unbroken run where it matches. Where it does so twice, the numbering chooses."""
    runs = _runs(sites, lambda a, b: a.precedes(b) and b.residue.number <= a.residue.number + 1)

    # From the end, the last place for each run that leaves room for those after it.
    backwards, taken, last_starts = sequence[::-1], 0, []
    for run in reversed(runs):
        found = re.compile(_pattern(run[::-1])).search(backwards, taken)
        if found is None:
            return None
        taken = found.end()
        last_starts.append(len(sequence) - taken)
    last_starts.reverse()

    positions: list[int] = []
    for index, run in enumerate(runs):
        number = run[0].residue.number
        if index:
            previous = runs[index - 1][-1]
            wanted = positions[-1] + (1 if previous.precedes(run[0]) else number - previous.residue.number)
        else:
            wanted = number + _offset(sites, max(runs, key=len), sequence)
        earliest, end = positions[-1] + 1 if index else 0, last_starts[index] + len(run)
        start = _nearest_match(re.compile(f"(?={_pattern(run)})"), sequence, earliest, end, wanted)
        positions += range(start, start + len(run))
    return positions


def _offset(sites: list[Site], longest: Piece, sequence: str) -> int:
    """Position minus number. Of those that suit the longest run, the one that suits most residues."""
    matches = islice(re.finditer(f"(?={_pattern(longest)})", sequence), _OFFSETS_TO_TRY)

    def fit(offset: int) -> tuple[int, int]:
        return agreeing(sites, (site.residue.number + offset for site in sites), sequence), -abs(offset + 1)

    return max((found.start() - longest[0].residue.number for found in matches), key=fit)


def _nearest_match(pattern: re.Pattern[str], sequence: str, start: int, end: int, wanted: int) -> int:
    if wanted >= start and pattern.match(sequence, wanted, end):
        return wanted
    places = (found.start() for found in pattern.finditer(sequence, start, end))
    return min(places, key=lambda place: abs(place - wanted), default=start)


def _pattern(run: list[Site]) -> str:
    return "".join(
        "." if site.letter == "X" else f"[{site.alternatives}]" if site.alternatives[1:] else site.letter
        for site in run
    )
