"""Fitting the stages that follow the machines: the linear ensemble and the HMM."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from segmenter import metrics
from segmenter.cascade.stages import CALIBRATION_BOUNDS, Combiner, recalibrated
from segmenter.cascade.windows import Layout
from segmenter.ensemble import LinearEnsemble
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import estimate_durations
from segmenter.targets.target import UNLABELLED
from segmenter.training.levels import held_out_figures
from segmenter.training.task import Task

_DECODER_SAMPLE = 150_000  # residues
_SPREAD = 4  # the LEM's residues are drawn from chains that hold this many times as many
_POSTERIOR_EXPONENTS = (2.0, 4.0, 8.0, 16.0)
_PRIOR_EXPONENTS = (0.0, 0.15, 0.3, 0.5)


def fit_combiner(
    task: Task, outputs: NDArray[np.float32], rng: np.random.Generator
) -> tuple[Combiner, dict[str, Any]]:
    """`outputs` holds held-out probabilities, (residues, machines, Q)."""
    settings, (_, machines, classes) = task.plan.ensemble, outputs.shape
    layout = task.prefix(_SPREAD * settings.max_residues)
    size = len(layout.rows)
    chosen = np.sort(rng.permutation(np.flatnonzero(task.scored[:size]))[: settings.max_residues])
    offsets = np.arange(settings.window) - settings.window // 2
    inputs = layout.track(outputs[:size], task.priors)[layout.rows[chosen, None] + offsets]
    inputs, labels = inputs.reshape(len(chosen), -1, classes), task.labels[chosen].astype(np.int64)
    ensemble = LinearEnsemble(settings.loss, settings.convex).fit(inputs, labels)
    beta = ensemble.coef_.transpose(1, 2, 0).reshape(settings.window, machines, classes, classes)
    combiner = Combiner(beta.astype(np.float32), task.priors)
    if settings.recalibrate:
        combiner = replace(combiner, calibration=_best_calibration(ensemble.predict_proba(inputs), labels))
    posteriors = combiner.posteriors(outputs, task.prefix(len(outputs)))
    figures = held_out_figures(task.labels[task.scored], posteriors[task.scored])
    return combiner, figures | {"frank_wolfe_gap": float(ensemble.gap_)}


def _best_calibration(probabilities: NDArray, labels: NDArray[np.int64]) -> tuple[float, float]:
    def loss(values: NDArray) -> float:
        return metrics.log_loss(labels, recalibrated(probabilities, *values))

    power, bend = minimize(loss, (1.3, 0.7), method="L-BFGS-B", bounds=CALIBRATION_BOUNDS).x.tolist()
    return power, bend


def fit_decoder(
    task: Task, combiner: Combiner, outputs: NDArray[np.float32]
) -> tuple[Decoder, dict[str, float]]:
    """The decoder with the best segment overlap among those that cost little accuracy."""
    settings, everything = task.plan.hmm, task.prefix(len(outputs))
    runs = (
        chain[start:end].astype(np.int64)
        for chain in everything.split(task.labels)
        for start, end in np.flatnonzero(np.diff(np.r_[False, chain != UNLABELLED, False])).reshape(-1, 2)
    )
    durations = estimate_durations(
        runs, [state.shortest for state in task.plan.target.states], settings.durations
    )

    layout = task.prefix(_DECODER_SAMPLE)
    labels, posteriors = (
        task.labels[: len(layout.rows)],
        combiner.posteriors(outputs[: len(layout.rows)], layout),
    )
    undecoded = _path_figures(layout, labels, posteriors.argmax(axis=1))
    decoders = [
        Decoder(durations, task.priors, *pair) for pair in product(_POSTERIOR_EXPONENTS, _PRIOR_EXPONENTS)
    ]
    tried = [
        (each, _path_figures(layout, labels, each.decode(posteriors, layout.lengths))) for each in decoders
    ]
    floor = min(
        undecoded["accuracy"] - settings.accuracy_cost, max(figures["accuracy"] for _, figures in tried)
    )
    decoder, figures = max(
        (pair for pair in tried if pair[1]["accuracy"] >= floor), key=lambda pair: pair[1]["sov"]
    )
    return decoder, figures | {f"{name}_before": value for name, value in undecoded.items()}


def _path_figures(layout: Layout, labels: NDArray[np.int8], paths: NDArray[np.int64]) -> dict[str, float]:
    scored = labels != UNLABELLED
    chains = zip(*map(layout.split, (labels.astype(np.int64).clip(0), paths, scored)), strict=True)
    return {
        "accuracy": float(100 * np.mean((labels == paths)[scored])),
        "sov": float(np.mean([metrics.sov(*chain) for chain in chains])),
    }
