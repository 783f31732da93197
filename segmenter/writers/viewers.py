"""Scripts that colour an open structure by one target, in PyMOL and in ChimeraX."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.targets import Target
from segmenter.writers.cells import RESIDUE_NUMBER

_NUMBERS_A_LINE = 16
_COLOUR = re.compile(r"#[0-9A-Fa-f]{6}")

# Residues are looked up in Python, since PyMOL's selections would read some names as patterns or commands.
_PYMOL_ENDING = """]


def segmenter_colour(residues):
    colours = {
        (name, number): cmd.get_color_index(colour)
        for name, colour, numbers in residues
        for number in numbers.split()
    }
    chains = cmd.get_chains("polymer.protein")

    def choose(chain, segment, number, old):
        # Molecules that no chain name tells apart go by their segment ids.
        for name in (chain, None) if segment in chains else (segment or chain, chain, None):
            if (name, number) in colours:
                return colours[name, number]
        return old

    cmd.alter("polymer.protein", "color = choose(chain, segi, resi, color)", space={"choose": choose})
    cmd.recolor()


segmenter_colour(segmenter_residues)
python end
"""


@dataclass(frozen=True)
class _Chain:
    id: str
    model: str
    name: str | None  # None for a plain sequence, which stands for any chain
    numbers: dict[str, list[str]]  # by state


def pml(predictions: Iterable[Prediction], target: Target) -> Iterator[str]:
    # Outside the Python block, a semicolon would end even a comment.
    yield "python\nfrom pymol import cmd\n\n"
    yield from _key(target)
    yield "\n# Chain (None for any), colour, and residue numbers.\nsegmenter_residues = [\n"
    for chain in _chains(predictions, target, lambda name: name):
        yield f"    {_title(chain)}"
        for letter, numbers in chain.numbers.items():
            colour = f"0x{target.state(letter).colour[1:]}"
            for some in _in_lines(numbers):
                yield f"    ({chain.name!a}, {colour!a}, {' '.join(some)!a}),\n"
    yield _PYMOL_ENDING


def cxc(predictions: Iterable[Prediction], target: Target) -> Iterator[str]:
    yield from _key(target)
    for chain in _chains(predictions, target, _chimerax_chain):
        yield _title(chain)
        for letter, numbers in chain.numbers.items():
            # No ranges: one would also take in any inserted residue between its ends.
            for some in _in_lines(numbers):
                yield f"color {chain.name or ''}:{','.join(some)} & protein {target.state(letter).colour}\n"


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
        yield _Chain(protein.id, prediction.model, name, by_state)


def _several(reason: str) -> OutputError:
    return OutputError(
        f"a script colours one structure or sequence, and {reason}; "
        "write to a folder, as in -o results/, to get a file for each chain"
    )


def _in_lines(numbers: list[str]) -> Iterator[list[str]]:
    return (numbers[start : start + _NUMBERS_A_LINE] for start in range(0, len(numbers), _NUMBERS_A_LINE))


def _key(target: Target) -> Iterator[str]:
    yield _comment(f"{target.title}, predicted by segmenter. Open the structure, then run this script.")
    for state in target.states:
        if not _COLOUR.fullmatch(state.colour):  # it comes from a model file, and goes into a command
            raise OutputError(f"a script cannot use the colour {state.colour!r}; it must be like #1A2B3C")
        yield _comment(f"  {state.colour}  {state.name}")


def _title(chain: _Chain) -> str:
    return _comment(f"Residues of {chain.id}" + (f", by {chain.model}" if chain.model else ""))


def _comment(text: str) -> str:
    """One line of ASCII, which no semicolon or final backslash can turn into anything else."""
    return "# " + re.sub(r"[^ -~]|[;\\]", lambda found: f"<U+{ord(found[0]):04X}>", text) + "\n"
