"""models/figures.json: the one source of the models' measured figures."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = tomllib.loads((ROOT / "data" / "manifest.toml").read_text())
FIGURES = ROOT / "models" / "figures.json"
PEER_TOPOLOGIES = ROOT / "data" / "peer-topologies.json"


@contextmanager
def updated_figures(label: str) -> Iterator[dict]:
    """One model's entry, to be changed in place."""
    figures = json.loads(FIGURES.read_text())
    yield figures.setdefault(label, {})
    ordered = {release: figures[release] for release in (*MANIFEST["models"], *figures) if release in figures}
    FIGURES.write_text(json.dumps(ordered, indent=1) + "\n")


def label_of(name: str) -> str | None:
    """From the manifest and not from the model files, since a new model has none yet."""
    return max(
        (label for label in MANIFEST["models"] if name in (label, label.partition("@")[0])), default=None
    )


def recipe_path(label: str) -> Path:
    name, _, version = label.partition("@")
    return ROOT / "models" / ("" if label == label_of(name) else f"v{version}") / f"{name}.toml"
