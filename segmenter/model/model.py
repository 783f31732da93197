"""Running a fitted cascade on proteins."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import Scheme
from segmenter.cascade.cascade import Cascade
from segmenter.errors import InputError, ModelError
from segmenter.features.embedding_cache import embed
from segmenter.features.encoders import checked_profile
from segmenter.features.esm import EsmEncoder
from segmenter.io.profiles import ProfileSource
from segmenter.io.sequences import as_protein
from segmenter.model.parallel import in_groups, ordered_map
from segmenter.records import Output, Prediction, Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.targets import Target, get_target

Result = TypeVar("Result")

_GROUP_RESIDUES = 8_000


Targets = str | Iterable[str] | None


class Model:
    """A trained predictor, from `segmenter.load_model`. It may be shared between threads, and pickled."""

    def __init__(
        self,
        cascade: Cascade,
        name: str,
        checksum: str = "",
        runtime: Runtime | None = None,
        version: int | None = None,
    ) -> None:
        self.runtime = runtime = runtime or Runtime()
        device, esm_weights = runtime.device, (runtime.weights and os.fspath(runtime.weights)) or None
        self.version = version
        self.label = f"{name}@{version}" if version else name
        reduction = cascade.recipe.reduction
        self._target = get_target("ss8" if reduction == "none" else "ss3", reduction)
        self.targets = (self._target.name,)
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

    def choose_targets(self, targets: Targets = None) -> tuple[Target, ...]:
        """The targets that a request stands for: None for the first, "all", or names."""
        names = targets.split(",") if isinstance(targets, str) else targets or ()
        if unknown := set(names) - {"all", *self.targets}:
            raise ModelError(f"the model {self.name} does not predict {min(unknown)}")
        return (self._target,)

    def predict(
        self,
        sequence: Any,
        profile: str | os.PathLike[str] | NDArray | None = None,
        *,
        targets: Targets = None,
    ) -> Prediction:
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

    def predict_many(
        self, records: Iterable[Any], jobs: int | None = None, *, targets: Targets = None
    ) -> Iterator[Prediction]:
        """Predict lazily and in input order, on `jobs` threads (default: all cores)."""
        self.choose_targets(targets)
        return self._map(self._prediction, records, jobs)

    def trace_many(
        self, records: Iterable[Any], jobs: int | None = None, *, targets: Targets = None
    ) -> Iterator[dict[str, Prediction]]:
        """As `predict_many`, with the prediction after each stage: every machine, "lem", then "hmm"."""
        self.choose_targets(targets)
        return self._map(self._trace, records, jobs)

    def _prediction(self, protein: Protein, embedding: NDArray | None) -> Prediction:
        return self._decoded(protein, self._cascade.run(protein, embedding)[1])

    def _decoded(self, protein: Protein, posteriors: NDArray[np.float64]) -> Prediction:
        states = self.scheme.decode(self._cascade.decoder.decode(posteriors))
        return Prediction.of(protein, [Output(self._target, states, posteriors)], self.label)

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
        threads, encoder = count_threads(self.runtime.threads if jobs is None else jobs), self._encoder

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
