"""Fitting one level: for each fold a kernel and its machines, then calibrators on the held-out scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.bounds import margin_risk
from segmenter.calibration import PolytomousCalibrator
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import Level, Member, calibrated
from segmenter.ensemble import LinearEnsemble
from segmenter.features.kernel_loops import to_panels
from segmenter.features.kernels import (
    Kernel,
    PositionKernel,
    ProjectionKernel,
    landmark_gram,
    substitution_vectors,
)
from segmenter.features.learning import PositionWeights, Projection, Schedule, learn_kernel
from segmenter.features.windows import ONE_HOT, RESIDUE_TRACK, gather_windows
from segmenter.svm.nystrom import whitening
from segmenter.svm.solver import solve
from segmenter.training.corpus import Corpus, Progress

Floats = NDArray[np.float32]

_SCALE_SAMPLE = 2_000
_CALIBRATION_SAMPLE = 400_000
_MARGINS = (0.1, 0.25, 0.5, 1.0)


def fit_level(
    corpus: Corpus, settings: LevelRecipe, rng: np.random.Generator, progress: Progress
) -> tuple[Level, Floats, dict[str, Any]]:
    """The level, its held-out probabilities (rows, machines, Q), and figures for each machine."""
    folds, shape = corpus.recipe.folds, (len(settings.machines), len(corpus.priors))
    scores = np.zeros((corpus.size, shape[0] * shape[1]), dtype=np.float32)
    members = []
    figures: dict[str, Any] = {machine: {"folds": []} for machine in settings.machines}
    for fold in range(folds):
        place = f"{settings.name}, fold {fold + 1} of {folds}"
        rows = corpus.training_rows(fold)
        progress(f"{place}: learning the kernel on {len(rows):,} residues")
        kernel = _learn_kernel(corpus, settings, rows, rng)
        member, solutions = _fit_machines(corpus, settings, kernel, rows, int(rng.integers(2**31)))
        for machine, solution in solutions.items():
            figures[machine]["folds"].append(solution)
        gaps = ", ".join(
            f"{machine} {solution['duality_gap']:.1e}" for machine, solution in solutions.items()
        )
        progress(f"{place}: duality gaps {gaps}")
        held_out = np.flatnonzero(corpus.folds == fold)
        scores[held_out] = member.scores(corpus.tracks, held_out)
        members.append(member)

    sample = rng.permutation(np.flatnonzero(corpus.scored))[:_CALIBRATION_SAMPLE]
    labels, by_machine = corpus.labels[sample], scores[sample].reshape(-1, *shape).swapaxes(0, 1)
    calibrators = [PolytomousCalibrator().fit(values, labels) for values in by_machine]
    slopes = np.array([calibrator.slopes_ for calibrator in calibrators], dtype=np.float32)
    offsets = np.array([calibrator.offsets_ for calibrator in calibrators], dtype=np.float32)
    probabilities = calibrated(scores, slopes, offsets)
    shares = LinearEnsemble(convex=True).fit(probabilities[sample], labels).classifier_weights_
    for index, machine in enumerate(settings.machines):
        figures[machine] |= held_out_figures(labels, probabilities[sample, index])
        risks = {str(gamma): margin_risk(by_machine[index], labels, gamma) for gamma in _MARGINS}
        figures[machine]["margin_risk"] = risks
    return Level(tuple(members), slopes, offsets, shares.astype(np.float32)), probabilities, figures


def held_out_figures(labels: NDArray[np.int64], probabilities: NDArray) -> dict[str, float]:
    return {
        "accuracy": float(100 * np.mean(probabilities.argmax(axis=1) == labels)),
        "log_loss": metrics.log_loss(labels, probabilities),
    }


def _learn_kernel(
    corpus: Corpus, settings: LevelRecipe, rows: NDArray[np.int64], rng: np.random.Generator
) -> Kernel:
    by_position = settings.kernel == "position"
    letters = substitution_vectors() if by_position else ONE_HOT

    def gather(examples: NDArray[np.int64]) -> Floats:
        return gather_windows(corpus.tracks, settings.windows, rows[examples], letters)

    sample = gather(rng.integers(len(rows), size=_SCALE_SAMPLE))
    schedule = Schedule(settings.landmarks, settings.kernel_epochs, settings.dropout, settings.decay)
    if by_position:
        weights = PositionWeights(settings.windows[RESIDUE_TRACK], sample)
        landmarks = learn_kernel(weights, gather, corpus.labels[rows], schedule, rng)
        return PositionKernel(letters, weights.parameters, landmarks)
    projection = Projection(settings.rank, sample, rng)
    landmarks = learn_kernel(projection, gather, corpus.labels[rows], schedule, rng)
    # Half precision keeps the model file small; the machines are solved on the rounded kernel.
    return ProjectionKernel(
        settings.windows, corpus.recipe.widths, projection.parameters.astype(np.float16), landmarks
    )


def _fit_machines(
    corpus: Corpus, settings: LevelRecipe, kernel: Kernel, rows: NDArray[np.int64], seed: int
) -> tuple[Member, dict[str, dict[str, Any]]]:
    basis = whitening(landmark_gram(kernel).astype(np.float32))
    features = kernel.expand(corpus.tracks, rows, to_panels(basis))  # may end in a few columns of zeros
    solutions = {
        machine: solve(
            features,
            corpus.labels[rows],
            len(corpus.priors),
            machine,
            C=penalty,
            tol=settings.tolerance,
            max_epochs=settings.solver_epochs,
            seed=seed,
        )
        for machine, penalty in settings.machines.items()
    }
    coefficients = np.stack([basis @ found.weights[: basis.shape[1]] for found in solutions.values()], axis=1)
    biases = np.array([found.biases for found in solutions.values()])
    figures = {
        machine: {
            "objective": found.primal_objective,
            "duality_gap": found.duality_gap,
            "epochs": found.epochs,
        }
        for machine, found in solutions.items()
    }
    return Member(kernel, coefficients.astype(np.float32), biases.astype(np.float32)), figures
