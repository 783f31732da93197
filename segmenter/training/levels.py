"""Fitting one level: for each fold a kernel and its machines, then calibrators on the held-out scores."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.bounds import margin_risk
from segmenter.calibration import PolytomousCalibrator
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import Level, calibrated
from segmenter.ensemble import LinearEnsemble
from segmenter.model.cascadefile import read_fold_model
from segmenter.training.checkpoints import generator, key_of
from segmenter.training.corpus import Progress, Task
from segmenter.training.fold_models import fit_fold_model

Floats = NDArray[np.float32]

_CALIBRATION_SAMPLE = 200_000
_MARGINS = (0.1, 0.25, 0.5, 1.0)


def fit_level(
    task: Task, settings: LevelRecipe, key: str, seed: int, progress: Progress
) -> tuple[Level, Floats, dict[str, Any]]:
    """The level, its held-out probabilities (residues, machines, Q), and figures for each machine."""
    plan, shape = task.plan, (len(settings.machines), len(task.priors))
    scores = np.zeros((len(task.labels), shape[0] * shape[1]), dtype=np.float32)
    fold_models = []
    figures: dict[str, Any] = {machine: {"folds": []} for machine in settings.machines}
    for fold in range(plan.folds):
        rng = generator(seed, plan.target.name, settings.name, fold)
        fold_model, solutions = task.corpus.checkpoints.step(
            key_of(key, fold),
            partial(fit_fold_model, task, settings, fold, rng, progress),
            lambda stored, record: (read_fold_model(stored, plan, settings), record),
        )
        for machine, solution in solutions.items():
            figures[machine]["folds"].append(solution)
        for block in task.blocks(settings.windows, task.folds == fold):
            scores[block.residues] = fold_model.scores(block.tracks, block.layout.rows)
        fold_models.append(fold_model)

    rng = generator(seed, plan.target.name, settings.name)
    sample = rng.permutation(np.flatnonzero(task.scored))[:_CALIBRATION_SAMPLE]
    labels, by_machine = (
        task.labels[sample].astype(np.int64),
        scores[sample].reshape(-1, *shape).swapaxes(0, 1),
    )
    calibrators = [PolytomousCalibrator().fit(values, labels) for values in by_machine]
    slopes = np.array([calibrator.slopes_ for calibrator in calibrators], dtype=np.float32)
    offsets = np.array([calibrator.offsets_ for calibrator in calibrators], dtype=np.float32)
    probabilities = calibrated(scores, slopes, offsets)
    shares = np.ones(1)
    if len(calibrators) > 1:
        shares = LinearEnsemble(convex=True).fit(probabilities[sample], labels).classifier_weights_
    for index, machine in enumerate(settings.machines):
        figures[machine] |= held_out_figures(task.labels[task.scored], probabilities[task.scored, index])
        risks = {str(gamma): margin_risk(by_machine[index], labels, gamma) for gamma in _MARGINS}
        figures[machine]["margin_risk"] = risks
    return Level(tuple(fold_models), slopes, offsets, shares.astype(np.float32)), probabilities, figures


def held_out_figures(labels: NDArray[np.integer], probabilities: NDArray) -> dict[str, Any]:
    figures = class_figures(labels, probabilities.argmax(axis=1), probabilities.shape[1])
    return figures | {"log_loss": metrics.log_loss(labels.astype(np.int64), probabilities)}


def class_figures(labels: NDArray, predicted: NDArray, classes: int) -> dict[str, Any]:
    """Accuracy and recall are percentages. A class that no residue has has the recall None."""
    confusion = metrics.confusion_matrix(labels, predicted, classes)
    mcc = np.nan_to_num(metrics.overall_mcc(confusion))  # undefined where only one class is predicted
    recall = [None if np.isnan(each) else 100 * each for each in metrics.recall(confusion).tolist()]
    return {"accuracy": float(metrics.accuracy(confusion)), "mcc": float(mcc), "recall": recall}


def describe_stage(task: Task, stage: str, figures: Mapping[str, Any]) -> str:
    """A line of held-out figures. That of the decoder, which gives the final answer, has each recall."""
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
    return line
