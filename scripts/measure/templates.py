"""Measure what templates add to each model, and how good the search is. Updates models/figures.json.

python -m scripts.measure.templates PREPARED MODEL...
python -m scripts.measure.templates PREPARED --search

The second form needs MMseqs2, and prints the figures of docs/templates.md on the search.
"""

import argparse
import random
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.data import mmseqs
from scripts.data.chains import Chain
from scripts.data.pool import is_held_out
from scripts.data.profiles import with_frequencies
from scripts.figures import ROOT, updated_figures
from scripts.train.selections import one_crystal_for_each_family
from segmenter import LabelledProtein, Model, evaluate, load_model
from segmenter.io import read_labelled, read_proteins
from segmenter.profiles.scoring import scores_of_frequencies
from segmenter.templates.index import MAX_EVALUE
from segmenter.templates.library import CODE_OF_LETTER, SEPARATOR
from segmenter.templates.search import find_templates

ON_A_QUARTER = ("esm-150m", "esm-650m")  # since embedding is their cost
FIGURES = ("accuracy", "sov", "ece", "correlation", "phi_error", "psi_error")
DECOYS, COMPARED, PROFILED = 4000, 500, 300  # proteins


def kept(summary: dict) -> dict:
    return {name: round(summary[name], 4) for name in FIGURES if summary.get(name) is not None}


def scored(model: Model, chains: list[LabelledProtein], targets: str, max_identity: float) -> dict:
    found = {"proteins": len(chains)}
    for name, each in (
        evaluate(model, chains, targets=targets, max_identity=max_identity).summary()["targets"].items()
    ):
        found[name] = kept(each) | {
            "accuracy_interval": [round(end, 2) for end in each["intervals"]["accuracy"]],
            "without": kept(each["without_templates"]),
        }
        if name == "ss3":
            found["bands"] = {
                band["identity"]: kept(band)
                | {
                    "share": round(band["residues"] / each["residues"], 4),
                    "without": kept(band["without_templates"]),
                }
                for band in each["identities"]
            }
    return found


def pool_chains(model: Model, prepared: Path) -> list[LabelledProtein]:
    """ProMod3's chains of families that neither the CNNs nor the stage for templates saw."""
    pairs = [pair for pair in with_frequencies(prepared, "train.tsv") if is_held_out(pair[0].cluster)]
    profiles = {chain: rows for chain, rows in pairs if chain.protein.id.startswith("promod-")}
    chains = one_crystal_for_each_family(list(profiles))[:PROFILED]
    if not model.needs_profile:
        return chains
    return [
        replace(
            chain,
            protein=replace(chain.protein, profile=scores_of_frequencies(profiles[chain].astype(float))),
        )
        for chain in chains
    ]


def measure_model(model: Model, prepared: Path) -> None:
    found = {}
    if not model.needs_profile:
        chains = read_labelled(prepared / "recent-test.tsv")
        chains = chains[: -(-len(chains) // 4)] if model.name in ON_A_QUARTER else chains
        found["recent"] = scored(model, chains, "ss3,ss8", 1.0)
    if model.name not in ON_A_QUARTER:
        found["ProMod3"] = scored(model, pool_chains(model, prepared), "ss3,ss8,burial,angles", 0.9)
    with updated_figures(model.label) as entry:
        entry["templates"] = found
    print(f"measured {model.label}", flush=True)


def measure_search(prepared: Path) -> None:
    (index,) = indexes = load_model().evidence().templates.prepare()
    rng = random.Random(1)
    proteome = [
        each.sequence for each in read_proteins(prepared / "proteome.fasta.gz", on_note=lambda _: None)
    ]
    sample = rng.sample(proteome, DECOYS)
    print(f"The library: {len(index.names):,} chains, {(index.library.letters < SEPARATOR).sum():,} residues")
    for name, change in (("reversed", reversed), ("shuffled", lambda each: rng.sample(each, len(each)))):
        fooled = sum(bool(find_templates("".join(change(each)), indexes).hits) for each in sample)
        print(f"Proteins with a hit when {name}: {fooled} of {DECOYS:,}", flush=True)

    sample, letters = sample[:COMPARED], np.full(256, "X")
    letters[list(CODE_OF_LETTER.values())] = list(CODE_OF_LETTER)
    library = [
        Chain(str(number), "".join(letters[each.letters]))
        for number, each in enumerate(index.library.templates())
    ]
    theirs = [np.zeros(len(each), dtype=bool) for each in sample]
    for query, start, end in mmseqs.aligned_ranges(
        [Chain(str(number), each) for number, each in enumerate(sample)], library, MAX_EVALUE
    ):
        theirs[int(query)][start - 1 : end] = True
    ours, theirs = (
        np.concatenate([find_templates(each, indexes).covered for each in sample]),
        np.concatenate(theirs),
    )
    print(f"Coverage: {ours.mean():.1%}, and {theirs.mean():.1%} with MMseqs2")

    for name, letters in (
        ("joined proteins", "".join(proteome)),
        ("alanines", "A" * 350_000),
        ("ubiquitins", polyubiquitin()),
    ):
        for length in (3_500, 35_000, 350_000):
            begun = time.process_time()
            find_templates(letters[:length], indexes)
            each = (time.process_time() - begun) / length * 1e6
            print(f"{length:,} residues of {name}: {each:.1f} microseconds each")


def polyubiquitin() -> str:
    """Every residue of it has many templates."""
    return 5_000 * next(read_proteins(ROOT / "data/example.fasta")).sequence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder of prepared data sets")
    parser.add_argument("models", nargs="*", help="NAME or NAME@VERSION")
    parser.add_argument("--search", action="store_true", help="measure the search itself")
    options = parser.parse_args()
    for name in options.models:
        measure_model(load_model(name), options.prepared)
    if options.search:
        measure_search(options.prepared)


if __name__ == "__main__":
    main()
