"""Score and time bundled models, and update models/figures.json. publish.py puts it into the docs.

python -m scripts.measure.models PREPARED MODEL... [--only accuracy|speed] [--inherit]

Accuracy is measured without templates, since the library holds many of the test chains.
"""

import argparse
import os
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np

from scripts.figures import MANIFEST, updated_figures
from segmenter import Model, evaluate, load_model
from segmenter.evaluation.topology import FIGURES as TOPOLOGY_FIGURES
from segmenter.io import read_labelled, read_proteins
from segmenter.model.bundled import bundled_figures
from segmenter.model.parallel import in_groups
from segmenter.profiles.scoring import scores_of_alignment, scores_of_frequencies
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE, Choices

TIMED_SECONDS = 10
LONGEST_TIMED = 1022  # ESM-2 reads a longer chain in overlapping pieces
KEPT = ("accuracy", "sov", "ece", "log_loss", "auc", "mcc", "correlation", "phi_error", "psi_error")
QUERY_ONLY, SEARCHED = ", query only", ", Swiss-Prot"


def needs(model: Model) -> str:
    encoders = model._fitted.encoders.values()
    networks = sorted({each.settings.name.split("_")[2] for each in encoders if each.kind == "esm"})
    return ", ".join(
        ["a profile" if model.needs_profile else "sequence", *(f"ESM-2 {size}" for size in networks)]
    )


def read_test(model: Model, prepared: Path, test: str) -> list:
    """A profile model gets ProMod3's profiles, or those of the query alone, unless the set has its own."""
    chains = read_labelled(prepared / MANIFEST["tests"][test.partition(",")[0]])
    if not model.needs_profile or chains[0].protein.profile is not None or test.endswith(SEARCHED):
        return chains
    if test.endswith(QUERY_ONLY):
        profiles = [scores_of_alignment([chain.protein.sequence]) for chain in chains]
    else:
        with np.load(prepared / "promod-profiles.npz") as stored:
            rows = dict(
                zip(stored["ids"], np.split(stored["frequencies"], stored["offsets"][1:-1]), strict=True)
            )
        profiles = [scores_of_frequencies(rows[chain.protein.id].astype(float)) for chain in chains]
    pairs = zip(chains, profiles, strict=True)
    return [replace(chain, protein=replace(chain.protein, profile=profile)) for chain, profile in pairs]


def kept(summary: dict) -> dict:
    figures = {name: round(summary[name], 4) for name in KEPT if summary.get(name) is not None}
    for name in (name for name in TOPOLOGY_FIGURES if summary.get(name) is not None):
        figures[name] = [round(value, 2) for value in (summary[name], *summary["intervals"][name])]
    return figures | {"accuracy_interval": [round(end, 2) for end in summary["intervals"]["accuracy"]]}


def accuracy(model: Model, prepared: Path, test: str) -> dict:
    """The first target's figures, with every target's under "targets"."""
    options = {"targets": "all"}
    if test == "JPred4 blind":
        options = {"reduction": "jpred"}
    elif test.endswith(SEARCHED):
        options |= {"database": prepared / "swissprot.fasta", "alignments": prepared / "alignments"}
    summary = evaluate(model, read_test(model, prepared, test), **options).summary()
    targets = {name: kept(found) for name, found in summary["targets"].items()}
    figures = kept(summary) | {"proteins": summary["proteins"], "targets": targets}
    if test in ("CB513", "ProMod3 CB513", "TMbed", "TMbed sample"):
        figures["stages"] = {stage["stage"]: kept(stage) for stage in summary["stages"]}
    if test.endswith(SEARCHED):
        figures["depths"] = depths(model, prepared, test, options)
    return figures


def depths(model: Model, prepared: Path, test: str, options: dict) -> dict:
    """Accuracy in each band of alignment depth, beside that of `fast` on the same proteins."""
    chains = read_test(model, prepared, test)
    searched, plain = evaluate(model, chains, **options), evaluate(load_model(templates=False), chains)
    found = {}
    for band, least, most in (("1", 1, 1), ("2 to 9", 2, 9), ("10 or more", 10, np.inf)):
        members = [n for n, each in enumerate(searched.proteins.values()) if least <= each.depth <= most]
        ours, theirs = (float(each.final.take(members).figures()["accuracy"]) for each in (searched, plain))
        found[band] = {"proteins": len(members), "accuracy": round(ours, 2), "fast": round(theirs, 2)}
    return found


def speed(model: Model, prepared: Path) -> int:
    """Residues per CPU-second on one thread, to two digits, for the first target of a loaded model."""
    proteins = list(islice(read_proteins(prepared / "proteome.fasta.gz", on_note=lambda _: None), 3000))
    proteins = [each for each in proteins if len(each.sequence) <= LONGEST_TIMED]
    if model.needs_profile:
        proteins = [replace(each, profile=scores_of_alignment([each.sequence])) for each in proteins]
    with mock.patch.dict(os.environ, {EMBEDDING_CACHE_VARIABLE: ""}):
        list(model.predict_many(proteins[:2], jobs=1))
        residues, start = 0, time.process_time()
        for group in in_groups(proteins * 100, 1_000 if "ESM" in needs(model) else 50_000):
            residues += sum(map(len, model.predict_many(group, jobs=1)))
            if time.process_time() - start > TIMED_SECONDS:
                break
    return int(float(f"{residues / (time.process_time() - start):.2g}"))


def inherited(label: str, test: str) -> dict | None:
    """The figures of an earlier version on a set of states, if this one keeps its cascades of states."""
    for earlier, targets in MANIFEST["models"][label].get("keeps", {}).items():
        figures = bundled_figures()[earlier]["tests"].get(test) if {"ss3", "ss8"} <= set(targets) else None
        if figures and set(figures["targets"]) <= {"ss3", "ss8"}:
            return figures
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("models", nargs="+", help="NAME or NAME@VERSION")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--inherit", action="store_true", help="copy the figures of cascades that were kept")
    options = parser.parse_args()
    for model in map(load_model, options.models):
        release = MANIFEST["models"][model.label]
        found = {
            "sha256": model.checksum,
            "current": release.get("current", False),
            "states": len(model.classes),
            "targets": model.targets,
            "needs": needs(model),
            "precision": model.precision,
        }
        if options.only != "speed":
            plain = model.with_choices(Choices(templates=False))
            found["tests"] = {
                test: (options.inherit and inherited(model.label, test))
                or accuracy(plain, options.prepared, test)
                for test in release["tests"]
            }
        if options.only != "accuracy":
            found["residues_per_second"] = speed(model, options.prepared)
        with updated_figures(model.label) as entry:
            entry |= found
        print(f"measured {model.label}", flush=True)


if __name__ == "__main__":
    main()
