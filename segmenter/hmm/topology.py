"""Decoding topology together with the calls about the whole protein, and the probability of each.

Every path of the grammar is of one of six types: soluble, helical or a barrel, each with or without a signal.
A backward pass sums the weights Z of each type's paths, and

    P(type) = softmax(slope * ln Z(type) + offset(type))
    P(class at a residue) = sum over types of P(type) * P(class at that residue | type)

where a forward pass gives the last factor. The states are the path of the most probable type that has the
highest product of that factor. So the calls, the states and their probabilities describe one distribution.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.hmm.decoder import RULED_OUT, Decoder, sparse_search
from segmenter.hmm.durations import DurationModel
from segmenter.hmm.sparse import backward, forward
from segmenter.targets.signals import core_end, kind_of_signal, tat_core_end
from segmenter.targets.topology import CALLS, FEWEST_STRANDS, LONGEST_SIGNAL, WITH_CLEAVAGE

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

SIGNAL, HELIX, STRAND, INSIDE, CLEAVAGE = map(WITH_CLEAVAGE.classes.index, "SMBIC")
SOLUBLE, HELICAL, BARREL = range(3)  # the forms of a mature chain
_NEGLIGIBLE = 1e-4  # a type that is less probable needs no forward pass
_FLOOR = 1e-6
# The share of a plain protein's probability that Tat's consensus takes, and the residues in which it is cut.
_TAT_SHARE, _TAT_TAIL = 0.7, 20
# Where the true start of a partial gene is looked for, and what shows it.
_LATEST_START, _INTO_A_HELIX, _HYDROPHOBIC_PART = 150, 6, (5, 35)  # in residues
_HINT, _CLEAR_SITE = 0.03, 0.9  # probabilities
_EXPONENT = 0.5  # of the emissions in both passes, since neighbours repeat each other's evidence
_PATH_EXPONENT = 8  # of the probabilities that choose the states, which have counted the transitions once
_LEAST_STRAND = 2.0  # expected residues, under which a chain is no barrel and is spared that pass


class Calibration(NamedTuple):
    """What validation proteins decide."""

    slope: float = 0.15
    signal_offset: float = 0.0
    helix_offset: float = 0.0
    barrel_offset: float = 0.0
    site_slope: float = 1.0  # on the log odds of the cleavage site, given that there is a signal
    site_offset: float = 0.0

    def types(self, sums: Floats) -> Floats:
        """From ln Z to probabilities. Both are (..., 3, 2): by form, then without and with a signal."""
        scores = (
            self.slope * sums + [[0], [self.helix_offset], [self.barrel_offset]] + [0, self.signal_offset]
        )
        weights = np.exp(scores - scores.max(axis=(-2, -1), keepdims=True))
        return weights / weights.sum(axis=(-2, -1), keepdims=True)

    def site(self, probability: Any) -> Any:
        odds = (1 + _FLOOR - probability) / (probability + _FLOOR)
        return 1 / (1 + odds**self.site_slope * np.exp(-self.site_offset))


class Paths:
    """The paths of one chain through one model, after the backward pass over plain `emissions`, (L, Q)."""

    def __init__(self, model: DurationModel, emissions: Floats) -> None:
        self._model, self._emissions = model, emissions
        self._entering, self._leaving = np.empty((2, len(emissions), len(model.starts)))
        self._scales = np.empty(len(emissions))
        backward(self._entering, self._leaving, self._scales, emissions, model.segments)
        self._has_signal = (model.structure.emits == SIGNAL).astype(np.int64)  # of a path that starts there
        self._totals = np.bincount(self._has_signal, model.starts * self._entering[0], minlength=2)
        with np.errstate(divide="ignore"):
            self.sums: Floats = np.log(self._totals) - np.log(self._scales).sum()  # ln Z, (2,)

    def marginals(self, shares: Floats) -> Floats:
        """Shape (L, Q). `shares`, (2,), are the probabilities of the paths without and with a signal."""
        weights = np.divide(shares, self._totals, out=np.zeros(2), where=self._totals > 0)
        starts, marginals = self._model.starts * weights[self._has_signal], np.zeros_like(self._emissions)
        tables = self._entering, self._leaving, self._scales
        forward(marginals, starts, *tables, self._emissions, self._model.segments)
        return marginals


def sums_of(paths: list[Paths]) -> Floats:
    """Ln Z of every type, (3, 2)."""
    sums = np.full((BARREL + 1, 2), -np.inf)
    sums[: len(paths)] = [each.sums for each in paths]
    return sums


class Topology(NamedTuple):
    labels: Indices  # (L,)
    probabilities: Floats  # (L, Q), with a class for the signal's last residue
    calls: dict[str, Any]

    @property
    def confirms_its_start(self) -> bool:
        """Whether it has a signal that is not likelier to be one more helix of a bundle that was cut."""
        helices = int(np.count_nonzero(np.diff(self.labels == HELIX))) // 2
        site = self.calls["cleavage_probability"]
        return site is not None and (helices <= 1 or site > _CLEAR_SITE)

    def after(self, residues: int) -> "Topology":
        """The same, behind so many residues that the cell never makes. They are shown as inside."""
        labels = np.full(residues, INSIDE)
        certain = np.eye(self.probabilities.shape[1])[labels]
        return Topology(np.r_[labels, self.labels], np.vstack([certain, self.probabilities]), self.calls)


@dataclass(frozen=True)
class TypeDecoder(Decoder):
    calibration: Calibration = Calibration()  # noqa: RUF009 - a tuple

    @cached_property
    def models(self) -> tuple[DurationModel, ...]:
        """Of soluble proteins, helical ones and barrels."""
        whole = self.durations
        return (
            whole.restricted(HELIX, 0, never=(HELIX, STRAND)),
            whole.restricted(HELIX, 1, never=(STRAND,)),
            whole.restricted(STRAND, FEWEST_STRANDS, never=(HELIX,)),
        )

    def chain_emissions(self, sequence: str, posteriors: Floats) -> Floats:
        """Their logarithms, (L, Q). A signal can end only after a hydrophobic core."""
        core = core_end(sequence[:LONGEST_SIGNAL])
        if core == min(len(sequence), LONGEST_SIGNAL):  # what looked like a signal is no helix either
            posteriors = posteriors.copy()
            posteriors[:, INSIDE] += posteriors[:, SIGNAL] + posteriors[:, CLEAVAGE]
        emissions = self.emissions(posteriors)
        emissions[:core, CLEAVAGE] = RULED_OUT
        emissions[LONGEST_SIGNAL:, [SIGNAL, CLEAVAGE]] = RULED_OUT
        if posteriors[:, STRAND].sum() < _LEAST_STRAND:
            emissions[:, STRAND] = RULED_OUT
        return emissions

    def paths(self, emissions: Floats) -> list[Paths]:
        weights = np.exp(_EXPONENT * emissions)
        return [Paths(model, weights) for model in self.models[: BARREL + weights[:, STRAND].any()]]

    def call(
        self, sequence: str, posteriors: Floats, organism: str | None = None, never: tuple[int, ...] = ()
    ) -> Topology:
        """One chain's topology, without the classes in `never`."""
        emissions = self.chain_emissions(sequence, posteriors)
        emissions[:, never] = RULED_OUT
        paths = self.paths(emissions)
        types = self.calibration.types(sums_of(paths))
        may_be_tat = types.argmax() == 0 and organism != "eukaryote" and SIGNAL not in never
        if may_be_tat and 0 < (core := tat_core_end(sequence)) < len(sequence) - 1:
            # A Tat signal's core is so mild that the machines often see nothing. They only choose its end.
            emissions[: core + _TAT_TAIL, SIGNAL] = emissions[: core + _TAT_TAIL, INSIDE]
            emissions[:core, CLEAVAGE] = RULED_OUT
            emissions[core : core + _TAT_TAIL, CLEAVAGE] = np.log(
                posteriors[core : core + _TAT_TAIL, CLEAVAGE]
            )
            paths[SOLUBLE] = self.paths(emissions)[SOLUBLE]
            types[SOLUBLE] += _TAT_SHARE * types[SOLUBLE, 0] * np.array([-1, 1])
        form, has_signal = divmod(int(types.argmax()), 2)
        labels, given_its_type = self._states(paths[form], form, has_signal)
        kind = None
        if has_signal:
            kind, length = kind_of_signal(sequence, int((labels == CLEAVAGE).argmax()) + 1, organism)
        if kind == "lipoprotein":
            emissions[:, CLEAVAGE], emissions[length - 1, CLEAVAGE] = RULED_OUT, 0
            cut = self.paths(emissions)
            if np.isfinite(cut[form].sums[1]):
                paths, (labels, given_its_type) = cut, self._states(cut[form], form, has_signal)
            else:  # the rest would be too short for its segments
                kind = "Sec"
        marginals, others = types[form, has_signal] * given_its_type, types.copy()
        others[form, has_signal] = 0
        for each, shares in zip(paths, others, strict=False):
            if shares.max() > _NEGLIGIBLE:
                marginals += each.marginals(shares)
        marginals = np.maximum(marginals, _FLOOR)
        marginals /= np.einsum("iq->i", marginals)[:, None]
        signal, site = float(types[:, 1].sum()), None
        if kind:
            given_a_signal = min(marginals[labels == CLEAVAGE, CLEAVAGE].item() / signal, 1)
            site = signal * float(self.calibration.site(given_a_signal))
        own = float(types[form].sum() if form == BARREL else types.max())
        return Topology(labels, marginals, dict(zip(CALLS, (own, kind, signal, site), strict=True)))

    def _states(self, paths: Paths, form: int, has_signal: int) -> tuple[Indices, Floats]:
        """The states of one type, and the probabilities that it gives to each class.

        The path with the highest product of those finds a helix's ends better than the single likeliest.
        """
        marginals, model = paths.marginals(np.eye(2)[has_signal]), self.models[form]
        if form == SOLUBLE and not has_signal:
            return np.full(len(marginals), INSIDE), marginals
        scores = _PATH_EXPONENT * np.log(np.maximum(marginals, _FLOOR))
        scores[0, (np.arange(scores.shape[1]) == SIGNAL) != has_signal] = RULED_OUT
        # The product would settle between two likely sites, and a site is of use only if it is exact.
        scores[np.arange(len(scores)) != marginals[:, CLEAVAGE].argmax(), CLEAVAGE] = RULED_OUT
        return model.emits[sparse_search(model, scores, np.array([len(scores)]))], marginals


def later_starts(sequence: str, posteriors: Floats, found: Topology) -> list[int]:
    """The methionines at which a chain that lacks its start could truly begin, with a signal.

    No membrane segment lies before them, and something hydrophobic follows.
    """
    segments = np.flatnonzero(np.isin(found.labels, (HELIX, STRAND)))
    latest = min(segments[0] + _INTO_A_HELIX, _LATEST_START) if len(segments) else _LATEST_START
    is_hydrophobic = posteriors[:, SIGNAL] + posteriors[:, HELIX] > _HINT
    starts = [place for place, letter in enumerate(sequence[:latest]) if letter == "M" and place]
    first, last = _HYDROPHOBIC_PART
    return [start for start in starts if is_hydrophobic[start + first : start + last].any()]
