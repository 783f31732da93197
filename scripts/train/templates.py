"""Add the stage that reads templates to a bundled model. It is the last step of retrain.py.

The stage is fitted on the pool's validation families, which neither the CNNs nor the cascades have seen.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from scripts.data.profiles import with_frequencies
from scripts.train.selections import one_crystal_for_each_family
from segmenter import LabelledProtein, Runtime
from segmenter.alphabet import UNKNOWN, encode_residues
from segmenter.cascade.recipe import TemplateRecipe
from segmenter.cascade.windows import Layout
from segmenter.model.evidence import template_search
from segmenter.model.fitted import Fitted
from segmenter.runtime import Choices
from segmenter.training.checkpoints import Checkpoints, generator
from segmenter.training.folds import deal_folds
from segmenter.training.templates import with_library, with_template_stages

_LARGE_NETWORK = 640  # the width of ESM-2 150M; from this size, one chain stands for each family


def chains_for(fitted: Fitted, prepared: Path) -> list[LabelledProtein]:
    """A profile model gets the chains that have a profile, at depths that vary as they do in use."""
    encoders = fitted.encoders.values()
    pairs = [pair for pair in with_frequencies(prepared, "validation.tsv") if pair[0].mask.any()]
    if not any(each.needs_profile for each in encoders):
        chains = [chain for chain, _ in pairs]
        is_large = any(each.is_pretrained and each.settings.width >= _LARGE_NETWORK for each in encoders)
        return one_crystal_for_each_family(chains) if is_large else chains

    import torch

    from scripts.train.cnn_stages import SHALLOW
    from segmenter.training.cnn.augmentation import sampled_profile

    torch.manual_seed(0)
    chains = []
    for chain, known in pairs:
        if known is not None:
            codes = torch.tensor(encode_residues(chain.protein.sequence)[None])
            profile = sampled_profile(codes, torch.tensor(known[None]), SHALLOW)[0].numpy()
            chains.append(replace(chain, protein=replace(chain.protein, profile=profile)))
    return chains


def with_templates(
    fitted: Fitted, settings: TemplateRecipe, chains: list[LabelledProtein], work: Path, device: str = "cpu"
) -> Fitted:
    recipe = with_library(msgspec.structs.replace(fitted.recipe, templates=settings), Choices())
    runtime = Runtime(device if any(each.is_pretrained for each in fitted.encoders.values()) else "cpu")
    cascades = {name: each for name, each in fitted.cascades.items() if recipe.template_plan(name)}
    wanted = frozenset().union(*(each.plan.tracks for each in cascades.values()))
    posteriors: dict[str, dict[int, np.ndarray]] = {name: {} for name in cascades}
    for number, chain in enumerate(chains):
        codes = encode_residues(chain.protein.sequence)
        tracks = fitted.tracks(wanted, [chain.protein], layout := Layout([len(codes)]), runtime)
        for name, cascade in cascades.items():
            posteriors[name][number] = cascade.run(tracks, layout, codes == UNKNOWN)[1]
    progress = partial(print, flush=True)
    folds, _ = deal_folds(chains, recipe.folds, generator(0, "folds"), progress)
    search = template_search("", recipe, Choices(), runtime)
    fitted = replace(fitted, recipe=recipe)
    return with_template_stages(fitted, chains, folds, posteriors, search, Checkpoints(work), progress)
