"""Running a fitted model on proteins."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from segmenter._util.files import atomic_write
from segmenter._util.version import __version__
from segmenter.alphabet import UNKNOWN, Scheme, encode_residues
from segmenter.cascade.cascade import Cascade
from segmenter.cascade.decisions import Decision, decide, most_probable
from segmenter.cascade.windows import Layout
from segmenter.encoders.profile import checked_profile
from segmenter.errors import InputError, InputWarning, ModelError
from segmenter.io.profiles import open_profiles, profile_of_alignment
from segmenter.io.profiles.reader import remarks_on_depth
from segmenter.io.profiles.source import check_use_of_profiles
from segmenter.io.sequences import as_protein, as_proteins
from segmenter.model.fitted import Fitted, check_runtime
from segmenter.model.modelfile import write_model
from segmenter.model.parallel import in_groups, ordered_map
from segmenter.records import Output, Prediction, Protein
from segmenter.runtime import Runtime, count_threads
from segmenter.targets import Target

Result = TypeVar("Result")
Targets = str | Iterable[str] | None
PathLike = str | os.PathLike[str]
Stages = dict[str, list[Output]]  # stage -> an output for each protein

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
    """

    def __init__(
        self,
        fitted: Fitted,
        name: str,
        checksum: str = "",
        runtime: Runtime | None = None,
        version: int | None = None,
    ) -> None:
        self._fitted = fitted
        self.runtime = runtime or Runtime()
        self.name, self.version, self.checksum = name, version, checksum
        self.label = f"{name}@{version}" if version else name
        self.targets = fitted.recipe.targets
        self.classes = fitted.cascades[self.targets[0]].plan.target.classes
        self.reduction = fitted.recipe.reduction
        self.scheme: Scheme = fitted.recipe.scheme
        self.needs_profile = any(encoder.needs_profile for encoder in fitted.encoders.values())
        check_runtime(name, fitted.encoders.values(), self.runtime)

    def __repr__(self) -> str:
        return f"<segmenter.Model {self.label!r}, targets {', '.join(self.targets)}>"

    @property
    def precision(self) -> str:
        """What its networks run in: "float32" or "int8"."""
        chosen = {encoder.precision(self.runtime) for encoder in self._fitted.encoders.values()}
        return "int8" if "int8" in chosen else "float32"

    @property
    def fingerprint(self) -> str:
        """Changes with whatever may change the numbers: the file, versions, device or processor."""
        encoders = [encoder.fingerprint(self.runtime) for encoder in self._fitted.encoders.values()]
        return hashlib.sha256(" ".join([__version__, self.checksum, *encoders]).encode()).hexdigest()

    def choose_targets(self, targets: Targets = None) -> tuple[Target, ...]:
        """The targets that a request stands for. Raises ModelError if the model lacks one.

        Parameters
        ----------
        targets : str or iterable of str, optional
            Names, in a list or joined by commas, or "all". By default, the first target.
        """
        asked = (
            self.targets[:1]
            if targets is None
            else targets.split(",")
            if isinstance(targets, str)
            else targets
        )
        by_lower_case = {name.lower(): (name,) for name in self.targets} | {"all": self.targets}
        names: list[str] = []
        for word in list(asked) or [""]:
            if str(word).strip().lower() not in by_lower_case:
                raise ModelError(
                    f"the model {self.label} does not predict {word!r}; it has {', '.join(self.targets)}"
                )
            names += by_lower_case[str(word).strip().lower()]
        return tuple(self._fitted.cascades[name].plan.target for name in dict.fromkeys(names))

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
            protein = self._with_profile(protein, profile, database)
        elif source := self._source(profile, database, self.runtime):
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

        Examples
        --------
        >>> import segmenter
        >>> chains = {"heavy": "EVQLVESGGGLVQPGGSLRLSCAAS", "light": "DIQMTQSPSSLSASVGDRVTITCRAS"}
        >>> [(p.id, len(p)) for p in segmenter.load_model().predict_many(chains)]
        [('heavy', 25), ('light', 26)]
        """
        return self._map(self._predictions, records, jobs, targets, database)

    def trace_many(
        self, records: Any, jobs: int | None = None, *, targets: Targets = None
    ) -> Iterator[dict[str, Prediction]]:
        """The prediction after each stage: every machine, "lem", then "hmm".

        Parameters
        ----------
        records, jobs, targets
            As for `predict_many`. A machine's prediction holds those of the targets that have that machine.
        """
        return self._map(self._traces, records, jobs, targets, None)

    def save(self, path: PathLike) -> None:
        """Write the model, whole or not at all, in today's format.

        Parameters
        ----------
        path : path
            The file, usually named `*.npz`.
        """
        with atomic_write(path) as stream:
            write_model(self._fitted, stream)

    def _source(self, profile: PathLike | None, database: PathLike | None, runtime: Runtime) -> Any:
        return open_profiles(
            self.name, self.needs_profile, profile=profile, database=database, runtime=runtime
        )

    def _with_profile(self, protein: Protein, profile: Any, database: PathLike | None) -> Protein:
        check_use_of_profiles(self.name, self.needs_profile, True, database is not None)
        if isinstance(profile, _alignment_types()):
            return profile_of_alignment(profile, protein)
        try:
            return replace(protein, profile=np.asarray(profile, dtype=np.float32))
        except (TypeError, ValueError) as error:
            raise InputError(
                "a profile must be a path, a Biopython alignment or an array of scores"
            ) from error

    def _map(
        self,
        finish: Callable[[list[Cascade], list[Protein]], list[Result]],
        records: Any,
        jobs: int | None,
        targets: Targets,
        database: PathLike | None,
    ) -> Iterator[Result]:
        if isinstance(records, str | bytes | os.PathLike | Protein) or hasattr(records, "upper"):
            raise InputError(
                "give an iterable of sequences; use predict for one, and io.read_proteins for a file"
            )
        threads = count_threads(self.runtime.threads if jobs is None else jobs)
        cascades = [self._fitted.cascades[target.name] for target in self.choose_targets(targets)]
        proteins = as_proteins(records)
        if source := self._source(None, database, replace(self.runtime, threads=threads)):
            proteins = source.attach_many(proteins)
        is_slow = any(encoder.is_pretrained for encoder in self._fitted.encoders.values())
        residues, queued = _SLOW_TASKS if is_slow else _QUICK_TASKS
        groups = in_groups(map(partial(self._checked, cascades), proteins), residues)
        return ordered_map(partial(finish, cascades), groups, threads, queued)

    def _checked(self, cascades: list[Cascade], protein: Protein) -> Protein:
        if self.needs_profile:
            checked_profile(protein)
        for cascade in cascades:
            if not cascade.decoder.durations.has_path(length := len(protein.sequence)):
                problem = f"the grammar of {cascade.plan.target.name} allows no chain of {length} residues"
                raise InputError(f"{protein.id}: {problem}", protein.source, protein.line)
        return protein

    def _run(self, cascades: list[Cascade], proteins: list[Protein], traced: bool) -> Iterator[Stages]:
        # A coarser target runs first, asked for or not, so that no result depends on the request.
        coarser = [self._fitted.cascades[each.plan.within] for each in cascades if each.plan.within]
        needed = {each.plan.target.name: each for each in coarser + cascades}
        layout = Layout([len(protein.sequence) for protein in proteins])
        wanted = frozenset().union(*(cascade.plan.tracks for cascade in needed.values()))
        tracks = self._fitted.tracks(wanted, proteins, layout, self.runtime)
        unknown = encode_residues("".join(protein.sequence for protein in proteins)) == UNKNOWN
        decisions: dict[str, Decision] = {}
        stages: dict[str, Stages] = {name: {} for name in needed}
        for name, cascade in needed.items():
            machines, posteriors = cascade.run(tracks, layout, unknown)
            if traced:
                named = zip(cascade.plan.machine_names, machines.swapaxes(0, 1).astype(float), strict=True)
                for stage, values in (*named, ("lem", posteriors)):
                    stages[name][stage] = most_probable(cascade.plan, values).outputs(layout)
            decisions[name] = decide(cascade, posteriors, layout, decisions.get(cascade.plan.within))
        for name in (cascade.plan.target.name for cascade in cascades):
            yield stages[name] | {"hmm": decisions[name].outputs(layout)}

    def _predictions(self, cascades: list[Cascade], proteins: list[Protein]) -> list[Prediction]:
        columns = [stages["hmm"] for stages in self._run(cascades, proteins, traced=False)]
        return [
            Prediction.of(protein, outputs, self.label)
            for protein, *outputs in zip(proteins, *columns, strict=True)
        ]

    def _traces(self, cascades: list[Cascade], proteins: list[Protein]) -> list[dict[str, Prediction]]:
        runs = list(self._run(cascades, proteins, traced=True))
        machines = dict.fromkeys(name for cascade in cascades for name in cascade.plan.machine_names)
        return [
            {
                stage: Prediction.of(protein, [run[stage][index] for run in runs if stage in run], self.label)
                for stage in (*machines, "lem", "hmm")
            }
            for index, protein in enumerate(proteins)
        ]


def _alignment_types() -> tuple[type, ...]:
    from Bio.Align import Alignment, MultipleSeqAlignment

    return Alignment, MultipleSeqAlignment
