"""Finding and loading models. Finding one imports no numerical library."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segmenter.errors import ModelError

if TYPE_CHECKING:
    from segmenter.cascade import Model

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the models inside the package; an editable install finds them in the checkout.
BUNDLED = _PACKAGE / "_models" if (_PACKAGE / "_models").is_dir() else _PACKAGE.parent / "models"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.npz"))


def bundled_figures() -> dict[str, Any]:
    """What each bundled model needs, and its measured accuracy and speed."""
    figures: dict[str, Any] = json.loads((BUNDLED / "figures.json").read_text(encoding="utf-8"))
    return figures


def resolve_model(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a bundled model, or else the path itself."""
    if isinstance(name_or_path, str) and name_or_path in bundled_names():
        return BUNDLED / f"{name_or_path}.npz"
    if not os.path.isfile(name_or_path):  # noqa: PTH113 - Path.is_file raises on an overlong name
        raise ModelError(
            f"{name_or_path}: no such model file; the bundled models are {', '.join(bundled_names())}"
        )
    return Path(name_or_path)


def load_model(
    name_or_path: str | os.PathLike[str] = "fast",
    *,
    device: str = "cpu",
    esm_weights: str | os.PathLike[str] | None = None,
) -> "Model":
    """Load a bundled model by name, or a model file.

    For ESM-2 models, `device` is where the network runs ("cpu", "cuda", "cuda:N" or "mps"), and `esm_weights`
    is a folder to read it from instead of huggingface.co. The network itself loads on first use.
    """
    from segmenter.cascade import Model
    from segmenter.store.modelfile import read_cascade

    path = resolve_model(name_or_path)
    cascade, checksum = read_cascade(path)
    return Model(
        cascade, path.stem, checksum, device, None if esm_weights is None else os.fspath(esm_weights)
    )
