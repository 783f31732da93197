"""What is inside a model, as JSON values."""

import math
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter import bounds
from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import LevelRecipe
from segmenter.cascade.stages import Level
from segmenter.features.kernels import PositionKernel, landmark_gram

Description = dict[str, Any]

_MARGIN = 0.25
_LONGEST_LISTED = 20


def describe(cascade: Cascade) -> Description:
    recipe, provenance = cascade.recipe, cascade.provenance
    levels = [_level(cascade, *pair) for pair in zip(recipe.levels, cascade.levels, strict=True)]
    return {
        "classes": list(recipe.scheme.classes),
        "reduction": recipe.reduction,
        "priors": cascade.combiner.priors.tolist(),
        "levels": levels,
        "ensemble": _ensemble(cascade),
        "hmm": _hmm(cascade),
        "capacity": _capacity(cascade, levels),
        "training": {"seed": provenance["seed"], "data": provenance["data"], "recipe": asdict(recipe)},
    }


def _level(cascade: Cascade, settings: LevelRecipe, level: Level) -> Description:
    classes = cascade.recipe.scheme.classes
    # (folds, machines, Q, Q): the inner products of the classes' weight vectors.
    grams = np.array(
        [
            np.einsum(
                "amk,ab,bml->mkl",
                member.coefficients,
                landmark_gram(member.kernel),
                member.coefficients,
                optimize=True,
            )
            for member in level.members
        ]
    )
    machines = [
        {
            "machine": machine,
            "C": penalty,
            "share": float(level.shares[index]),
            **_geometry(grams[:, index], classes),
            "calibration": {"slopes": level.slopes[index].tolist(), "offsets": level.offsets[index].tolist()},
            "held_out": cascade.provenance["stages"][f"{settings.name}/{machine}"],
        }
        for index, (machine, penalty) in enumerate(settings.machines.items())
    ]
    kernels = [member.kernel for member in level.members]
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


def _ensemble(cascade: Cascade) -> Description:
    settings = cascade.recipe.ensemble
    weights = cascade.combiner.beta.sum(axis=3).mean(axis=2)
    return {
        "loss": settings.loss,
        "convex": settings.convex,
        "offsets": [offset - settings.window // 2 for offset in range(settings.window)],
        "Theta": dict(zip(cascade.recipe.machine_names, weights.T.tolist(), strict=True)),
        "held_out": cascade.provenance["stages"]["lem"],
    }


def _hmm(cascade: Cascade) -> Description:
    decoder, classes = cascade.decoder, cascade.recipe.scheme.classes
    segments = {}
    for state, hazards, successors in zip(
        classes, decoder.durations.hazards, decoder.durations.successors, strict=True
    ):
        ending = hazards[np.minimum(np.arange(max(_LONGEST_LISTED, len(hazards))), len(hazards) - 1)]
        reaching = np.cumprod(np.r_[1, 1 - ending[:-1]])
        segments[state] = {
            "shortest": int(np.argmax(hazards > 0)) + 1,
            "mean_length": float(reaching[:-1].sum() + reaching[-1] / ending[-1]),
            "length_probabilities": (reaching * ending).tolist(),
            "followed_by": dict(zip(classes, successors.tolist(), strict=True)),
        }
    return {
        "states": decoder.durations.hazards.size,
        "posterior_exponent": decoder.posterior_exponent,
        "prior_exponent": decoder.prior_exponent,
        "segments": segments,
        "held_out": cascade.provenance["stages"]["hmm"],
    }


def _capacity(cascade: Cascade, levels: list[Description]) -> list[Description]:
    recipe, examples = cascade.recipe, cascade.provenance["data"]["residues"]
    classes, classifiers = len(recipe.scheme.classes), recipe.ensemble.window * len(recipe.machine_names)
    found = [("lem", bounds.natarajan_dimension_bound(classes, classifiers, _MARGIN, examples))]
    for level in levels:
        for machine in level["machines"]:
            distance, risk = (
                machine["largest_weight_distance"],
                machine["held_out"]["margin_risk"][str(_MARGIN)],
            )
            dimension = bounds.msvm_fat_shattering_bound(classes, distance, 1.0, _MARGIN / 16, examples)
            covering = bounds.covering_number_bound(examples, classes, dimension.value, halved=True)
            chained = (dimension, bounds.guaranteed_risk(risk, examples, covering, _MARGIN))
            found += [(f"{level['name']}/{machine['machine']}", bound) for bound in chained]
    return [
        {"stage": stage, **asdict(bound), "value": bound.value if math.isfinite(bound.value) else None}
        for stage, bound in found
    ]
