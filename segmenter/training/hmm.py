"""Fitting the HMM: counting its transitions, and choosing how strongly its emissions weigh against them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.cascade.stages import Lem
from segmenter.cascade.windows import Layout
from segmenter.errors import InputError
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import DurationModel, Structure
from segmenter.hmm.estimation import estimate_durations
from segmenter.targets import UNKNOWN_LABEL
from segmenter.targets.target import UNLABELLED
from segmenter.training.levels import class_figures
from segmenter.training.task import Task

Figures = dict[str, float]

_SAMPLE, _SAMPLE_WITH_RARE_CLASSES = 150_000, 400_000  # residues
_POSTERIOR_EXPONENTS = (2.0, 4.0, 8.0, 16.0)
_POSTERIOR_EXPONENTS_WITH_A_GRAMMAR = (0.5, 1.0, 2.0, 4.0, 8.0)  # its transitions know more
_PRIOR_EXPONENTS = (0.0, 0.15, 0.3, 0.5)
_SIDE_WEIGHTS, _SIDE_REACH = (0.3, 0.1, 1.0), 15
_BONUSES = (-0.5, 0.25, 0.5, 1.0, 1.5, 2.0)
_LEAST_GAIN = 0.015  # of merit: a smaller one is the luck of a protein or two


def fit_decoder(
    task: Task, lem: Lem, outputs: NDArray[np.float32], progress: Callable[[str], None]
) -> tuple[Decoder, Figures]:
    """The best decoder that a search finds, on the machines' held-out probabilities, (residues, machines, Q).

    A target with a merit of its own chooses bonuses by that. Any other chooses exponents: by MCC if some
    classes are rare, and otherwise by segment overlap, among the decoders that cost little accuracy.
    """
    target, durations = task.plan.learned, _durations(task, progress)
    layout = task.prefix(_SAMPLE_WITH_RARE_CLASSES if task.has_rare_classes or target.merit else _SAMPLE)
    residues = len(layout.rows)
    labels, posteriors = task.labels[:residues], lem.posteriors(outputs[:residues], layout)
    undecoded = _figures(task, layout, labels, posteriors.argmax(axis=1))

    def paths(decoder: Decoder) -> NDArray[np.int64]:
        return decoder.decode(posteriors, layout.lengths)

    if target.merit:
        sides = tuple(map(target.classes.index, target.sides))
        no_bonuses = (0.0,) * len(task.priors)
        plain = Decoder(durations, task.priors, 1.0, 0.0, sides, _SIDE_WEIGHTS[0], no_bonuses, _SIDE_REACH)
        decoders = [_climb(plain, lambda tried: _merit(task, layout, labels, paths(tried)))]
    else:
        exponents = _POSTERIOR_EXPONENTS_WITH_A_GRAMMAR if target.grammar else _POSTERIOR_EXPONENTS
        decoders = [Decoder(durations, task.priors, *pair) for pair in product(exponents, _PRIOR_EXPONENTS)]
    tried = [(each, _figures(task, layout, labels, paths(each))) for each in decoders]
    criterion = "mcc" if task.has_rare_classes else "sov"
    if criterion == "sov":
        best = max(figures["accuracy"] for _, figures in tried)
        floor = min(undecoded["accuracy"] - task.plan.hmm.accuracy_cost, best)
        tried = [pair for pair in tried if pair[1]["accuracy"] >= floor]
    decoder, figures = max(tried, key=lambda pair: pair[1][criterion])
    return decoder, figures | {f"{name}_before": value for name, value in undecoded.items()}


def _climb(decoder: Decoder, merit: Callable[[Decoder], float]) -> Decoder:
    """Choose each class's bonus in turn, and then the weight of the sides.

    One exponent of the priors cannot suit all classes: what finds rare barrels also invents helices.
    """

    def best(start: Decoder, candidates: list[Decoder]) -> Decoder:
        return max([start, *candidates], key=lambda each: merit(each) + _LEAST_GAIN * (each is start))

    for place in sorted(set(range(len(decoder.priors))) - set(decoder.sides)):
        before, after = decoder.bonuses[:place], decoder.bonuses[place + 1 :]
        decoder = best(decoder, [replace(decoder, bonuses=(*before, bonus, *after)) for bonus in _BONUSES])
    return best(decoder, [replace(decoder, side_weight=weight) for weight in _SIDE_WEIGHTS[1:]])


def _durations(task: Task, progress: Callable[[str], None]) -> DurationModel:
    target, chains = task.plan.learned, task.prefix(len(task.labels)).split(task.labels)
    durations, broken = estimate_durations(Structure(target, task.plan.hmm.durations), chains)
    if impossible := [len(chain) for chain in chains if not durations.has_path(len(chain))]:
        raise InputError(
            f"the grammar of {target.name} allows no chain of {impossible[0]} residues, but the data has one"
        )
    if broken and target.grammar:
        progress(
            f"{target.name}: the labels of {broken:,} of {len(chains):,} proteins break the grammar; "
            "predictions will not"
        )
    return durations


def _figures(task: Task, layout: Layout, labels: NDArray[np.int8], paths: NDArray[np.int64]) -> Figures:
    learned, scored = task.plan.learned, labels != UNLABELLED
    chains = zip(*map(layout.split, (labels.astype(np.int64).clip(0), paths, scored)), strict=True)
    figures = class_figures(labels[scored], paths[scored], len(learned.classes))
    figures["sov"] = float(np.mean([metrics.sov(*chain) for chain in chains]))
    if task.plan.target.merit:
        figures["merit"] = _merit(task, layout, labels, paths)
    return figures


def _merit(task: Task, layout: Layout, labels: NDArray[np.int8], paths: NDArray[np.int64]) -> float:
    target = task.plan.target
    assert target.merit
    # The last letter is the one that UNLABELLED picks.
    letters = np.array([*target.decode(target.parents_of(task.plan.learned)), UNKNOWN_LABEL], dtype="S1")
    observed, decoded = (
        [chain.tobytes().decode() for chain in layout.split(letters[each])] for each in (labels, paths)
    )
    return target.merit(observed, decoded)
