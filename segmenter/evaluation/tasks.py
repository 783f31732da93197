"""Choosing the targets that a model predicts, a caller asks for, and the data has labels for."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError, InputWarning, ModelError
from segmenter.evaluation.scores import reduced
from segmenter.inputs.labelled import Data, as_chains
from segmenter.records import LabelledProtein, Output
from segmenter.targets import Annotation, Target, known_annotations, known_targets
from segmenter.targets.secondary import EIGHT_STATES, REDUCTIONS, THREE_STATES
from segmenter.targets.target import UNLABELLED

if TYPE_CHECKING:
    from segmenter.model.model import Model

_DECODER = "hmm"
_LONGEST_PLAIN_HELIX = 200  # a peptide or a coiled coil may truly have nothing but H and C
_RECOGNISED = ("states", "disorder")  # the readers know these when they see them


@dataclass(frozen=True, eq=False)
class ScoredTarget:
    """One target to score."""

    target: Target
    source: str  # the model's target that answers it: the same, or eight states that are to be reduced
    observed: dict[int, NDArray[np.int8]]  # by position in the data, for the chains that have labels

    def answer(self, stage: str, outputs: Mapping[str, Output]) -> Output | None:
        """What a stage says, if anything."""
        output = outputs.get(self.source)
        if output is None or self.source == self.target.name:
            return output
        if stage == _DECODER:  # it chose among eight states, where coil's probability is split several ways
            return None
        summed = reduced(output, self.target).probabilities
        return Output(self.target, self.target.decode(summed.argmax(axis=1)), summed)


def read_chains(
    model: "Model", data: Data, names: list[str] | None, labels: str | None, min_plddt: float | None
) -> list[LabelledProtein]:
    """The data, read for the labels that the model's targets of these `names` learned from."""
    wanted = _annotations(model, names)
    own = [each for each in wanted if each.name not in known_annotations()]
    if labels is not None:
        named: Annotation | None = _annotation_named(model, labels)
    elif own or (len(wanted) == 1 and wanted[0].name not in _RECOGNISED):
        named = next((each for each in own or wanted if each.letters), None)
    else:
        named = None
    expects_disorder = [each.name for each in wanted] == ["disorder"] or "disorder" in map(
        str.strip, names or ()
    )
    return as_chains(
        data, min_plddt, labels=named, others=wanted if own else None, expects_disorder=expects_disorder
    )


def _annotations(model: "Model", names: list[str] | None) -> list[Annotation]:
    targets = model.choose_targets("all" if names is None else names)
    return list(dict.fromkeys(each for target in targets for each in target.annotations))


def _annotation_named(model: "Model", labels: str) -> Annotation:
    annotations = {each.name: each for each in _annotations(model, None)}
    if labels in annotations:
        return annotations[labels]
    own = [each for name, each in annotations.items() if name not in known_annotations()]
    if len(own) == 1 and labels not in known_annotations():  # this table's heading for the model's labels
        return replace(own[0], headings=(labels, own[0].name))
    known = ", ".join(annotations)
    raise ModelError(f"the model {model.label} did not learn from labels named {labels!r}, but from {known}")


def choose_tasks(
    model: "Model",
    chains: Sequence[LabelledProtein],
    names: list[str] | None,
    labels: str | None,
    reduction: str | None,
) -> tuple[list[ScoredTarget], dict[str, str]]:
    """The tasks, and why each other target that "all" stands for cannot be scored."""
    wanted = [(target, target.name) for target in model.choose_targets("all" if names is None else names)]
    if names is None and labels is not None:
        named = _annotation_named(model, labels).name
        wanted = [pair for pair in wanted if named in [each.name for each in pair[0].annotations]]
    is_named = bool(names) and "all" not in [name.strip().lower() for name in names or ()]
    if reduction is not None:
        wanted = _with_reduction(model, wanted, reduction)
        if not names:
            wanted = [pair for pair in wanted if pair[0] == THREE_STATES]
    tasks, refusals = [], {}
    for target, source in wanted:
        try:
            observed = _labels(target, chains, is_reduction_stated=bool(reduction))
            tasks.append(ScoredTarget(target, source, _predictable(model, target, chains, observed)))
        except InputError as error:
            if is_named:
                raise
            refusals[target.name] = error
        if tasks and not names:
            return tasks, {}
    if not tasks:
        raise next(iter(refusals.values()))
    return tasks, {name: error.reason for name, error in refusals.items()}


def _predictable(
    model: "Model", target: Target, chains: Sequence[LabelledProtein], observed: dict[int, NDArray[np.int8]]
) -> dict[int, NDArray[np.int8]]:
    """Without the chains whose length a grammar of the user's own forbids."""
    if target.name in known_targets() or not target.grammar:
        return observed
    misfits = {
        index: why for index, labels in observed.items() if (why := model.misfit(len(labels), target.name))
    }
    if misfits:
        first, why = chains[min(misfits)].protein, misfits[min(misfits)]
        reason = f"left out {len(misfits):,} of {len(observed):,} proteins, first {first.id}: {why}"
        if len(misfits) == len(observed):
            raise InputError(reason, first.source, first.line)
        warnings.warn(str(InputError(reason, first.source, first.line)), InputWarning, stacklevel=4)
    return {index: labels for index, labels in observed.items() if index not in misfits}


def _with_reduction(
    model: "Model", wanted: list[tuple[Target, str]], reduction: str
) -> list[tuple[Target, str]]:
    if reduction not in REDUCTIONS:
        raise InputError(f"unknown reduction {reduction!r}; choose from {', '.join(REDUCTIONS)}")
    replaced = THREE_STATES.name if THREE_STATES.name in model.targets else EIGHT_STATES.name
    own = next((target.reduction_name for target, name in wanted if name == replaced), None)
    if own is None:
        raise InputError(f"a reduction applies to {THREE_STATES.name}, which is not among the targets")
    if own == reduction:
        return wanted
    if EIGHT_STATES.name not in model.targets:
        raise ModelError(
            f"the model {model.name} has only three states, of the reduction {own!r}; "
            f"the reduction {reduction!r} needs a model with eight"
        )
    return [(REDUCTIONS[reduction], EIGHT_STATES.name) if pair[1] == replaced else pair for pair in wanted]


def _observed(target: Target, chains: Sequence[LabelledProtein]) -> dict[int, NDArray[np.int8]]:
    labels = enumerate(map(target.observe, chains))
    return {index: observed for index, observed in labels if (observed != UNLABELLED).any()}


def _labels(
    target: Target, chains: Sequence[LabelledProtein], is_reduction_stated: bool
) -> dict[int, NDArray[np.int8]]:
    """Labels that were already reduced cannot be made finer, nor be reduced in another way."""
    observed = _observed(target, chains)
    if not observed:
        others = [name for name, other in known_targets().items() if _observed(other, chains)]
        hint = f" (the data has labels for {', '.join(others)})" if others else ""
        hint += "; if that is wrong, name the labels with --labels NAME" if others else ""
        raise InputError(f"nothing to evaluate: no residue has a known state for {target.name}{hint}")
    if target.reduction_name in ("", "standard") or (source := _source_of_reduced_labels(chains)) is None:
        return observed
    if target == EIGHT_STATES:
        raise InputError(
            f"the labels hold only three states (H, E, C), and {target.name} has {len(target.classes)}; "
            "give eight-state labels, or score three states with --reduction standard",
            source,
        )
    if not is_reduction_stated:
        reason = (
            "the labels hold only three states, so they are scored as they are; "
            f"the figures are fair only if they follow the model's reduction, {target.reduction_name!r}"
        )
        warnings.warn(str(InputError(reason, source)), InputWarning, stacklevel=4)
    return observed


def _source_of_reduced_labels(chains: Iterable[LabelledProtein]) -> str | None:
    """A file whose labels look as if they were reduced to three states already."""
    states_of: dict[str, set[str]] = defaultdict(set)
    residues_of: dict[str, int] = defaultdict(int)
    for known in chains:
        if known.mask.any():
            states_of[known.protein.source].update(known.states)
            residues_of[known.protein.source] += int(known.mask.sum())
    plain = [source for source, states in states_of.items() if states <= set(THREE_STATES.classes)]
    if plain and len(plain) == len(states_of):
        return plain[0]
    # Real sheets come with turns and bends.
    suspects = (name for name in plain if "E" in states_of[name] or residues_of[name] > _LONGEST_PLAIN_HELIX)
    return next(suspects, None)
