"""Everything that a model learned."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Standardiser
from segmenter.cascade.windows import Layout, Tracks
from segmenter.encoders import Encoder
from segmenter.encoders.cache import encode
from segmenter.errors import ModelError
from segmenter.records import Protein
from segmenter.runtime import Runtime


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    encoders: dict[str, Encoder]  # by track
    standardisers: dict[str, Standardiser]
    cascades: dict[str, Cascade]  # by target
    provenance: dict[str, Any]  # the seed and the data, as JSON values

    def tracks(
        self, wanted: Collection[str], proteins: Sequence[Protein], layout: Layout, runtime: Runtime
    ) -> Tracks:
        """Each wanted encoder's output, computed once for all targets."""
        tracks = {}
        bases: dict[Encoder, list[NDArray]] = {}
        for name in self.encoders.keys() & wanted:
            rows = encoded_rows(self.encoders[name], proteins, runtime, bases)
            if name in self.standardisers:
                self.standardisers[name].apply(rows)
            tracks[name] = layout.track(rows)
        return tracks


def encoded_rows(
    encoder: Encoder,
    proteins: Sequence[Protein],
    runtime: Runtime,
    bases: dict[Encoder, list[NDArray]] | None = None,
) -> NDArray:
    """The proteins' rows end to end, in a new array, of a shape that compiled loops can trust.

    `bases` keeps what a costly network made of these proteins, for the next encoder that reads it.
    """
    if base := encoder.base:
        bases = {} if bases is None else bases
        if base not in bases:
            bases[base] = encode(base, proteins, runtime)
        chains = encoder.encode_on(proteins, bases[base], runtime)
    else:
        chains = encode(encoder, proteins, runtime)
    if encoder.gives_codes:
        return np.concatenate(chains)
    if [rows.shape for rows in chains] != [(len(protein.sequence), encoder.width) for protein in proteins]:
        raise ModelError(f"the encoder {encoder.kind} did not give {encoder.width} numbers for each residue")
    return np.concatenate(chains, dtype=np.float32)


def check_runtime(name: str, encoders: Collection[Encoder], runtime: Runtime) -> None:
    """Refuse options that no encoder would heed."""
    if (runtime.device != "cpu" or runtime.weights) and not any(each.is_pretrained for each in encoders):
        raise ModelError(f"the model {name} does not use ESM-2, so it takes neither a device nor weights")
    if runtime.precision == "int8" and not any(each.precision(runtime) for each in encoders):
        raise ModelError(f"the model {name} has no network, so it runs only in float32")
