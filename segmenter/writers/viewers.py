"""Scripts that colour an open structure by one target, in PyMOL and in ChimeraX."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.targets import Target
from segmenter.writers.cells import RESIDUE_NUMBER

_NUMBERS_A_LINE = 16
_COLOUR = re.compile(r"#[0-9A-Fa-f]{6}")

# Residues are looked up in Python, since PyMOL's selections would read some names as patterns or commands.
_PYMOL_BY_NUMBER = """]


def segmenter_colour(residues):
    colours = {
        (name, number): cmd.get_color_index(colour)
        for name, colour, numbers in residues
        for number in numbers.split()
    }
    chains = cmd.get_chains("polymer.protein")

    def choose(chain, segment, number, old):
        # Molecules that no chain name tells apart go by their segment ids.
        for name in (chain,) if segment in chains else (segment or chain, chain):
            if (name, number) in colours:
                return colours[name, number]
        return old

    cmd.alter("polymer.protein", "color = choose(chain, segi, resi, color)", space={"choose": choose})
    cmd.recolor()


segmenter_colour(segmenter_residues)
python end
"""
_PYMOL_BY_SEQUENCE = """]


def segmenter_colour(sequence, residues):
    from difflib import SequenceMatcher

    wanted = {int(place) - 1: colour for _, colour, places in residues for place in places.split()}
    chains, colours = {}, {}
    note = "chains.setdefault((model, segi, chain), {})[resi] = oneletter"
    cmd.iterate("polymer.protein", note, space={"chains": chains})
    for name, letters in chains.items():
        numbers = list(letters)
        edits = SequenceMatcher(None, sequence, "".join(letters.values()), autojunk=False).get_opcodes()
        # A structure may have gaps, tags and point mutations. A few equal letters in a row are chance.
        shorter = min(len(sequence), len(numbers))
        runs = [(a, b, c) for kind, a, b, c, _ in edits if kind == "equal" and b - a >= min(6, len(sequence))]
        if sum(b - a for a, b, _ in runs) < min(shorter / 2, 50):
            continue
        for (a, b, c), (next_a, _, next_c) in zip(runs, runs[1:] + runs[-1:]):
            for place in range(a, max(b, next_a) if next_c - next_a == c - a else b):
                colours[name, numbers[place - a + c]] = cmd.get_color_index(wanted[place])
    if not colours:
        print("segmenter: no chain has the predicted sequence, so nothing was coloured")
    paint = "color = colours.get(((model, segi, chain), resi), color)"
    cmd.alter("polymer.protein", paint, space={"colours": colours})
    cmd.recolor()


segmenter_colour(segmenter_sequence, segmenter_residues)
python end
"""

# Its name as the viewer spells it (None for a plain sequence), and each line's colour and residue numbers.
_Chain = tuple[Prediction, str | None, list[tuple[str, list[str]]]]


def pml(predictions: Iterable[Prediction], target: Target) -> Iterator[str]:
    # Outside the Python block, a semicolon would end even a comment.
    yield "python\nfrom pymol import cmd\n\n"
    yield from _key(target)
    chains = list(_chains(predictions, target, lambda name: name))
    first, name, _ = chains[0]
    if is_plain := name is None:
        yield f"\nsegmenter_sequence = {first.sequence!a}\n"
    yield "\n# Chain (None for a plain sequence), colour, and residue numbers.\nsegmenter_residues = [\n"
    for prediction, name, lines in chains:
        yield f"    {_title(prediction)}"
        for colour, numbers in lines:
            yield f"    ({name!a}, '0x{colour[1:]}', {' '.join(numbers)!a}),\n"
    yield _PYMOL_BY_SEQUENCE if is_plain else _PYMOL_BY_NUMBER


def cxc(predictions: Iterable[Prediction], target: Target) -> Iterator[str]:
    yield from _key(target)
    for prediction, name, lines in _chains(predictions, target, _chimerax_chain):
        if name is None:
            raise OutputError(
                f"{prediction.id}: ChimeraX's commands need a chain and residue numbers, which a sequence "
                "lacks; give the structure's PDB or mmCIF file as the input"
            )
        yield _title(prediction)
        for colour, numbers in lines:
            # No ranges: one would also take in any inserted residue between its ends.
            yield f"color {name}:{','.join(numbers)} & protein {colour}\n"


def _chimerax_chain(name: str) -> str:
    """What goes before the residues, to hold them to the chain, or else the segment, of this name."""
    if re.fullmatch(r"[0-9A-Za-z]", name):
        return f"/{name}"
    # ChimeraX has no escapes, so a pattern stands in for each character that could end the name.
    pattern = re.sub(r"[^-+._0-9A-Za-z]", "[!-+._0-9A-Za-z]", name or " ")
    return f'(//chain_id=="{pattern}" | ::pdb_segment=="{pattern}") & '


def _chains(
    predictions: Iterable[Prediction], target: Target, spell: Callable[[str], str]
) -> Iterator[_Chain]:
    """The chains of one structure, or one sequence: a second would paint over the first."""
    first = None
    painted: dict[tuple[str | None, str], str] = {}
    for prediction in predictions:
        protein = prediction.protein
        if first and not (first.numbers and protein.numbers and first.source == protein.source):
            raise _several("there are several")
        first = first or protein
        name = spell(protein.chain) if protein.numbers else None
        by_state = defaultdict(list)
        numbers = protein.numbers or map(str, range(1, len(prediction) + 1))
        for number, state in zip(numbers, prediction.outputs[target.name].states, strict=True):
            if not number:
                continue
            if not RESIDUE_NUMBER.fullmatch(number):
                raise OutputError(f"{protein.id}: a script cannot name the residue numbered {number!r}")
            if painted.setdefault((name, number), state) != state:
                raise _several(
                    f"two residues in different states are both {number} of chain {protein.chain!r}"
                )
            by_state[state].append(number)
        lines = [
            (target.state(letter).colour, own[start : start + _NUMBERS_A_LINE])
            for letter, own in by_state.items()
            for start in range(0, len(own), _NUMBERS_A_LINE)
        ]
        yield prediction, name, lines


def _several(reason: str) -> OutputError:
    return OutputError(
        f"a script colours one structure or sequence, and {reason}; "
        "write to a folder, as in -o results/, to get a file for each chain"
    )


def _key(target: Target) -> Iterator[str]:
    yield _comment(f"{target.title}, predicted by segmenter. Open the structure, then run this script.")
    for state in target.states:
        if not _COLOUR.fullmatch(state.colour):  # it comes from a model file, and goes into a command
            raise OutputError(f"a script cannot use the colour {state.colour!r}; it must be like #1A2B3C")
        yield _comment(f"  {state.colour}  {state.name}")


def _title(chain: Prediction) -> str:
    return _comment(f"Residues of {chain.id}" + (f", by {chain.model}" if chain.model else ""))


def _comment(text: str) -> str:
    """One line of ASCII, which no semicolon or final backslash can turn into anything else."""
    return "# " + re.sub(r"[^ -~]|[;\\]", lambda found: f"<U+{ord(found[0]):04X}>", text) + "\n"
