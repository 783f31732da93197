"""Fitting the HMM: counting its transitions, and choosing how strongly its emissions weigh against them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import compress, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from segmenter import metrics
from segmenter.cascade.recipe import Plan
from segmenter.cascade.stages import Lem
from segmenter.cascade.windows import Layout
from segmenter.errors import InputError
from segmenter.hmm.decoder import Decoder, best_states
from segmenter.hmm.durations import DurationModel, GrammarArrays
from segmenter.hmm.topology import (
    BARREL,
    CLEAVAGE,
    HELICAL,
    HELIX,
    SIGNAL,
    SOLUBLE,
    STRAND,
    Calibration,
    TypeDecoder,
    sums_of,
)
from segmenter.targets import UNKNOWN_LABEL, known_targets
from segmenter.targets.target import UNLABELLED
from segmenter.training.corpus import Task
from segmenter.training.levels import class_figures, record_stage

Figures = dict[str, Any]
Labels = NDArray[np.integer]

_SAMPLE, _SAMPLE_WITH_RARE_CLASSES = 150_000, 400_000  # residues
# The values of a and of b that are tried.
_EXPONENTS = (2.0, 4.0, 8.0, 16.0), (0.0, 0.15, 0.3, 0.5)
_EXPONENTS_FOR_OWN_LABELS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0), (0.0, 0.25, 0.5, 1.0)
_SIDE_WEIGHTS, _SIDE_REACH = (0.3, 0.1, 1.0), 15
_BONUSES = (-0.5, 0.25, 0.5, 1.0, 1.5, 2.0)
_LEAST_GAIN = 0.015  # of the score: a smaller one is the luck of a protein or two
_MISMATCH = -20.0  # in nats: far more than any one transition costs
_LEAST_SLOPE = 0.01
_WRONG = 1e-3  # the chance that a label is wrong, so that no single one decides the calibration


@dataclass(frozen=True)
class Sample:
    """Labelled chains end to end, with the posteriors of machines that did not train on them."""

    plan: Plan
    sequences: list[str]
    labels: NDArray[np.int8]
    posteriors: NDArray[np.float64]

    @cached_property
    def layout(self) -> Layout:
        return Layout(list(map(len, self.sequences)))

    def paths(self, decoder: Decoder) -> NDArray[np.int64]:
        return decoder.decode(self.posteriors, self.layout.lengths)

    def figures(self, paths: NDArray[np.int64]) -> Figures:
        labels, scored = self.labels, self.labels != UNLABELLED
        chains = zip(*map(self.layout.split, (labels.astype(np.int64).clip(0), paths, scored)), strict=True)
        figures = class_figures(labels[scored], paths[scored], len(self.plan.learned.classes))
        figures["sov"] = float(np.mean([metrics.sov(*chain) for chain in chains]))
        return figures | ({"merit": self.decoding_score(paths)} if self.plan.target.decoding_score else {})

    def decoding_score(self, paths: NDArray[np.int64]) -> float:
        target = self.plan.target
        assert target.decoding_score
        # The last letter is the one that UNLABELLED picks.
        letters = np.array([*target.decode(target.parents_of(self.plan.learned)), UNKNOWN_LABEL], dtype="S1")
        observed, decoded = (
            [chain.tobytes().decode() for chain in self.layout.split(letters[each])]
            for each in (self.labels, paths)
        )
        return target.decoding_score(observed, decoded)


def fit_decoder(task: Task, lem: Lem, outputs: NDArray[np.float32]) -> Decoder:
    """The best decoder that a search finds, on the machines' held-out probabilities, (residues, machines, Q).

    A target with a score of its own chooses bonuses by that. Any other chooses exponents: by MCC if some
    classes are rare, and otherwise by segment overlap, among the decoders that cost little accuracy.
    """
    target, durations = task.plan.learned, _durations(task)
    sample = _sample(task, lem, outputs, durations)
    undecoded = sample.figures(sample.posteriors.argmax(axis=1))
    is_built_in = target.name in known_targets()
    if target.decoding_score:
        decoders = [_with_best_bonuses(durations, task.priors, sample)]
    else:
        exponents = _EXPONENTS if is_built_in else _EXPONENTS_FOR_OWN_LABELS
        decoders = [Decoder(durations, task.priors, *pair) for pair in product(*exponents)]
    tried = [(each, sample.figures(sample.paths(each))) for each in decoders]
    if not is_built_in:  # users' classes may be too rare to count in any overall figure
        most = max(sum(map(bool, figures["recall"])) for _, figures in tried)
        tried = [pair for pair in tried if sum(map(bool, pair[1]["recall"])) == most]
    criterion = "mcc" if task.has_rare_classes else "sov"
    if criterion == "sov":
        best = max(figures["accuracy"] for _, figures in tried)
        floor = min(undecoded["accuracy"] - task.plan.hmm.accuracy_cost, best)
        tried = [pair for pair in tried if pair[1]["accuracy"] >= floor]
    decoder, figures = max(tried, key=lambda pair: pair[1][criterion])
    record_stage(task, "hmm", figures | {f"{name}_before": value for name, value in undecoded.items()})
    return with_calls(decoder, sample) if task.plan.own.calls else decoder


def _with_best_bonuses(durations: DurationModel, priors: NDArray[np.float64], sample: Sample) -> Decoder:
    """Choose each class's bonus in turn, and then the weight of the sides.

    One exponent of the priors cannot suit all classes: what finds rare barrels also invents helices.
    """

    def best(start: Decoder, candidates: list[Decoder]) -> Decoder:
        def score(tried: Decoder) -> float:
            return sample.decoding_score(sample.paths(tried)) + _LEAST_GAIN * (tried is start)

        return max([start, *candidates], key=score)

    sides = tuple(map(sample.plan.learned.classes.index, sample.plan.learned.sides))
    decoder = Decoder(durations, priors, 1.0, 0.0, sides, _SIDE_WEIGHTS[0], (0.0,) * len(priors), _SIDE_REACH)
    for place in sorted(set(range(len(priors))) - set(sides)):
        before, after = decoder.bonuses[:place], decoder.bonuses[place + 1 :]
        decoder = best(decoder, [replace(decoder, bonuses=(*before, bonus, *after)) for bonus in _BONUSES])
    return best(decoder, [replace(decoder, side_weight=weight) for weight in _SIDE_WEIGHTS[1:]])


def with_calls(decoder: Decoder, sample: Sample) -> TypeDecoder:
    """Calibrate the probabilities of the types, and then that of the cleavage site, by their likelihood."""
    typed = TypeDecoder(**{field.name: getattr(decoder, field.name) for field in fields(Decoder)})
    # The offset now decides whether there is a signal, and a bonus would only move its end.
    bonuses = (each * (place not in (SIGNAL, CLEAVAGE)) for place, each in enumerate(decoder.bonuses))
    typed = replace(typed, bonuses=tuple(bonuses))
    split = sample.layout.split
    chains = list(zip(sample.sequences, split(sample.posteriors), split(sample.labels), strict=True))
    sums = np.array([sums_of(typed.paths(typed.chain_emissions(*chain[:2]))) for chain in chains])
    possible = np.array([_possible_types(labels) for _, _, labels in chains])
    calibration = _likeliest(
        typed.calibration, slice(0, 4), lambda tried: (tried.types(sums) * possible).sum(axis=(1, 2))
    )
    typed, sites = replace(typed, calibration=calibration), []
    for sequence, posteriors, labels in (chain for chain in chains if CLEAVAGE in chain[2]):
        found = typed.call(sequence, posteriors, "eukaryote")  # so that no lipobox decides the site
        if found.calls["signal_kind"]:
            given_a_signal = found.calls["cleavage_probability"] / found.calls["signal_probability"]
            sites.append((given_a_signal, labels[found.labels == CLEAVAGE].item() == CLEAVAGE))
    chances, is_right = np.reshape(sites, (-1, 2)).T
    calibration = _likeliest(calibration, slice(4, 6), lambda tried: abs(tried.site(chances) - 1 + is_right))
    return replace(typed, calibration=calibration)


def _possible_types(labels: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Shape (3, 2). An unknown start may hold a signal or not."""
    possible = np.zeros((BARREL + 1, 2), dtype=bool)
    form = BARREL if STRAND in labels else HELICAL if HELIX in labels else SOLUBLE
    possible[form] = labels[0] != SIGNAL, labels[0] in (SIGNAL, UNLABELLED)
    return possible


def _likeliest(start: Calibration, part: slice, chances: Callable[[Calibration], NDArray]) -> Calibration:
    """Fit a slope and its offsets. They stay near the defaults where examples are few."""

    defaults = np.array(start)[part]

    def changed(values: NDArray) -> Calibration:
        return start._replace(**dict(zip(start._fields[part], values.tolist(), strict=True)))

    def loss(values: NDArray) -> float:
        return float(np.square(values - defaults).sum() / 2 - np.log(chances(changed(values)) + _WRONG).sum())

    bounds = [(_LEAST_SLOPE, np.inf)] + [(-np.inf, np.inf)] * (len(defaults) - 1)
    gentle = np.r_[_LEAST_SLOPE, defaults[1:]]  # with a steep slope, every mistake looks like a wrong label
    return changed(minimize(loss, gentle, method="L-BFGS-B", bounds=bounds).x)


def _durations(task: Task) -> DurationModel:
    target, chains = task.plan.learned, task.prefix(len(task.labels)).split(task.labels)
    durations, broken = estimate_durations(GrammarArrays.of(target, task.plan.hmm.durations), chains)
    if broken and target.grammar:
        task.corpus.progress(
            f"{target.name}: the labels of {broken:,} of {len(chains):,} proteins break the grammar; "
            "predictions will not"
        )
    return durations


def _sample(task: Task, lem: Lem, outputs: NDArray[np.float32], durations: DurationModel) -> Sample:
    """The first chains, without any of a length that the grammar does not allow."""
    is_large = task.has_rare_classes or task.plan.target.decoding_score
    layout = task.prefix(_SAMPLE_WITH_RARE_CLASSES if is_large else _SAMPLE)
    fits = np.array([durations.has_path(length) for length in layout.lengths.tolist()])
    if not fits.any():
        raise InputError(
            f"the grammar of {task.plan.target.name} allows the length of none of these proteins"
        )
    sequences = [task.corpus.chains[number].protein.sequence for number in task.used]
    kept = np.repeat(fits, layout.lengths)
    labels, posteriors = task.labels[: len(kept)], lem.posteriors(outputs[: len(kept)], layout)
    return Sample(task.plan, list(compress(sequences, fits)), labels[kept], posteriors[kept])


def estimate_durations(structure: GrammarArrays, chains: Iterable[Labels]) -> tuple[DurationModel, int]:
    """The model of these chains' class indices, and the number of chains that break the grammar.

    Labels do not say which of several states emitted a class, so each chain is first parsed: it is decoded,
    with its labels as emissions. Only residues whose label the parse keeps are counted, beside one
    pseudocount for every legal event.
    """
    blank, broken = _counted(structure, []), 0
    stretches: list[Labels] = []
    classes = np.arange(structure.emits.max() + 1)
    for labels in chains:
        if not blank.has_path(len(labels)):
            broken += 1
            continue
        is_known = labels != UNLABELLED
        states = best_states(blank, _MISMATCH * (is_known[:, None] & (labels[:, None] != classes)))
        is_kept = blank.emits[states] == labels
        broken += bool((is_kept != is_known).any())
        edges = np.flatnonzero(np.diff(np.r_[False, is_kept, False]))
        stretches += np.split(blank.owners[states], edges)[1::2]
    return _counted(structure, stretches), broken


def _counted(structure: GrammarArrays, stretches: Iterable[Labels]) -> DurationModel:
    ended, continued = np.ones((2, *structure.may_stop.shape))
    successors, starts = np.ones(structure.may_follow.shape), np.ones(len(structure.names))
    for states in stretches:
        changes, places = states[1:] != states[:-1], np.arange(len(states))
        segment_starts = np.maximum.accumulate(places * np.r_[True, changes])
        steps = np.minimum(places - segment_starts, structure.depths[states] - 1)[:-1]
        np.add.at(ended, (states[:-1], steps), changes)
        np.add.at(continued, (states[:-1], steps), ~changes)
        np.add.at(successors, (states[:-1], states[1:]), changes)
        starts[states[0]] += 1
    ended, continued = ended * structure.may_stop, continued * structure.may_continue
    successors, starts = successors * structure.may_follow, starts * structure.may_start
    successors /= np.maximum(successors.sum(axis=1, keepdims=True), 1)
    return DurationModel(structure, ended / (ended + continued), successors, starts / starts.sum())
