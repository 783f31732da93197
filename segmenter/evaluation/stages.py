"""Running a model on labelled chains, and scoring it after each of its stages."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from segmenter.alphabet import SCHEMES, Scheme
from segmenter.errors import InputError, InputWarning
from segmenter.evaluation.scores import ProteinScore, Scores, score_protein
from segmenter.records import LabelledProtein

if TYPE_CHECKING:
    from segmenter.model.model import Model

_THREE_STATES = SCHEMES["standard"]
_LONGEST_PLAIN_HELIX = 200  # a peptide or a coiled coil may truly have nothing but H and C


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's scores on one set of proteins."""

    model: str
    scheme: Scheme
    stages: dict[str, Scores]  # in the order of the cascade
    three_state: Scores | None  # for a model with more classes, its final answer reduced to H, E and C

    @property
    def final(self) -> Scores:
        return [*self.stages.values()][-1]


def evaluate(model: "Model", proteins: Iterable[LabelledProtein], jobs: int | None = None) -> Evaluation:
    """Predict each whole chain and score its unmasked residues, with labels reduced as the model's were."""
    scored = [known for known in proteins if known.mask.any()]
    if not scored:
        raise InputError("nothing to evaluate: no residue has a known state")
    scheme = model.scheme
    _check_labels(scored, scheme)
    is_finer = scheme.classes != _THREE_STATES.classes
    stages: dict[str, list[ProteinScore]] = defaultdict(list)
    reduced = []
    traces = model.trace_many((known.protein for known in scored), jobs=jobs)
    for known, trace in zip(scored, traces, strict=True):
        for stage, prediction in trace.items():
            stages[stage].append(score_protein(known, prediction, scheme))
        if is_finer:
            reduced.append(score_protein(known, [*trace.values()][-1], _THREE_STATES))
    return Evaluation(
        model.name,
        scheme,
        {stage: Scores.gather(scheme.classes, counts) for stage, counts in stages.items()},
        Scores.gather(_THREE_STATES.classes, reduced) if is_finer else None,
    )


def _check_labels(proteins: list[LabelledProtein], scheme: Scheme) -> None:
    """Labels that were already reduced cannot be made finer, nor be reduced in another way."""
    source = _source_of_reduced_labels(proteins)
    if source is None or scheme == _THREE_STATES:
        return
    if scheme.classes != _THREE_STATES.classes:
        raise InputError(
            f"the labels hold only three states (H, E, C), and the model predicts {len(scheme.classes)}; "
            "give eight-state labels, or choose a three-state model",
            source,
        )
    reason = (
        "the labels hold only three states, so they are scored as they are; "
        f"the figures are fair only if they were made with the model's reduction, {scheme.name!r}"
    )
    warnings.warn(str(InputError(reason, source)), InputWarning, stacklevel=3)


def _source_of_reduced_labels(proteins: list[LabelledProtein]) -> str | None:
    states_of: dict[str, set[str]] = defaultdict(set)
    residues_of: dict[str, int] = defaultdict(int)
    for known in proteins:
        states_of[known.protein.source].update(known.states)
        residues_of[known.protein.source] += int(known.mask.sum())
    plain = [source for source, states in states_of.items() if states <= set(_THREE_STATES.classes)]
    if len(plain) == len(states_of):
        return plain[0]
    # Real sheets come with turns and bends.
    suspects = (name for name in plain if "E" in states_of[name] or residues_of[name] > _LONGEST_PLAIN_HELIX)
    return next(suspects, None)
