"""Store what a release offers and predicts, so that the tests can hold later versions to it.

Run it at the commit that is released, from the root of the clone, and commit the file that it writes.
Outputs are added to those that the file already has:

    python -m scripts.train.pin_release surface tests/fixtures/released-interface.json
    python -m scripts.train.pin_release outputs tests/fixtures/released-outputs.npz fast@4 esm-35m@4
"""

import argparse
import json
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import typer

import segmenter
from segmenter.cli import app, main
from segmenter.model.bundled import bundled_names, bundled_versions
from segmenter.writers.formats import FORMATS

RELEASE = Path(segmenter.__file__).parent.parent
TABLES = ("tsv", "csv", "segments", "jsonl", "parquet")


def columns_of(path: Path) -> list[str]:
    """A table's headings, or the keys of a JSON Lines file's first object."""
    if path.suffix == ".parquet":
        return pq.read_schema(path).names
    first = path.read_text(encoding="utf-8").splitlines()[0]
    return list(json.loads(first)) if path.suffix == ".jsonl" else first.replace(",", "\t").split("\t")


def output_columns(model: str) -> Iterator[tuple[str, str]]:
    """Each command that writes a table, with {out} for a scratch folder, then the table and its columns."""
    plain, aligned = "data/example.fasta", "tests/fixtures/batch-v2/family.afa --aligned"
    commands = {}
    for source, targets in [(plain, "ss3"), (plain, "all"), (plain, "burial,ss8"), (aligned, "all")]:
        for table in (f"result.{kind}" for kind in TABLES):
            commands[f"predict {source} -m {model} --targets {targets} -o {{out}}/{table}"] = table
    for targets in ("ss3", "all"):
        commands[f"batch {plain} -m {model} --targets {targets} -j 1 -o {{out}}"] = "summary.tsv"
    for command, table in commands.items():
        with tempfile.TemporaryDirectory() as out:
            if main([word.format(out=out) for word in command.split()]):
                raise SystemExit(f"failed: {command}")
            yield f"{command} -> {table}", " ".join(columns_of(Path(out, table)))


def surface() -> dict[str, Any]:
    project = tomllib.loads((RELEASE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return {
        "flags": {
            name: " ".join(sorted(flag for each in command.params for flag in each.opts if flag[0] == "-"))
            for name, command in typer.main.get_command(app).commands.items()
        },
        "formats": {name: " ".join(entry.extensions) for name, entry in FORMATS.items()},
        "columns": dict(output_columns(segmenter.load_model().label)),
        "extras": sorted(project["optional-dependencies"]),
        "models": [*bundled_names(), *bundled_versions()],
    }


def outputs(labels: list[str]) -> dict[str, Any]:
    sequences = list(segmenter.io.read_proteins(RELEASE / "data/example.fasta"))[:2]
    (p53,) = segmenter.io.read_proteins(RELEASE / "data/p53.fasta")
    sequences.append(segmenter.Protein("p53-end", p53.sequence[300:]))  # a helix between disordered regions
    profiled = [segmenter.io.read_profile(RELEASE / "tests/inputs" / n) for n in ("width4.pssm", "stars.hhm")]
    stored: dict[str, Any] = {}
    for label in labels:
        model = segmenter.load_model(label, precision="float32")  # int8 rounds differently on each processor
        stored[f"{label}/classes"] = ["".join(target.classes) for target in model.choose_targets("all")]
        stored[f"{label}/sha256"] = model.checksum
        for number, protein in enumerate(profiled if model.needs_profile else sequences):
            place, prediction = f"{label}/{number}", model.predict(protein, targets="all")
            stored[f"{place}/sequence"] = protein.sequence
            if model.needs_profile:
                stored[f"{place}/profile"] = protein.profile
            for name, values in prediction.values.items():
                stored[f"{place}/{name}"] = values.astype(np.float32)
            for name, output in prediction.outputs.items():
                stored[f"{place}/{name}/states"] = output.states
                stored[f"{place}/{name}/probabilities"] = output.probabilities.astype(np.float16)
    return stored


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["surface", "outputs"])
    parser.add_argument("file", type=Path)
    parser.add_argument("models", nargs="*", help="NAME@VERSION of each model whose outputs to store")
    arguments = parser.parse_args()
    if arguments.what == "surface":
        offered = surface()
        if arguments.file.exists():  # earlier models keep their columns too
            offered["columns"] = json.loads(arguments.file.read_bytes())["columns"] | offered["columns"]
        arguments.file.write_text(json.dumps(offered, indent=1) + "\n", encoding="utf-8")
    else:
        earlier = dict(np.load(arguments.file)) if arguments.file.exists() else {}
        np.savez_compressed(arguments.file, **(earlier | outputs(arguments.models)))
