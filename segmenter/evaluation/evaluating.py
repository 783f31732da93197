"""Running a model on labelled chains, and scoring it after each of its stages."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from segmenter.errors import InputError
from segmenter.evaluation.results import Evaluation, TargetEvaluation
from segmenter.evaluation.tasks import choose_tasks, read_chains
from segmenter.inputs.labelled import Data
from segmenter.model import load_model
from segmenter.profiles import AnyProfileSource
from segmenter.records import Prediction, Protein
from segmenter.records.prediction import missing_ends
from segmenter.runtime import Choices

if TYPE_CHECKING:
    from segmenter.model.model import Model

DEFAULT_MAX_IDENTITY = 0.9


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

    results = {task.target.name: TargetEvaluation(task) for task in tasks}
    for index, trace in _traces(model, proteins, list(dict.fromkeys(task.source for task in tasks)), jobs):
        for result in results.values():
            result.add(index, chains[index], trace)
    return Evaluation(model.name, model.label, results, proteins, unscored, max_identity)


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
) -> Iterator[tuple[int, dict[str, Prediction]]]:
    """Each protein's trace. Those that give the model the same input are run once."""
    alike: dict[tuple, list[int]] = defaultdict(list)
    for index, protein in proteins.items():
        profile = (np.asarray(protein.profile).tobytes(), protein.depth) if model.needs_profile else ()
        alike[(protein.sequence, missing_ends(protein), *profile)].append(index)
    distinct = [proteins[indices[0]] for indices in alike.values()]
    traces = model.trace_many(distinct, jobs=jobs, targets=targets)
    for indices, trace in zip(alike.values(), traces, strict=True):
        for index in indices:
            yield index, trace
