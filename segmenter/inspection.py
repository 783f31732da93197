"""What is inside a model, as JSON values."""

import math
from dataclasses import asdict
from itertools import combinations
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter import bounds
from segmenter.cascade.cascade import Cascade, TemplateStage
from segmenter.cascade.kernels import PositionKernel, landmark_gram
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import FoldModel, Level
from segmenter.model.fitted import Fitted

Description = dict[str, Any]

_MARGIN = 0.25
_LONGEST_LISTED = 20


def describe(fitted: Fitted) -> Description:
    """The first target's cascade is at the top, and the others are under "other_targets"."""
    recipe, provenance = fitted.recipe, fitted.provenance
    first, *others = (_cascade(fitted.cascades[name]) for name in recipe.targets)
    settings = msgspec.to_builtins(recipe)
    return {
        **first,
        "reduction": recipe.target(recipe.targets[0]).reduction_name or recipe.reduction,
        "other_targets": others,
        "training": {"seed": provenance["seed"], "data": provenance["data"], "recipe": settings},
    }


def _cascade(cascade: Cascade) -> Description:
    plan = cascade.plan
    stages = _stages(cascade, "lem")
    return {
        "target": plan.target.name,
        "classes": list(plan.learned.classes),
        "priors": cascade.lem.priors.tolist(),
        **stages,
        "hmm": _hmm(cascade),
        "capacity": _capacity(cascade, stages["levels"]),
        "templates": cascade.template_stage and _stages(cascade.template_stage, "lem with templates"),
    }


def _stages(stage: Cascade | TemplateStage, lem_name: str) -> Description:
    levels = [_level(stage, *pair) for pair in zip(stage.plan.levels, stage.levels, strict=True)]
    return {"levels": levels, "ensemble": _ensemble(stage, lem_name)}


def _level(cascade: Cascade | TemplateStage, settings: LevelRecipe, level: Level) -> Description:
    classes = cascade.plan.learned.classes
    grams = np.array([_weight_gram(fold_model) for fold_model in level.fold_models])
    machines = [
        {
            "machine": machine,
            "C": penalty,
            "share": float(level.shares[index]),
            **_geometry(grams[:, index], classes),
            "calibration": {"slopes": level.slopes[index].tolist(), "offsets": level.offsets[index].tolist()},
            "held_out": cascade.record["stages"][f"{settings.name}/{machine}"],
        }
        for index, (machine, penalty) in enumerate(settings.machines.items())
    ]
    kernels = [fold_model.kernel for fold_model in level.fold_models]
    weights = [np.abs(kernel.weights) for kernel in kernels if isinstance(kernel, PositionKernel)]
    return {
        "name": settings.name,
        "kernel": settings.kernel,
        "windows": settings.windows,
        "folds": len(kernels),
        "landmarks": settings.landmarks,
        "rank": None if weights else settings.rank,
        "position_weights": np.mean(weights, axis=0).tolist() if weights else None,
        "machines": machines,
    }


def _weight_gram(model: FoldModel) -> NDArray[np.float64]:
    """The inner products of the classes' weight vectors. Shape (machines, Q, Q)."""
    gram = landmark_gram(model.kernel)
    return np.einsum("amk,ab,bml->mkl", model.coefficients, gram, model.coefficients, optimize=True)


def _geometry(grams: NDArray[np.float64], classes: tuple[str, ...]) -> Description:
    """Norms averaged over the folds' machines; margins of whichever fold has the narrowest."""
    squares = np.maximum(np.diagonal(grams, axis1=1, axis2=2), 0)
    distances = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None, :] - 2 * grams, 0)).max(axis=0)
    return {
        "norms": dict(zip(classes, np.sqrt(squares).mean(axis=0).tolist(), strict=True)),
        "largest_weight_distance": float(distances.max()),
        "margins": {
            f"{classes[k]}-{classes[j]}": float(1 / distances[k, j]) if distances[k, j] else None
            for k, j in combinations(range(len(classes)), 2)
        },
    }


def _ensemble(cascade: Cascade | TemplateStage, name: str) -> Description:
    settings = cascade.plan.ensemble
    weights = cascade.lem.beta.sum(axis=3).mean(axis=2)
    return {
        "loss": settings.loss,
        "convex": settings.convex,
        "calibration": list(cascade.lem.calibration),
        "offsets": [offset - settings.window // 2 for offset in range(settings.window)],
        "Theta": dict(zip(cascade.plan.machine_names, weights.T.tolist(), strict=True)),
        "held_out": cascade.record["stages"][name],
    }


def _hmm(cascade: Cascade) -> Description:
    decoder, states = cascade.decoder, cascade.decoder.durations.structure.names
    segments = {}
    for state, hazards, successors in zip(
        states, decoder.durations.hazards, decoder.durations.successors, strict=True
    ):
        ending = hazards[np.minimum(np.arange(max(_LONGEST_LISTED, len(hazards))), len(hazards) - 1)]
        reaching = np.cumprod(np.r_[1, 1 - ending[:-1]])
        segments[state] = {
            "emits": cascade.plan.learned.full_grammar.states[state].emits,
            "longest": cascade.plan.learned.full_grammar.states[state].longest,
            "shortest": int(np.argmax(hazards > 0)) + 1,
            "mean_length": float(reaching[:-1].sum() + reaching[-1] / ending[-1]),
            "length_probabilities": (reaching * ending).tolist(),
            "followed_by": dict(zip(states, successors.tolist(), strict=True)),
        }
    return {
        "states": len(decoder.durations.emits),
        "posterior_exponent": decoder.posterior_exponent,
        "prior_exponent": decoder.prior_exponent,
        "bonuses": dict(zip(cascade.plan.learned.classes, decoder.bonuses, strict=False)),
        "sides": {"weight": decoder.side_weight, "reach": decoder.side_reach} if decoder.sides else None,
        "segments": segments,
        "held_out": cascade.record["stages"]["hmm"],
    }


def _capacity(cascade: Cascade, levels: list[Description]) -> list[Description]:
    plan, examples = cascade.plan, cascade.record["residues"]
    classes, classifiers = len(plan.learned.classes), plan.ensemble.window * len(plan.machine_names)
    found = [("lem", bounds.natarajan_dimension_bound(classes, classifiers, _MARGIN, examples))]
    for level in levels:
        for machine in level["machines"]:
            distance = machine["largest_weight_distance"]
            risk = machine["held_out"]["margin_risk"][str(_MARGIN)]
            dimension = bounds.msvm_fat_shattering_bound(classes, distance, 1.0, _MARGIN / 16, examples)
            covering = bounds.covering_number_bound(examples, classes, dimension.value, halved=True)
            chained = (dimension, bounds.guaranteed_risk(risk, examples, covering, _MARGIN))
            found += [(f"{level['name']}/{machine['machine']}", bound) for bound in chained]
    return [
        {"stage": stage, **asdict(bound), "value": bound.value if math.isfinite(bound.value) else None}
        for stage, bound in found
    ]
