"""Chains of known structure, packed end to end at three bytes a residue, and the file that holds them."""

import zipfile
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import DSSP_STATES, RESIDUES, encode_residues
from segmenter.records import LabelledProtein
from segmenter.targets.secondary import EIGHT_STATES

Bytes = NDArray[np.uint8]

# The two letters of a pair count as one in seeds, and their codes differ only in the lowest bit.
_GROUPS = ("A", "C", "DN", "EQ", "FY", "G", "H", "IV", "KR", "LM", "P", "ST", "W", "X")
CODE_OF_LETTER = {
    letter: 2 * at + odd for at, group in enumerate(_GROUPS) for odd, letter in enumerate(group)
}
SEED_LETTERS = len(_GROUPS) - 1
UNKNOWN_CODE, SEPARATOR = CODE_OF_LETTER["X"], 2 * len(_GROUPS)
_CODES = np.array([CODE_OF_LETTER[letter] for letter in RESIDUES], dtype=np.uint8)

MARGIN = 64  # separators at each end of the letters, so that a loop may read past a chain
LONGEST_TEMPLATE = 2_800  # a longer one is cut into pieces, so that any score fits in 16 bits
NO_STATE = len(DSSP_STATES)
RSA_STEPS = NO_RSA = 15
ANGLE_STEPS = 16
NO_ANGLES = 0  # phi and psi near zero, which no residue has


class Library(NamedTuple):
    """Arrays over residues have a separator after each chain, and MARGIN more at each end."""

    names: Bytes  # in UTF-8, each ended by a zero
    starts: NDArray[np.int64]  # (chains + 1,)
    letters: Bytes
    labels: Bytes  # the state in the upper four bits, and the RSA in the lower
    angles: Bytes  # phi in the upper four bits, and psi in the lower

    def name_list(self) -> list[str]:
        return self.names.tobytes().decode().split("\0")[:-1]

    def templates(self) -> list["Template"]:
        spans = (slice(start, end - 1) for start, end in pairwise(self.starts.tolist()))
        return [
            Template(name, self.letters[span], self.labels[span], self.angles[span])
            for name, span in zip(self.name_list(), spans, strict=True)
        ]


class Template(NamedTuple):
    name: str
    letters: Bytes
    labels: Bytes
    angles: Bytes


def letter_codes(sequence: str) -> Bytes:
    return _CODES[encode_residues(sequence)]


def templates_of(chain: LabelledProtein) -> list[Template]:
    """The stretch from the chain's first known state to its last. Unresolved ends are where tags are."""
    states = EIGHT_STATES.observe(chain)
    if not (known := np.flatnonzero(states >= 0)).size:
        return []
    missing = np.full(len(states), np.nan)
    rsa, phi, psi = (chain.annotations.get(name, missing) for name in ("rsa", "phi", "psi"))
    steps = np.nan_to_num(np.rint(rsa * (RSA_STEPS - 1)), nan=NO_RSA)
    labels = np.where(states < 0, 16 * NO_STATE + NO_RSA, 16.0 * states + steps).astype(np.uint8)
    phi, psi = (np.rint(angle * ANGLE_STEPS / 360) % ANGLE_STEPS for angle in (phi, psi))
    angles = np.nan_to_num(16 * phi + psi, nan=NO_ANGLES).astype(np.uint8)
    name, letters = chain.protein.id.replace("\0", ""), letter_codes(chain.protein.sequence)
    pieces = np.array_split(
        np.arange(known[0], known[-1] + 1), (known[-1] - known[0]) // LONGEST_TEMPLATE + 1
    )
    return [Template(name, letters[piece], labels[piece], angles[piece]) for piece in pieces]


def packed(templates: Sequence[Template]) -> Library:
    def joined(columns: Iterable[Bytes], filler: int) -> Bytes:
        between = bytes([filler])
        content = b"".join(column.tobytes() + between for column in columns)
        return np.frombuffer(between * MARGIN + content + between * MARGIN, dtype=np.uint8)

    names = "".join(f"{each.name}\0" for each in templates).encode(errors="replace")
    return Library(
        np.frombuffer(names, dtype=np.uint8),
        np.cumsum([MARGIN, *(len(each.letters) + 1 for each in templates)], dtype=np.int64),
        joined((each.letters for each in templates), SEPARATOR),
        joined((each.labels for each in templates), 16 * NO_STATE + NO_RSA),
        joined((each.angles for each in templates), NO_ANGLES),
    )


def write_library(library: Library, stream: BinaryIO) -> None:
    """An .npz file. States and RSA lie apart, and LZMA is used, which together halve its size."""
    arrays = library._asdict()
    arrays["states"], arrays["rsa"] = np.divmod(arrays.pop("labels"), 16)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")  # which has no date, so that the bytes are reproducible
            member.compress_type = zipfile.ZIP_LZMA
            with archive.open(member, "w") as content:
                np.save(content, array)


def read_library(stream: BinaryIO) -> Library:
    with np.load(stream) as stored:
        labels = 16 * stored["states"] + stored["rsa"]
        return Library(stored["names"], stored["starts"], stored["letters"], labels, stored["angles"])
