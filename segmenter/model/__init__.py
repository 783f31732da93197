"""Finding and loading models. Finding one imports no numerical library."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segmenter.errors import ModelError
from segmenter.runtime import Runtime

if TYPE_CHECKING:
    from segmenter.model.model import Model

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the models inside the package; an editable install finds them in the checkout.
BUNDLED = _PACKAGE / "_models" if (_PACKAGE / "_models").is_dir() else _PACKAGE.parent / "models"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.npz"))


def bundled_figures() -> dict[str, Any]:
    """What each bundled model needs, and its measured accuracy and speed."""
    figures: dict[str, Any] = json.loads((BUNDLED / "figures.json").read_text(encoding="utf-8"))
    return figures


def is_bundled(name_or_path: str | os.PathLike[str]) -> bool:
    return isinstance(name_or_path, str) and name_or_path.removesuffix("@1") in bundled_names()


def find_bundled(checksum: str) -> str | None:
    """NAME@VERSION of the bundled model whose file has this SHA-256."""
    return next(
        (f"{name}@1" for name, model in bundled_figures().items() if model["sha256"] == checksum), None
    )


def resolve_model(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a bundled model, or else the path itself."""
    if is_bundled(name_or_path):
        return BUNDLED / f"{str(name_or_path).removesuffix('@1')}.npz"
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
    precision: str | None = None,
    runtime: Runtime | None = None,
) -> "Model":
    """Load a bundled model by name, or a model file.

    For ESM-2 models, `device` is where the network runs ("cpu", "cuda", "cuda:N" or "mps"), and `esm_weights`
    is a folder to read it from instead of huggingface.co. The network itself loads on first use.
    """
    from segmenter.model.model import Model
    from segmenter.model.modelfile import read_cascade

    path = resolve_model(name_or_path)
    cascade, checksum = read_cascade(path)
    runtime = runtime or Runtime(device, precision, esm_weights)
    return Model(cascade, path.stem, checksum, runtime, 1 if is_bundled(name_or_path) else None)
