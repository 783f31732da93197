"""Fitting the levels: for each fold a kernel and its machines, then calibrators on the held-out scores."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.bounds import margin_risk
from segmenter.calibration import PolytomousCalibrator
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import Level, calibrated
from segmenter.cascade.windows import Floats
from segmenter.ensemble import LinearEnsemble
from segmenter.model.cascadefile import read_fold_model
from segmenter.training.corpus import Task
from segmenter.training.fold_models import fit_fold_model

_CALIBRATION_SAMPLE = 200_000
_MARGINS = (0.1, 0.25, 0.5, 1.0)


def fit_levels(task: Task) -> tuple[tuple[Level, ...], Floats]:
    """The levels, and their held-out probabilities, (residues, machines, Q)."""
    levels, outputs = zip(*(_fit_level(task, settings) for settings in task.plan.levels), strict=True)
    return levels, np.concatenate(outputs, axis=1)


def _fit_level(task: Task, settings: LevelRecipe) -> tuple[Level, Floats]:
    shape = (len(settings.machines), len(task.priors))
    scores = np.zeros((len(task.labels), shape[0] * shape[1]), dtype=np.float32)
    folds = [
        task.corpus.checkpoints.step(
            task.key(settings, fold),
            partial(fit_fold_model, task, settings, fold),
            lambda stored, record: (read_fold_model(stored, task.plan, settings), record),
        )
        for fold in range(task.plan.folds)
    ]
    fold_models, solutions = zip(*folds, strict=True)
    for fold, fold_model in enumerate(fold_models):
        for block in task.blocks(settings.windows, task.folds == fold):
            scores[block.residues] = fold_model.scores(block.tracks, block.layout.rows)

    sample = task.random(settings.name).permutation(np.flatnonzero(task.scored))[:_CALIBRATION_SAMPLE]
    labels = task.labels[sample].astype(np.int64)
    by_machine = scores[sample].reshape(-1, *shape).swapaxes(0, 1)
    calibrators = [PolytomousCalibrator().fit(values, labels) for values in by_machine]
    slopes = np.array([calibrator.slopes_ for calibrator in calibrators], dtype=np.float32)
    offsets = np.array([calibrator.offsets_ for calibrator in calibrators], dtype=np.float32)
    probabilities = calibrated(scores, slopes, offsets)
    shares = np.ones(1)
    if len(calibrators) > 1:
        shares = LinearEnsemble(convex=True).fit(probabilities[sample], labels).classifier_weights_
    for index, machine in enumerate(settings.machines):
        figures = {"folds": [each[machine] for each in solutions]}
        figures |= held_out_figures(task, probabilities[:, index])
        risks = {str(gamma): margin_risk(by_machine[index], labels, gamma) for gamma in _MARGINS}
        record_stage(task, f"{settings.name}/{machine}", figures | {"margin_risk": risks})
    level = Level(fold_models, slopes, offsets, shares.astype(np.float32))
    task.consensus[settings.name] = level.consensus(probabilities)
    return level, probabilities


def held_out_figures(task: Task, probabilities: NDArray) -> dict[str, Any]:
    labels, probabilities = task.labels[task.scored], probabilities[task.scored]
    figures = class_figures(labels, probabilities.argmax(axis=1), probabilities.shape[1])
    return figures | {"log_loss": metrics.log_loss(labels.astype(np.int64), probabilities)}


def class_figures(labels: NDArray, predicted: NDArray, classes: int) -> dict[str, Any]:
    """Accuracy and recall are percentages. A class that no residue has has the recall None."""
    confusion = metrics.confusion_matrix(labels, predicted, classes)
    mcc = np.nan_to_num(metrics.overall_mcc(confusion))  # undefined where only one class is predicted
    recall = [None if np.isnan(each) else 100 * each for each in metrics.recall(confusion).tolist()]
    return {"accuracy": float(metrics.accuracy(confusion)), "mcc": float(mcc), "recall": recall}


def record_stage(task: Task, stage: str, figures: dict[str, Any]) -> None:
    """Keep held-out figures, and show them. The decoder, which has the last word, shows each recall."""
    task.record["stages"][stage] = figures
    classes, is_decoder = task.plan.learned.classes, "sov" in figures
    second = f"SOV {figures['sov']:.2f}" if is_decoder else f"log loss {figures['log_loss']:.4f}"
    line = f"{task.plan.target.name}, {stage}: held-out accuracy {figures['accuracy']:.2f}%, {second}"
    if task.has_rare_classes:
        guess = f"always guessing {classes[task.priors.argmax()]}"
        line += f", MCC {figures['mcc']:.2f} ({guess} gives {100 * task.priors.max():.2f}% and MCC 0)"
    if is_decoder:
        recalls = {
            letter: each for letter, each in zip(classes, figures["recall"], strict=True) if each is not None
        }
        line += "; recall " + ", ".join(f"{letter} {each:.1f}%" for letter, each in recalls.items())
        if missed := [letter for letter, each in recalls.items() if not each]:
            line += f"; never found: {', '.join(missed)} (give more examples, from several families)"
    task.corpus.progress(line)
