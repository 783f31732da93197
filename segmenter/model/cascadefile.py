"""One target's cascade as named arrays, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.cascade import Cascade, TemplateStage
from segmenter.cascade.kernels import PositionKernel, ProjectionKernel, WindowKernel
from segmenter.cascade.recipe import LevelRecipe, Plan
from segmenter.cascade.stages import CALIBRATION_BOUNDS, FoldModel, Lem, Level
from segmenter.cascade.windows import ONE_HOT, RESIDUE_TRACK
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import DurationModel, GrammarArrays
from segmenter.hmm.topology import Calibration, TypeDecoder
from segmenter.model.archive import Archive

Arrays = dict[str, NDArray]

_LONGEST_SIDE_REACH = 100


def in_folder(folder: str, arrays: Mapping[str, NDArray]) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def fold_model_arrays(fold_model: FoldModel) -> Arrays:
    return fold_model.kernel.arrays() | {"coefficients": fold_model.coefficients, "biases": fold_model.biases}


def cascade_arrays(cascade: Cascade) -> Arrays:
    decoder = cascade.decoder
    arrays = classifier_arrays(cascade) | {
        "hmm/exponents": np.array([decoder.posterior_exponent, decoder.prior_exponent]),
        "hmm/hazards": decoder.durations.hazards,
        "hmm/successors": decoder.durations.successors,
        "hmm/starts": decoder.durations.starts,
    }
    if decoder.sides:
        arrays["hmm/side_weight"] = np.array([decoder.side_weight])
    if decoder.side_reach:
        arrays["hmm/side_reach"] = np.array([decoder.side_reach], dtype=np.float64)
    if decoder.bonuses:
        arrays["hmm/bonuses"] = np.array(decoder.bonuses)
    if isinstance(decoder, TypeDecoder):
        arrays["hmm/calls"] = np.array(decoder.calibration)
    return arrays


def classifier_arrays(cascade: Cascade | TemplateStage) -> Arrays:
    """The machines and their LEM."""
    lem = cascade.lem
    arrays: Arrays = {"priors": lem.priors, "ensemble/beta": lem.beta}
    if cascade.plan.ensemble.recalibrate:
        arrays["ensemble/calibration"] = np.array(lem.calibration)
    for settings, level in zip(cascade.plan.levels, cascade.levels, strict=True):
        folder = f"levels/{settings.name}"
        arrays |= in_folder(
            folder, {"slopes": level.slopes, "offsets": level.offsets, "shares": level.shares}
        )
        for fold, fold_model in enumerate(level.fold_models):
            arrays |= in_folder(f"{folder}/{fold}", fold_model_arrays(fold_model))
    return arrays


def read_cascade(archive: Archive, plan: Plan, record: dict[str, Any]) -> Cascade:
    levels, lem = _classifier(archive, plan)
    return Cascade(plan, levels, lem, _decoder(archive, plan, lem.priors), record)


def read_template_stage(archive: Archive, plan: Plan, record: dict[str, Any]) -> TemplateStage:
    return TemplateStage(plan, *_classifier(archive, plan), record)


def _classifier(archive: Archive, plan: Plan) -> tuple[tuple[Level, ...], Lem]:
    priors = archive.distributions("priors", len(plan.learned.classes))
    if priors.min() <= 0:
        raise ValueError("a class has a prior of zero")
    levels = tuple(_level(archive.within(f"levels/{level.name}"), plan, level) for level in plan.levels)
    return levels, _lem(archive, plan, priors)


def read_fold_model(archive: Archive, plan: Plan, settings: LevelRecipe) -> FoldModel:
    outputs = (len(settings.machines), len(plan.learned.classes))
    coefficients = archive.take("coefficients", settings.landmarks, *outputs)
    return FoldModel(_kernel(archive, plan, settings), coefficients, archive.take("biases", *outputs))


def _level(archive: Archive, plan: Plan, settings: LevelRecipe) -> Level:
    outputs = (len(settings.machines), len(plan.learned.classes))
    fold_models = tuple(
        read_fold_model(archive.within(str(fold)), plan, settings) for fold in range(plan.folds)
    )
    slopes, offsets = (archive.take(part, *outputs) for part in ("slopes", "offsets"))
    return Level(fold_models, slopes, offsets, archive.distributions("shares", outputs[0], dtype=np.float32))


def _kernel(archive: Archive, plan: Plan, settings: LevelRecipe) -> WindowKernel:
    inputs = sum(positions * plan.widths[track] for track, positions in settings.windows.items())
    if settings.kernel == "position":
        return PositionKernel(
            archive.take("letters", *ONE_HOT.shape),
            archive.take("weights", settings.windows[RESIDUE_TRACK]),
            archive.take("landmarks", settings.landmarks, inputs),
        )
    return ProjectionKernel(
        settings.windows,
        plan.widths,
        archive.take("projection", inputs, settings.rank, dtype=None),
        archive.take("landmarks", settings.landmarks, settings.rank),
    )


def _lem(archive: Archive, plan: Plan, priors: NDArray) -> Lem:
    classes = len(priors)
    beta = archive.take("ensemble/beta", plan.ensemble.window, len(plan.machine_names), classes, classes)
    weights = beta.sum(axis=3)
    if beta.min() < 0 or np.ptp(weights, axis=2).max() > 1e-4 or abs(weights[:, :, 0].sum() - 1) > 1e-3:
        raise ValueError("ensemble/beta does not map probabilities to probabilities")
    if not plan.ensemble.recalibrate:
        return Lem(beta, priors)
    exponent, damping = archive.take("ensemble/calibration", 2, dtype=np.float64).tolist()
    if not all(
        low <= value <= high
        for value, (low, high) in zip((exponent, damping), CALIBRATION_BOUNDS, strict=True)
    ):
        raise ValueError("ensemble/calibration is out of range")
    return Lem(beta, priors, (exponent, damping))


def _decoder(archive: Archive, plan: Plan, priors: NDArray) -> Decoder:
    def take(name: str, *shape: int) -> NDArray[np.float64]:
        return archive.take(f"hmm/{name}", *shape, dtype=np.float64)

    structure = GrammarArrays.of(plan.learned, plan.hmm.durations)
    states, depth = structure.may_stop.shape
    durations = DurationModel(
        structure, take("hazards", states, depth), take("successors", states, states), take("starts", states)
    )
    durations.check()
    sides = tuple(map(plan.learned.classes.index, plan.learned.sides))
    side_weight = take("side_weight", 1).item() if sides else 1.0
    posterior_exponent, prior_exponent = take("exponents", 2).tolist()
    bonuses = tuple(take("bonuses", len(priors)).tolist()) if "hmm/bonuses" in archive else ()
    reach = take("side_reach", 1).item() if sides and "hmm/side_reach" in archive else 0
    if reach not in range(_LONGEST_SIDE_REACH + 1):
        raise ValueError("hmm/side_reach is out of range")
    fields = durations, priors, posterior_exponent, prior_exponent, sides, side_weight, bonuses, int(reach)
    if not plan.own.calls:
        return Decoder(*fields)
    calibration = Calibration(*take("calls", len(Calibration._fields)).tolist())
    if min(calibration.slope, calibration.site_slope) <= 0:
        raise ValueError("hmm/calls is out of range")
    return TypeDecoder(*fields, calibration)
