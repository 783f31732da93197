"""Score and time the bundled models, update models/figures.json, and print the benchmark table.

python scripts/measure_models.py PREPARED [MODEL...] [--only accuracy|speed]
"""

import argparse
import json
import os
import time
import tomllib
from pathlib import Path
from unittest import mock

from segmenter.features.embedding_cache import CACHE_VARIABLE

from segmenter import Model, load_model
from segmenter.cascade.recipe import read_recipe
from segmenter.evaluation import evaluate
from segmenter.evaluation.summary import summarise
from segmenter.io import read_labelled
from segmenter.model.parallel import in_groups

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = tomllib.loads((ROOT / "data" / "manifest.toml").read_text())
FIGURES = ROOT / "models" / "figures.json"
TIMED_SECONDS = 5
ROW = "| `{name}` | {test} | {accuracy:.2f} ({0:.1f} to {1:.1f}) | {sov:.1f} | {ece:.3f} | {log_loss:.3f} |"


def needs(model: Model) -> str:
    esm = read_recipe(ROOT / "models" / f"{model.name}.toml").esm
    parts = ["a profile" if model.needs_profile else "sequence"]
    return ", ".join(parts + ([f"ESM-2 {esm.name.split('_')[2]}"] if esm else []))


def accuracy(model: Model, data: Path) -> dict:
    summary = summarise(evaluate(model, read_labelled(data)))
    figures = {name: round(summary[name], 4) for name in ("accuracy", "sov", "ece", "log_loss")}
    return figures | {"accuracy_interval": [round(end, 2) for end in summary["intervals"]["accuracy"]]}


def speed(model: Model, data: Path) -> int:
    """Residues per CPU-second on one thread, with the model loaded, to two digits."""
    proteins = [chain.protein for chain in read_labelled(data)]
    with mock.patch.dict(os.environ, {CACHE_VARIABLE: ""}):
        list(model.predict_many([min(proteins, key=lambda protein: len(protein.sequence))], jobs=1))
        residues, start = 0, time.process_time()
        for group in in_groups(proteins * 100, 1500):
            residues += sum(map(len, model.predict_many(group, jobs=1)))
            if time.process_time() - start > TIMED_SECONDS:
                break
    return int(float(f"{residues / (time.process_time() - start):.2g}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("models", nargs="*", default=list(MANIFEST["models"]), help="default: all")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    options = parser.parse_args()
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    print(
        "| Model | Test set | Accuracy (95% interval) | SOV | Calibration error | Log loss |\n"
        + "|---" * 6
        + "|"
    )
    for name in options.models:
        model, entry = load_model(name), figures.setdefault(name, {})
        sets = {
            test: options.prepared / MANIFEST["tests"][test] for test in MANIFEST["models"][name]["tests"]
        }
        if options.only != "speed":
            entry.update(sha256=model.checksum, states=len(model.classes), needs=needs(model))
            entry["tests"] = {test: accuracy(model, data) for test, data in sets.items()}
        if options.only != "accuracy":
            entry["residues_per_second"] = speed(model, next(iter(sets.values())))
        for test, found in entry.get("tests", {}).items():
            print(ROW.format(*found["accuracy_interval"], name=name, test=test, **found), flush=True)
        ordered = {release: figures[release] for release in MANIFEST["models"] if release in figures}
        FIGURES.write_text(json.dumps(ordered, indent=2) + "\n")


if __name__ == "__main__":
    main()
