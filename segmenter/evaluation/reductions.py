"""Reducing DSSP's eight states to three, in predictions and in labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from segmenter.alphabet import DSSP_STATES, SCHEMES, Scheme
from segmenter.records import LabelledProtein, Output, Protein
from segmenter.targets import Target
from segmenter.targets.secondary import EIGHT_STATES, REDUCTIONS, THREE_STATES

_LONGEST_PLAIN_HELIX = 200  # a peptide or a coiled coil may truly have nothing but H and C
_EVERY_STATE = LabelledProtein(
    Protein("", "X" * len(DSSP_STATES)), DSSP_STATES, np.ones(len(DSSP_STATES), bool)
)


def target_of_scheme(scheme: Scheme) -> Target:
    return REDUCTIONS.get(scheme.name, EIGHT_STATES)


def scheme_of_target(target: Target) -> Scheme | None:
    """The reduction that makes a target's labels, or None if it is not secondary structure."""
    if target not in (THREE_STATES, EIGHT_STATES):
        return None
    images = target.decode(target.observe(_EVERY_STATE))
    return next(scheme for scheme in SCHEMES.values() if scheme.images == images)


def reduced(output: Output, target: Target, images: Sequence[str]) -> Output:
    """`output` in the classes of `target`, where `images` names the class that each of its own falls in."""
    merge = np.eye(len(target.classes))[[target.classes.index(image) for image in images]]
    states = output.states.translate(str.maketrans("".join(output.classes), "".join(images)))
    return Output(target, states, output.probabilities @ merge, output.read_out)


def source_of_reduced_labels(chains: Iterable[LabelledProtein]) -> str | None:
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
