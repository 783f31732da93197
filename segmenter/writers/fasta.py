"""FASTA, and the formats like it that put lines of states under the sequence."""

import re
from collections.abc import Iterator

import numpy as np

from segmenter.records import Prediction, Protein
from segmenter.writers import columns
from segmenter.writers.cells import header_line, one_word
from segmenter.writers.contents import Contents

EXTENSIONS = ".fa .faa .pep .aa .fsa .fna .mfa .mpfa .fst .seq .afa .afasta .a2m"


def fas(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    yield "\n".join([f">{header_line(prediction.protein)}", *_rows(prediction, contents), ""]).encode()


def fasta(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    """The states go in the header, as in "ss3=CHHHC". Elsewhere, a program would take them for residues."""
    sequence, *rows = _rows(prediction, contents)
    keys = [f"{one_word(target.name)}=" for target in contents.targets]
    # A file that is predicted again would otherwise hold two answers.
    header = re.sub(rf" ({'|'.join(map(re.escape, keys))})\S+", "", header_line(prediction.protein))
    yield f">{header} {' '.join(map(str.__add__, keys, rows))}\n{sequence}\n".encode()


def mature(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (topology,) = contents.outputs(prediction)
    start = topology.target.summarise(topology.states)["signal_end"]
    yield f">{header_line(prediction.protein)}\n{prediction.sequence[start:]}\n".encode()


def three_lines(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    """DeepTMHMM's format for topology, and plain three-line FASTA for any other target."""
    (output,) = contents.outputs(prediction)
    header, states = header_line(prediction.protein), output.states
    if output.target.name == "topology" and (kind := output.target.summarise(states).get("type")):
        header = f"{one_word(prediction.id)} | {kind}"
        if kind == "BETA":
            states = states.replace("I", "P")  # a barrel's inside is the periplasm
    yield f">{header}\n{prediction.sequence}\n{states}\n".encode()


def _rows(prediction: Prediction, contents: Contents) -> list[str]:
    protein = prediction.protein
    rows = [protein.sequence, *(output.states for output in contents.outputs(prediction))]
    return [_with_gaps(row, protein) for row in rows] if protein.columns else rows


def _with_gaps(letters: str, protein: Protein) -> str:
    row = np.full(max(protein.width, protein.columns[-1]), ord("-"), dtype=np.uint8)
    row[np.array(protein.columns) - 1] = columns.letters(letters)[:, 0]
    return row.tobytes().decode()


# Whether an old file in an output folder is an earlier result, and not the user's sequences or labels.


def has_lines_of_states(old: bytes, new: bytes) -> bool:
    lines = old.splitlines()[1:]
    is_even = len(lines) > 1 and len(set(map(len, lines))) == 1
    # A wrapped sequence may fill its lines evenly too, but with more letters than a line of states has.
    return is_even and (lines[0] == new.splitlines()[1] or all(len(set(line)) <= 9 for line in lines[1:]))


def has_states_in_header(old: bytes, _new: bytes) -> bool:
    found = re.fullmatch(rb">.* \S+?=(\S+)\n(\S+)\n", old)
    return found is not None and len(found[1]) == len(found[2])


def has_type_or_is_same(old: bytes, new: bytes) -> bool:
    return old == new or bool(re.fullmatch(rb">\S+ \| (GLOB|SP|TM|SP\+TM|BETA)\n\S+\n\S+\n", old))
