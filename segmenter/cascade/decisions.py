"""From a cascade's posteriors to what it reports: states, probabilities and continuous values.

A cascade may learn finer classes than its target reports, and then their probabilities are summed. It may
also lie within a coarser target, which then decides how much probability each group of its classes has.
Another target may rule out all but its background at some residues, as a membrane helix rules out disorder.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import Plan
from segmenter.cascade.windows import Layout
from segmenter.hmm.topology import Topology
from segmenter.records import Output
from segmenter.targets import Target

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_PLACES = 3  # a value that is rounded before it is put in a range stays in that range when it is printed
_DEGREES_OF_DISCOUNT = 10


@dataclass(frozen=True)
class Decision:
    """One target's result for the n residues of a layout."""

    target: Target
    labels: Indices  # (n,)
    probabilities: Floats  # (n, Q)
    values: dict[str, Floats]  # those read from finer classes, each (n,)
    calls: Sequence[Mapping[str, Any]] = ()  # about each chain

    def outputs(self, layout: Layout) -> list[Output]:
        """One for each chain. They are copies, or a caller who keeps one would keep its neighbours' too."""
        states, outputs, start = self.target.decode(self.labels), [], 0
        for chain, length in enumerate(layout.lengths.tolist()):
            span = slice(start, start := start + length)
            values = {name: column[span].copy() for name, column in self.values.items()}
            probabilities, calls = self.probabilities[span].copy(), self.calls[chain] if self.calls else {}
            outputs.append(Output(self.target, states[span], probabilities, values or None, calls))
        return outputs


def decide(cascade: Cascade, posteriors: Floats, layout: Layout, earlier: Mapping[str, Decision]) -> Decision:
    """`earlier` holds the decision of any target that this one lies within, or is constrained by."""
    plan, allowed = cascade.plan, None
    if plan.own.within:
        coarse = earlier[plan.own.within]
        parents = coarse.target.parents_of(plan.learned)
        posteriors = posteriors * (coarse.probabilities / _summed(posteriors, parents))[:, parents]
        allowed = parents == coarse.labels[:, None]
    probabilities, values = _reported(plan, posteriors)
    if plan.own.constrained_by:
        other, is_background = earlier[plan.own.constrained_by], _among(plan.target, plan.target.background)
        ruled_out = _among(other.target, plan.target.ruled_out_by)[other.labels, None]
        probabilities, allowed = np.where(ruled_out, is_background, probabilities), is_background | ~ruled_out
    if plan.own.one_basin:
        basins = np.array([_among(plan.target, basin) for basin in plan.target.basins]).argmax(axis=0)
        allowed = basins == _summed(posteriors, basins).argmax(axis=1)[:, None]
        weights = _towards_the_median(plan.target, posteriors) * allowed
        values = {value.name: value.expected(weights) for value in plan.target.values}
    if ranges := next((each for each in plan.target.values if each.cuts and each.name in values), None):
        labels = np.digitize(values[ranges.name], ranges.cuts)
    else:
        labels = cascade.decoder.decode(posteriors, layout.lengths, allowed)
        if plan.learned is not plan.target:
            labels = plan.target.parents_of(plan.learned)[labels]
    return Decision(plan.target, labels, probabilities, values)


def joined(plan: Plan, chains: Sequence[Topology]) -> Decision:
    """The decision that holds these chains' topologies."""
    labels, probabilities, calls = zip(*chains, strict=True)
    parents = plan.target.parents_of(plan.learned)
    return Decision(
        plan.target, parents[np.concatenate(labels)], _summed(np.vstack(probabilities), parents), {}, calls
    )


def most_probable(plan: Plan, posteriors: Floats) -> Decision:
    """What a stage before the HMM would report."""
    probabilities, values = _reported(plan, posteriors)
    return Decision(plan.target, probabilities.argmax(axis=1), probabilities, values)


def _reported(plan: Plan, posteriors: Floats) -> tuple[Floats, dict[str, Floats]]:
    if plan.learned is plan.target:
        return posteriors, {}
    values = {value.name: value.expected(posteriors).round(_PLACES) for value in plan.learned.values}
    return _summed(posteriors, plan.target.parents_of(plan.learned)), values


def _towards_the_median(target: Target, posteriors: Floats) -> Floats:
    """The posteriors, each discounted by the error that its class's angles are expected to have."""
    centres = np.array([value.means for value in target.values])
    distances = np.abs((centres[:, :, None] - centres[:, None] + 180) % 360 - 180).sum(axis=0)
    return posteriors * np.exp(-np.einsum("iq,qr->ir", posteriors, distances) / _DEGREES_OF_DISCOUNT)


def _among(target: Target, letters: str) -> NDArray[np.bool_]:
    return np.array([letter in letters for letter in target.classes])


def _summed(posteriors: Floats, parents: Indices) -> Floats:
    sums = np.zeros((len(posteriors), parents.max() + 1))
    for column, parent in enumerate(parents):  # not a matrix product, whose rounding depends on the row count
        sums[:, parent] += posteriors[:, column]
    return sums
