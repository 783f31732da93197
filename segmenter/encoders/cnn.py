"""The CNN encoder: features for each residue, learned from a protein's letters and perhaps its profile.

It stands where the paper has a window of letters, but reaches much farther. Recipes call it `window`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.convolutions import Convolutions, Shape, cnn_software
from segmenter.encoders.encoder import Encoder
from segmenter.encoders.profile import Profile, checked_profile, split_scores
from segmenter.records import Protein
from segmenter.runtime import Runtime


class CnnSettings(Shape, frozen=True):
    """`source` is where training takes the weights from: a model, or the file of a trained CNN."""

    source: str = ""
    reads_profile: bool = False
    precision: Literal["float32", "int8"] = "int8"


class Cnn(Encoder[CnnSettings]):
    kind = "window"
    settings_type = CnnSettings

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def needs_profile(self) -> bool:
        return self.settings.reads_profile

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        return self._network.array_shapes()

    def precision(self, runtime: Runtime) -> str:
        return runtime.precision or self.settings.precision

    def pinned(self, runtime: Runtime) -> Self:
        # Where the weights came from does not matter once they are here.
        settings = msgspec.structs.replace(self.settings, source="", precision=self.precision(runtime))
        return type(self)(settings, self.arrays)

    def encode(self, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
        sequences = [protein.sequence for protein in proteins]
        return self._network.run(sequences, list(map(self._beside, proteins)), self.precision(runtime))

    def software(self, runtime: Runtime) -> dict[str, str]:
        return cnn_software()

    def _beside(self, protein: Protein) -> NDArray:
        if self.needs_profile:
            return split_scores(checked_profile(protein).astype(np.float32))
        return np.empty((len(protein.sequence), 0), np.float32)

    @cached_property
    def _network(self) -> Convolutions:
        beside = {"profile": Profile.width} if self.needs_profile else {}
        return Convolutions(self.settings, beside, self.arrays)


ENCODERS = (Cnn,)
