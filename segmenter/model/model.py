"""Running a fitted model on proteins."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.cascade.cascade import Cascade
from segmenter.encoders.profile import checked_profile
from segmenter.errors import InputError, InputWarning, ModelError
from segmenter.io.entries import Skipped
from segmenter.io.sequences.objects import as_protein, as_proteins
from segmenter.model.evidence import Evidence, template_search, with_given_profile
from segmenter.model.fitted import Fitted, check_runtime
from segmenter.model.modelfile import write_model
from segmenter.model.run import Run, needed_cascades
from segmenter.profiles import open_profiles
from segmenter.profiles.reader import remarks_on_depth
from segmenter.records import Prediction, Protein
from segmenter.runtime import Choices, PathLike, Runtime
from segmenter.targets import Target

Result = TypeVar("Result")
Targets = str | Iterable[str] | None

# The residues in a task, and the tasks queued for each thread. Where a single protein is much work, small
# tasks let a short input use every core, and a long queue keeps the cores busy behind a long chain.
_QUICK_TASKS, _SLOW_TASKS = (8_000, 2), (100, 16)


class Model:
    """A trained predictor, from `load_model` or `train`. It may be shared between threads, and pickled.

    Attributes
    ----------
    name, version, label
        As in "fast", 2 and "fast@2". A model file has its stem as name and label, and no version.
    targets : tuple of str
        What it predicts. `classes` are the first target's.
    needs_profile : bool
    checksum : str
        The SHA-256 of its file.
    runtime : Runtime
    choices : Choices
        The templates, the limit on their identity and the organism, as `load_model` was given them.
    """

    def __init__(
        self,
        fitted: Fitted,
        name: str,
        checksum: str = "",
        runtime: Runtime | None = None,
        version: int | None = None,
        choices: Choices | None = None,
    ) -> None:
        self._fitted = fitted
        self.runtime, self.choices = runtime or Runtime(), choices or Choices()
        self.name, self.version, self.checksum = name, version, checksum
        self.label = f"{name}@{version}" if version else name
        self.targets = fitted.recipe.targets
        self.classes = fitted.cascades[self.targets[0]].plan.target.classes
        self.needs_profile = any(encoder.needs_profile for encoder in fitted.encoders.values())
        check_runtime(name, fitted.encoders.values(), self.runtime)
        self._search = template_search(self.label, fitted.recipe, self.choices, self.runtime)

    def __repr__(self) -> str:
        return f"<segmenter.Model {self.label!r}, targets {', '.join(self.targets)}>"

    @property
    def precision(self) -> str:
        """What its networks run in: "float32" or "int8"."""
        chosen = {encoder.precision(self.runtime) for encoder in self._fitted.encoders.values()}
        return "int8" if "int8" in chosen else "float32"

    @property
    def software(self) -> dict[str, str]:
        """The versions of what computes its numbers. They ignore the processor."""
        versions = {"segmenter": __version__, "NumPy": np.__version__}
        for encoder in self._fitted.encoders.values():
            versions |= encoder.software(self.runtime)
        return versions

    def misfit(self, length: int, targets: Targets = None) -> str | None:
        """Why a chain of this length cannot be predicted for these targets, if it cannot."""
        return _misfit(self._needed(targets), length)

    def with_choices(self, choices: Choices) -> "Model":
        """The same model with other choices: other templates, or another organism."""
        return Model(self._fitted, self.name, self.checksum, self.runtime, self.version, choices)

    def reads_templates(self, targets: Targets = "all") -> bool:
        """Whether its predictions of these targets have `templates`, even if those are turned off."""
        return any(cascade.template_stage for cascade in self._needed(targets))

    def evidence(self, jobs: int | None = None, **profiles: Any) -> Evidence:
        """Where it looks for templates, and for the profiles that `open_profiles` takes, on `jobs` cores."""
        runtime = self.runtime if jobs is None else replace(self.runtime, threads=jobs)
        source = open_profiles(self.name, self.needs_profile, runtime=runtime, **profiles)
        return Evidence(source, self._search, runtime.threads)

    def choose_targets(self, targets: Targets = None) -> tuple[Target, ...]:
        """The targets that a request stands for. Raises ModelError if the model lacks one.

        Parameters
        ----------
        targets : str or iterable of str, optional
            Names, in a list or joined by commas, or "all". By default, the first target.
        """
        asked = targets.split(",") if isinstance(targets, str) else targets
        by_lower_case = {name.lower(): (name,) for name in self.targets} | {"all": self.targets}
        names: list[str] = []
        for word in self.targets[:1] if asked is None else list(map(str, asked)) or [""]:
            if word.strip().lower() not in by_lower_case:
                raise ModelError(self._unknown_target(word))
            names += by_lower_case[word.strip().lower()]
        return tuple(self._fitted.cascades[name].plan.target for name in dict.fromkeys(names))

    def _unknown_target(self, word: str) -> str:
        for name, cascade in self._fitted.cascades.items():
            if any(word.strip().lower() == value.name for value in cascade.plan.target.values):
                return f"{word.strip()} is not a target, but comes with one: ask for {name}"
        return f"the model {self.label} does not predict {word!r}; it has {', '.join(self.targets)}"

    def predict(
        self, sequence: Any, profile: Any = None, *, targets: Targets = None, database: PathLike | None = None
    ) -> Prediction:
        """Predict one protein.

        Parameters
        ----------
        sequence : str, Seq, SeqRecord or Protein
        profile : optional
            For a profile model: a file, a folder, a Biopython alignment, or PSI-BLAST scores, (L, 20).
        targets : str or iterable of str, optional
            Names, or "all". By default, the first target.
        database : path, optional
            For a profile model: a FASTA file or MMseqs2 database to search for the profile.

        Examples
        --------
        >>> import segmenter
        >>> prediction = segmenter.load_model().predict("MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEG")
        >>> len(prediction.states), prediction.probabilities.shape
        (35, (35, 3))
        """
        protein = as_protein(sequence)
        is_path = profile is None or isinstance(profile, str | os.PathLike)
        if not is_path:
            protein = with_given_profile(
                protein, profile, self.name, self.needs_profile, database is not None
            )
        elif source := self.evidence(profile=profile, database=database).profiles:
            protein = source.attach(protein)
        if profile is not None or database is not None:
            for _, remark in remarks_on_depth(protein):
                warnings.warn(remark, InputWarning, stacklevel=2)
        (prediction,) = self.predict_many([protein], jobs=1, targets=targets)
        return prediction

    def predict_many(
        self,
        records: Any,
        jobs: int | None = None,
        *,
        targets: Targets = None,
        database: PathLike | None = None,
        on_skip: Callable[[Skipped], None] | None = None,
    ) -> Iterator[Prediction]:
        """Predict lazily and in input order. A bad record raises after the results before it.

        Parameters
        ----------
        records : iterable, mapping or DataFrame
            What `predict` takes, or (id, sequence) pairs; a mapping from ids to sequences; or a DataFrame
            with the columns `id` and `sequence`.
        jobs : int, optional
            Threads to use. By default, the runtime's.
        targets, database
            As for `predict`. The database is searched for many proteins at once.
        on_skip : callable, optional
            Given a `Skipped` for each record that cannot be predicted, which then raises no error.

        Examples
        --------
        >>> import segmenter
        >>> chains = {"heavy": "EVQLVESGGGLVQPGGSLRLSCAAS", "light": "DIQMTQSPSSLSASVGDRVTITCRAS"}
        >>> [(p.id, len(p)) for p in segmenter.load_model().predict_many(chains)]
        [('heavy', 25), ('light', 26)]
        """
        return self._map(Run.predictions, records, jobs, targets, database, on_skip)

    def trace_many(
        self, records: Any, jobs: int | None = None, *, targets: Targets = None
    ) -> Iterator[dict[str, Prediction]]:
        """The prediction after each stage: every machine, "lem", then "hmm".

        Parameters
        ----------
        records, jobs, targets
            As for `predict_many`. A machine's prediction holds those of the targets that have that machine.
        """
        return self._map(Run.traces, records, jobs, targets)

    def save(self, path: PathLike) -> None:
        """Write the model, whole or not at all, in today's format.

        Parameters
        ----------
        path : path
            The file, usually named `*.npz`.
        """
        with atomic_write(path) as stream:
            write_model(self._fitted, stream)

    def _map(
        self,
        finish: Callable[[Run, str], list[Result]],
        records: Any,
        jobs: int | None,
        targets: Targets,
        database: PathLike | None = None,
        on_skip: Callable[[Skipped], None] | None = None,
    ) -> Iterator[Result]:
        names = [target.name for target in self.choose_targets(targets)]
        evidence = self.evidence(jobs, database=database)
        if not self.reads_templates(names):
            evidence = replace(evidence, templates=None)
        is_slow = any(encoder.is_pretrained for encoder in self._fitted.encoders.values())
        return evidence.attach_many(
            as_proteins(records, on_skip),
            lambda group: finish(Run(self._fitted, names, self.runtime, self.choices, group), self.label),
            on_skip=on_skip,
            check=partial(self._checked, self._needed(names)),
            task=_SLOW_TASKS if is_slow else _QUICK_TASKS,
        )

    def _needed(self, targets: Targets) -> list[Cascade]:
        names = [target.name for target in self.choose_targets(targets)]
        return list(needed_cascades(self._fitted, names).values())

    def _checked(self, cascades: list[Cascade], protein: Protein) -> Protein:
        if self.needs_profile:
            checked_profile(protein)
        if problem := _misfit(cascades, len(protein.sequence)):
            raise InputError(f"{protein.id}: {problem}", protein.source, protein.line)
        return replace(protein, templates=None) if protein.templates else protein  # an earlier prediction's


def _misfit(cascades: list[Cascade], length: int) -> str | None:
    for cascade in cascades:
        if not cascade.decoder.durations.has_path(length):
            return f"the grammar of {cascade.plan.target.name} allows no chain of {length} residues"
    return None
