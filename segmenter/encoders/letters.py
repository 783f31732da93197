"""The encoders that read only the letters, and learn nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit
from segmenter.alphabet import PADDING, encode_residues
from segmenter.encoders.encoder import Encoder, Settings
from segmenter.records import Protein
from segmenter.runtime import Runtime


class Residues(Encoder[Settings]):
    """The letters themselves."""

    kind = "residues"
    gives_codes = True
    is_standardised = False
    width = PADDING

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        return [encode_residues(protein.sequence) for protein in proteins]


class Composition(Encoder[Settings]):
    """What lies beyond a window. Its constants give about unit variance, and models depend on them."""

    kind = "composition"
    is_standardised = False
    width = 44

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        tracks = [np.zeros((len(protein.sequence), self.width), dtype=np.float32) for protein in proteins]
        for track, protein in zip(tracks, proteins, strict=True):
            _fill_composition(track, encode_residues(protein.sequence))
        return tracks


ENCODERS = (Residues, Composition)


@jit
def _fill_composition(out: NDArray[np.float32], codes: NDArray[np.uint8]) -> None:
    """Per residue: 20 local and 20 whole-chain frequencies, log length, and 3 measures of place."""
    length = len(codes)
    change = np.zeros((21, 20), dtype=np.float32)
    chain = np.zeros(20, dtype=np.float32)
    for code in range(20):
        for letter in range(20):
            change[code, letter] = (code == letter) - 0.05
    for row in range(length):
        for letter in range(20):
            chain[letter] += change[codes[row], letter]
    log_length = np.log(min(max(length, 20), 1500) / 200)  # clipped to the lengths that training sets hold
    for row in range(length):
        for letter in range(20):
            out[row, 20 + letter] = chain[letter] * np.float32(20 / max(length, 20))
        out[row, 40] = log_length
        out[row, 41] = row / length - 0.5
    for side in range(2):
        local = np.zeros(20, dtype=np.float32)
        nearness = 1.0
        for step in range(length):
            row = length - 1 - step if side else step
            for letter in range(20):
                local[letter] += (change[codes[row], letter] - local[letter]) * np.float32(1 / 15)
                out[row, letter] += np.float32(5) * local[letter]
            out[row, 42 + side] = nearness
            nearness = 0.95 * nearness if step < 200 else 0.0
