"""Running a fitted cascade on proteins."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import UNKNOWN, Scheme
from segmenter.cascade.parallel import count_threads, in_groups, ordered_map
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Combiner, Level
from segmenter.errors import InputError, ModelError
from segmenter.features.embedding_cache import embed
from segmenter.features.encoders import Standardiser, chain_tracks, checked_profile, context_tracks
from segmenter.features.esm import EsmEncoder
from segmenter.features.windows import MARGIN, RESIDUE_TRACK
from segmenter.hmm.decoder import Decoder
from segmenter.io.profiles import ProfileSource
from segmenter.io.sequences import as_protein
from segmenter.records import Prediction, Protein

Result = TypeVar("Result")

_GROUP_RESIDUES = 8_000
_UNKNOWN_WINDOW = 9


@dataclass(frozen=True)
class Cascade:
    """A recipe and everything that was fitted by it."""

    recipe: Recipe
    standardisers: dict[str, Standardiser]
    levels: tuple[Level, ...]
    combiner: Combiner
    decoder: Decoder
    provenance: dict[str, Any]  # data, seed and training figures, as JSON values

    def run(
        self, protein: Protein, embedding: NDArray | None
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Every machine's probabilities, (L, machines, Q), and the ensemble's, (L, Q)."""
        wanted, priors = self.recipe.tracks, self.combiner.priors
        tracks = chain_tracks(protein, wanted, embedding)
        for name, standardiser in self.standardisers.items():
            standardiser.apply(tracks[name][MARGIN:-MARGIN])
        rows = np.arange(MARGIN, MARGIN + len(protein.sequence))
        outputs = []
        for settings, level in zip(self.recipe.levels, self.levels, strict=True):
            outputs.append(level.probabilities(tracks, rows))
            tracks |= context_tracks(settings.name, level.consensus(outputs[-1]), priors, wanted)
        machines = np.concatenate(outputs, axis=1)
        posteriors = self.combiner.posteriors(machines)
        _fade_unknown(posteriors, tracks[RESIDUE_TRACK][MARGIN:-MARGIN] == UNKNOWN, priors)
        return machines, posteriors


def _fade_unknown(posteriors: NDArray[np.float64], unknown: NDArray[np.bool_], priors: NDArray) -> None:
    """Move unknown residues towards the priors, fully inside a run of them: training has no such runs."""
    if unknown.any():
        window, reach = np.ones(_UNKNOWN_WINDOW), _UNKNOWN_WINDOW // 2
        share = (np.convolve(unknown, window) / np.convolve(np.ones(len(unknown)), window))[reach:-reach]
        posteriors += (share * unknown)[:, None] * (priors - posteriors)


class Model:
    """A trained predictor, from `segmenter.load_model`. It may be shared between threads, and pickled."""

    def __init__(
        self,
        cascade: Cascade,
        name: str,
        checksum: str = "",
        device: str = "cpu",
        esm_weights: str | None = None,
    ) -> None:
        self._cascade = cascade
        self._encoder = EsmEncoder(cascade.recipe.esm, device, esm_weights) if cascade.recipe.esm else None
        if self._encoder is None and (device != "cpu" or esm_weights):
            raise ModelError(f"the model {name} does not use ESM-2, so it takes neither a device nor weights")
        self.name = name
        self.checksum = checksum
        self.scheme: Scheme = cascade.recipe.scheme
        self.classes = self.scheme.classes
        self.needs_profile = "profile" in cascade.recipe.tracks

    def __repr__(self) -> str:
        return f"<segmenter.Model {self.name!r}, classes {''.join(self.classes)}>"

    def predict(self, sequence: Any, profile: str | os.PathLike[str] | NDArray | None = None) -> Prediction:
        """Predict one str, Seq, SeqRecord or Protein.

        `profile` is for profile models: a file, a folder, or PSI-BLAST scores of shape (L, 20).
        """
        protein = as_protein(sequence)
        if profile is not None:
            if not self.needs_profile:
                raise ModelError(
                    f"the model {self.name} reads only the sequence and would ignore the profile"
                )
            if isinstance(profile, str | os.PathLike):
                protein = ProfileSource(profile).attach(protein)
            else:
                protein = replace(protein, profile=np.asarray(profile, dtype=np.float32))
        (prediction,) = self.predict_many([protein], jobs=None if self._encoder else 1)
        return prediction

    def predict_many(self, records: Iterable[Any], jobs: int | None = None) -> Iterator[Prediction]:
        """Predict lazily and in input order, on `jobs` threads (default: all cores)."""
        return self._map(self._prediction, records, jobs)

    def trace_many(self, records: Iterable[Any], jobs: int | None = None) -> Iterator[dict[str, Prediction]]:
        """As `predict_many`, with the prediction after each stage: every machine, "lem", then "hmm"."""
        return self._map(self._trace, records, jobs)

    def _prediction(self, protein: Protein, embedding: NDArray | None) -> Prediction:
        return self._decoded(protein, self._cascade.run(protein, embedding)[1])

    def _decoded(self, protein: Protein, posteriors: NDArray[np.float64]) -> Prediction:
        states = self.scheme.decode(self._cascade.decoder.decode(posteriors))
        return Prediction(protein, states, self.classes, posteriors)

    def _trace(self, protein: Protein, embedding: NDArray | None) -> dict[str, Prediction]:
        machines, posteriors = self._cascade.run(protein, embedding)
        stages = dict(
            zip(self._cascade.recipe.machine_names, machines.swapaxes(0, 1).astype(float), strict=True)
        )
        trace = {
            name: Prediction(protein, self.scheme.decode(values.argmax(axis=1)), self.classes, values)
            for name, values in (stages | {"lem": posteriors}).items()
        }
        return trace | {"hmm": self._decoded(protein, posteriors)}

    def _map(
        self, finish: Callable[[Protein, NDArray | None], Result], records: Iterable[Any], jobs: int | None
    ) -> Iterator[Result]:
        if isinstance(records, str | bytes | os.PathLike | Protein) or hasattr(records, "upper"):
            raise InputError(
                "give an iterable of sequences; use predict for one, and io.read_proteins for a file"
            )
        threads, encoder = count_threads(jobs), self._encoder

        def work(group: list[Protein]) -> list[Result]:
            if encoder is None:
                return [finish(protein, None) for protein in group]
            return list(map(finish, group, embed(encoder, [protein.sequence for protein in group], threads)))

        groups = in_groups(map(self._checked, records), _GROUP_RESIDUES)
        return ordered_map(work, groups, 1 if encoder else threads)  # torch brings its own threads

    def _checked(self, record: Any) -> Protein:
        protein = as_protein(record)
        if self.needs_profile:
            checked_profile(protein)
        return protein
