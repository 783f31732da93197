"""Training a cascade from labelled proteins.

Every level is cross-fitted on the same folds, so each later stage is fitted on outputs for proteins that the
machines which produced them never trained on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import Recipe
from segmenter.cascade.stages import Level
from segmenter.features.encoders import context_tracks
from segmenter.features.esm import EsmEncoder
from segmenter.records import LabelledProtein
from segmenter.runtime import count_threads
from segmenter.training.corpus import Corpus, Progress
from segmenter.training.levels import fit_level
from segmenter.training.structure import fit_combiner, fit_decoder


def train(
    chains: Sequence[LabelledProtein],
    recipe: Recipe,
    seed: int = 0,
    *,
    device: str = "cpu",
    esm_weights: str | None = None,
    jobs: int | None = None,
    progress: Progress = lambda _: None,
) -> Cascade:
    rng = np.random.default_rng(seed)
    corpus = Corpus([chain for chain in chains if chain.mask.any()][: recipe.max_proteins], recipe, rng)
    residues = int(corpus.scored.sum())
    progress(f"training on {len(corpus.chains):,} proteins, {residues:,} labelled residues")
    encoder = EsmEncoder(recipe.esm, device, esm_weights) if recipe.esm else None
    standardisers = corpus.encode(encoder, count_threads(jobs), progress)

    # BLAS rounds differently with its thread count, which would make the model depend on the core count.
    with threadpool_limits(1, user_api="blas"):
        levels, outputs, stages = fit_levels(corpus, rng, progress)
        combiner, stages["lem"] = fit_combiner(corpus, outputs, rng)
        progress(_describe("lem", stages["lem"]))
        decoder, stages["hmm"] = fit_decoder(corpus, combiner, outputs, rng)
        progress(_describe("hmm", stages["hmm"]))
    data = {"proteins": len(corpus.chains), "residues": residues, "sha256": corpus.checksum()}
    return Cascade(
        recipe, standardisers, levels, combiner, decoder, {"seed": seed, "data": data, "stages": stages}
    )


def fit_levels(
    corpus: Corpus, rng: np.random.Generator, progress: Progress
) -> tuple[tuple[Level, ...], NDArray[np.float32], dict[str, Any]]:
    """The levels, every machine's held-out probabilities (the priors between chains), and its figures."""
    levels, outputs, stages = [], [], {}
    wanted = corpus.recipe.tracks
    for settings in corpus.recipe.levels:
        level, probabilities, figures = fit_level(corpus, settings, rng, progress)
        probabilities[corpus.folds < 0] = corpus.priors
        for span in corpus.spans:
            consensus = level.consensus(probabilities[span])
            corpus.add_tracks(span, context_tracks(settings.name, consensus, corpus.priors, wanted))
        for machine, found in figures.items():
            stages[f"{settings.name}/{machine}"] = found
            progress(_describe(f"{settings.name}/{machine}", found))
        levels.append(level)
        outputs.append(probabilities)
    return tuple(levels), np.concatenate(outputs, axis=1), stages


def _describe(stage: str, figures: dict[str, Any]) -> str:
    second = f"SOV {figures['sov']:.2f}" if "sov" in figures else f"log loss {figures['log_loss']:.4f}"
    return f"{stage}: held-out accuracy {figures['accuracy']:.2f}%, {second}"
