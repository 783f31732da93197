"""Running a model on labelled chains, and scoring it after each of its stages."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from segmenter.errors import InputError
from segmenter.evaluation.results import Evaluation
from segmenter.evaluation.scores import ProteinScore, Scores, TargetEvaluation, reduced, score_protein
from segmenter.evaluation.tasks import ScoredTarget, choose_tasks, read_chains
from segmenter.inputs.labelled import Data
from segmenter.model import load_model
from segmenter.model.run import WITHOUT_TEMPLATES
from segmenter.profiles import AnyProfileSource
from segmenter.records import LabelledProtein, Prediction, Protein
from segmenter.runtime import Choices
from segmenter.targets.secondary import EIGHT_STATES, THREE_STATES
from segmenter.targets.target import UNLABELLED

if TYPE_CHECKING:
    from segmenter.model.model import Model

Trace = dict[str, Prediction]

DEFAULT_MAX_IDENTITY = 0.9
# The bands of the closest template's identity, each with its upper end.
_BANDS = {"none": -1} | {f"{low}-{high}%": high / 100 for low, high in pairwise((0, 30, 40, 50, 70, 90, 100))}


def evaluate(
    model: "Model | str | os.PathLike[str]",
    data: Data,
    jobs: int | None = None,
    *,
    targets: str | Iterable[str] | None = None,
    labels: str | None = None,
    reduction: str | None = None,
    min_plddt: float | None = None,
    profile: str | os.PathLike[str] | None = None,
    database: str | os.PathLike[str] | None = None,
    alignments: str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    max_identity: float | None = None,
) -> Evaluation:
    """Predict each whole chain once, and score its labelled residues after each stage of the model.

    Parameters
    ----------
    model : Model, or the name or path of one
    data : path, LabelledProtein, or an iterable of them
        Paths are read as by `segmenter.io.read_labelled`.
    jobs : int, optional
        Cores to use. By default, those of the model's runtime.
    targets : str or iterable of str, optional
        Names, or "all" for each of the model's targets that the data has labels for. By default, the first
        of those.
    labels : str, optional
        What the data's labels are, as in `read_labelled`. A model of your own labels knows their name, so it
        needs this only if a table gives them another heading.
    reduction : str, optional
        Score three states as "standard", "jpred" or "strict" defines them. If the model's own three differ,
        the probabilities of its eight are summed.
    min_plddt : float, optional
        In AlphaFold models, score only residues with at least this pLDDT.
    profile, database : path, optional
        For a profile model: a profile or a folder of them, or a sequence database to search.
    alignments : path, optional
        A folder in which to keep and reuse the alignments of the search.
    progress : callable, optional
        Called now and then with a line of text about the search.
    max_identity : float, optional
        Templates above this identity are hidden, since a chain's own structure may be among them. By default
        it is the model's limit, or else 0.9. With 1, none is hidden.

    Examples
    --------
    >>> import numpy as np
    >>> from segmenter import LabelledProtein, Protein
    >>> helix = LabelledProtein(Protein("h", "AEELLKKALELAKK"), "CHHHHHHHHHHHHC", np.ones(14, dtype=bool))
    >>> scores = evaluate("fast@1", [helix])
    >>> scores.figures()["accuracy"] > 70
    True
    """
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    if model.reads_templates() and model.choices.templates:
        limits = (max_identity, model.choices.max_identity, DEFAULT_MAX_IDENTITY)
        max_identity = next(limit for limit in limits if limit is not None)
    if max_identity is not None:
        model = model.with_choices(Choices.of(model.choices.templates, max_identity, model.choices.organism))
    sources = {"profile": profile, "database": database, "alignments": alignments}
    profiles = model.evidence(jobs, **sources, progress=progress).profiles
    names = None if targets is None else targets.split(",") if isinstance(targets, str) else list(targets)
    chains = read_chains(model, data, names, labels, min_plddt)
    tasks, unscored = choose_tasks(model, chains, names, labels, reduction)
    scored = sorted({index for task in tasks for index in task.observed})
    proteins = {index: chains[index].protein for index in scored}
    if model.needs_profile:
        proteins = dict(zip(proteins, _with_profiles(list(proteins.values()), profiles), strict=True))

    tallies = [_Tally(task) for task in tasks]
    for index, trace in _traces(model, proteins, list(dict.fromkeys(task.source for task in tasks)), jobs):
        for tally in tallies:
            tally.add(index, chains[index], trace)
    results = {tally.task.target.name: tally.result(proteins) for tally in tallies}
    return Evaluation(model.name, model.label, results, tuple(proteins.values()), unscored, max_identity)


def _with_profiles(proteins: Sequence[Protein], profiles: AnyProfileSource | None) -> list[Protein]:
    """Each protein with the profile that `profiles` gives it, or else with its own."""
    if profiles is not None:
        return [replace(protein, alignment=()) for protein in profiles.attach_many(proteins)]
    for protein in proteins:
        if protein.profile is None:
            reason = (
                f"the model needs a profile, and {protein.id} has none; add --profile FOLDER or --database"
            )
            raise InputError(reason, protein.source, protein.line)
    return list(proteins)


def _traces(
    model: "Model", proteins: dict[int, Protein], targets: list[str], jobs: int | None
) -> Iterator[tuple[int, Trace]]:
    """Each protein's trace. Those that give the model the same input are run once."""
    alike: dict[tuple, list[int]] = defaultdict(list)
    for index, protein in proteins.items():
        profile = (np.asarray(protein.profile).tobytes(), protein.depth) if model.needs_profile else ()
        alike[(protein.sequence, *profile)].append(index)
    distinct = [proteins[indices[0]] for indices in alike.values()]
    traces = model.trace_many(distinct, jobs=jobs, targets=targets)
    for indices, trace in zip(alike.values(), traces, strict=True):
        for index in indices:
            yield index, trace


class _Tally:
    """One task's counts so far, by stage and by position in the data."""

    def __init__(self, task: ScoredTarget) -> None:
        self.task = task
        self._stages: dict[str, dict[int, ProteinScore]] = defaultdict(dict)
        self._implied: dict[int, ProteinScore] = {}
        self._bands: dict[int, list[list[ProteinScore]]] = defaultdict(list)  # with templates, and without

    def add(self, index: int, known: LabelledProtein, trace: Trace) -> None:
        if (observed := self.task.observed.get(index)) is None:
            return
        answers = {stage: self.task.answer(stage, prediction.outputs) for stage, prediction in trace.items()}
        outputs = {stage: output for stage, output in answers.items() if output is not None}
        *_, final = outputs.values()
        for stage, output in outputs.items():
            self._stages[stage][index] = score_protein(known, observed, output)
        if (plain := outputs.get(WITHOUT_TEMPLATES)) and (templates := trace[WITHOUT_TEMPLATES].templates):
            bands = np.searchsorted([*_BANDS.values()], np.nan_to_num(templates.identities, nan=-1))
            for band in np.unique(bands[observed != UNLABELLED]).tolist():
                within = np.where(bands == band, observed, UNLABELLED)
                self._bands[band].append([score_protein(known, within, each) for each in (final, plain)])
        if self.task.target == EIGHT_STATES:
            implied = reduced(final, THREE_STATES)
            self._implied[index] = score_protein(known, THREE_STATES.observe(known), implied)

    def result(self, proteins: dict[int, Protein]) -> TargetEvaluation:
        target, order = self.task.target, list(self.task.observed)
        stages = {name: Scores(target.classes, [own[i] for i in order]) for name, own in self._stages.items()}
        implied = Scores(THREE_STATES.classes, [self._implied[i] for i in order]) if self._implied else None
        positions = {index: position for position, index in enumerate(proteins)}
        bands = {
            name: tuple(Scores(target.classes, side) for side in zip(*self._bands[band], strict=True))
            for band, name in enumerate(_BANDS)
            if band in self._bands
        }
        return TargetEvaluation(target, stages, implied, tuple(positions[index] for index in order), bands)
