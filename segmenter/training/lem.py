"""Fitting the LEM, the structure-to-structure classifier, on the machines' held-out probabilities.

Its classifiers are every machine at every window offset. `LinearEnsemble` minimises the cross-entropy over
the weights that map probabilities to probabilities.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from segmenter import metrics
from segmenter.cascade.stages import CALIBRATION_BOUNDS, Lem, recalibrated
from segmenter.ensemble import LinearEnsemble
from segmenter.training.corpus import Task
from segmenter.training.levels import held_out_figures, record_stage

_SPREAD = 4  # the LEM's residues are drawn from chains that hold this many times as many


def fit_lem(task: Task, outputs: NDArray[np.float32], stage: str, rng: np.random.Generator) -> Lem:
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
    lem = Lem(beta.astype(np.float32), task.priors)
    if settings.recalibrate:
        lem = replace(lem, calibration=_best_calibration(ensemble.predict_proba(inputs), labels))
    figures = held_out_figures(task, lem.posteriors(outputs, task.prefix(len(outputs))))
    record_stage(task, stage, figures | {"frank_wolfe_gap": float(ensemble.gap_)})
    return lem


def _best_calibration(probabilities: NDArray, labels: NDArray[np.int64]) -> tuple[float, float]:
    def loss(values: NDArray) -> float:
        return metrics.log_loss(labels, recalibrated(probabilities, *values))

    exponent, damping = minimize(loss, (1.3, 0.7), method="L-BFGS-B", bounds=CALIBRATION_BOUNDS).x.tolist()
    return exponent, damping
