"""What a model can predict for each residue. A target is one file here, with a tuple named `TARGETS`."""

from collections.abc import Sequence

from segmenter._util.plugins import gather
from segmenter.errors import InputError
from segmenter.targets.grammar import Grammar, Rule
from segmenter.targets.secondary import EIGHT_STATES, REDUCTIONS, THREE_STATES
from segmenter.targets.target import UNKNOWN_LABEL, Annotation, State, Target, Value

__all__ = [
    "UNKNOWN_LABEL",
    "Annotation",
    "Grammar",
    "Rule",
    "State",
    "Target",
    "Value",
    "get_target",
    "known_annotations",
    "known_targets",
    "target_of_classes",
]


def known_targets() -> dict[str, Target]:
    return {target.name: target for target in gather(__name__, "TARGETS")}


def known_annotations() -> dict[str, Annotation]:
    """Those that some built-in target learns from, by name."""
    return {each.name: each for target in known_targets().values() for each in target.annotations}


def get_target(name: str, reduction: str = "standard") -> Target:
    """The target of this name. `reduction` says how `ss3` is made from DSSP's states."""
    if name == THREE_STATES.name and reduction in REDUCTIONS:
        return REDUCTIONS[reduction]
    targets = known_targets()
    if name not in targets:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(targets)}")
    return targets[name]


def _size(target: Target) -> int:
    return len(target.classes)


def target_of_classes(classes: Sequence[str]) -> Target:
    """The target that a bare list of class letters stands for."""
    for target in (THREE_STATES, EIGHT_STATES, *sorted(known_targets().values(), key=_size)):
        if set(classes) <= set(target.classes):
            return target.with_classes(classes)
    return Target("states", "States", tuple(State(letter, letter, "#808080") for letter in classes))
