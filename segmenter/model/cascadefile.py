"""One target's cascade as named arrays, and back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.kernels import PositionKernel, ProjectionKernel, WindowKernel
from segmenter.cascade.recipe import LevelRecipe, Plan
from segmenter.cascade.stages import CALIBRATION_BOUNDS, Combiner, Level, Member
from segmenter.cascade.windows import ONE_HOT, RESIDUE_TRACK
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import DurationModel
from segmenter.model.archive import Archive

Arrays = dict[str, NDArray]


def in_folder(folder: str, arrays: Mapping[str, NDArray]) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def member_arrays(member: Member) -> Arrays:
    return member.kernel.arrays() | {"coefficients": member.coefficients, "biases": member.biases}


def cascade_arrays(cascade: Cascade) -> Arrays:
    combiner, decoder = cascade.combiner, cascade.decoder
    arrays: Arrays = {
        "priors": combiner.priors,
        "ensemble/beta": combiner.beta,
        "hmm/exponents": np.array([decoder.posterior_exponent, decoder.prior_exponent]),
        **in_folder("hmm", asdict(decoder.durations)),
    }
    if cascade.plan.ensemble.recalibrate:
        arrays["ensemble/calibration"] = np.array(combiner.calibration)
    for settings, level in zip(cascade.plan.levels, cascade.levels, strict=True):
        folder = f"levels/{settings.name}"
        arrays |= in_folder(
            folder, {"slopes": level.slopes, "offsets": level.offsets, "shares": level.shares}
        )
        for fold, member in enumerate(level.members):
            arrays |= in_folder(f"{folder}/{fold}", member_arrays(member))
    return arrays


def read_cascade(archive: Archive, plan: Plan, record: dict[str, Any]) -> Cascade:
    priors = archive.distributions("priors", len(plan.target.classes))
    if priors.min() <= 0:
        raise ValueError("a class has a prior of zero")
    levels = tuple(_level(archive.within(f"levels/{level.name}"), plan, level) for level in plan.levels)
    return Cascade(plan, levels, _combiner(archive, plan, priors), _decoder(archive, plan, priors), record)


def read_member(archive: Archive, plan: Plan, settings: LevelRecipe) -> Member:
    outputs = (len(settings.machines), len(plan.target.classes))
    coefficients = archive.take("coefficients", settings.landmarks, *outputs)
    return Member(_kernel(archive, plan, settings), coefficients, archive.take("biases", *outputs))


def _level(archive: Archive, plan: Plan, settings: LevelRecipe) -> Level:
    outputs = (len(settings.machines), len(plan.target.classes))
    members = tuple(read_member(archive.within(str(fold)), plan, settings) for fold in range(plan.folds))
    slopes, offsets = (archive.take(part, *outputs) for part in ("slopes", "offsets"))
    return Level(members, slopes, offsets, archive.distributions("shares", outputs[0], dtype=np.float32))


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


def _combiner(archive: Archive, plan: Plan, priors: NDArray) -> Combiner:
    classes = len(priors)
    beta = archive.take("ensemble/beta", plan.ensemble.window, len(plan.machine_names), classes, classes)
    weights = beta.sum(axis=3)
    if beta.min() < 0 or np.ptp(weights, axis=2).max() > 1e-4 or abs(weights[:, :, 0].sum() - 1) > 1e-3:
        raise ValueError("ensemble/beta does not map probabilities to probabilities")
    if not plan.ensemble.recalibrate:
        return Combiner(beta, priors)
    power, bend = archive.take("ensemble/calibration", 2, dtype=np.float64).tolist()
    if not all(
        low <= value <= high for value, (low, high) in zip((power, bend), CALIBRATION_BOUNDS, strict=True)
    ):
        raise ValueError("ensemble/calibration is out of range")
    return Combiner(beta, priors, (power, bend))


def _decoder(archive: Archive, plan: Plan, priors: NDArray) -> Decoder:
    classes, depth = len(priors), plan.hmm.durations
    hazards = archive.take("hmm/hazards", classes, depth, dtype=np.float64)
    too_short = np.arange(1, depth + 1) < [[state.shortest] for state in plan.target.states]
    if not np.where(too_short, hazards == 0, (hazards > 0) & (hazards < 1)).all():
        raise ValueError("hmm/hazards does not describe legal segment lengths")
    starts = archive.distributions("hmm/starts", classes)
    if starts.min() <= 0:
        raise ValueError("hmm/starts forbids a class")
    durations = DurationModel(hazards, archive.distributions("hmm/successors", classes, classes), starts)
    return Decoder(durations, priors, *archive.take("hmm/exponents", 2, dtype=np.float64).tolist())
