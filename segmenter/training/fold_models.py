"""Fitting one fold of one level: learning a kernel, then solving the machines on it."""

from collections.abc import Iterator
from itertools import chain as joined
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.kernel_loops import to_panels
from segmenter.cascade.kernels import (
    PositionKernel,
    ProjectionKernel,
    WindowKernel,
    landmark_gram,
    substitution_vectors,
)
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import FoldModel
from segmenter.cascade.windows import ONE_HOT, RESIDUE_TRACK, Floats, gather_windows
from segmenter.model.cascadefile import fold_model_arrays
from segmenter.svm.nystrom import whitening
from segmenter.svm.problem import Problem
from segmenter.svm.solver import FeatureAscent, FeatureBlocks
from segmenter.training.corpus import Task
from segmenter.training.kernel_learning import BATCH, PositionWeights, Projection, learn_kernel

_SCALE_SAMPLE = 2_000
_ROWS_AT_ONCE = 100_000


def fit_fold_model(task: Task, settings: LevelRecipe, fold: int) -> tuple[dict[str, NDArray], dict[str, Any]]:
    """The fold model's arrays, and what the solver reached for each machine."""
    chosen, rng = (task.folds >= 0) & (task.folds != fold), task.random(settings.name, fold)
    labels = task.labels[task.scored & (task.residue_folds != fold)].astype(np.int64)
    place = f"{task.plan.target.name}, {settings.name}, fold {fold + 1} of {task.plan.folds}"
    task.corpus.progress(f"{place}: learning the kernel on {len(labels):,} residues")
    kernel = _learn_kernel(task, settings, chosen, len(labels), rng)
    basis = whitening(landmark_gram(kernel).astype(np.float32))
    panels, seed = to_panels(basis), int(rng.integers(2**31))

    def feature_blocks() -> Iterator[Floats]:  # they may end in a few columns of zeros
        for block in task.blocks(settings.windows, chosen):
            rows = block.layout.rows[task.scored[block.residues]]
            for part in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
                yield kernel.expand(block.tracks, part, panels)

    coefficients, biases, figures = [], [], {}
    with TemporaryDirectory(dir=task.corpus.checkpoints.path("features").parent) as scratch:
        features = FeatureBlocks(feature_blocks(), len(labels), Path(scratch))
        for machine, penalty in settings.machines.items():
            problem = Problem(machine, labels, len(task.priors), penalty, True, np.ones(len(labels)))
            found = FeatureAscent(problem, features, seed).run(settings.tolerance, settings.solver_epochs)
            coefficients.append(basis @ found.weights[: basis.shape[1]])
            biases.append(found.biases)
            figures[machine] = {
                "objective": found.primal_objective,
                "duality_gap": found.duality_gap,
                "epochs": found.epochs,
            }
    gaps = ", ".join(f"{machine} {each['duality_gap']:.1e}" for machine, each in figures.items())
    task.corpus.progress(f"{place}: duality gaps {gaps}")
    model = FoldModel(kernel, np.stack(coefficients, axis=1, dtype=np.float32), np.array(biases, np.float32))
    return fold_model_arrays(model), figures


def _learn_kernel(
    task: Task, settings: LevelRecipe, chosen: NDArray[np.bool_], count: int, rng: np.random.Generator
) -> WindowKernel:
    by_position = settings.kernel == "position"
    letters = substitution_vectors() if by_position else ONE_HOT
    batches = _batches(task, settings, chosen, letters, rng)
    first = list(islice(batches, -(-max(_SCALE_SAMPLE, settings.landmarks) // BATCH)))
    while sum(len(labels) for _, labels in first) < settings.landmarks:
        first.append(next(batches))
    sample = np.concatenate([windows for windows, _ in first])
    steps = max(int(np.ceil(settings.kernel_epochs * count / BATCH)), settings.kernel_steps)
    metric = (
        PositionWeights(settings.windows[RESIDUE_TRACK], sample)
        if by_position
        else Projection(settings.rank, sample, rng)
    )
    starts, batches, classes = sample[: settings.landmarks], joined(first, batches), len(task.priors)
    landmarks = learn_kernel(metric, starts, batches, classes, steps, rng, settings.dropout, settings.decay)
    if by_position:
        return PositionKernel(letters, metric.parameters, landmarks)
    # Half precision keeps the model file small; the machines are solved on the rounded kernel.
    projection = metric.parameters.astype(np.float16)
    return ProjectionKernel(settings.windows, task.plan.widths, projection, landmarks)


def _batches(
    task: Task, settings: LevelRecipe, chosen: NDArray[np.bool_], letters: Floats, rng: np.random.Generator
) -> Iterator[tuple[Floats, NDArray[np.int8]]]:
    """Windows and labels without end: shuffled blocks, each in random order."""
    whole = None  # a block that holds everything is loaded only once
    while True:
        for block in [whole] if whole else task.blocks(settings.windows, chosen, rng):
            whole = block if len(block.layout.spans) == chosen.sum() else None
            order = rng.permutation(np.flatnonzero(task.scored[block.residues]))
            for part in np.array_split(order, -(-len(order) // BATCH)):
                windows = gather_windows(block.tracks, settings.windows, block.layout.rows[part], letters)
                yield windows, task.labels[block.residues[part]]
