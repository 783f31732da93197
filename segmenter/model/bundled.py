"""The models and the templates that come with the package, and their names and versions."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from segmenter.errors import ModelError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the models inside the package; an editable install finds them in the checkout.
BUNDLED = _PACKAGE / "_models" if (_PACKAGE / "_models").is_dir() else _PACKAGE.parent / "models"


@cache
def _releases() -> dict[str, Any]:
    """The file and checksum of every model and library that was ever released, the oldest first."""
    releases: dict[str, Any] = json.loads((BUNDLED / "releases.json").read_text(encoding="utf-8"))
    return releases


def bundled_names() -> list[str]:
    return sorted({label.partition("@")[0] for label in bundled_versions()})


def bundled_versions() -> dict[str, Path]:
    """The file of every NAME@VERSION."""
    return {label: BUNDLED / entry["file"] for label, entry in _releases()["models"].items()}


def bundled_checksums() -> dict[str, str]:
    """The SHA-256 of every NAME@VERSION."""
    return {label: entry["sha256"] for label, entry in _releases()["models"].items()}


def bundled_libraries() -> dict[str, Path]:
    """The file of each library of templates, by its SHA-256. The newest is last."""
    return {entry["sha256"]: BUNDLED / entry["file"] for entry in _releases()["libraries"]}


def bundled_label(name_or_path: str | os.PathLike[str]) -> str | None:
    """NAME@VERSION, if this names a bundled model; a bare name is its newest version."""
    if not isinstance(name_or_path, str):
        return None
    labels = [label for label in bundled_versions() if name_or_path in (label, label.partition("@")[0])]
    return labels[-1] if labels else None


def is_bundled(name_or_path: str | os.PathLike[str]) -> bool:
    return bundled_label(name_or_path) is not None


def bundled_figures() -> dict[str, Any]:
    """What each NAME@VERSION needs, and its measured accuracy and speed."""
    figures: dict[str, Any] = json.loads((BUNDLED / "figures.json").read_text(encoding="utf-8"))
    return figures


def find_bundled(checksum: str) -> str | None:
    """NAME@VERSION of the bundled model whose file has this SHA-256."""
    return next((label for label, listed in bundled_checksums().items() if listed == checksum), None)


def resolve_model(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a bundled model, or else the path itself."""
    if label := bundled_label(name_or_path):
        return bundled_versions()[label]
    if not os.path.isfile(name_or_path):  # noqa: PTH113 - Path.is_file raises on an overlong name
        if newest := bundled_label(str(name_or_path).partition("@")[0]):
            raise ModelError(f"{name_or_path}: no such model file or version; the newest is {newest}")
        raise ModelError(
            f"{name_or_path}: no such model file; the bundled models are {', '.join(bundled_names())}"
        )
    return Path(name_or_path)
